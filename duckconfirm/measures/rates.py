"""Rates: the cells n11 and n01 are events, and n10 and n00 the time at risk, with x and without.

The pooled measures need only other sums, so those terms are defined anew.
"""

from dataclasses import replace
from functools import partial

from duckconfirm.measures.binomial import odds_floor
from duckconfirm.measures.clustered import clustered_limit
from duckconfirm.measures.record import OURS, STANDARD, Measure, Term

_sum = partial(Term, summed=True)
_measure = partial(Measure, range="[0, inf]", source=STANDARD, undefined="n10 * n00 * y1 = 0")
# Given the number of events, those with x are binomial. This is also Greenland and Robins's sum.
_VARIANCE = "y1 * n10 * n00 / (y0 * y0)"


def _strength(name: str, z: str, design_effect: str) -> tuple[Term, ...]:
    """The exact lower limit of the higher rate over the lower, or 1 if that is greater."""
    hits, others, odds = (f"{name}_{part}" for part in ("hits", "others", "odds"))
    return (
        Term(hits, f"CASE WHEN det > 0 THEN n11 ELSE n01 END / {design_effect}"),
        Term(others, f"CASE WHEN det > 0 THEN n01 ELSE n11 END / {design_effect}"),
        *odds_floor(odds, hits, others, z),
        Term(name, f"greatest(1, {odds} * CASE WHEN det > 0 THEN n00 / n10 ELSE n10 / n00 END)"),
    )


TERMS = (
    Term("det", "n11 * n00 - n10 * n01"),
    _sum("usable_strata", "sign(n10 * n00)"),
    _sum("risk_with", "n11 * n00 / y0"),
    _sum("risk_without", "n01 * n10 / y0"),
    *(_sum(name, _VARIANCE) for name in ("risk_spread", "cmh_variance", "risk_if_equal")),
    _sum("room_above", "sign(n10 * n00) * n01"),
    _sum("room_below", "sign(n10 * n00) * n11"),
    Term("rate_error", "sqrt(1 / n11 + 1 / n01)"),
    *odds_floor("events_floor", "n11", "n01", "z"),
    *odds_floor("other_events_floor", "n01", "n11", "z"),
    *_strength("crude_strength", "safe_z", "1"),
    # How much a cluster's n11, x1, n01 and x0 add to the log of the rate ratio.
    Term("n11_slope", "1 / n11 + 1 / n10"),
    Term("x1_slope", "-1 / n10"),
    Term("n01_slope", "-1 / n01 - 1 / n00"),
    Term("x0_slope", "1 / n00"),
    Term(
        "design_effect",
        "greatest(1, coalesce(unit_squares / (rate_error * rate_error), (n11_n11 + n01_n01) / y1))",
    ),
    *_strength("clustered_strength", "safe_t", "design_effect"),
)

_RATIO = _measure(
    "rate_ratio", "How many times higher is the rate with x?", "n11 * n00 / (n10 * n01)"
)
_LIMITS = (
    _measure(
        "rate_ratio_lower",
        "How low might rate_ratio plausibly be?",
        "CASE WHEN n11 * n01 > 0 THEN rate_ratio * exp(-z * rate_error) "
        "ELSE events_floor * n00 / n10 END",
    ),
    _measure(
        "rate_ratio_upper",
        "How high might rate_ratio plausibly be?",
        "CASE WHEN n11 * n01 > 0 THEN rate_ratio * exp(z * rate_error) "
        "ELSE n00 / (n10 * other_events_floor) END",
    ),
)
MEASURES = (_RATIO, *_LIMITS)
CLUSTERED_LIMITS = tuple(
    replace(clustered_limit("rate_ratio", end), source=OURS, undefined=_RATIO.undefined)
    for end in ("lower", "upper")
)
