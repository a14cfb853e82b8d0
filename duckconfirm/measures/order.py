"""Whether y is likelier just after x than just before it, allowing for the calendar.

Counting supplies `y_after` and `y_before`, the sums over units of their products, and what the
calendar alone would make of each.
"""

from functools import partial

from duckconfirm.measures.binomial import odds_floor
from duckconfirm.measures.clustered import MANY_CLUSTERS, student
from duckconfirm.measures.record import OURS, Measure, Term

TERMS = (
    Term(
        "order_unknown",
        "y_before * expected_after * expected_before = 0 "
        "OR (x_var = y_var AND CAST(x_value AS STRING) = CAST(y_value AS STRING))",
    ),
    Term("calendar_ratio", "expected_after / expected_before"),
    Term(
        "order_variance",
        "after_after / (y_after * y_after) - 2 * after_before / (y_after * y_before) "
        "+ before_before / (y_before * y_before)",
    ),
    # Kish's effective number of units, on the side that has fewer and on both together.
    Term(
        "order_units", "least(y_after * y_after / after_after, y_before * y_before / before_before)"
    ),
    Term(
        "order_degrees",
        "power(y_after + y_before, 2) / (after_after + 2 * after_before + before_before) - 1",
    ),
    # The counts are scaled to have the variance seen over units, and then get exact limits, since
    # Wald's fail for small counts. It takes many units to believe in less than Poisson's variance.
    Term(
        "order_design_effect",
        f"greatest(least(1, {MANY_CLUSTERS} / order_units), "
        "coalesce(order_variance / (1 / y_after + 1 / y_before), before_before / y_before))",
    ),
    Term("effective_after", "y_after / order_design_effect"),
    Term("effective_before", "y_before / order_design_effect"),
    *student("order_t", "z", "order_degrees"),
    *odds_floor("after_floor", "effective_after", "effective_before", "order_t"),
    *odds_floor("before_floor", "effective_before", "effective_after", "order_t"),
    Term(
        "either_order",
        "(widened_rr_lower > 1 OR widened_rr_upper < 1) "
        "AND order_ratio_lower <= 1 AND order_ratio_upper >= 1",
    ),
)

_measure = partial(Measure, range="[0, inf]", source=OURS, undefined="order_unknown")
MEASURES = (
    _measure(
        "order_ratio",
        "How many times likelier is y just after x than just before it?",
        "y_after / (y_before * calendar_ratio)",
    ),
    _measure(
        "order_ratio_lower",
        "How low might order_ratio plausibly be?",
        "CASE WHEN order_degrees >= 1 THEN after_floor / calendar_ratio ELSE 0 END",
    ),
    _measure(
        "order_ratio_upper",
        "How high might order_ratio plausibly be?",
        "CASE WHEN order_degrees >= 1 THEN 1 / (before_floor * calendar_ratio) ELSE infinity() END",
    ),
)
