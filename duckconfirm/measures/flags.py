"""Warnings about a table that its ratios alone would hide."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from duckconfirm.measures.record import HAJEK, Family, Measure


@dataclass(frozen=True)
class Flag:
    name: str
    when: str
    meaning: str


_DEGENERATE = (
    Flag("empty", "n = 0", "nothing was counted"),
    Flag(
        "constant_x", "n > 0 AND x1 * x0 = 0", "x always or never holds, so there is no comparison"
    ),
    Flag(
        "constant_y", "n > 0 AND y1 * y0 = 0", "y always or never holds, so there is no comparison"
    ),
)
_PATTERNS = (
    Flag("independent", "det = 0", "the counts are exactly those of independence"),
    Flag("disjoint", "n11 = 0", "x and y never occur together"),
    Flag("exhaustive", "n00 = 0", "x or y always holds"),
    Flag("x_implies_y", "n10 = 0 AND n01 > 0", "x never occurs without y"),
    Flag("y_implies_x", "n01 = 0 AND n10 > 0", "y never occurs without x"),
    Flag("equivalent", "n10 + n01 = 0", "x and y always occur together"),
    Flag(
        "independent_implication",
        "n10 * n01 = 0 AND 10 * n * n11 < 11 * x1 * y1",
        "an extreme ratio comes from one near-universal event, not from a strong link "
        "(lift is below 1.1)",
    ),
    Flag(
        "tiny_counts",
        "least(n11, n10, n01, n00) <= 5",
        "a count is 5 or less, so a few cases could change the picture",
    ),
)
# These need more than the four counts, so only CONFIRM raises them.
DIRECTION_CHANGED = Flag(
    "direction_changed",
    "direction_changed",
    "the adjusted and crude ratios lie on opposite sides of 1",
)
LOOKALIKE_LABEL = Flag(
    "lookalike_label",
    "lookalike",
    "another label differs from one of these only by case, spaces or Unicode form, "
    "and was counted apart",
)
NULLS_LEFT_OUT = Flag(
    "nulls_left_out",
    "has_nulls",
    "rows where x or y is NULL or blank were left out; if a blank means no, write "
    "coalesce(column, 0) or column IS NOT NULL",
)
SPARSE_STRATA = Flag(
    "sparse_strata",
    "x1 * x0 > 0 AND CASE WHEN x1 < x0 THEN 2 * coalesce(used_with_x, 0) < x1 "
    "ELSE 2 * coalesce(used_without_x, 0) < x0 END",
    "most cases have nobody in their stratum to be compared with, so the adjusted ratio rests on "
    "the rest, if on any; adjust for fewer or coarser columns",
)
OF_A_MODEL = (
    Flag(
        "poor_overlap",
        "model_flag IN ('poor_overlap', 'no_overlap')",
        "the columns adjusted for nearly determine x, so few cases can be compared, or none",
    ),
    *(
        Flag(name, f"model_flag = '{name}'", meaning)
        for name, meaning in {
            "few_per_parameter": "the model has few cases for each parameter, so its interval "
            "may be too narrow",
            "no_comparison": "no comparable case has y, so there is no adjusted ratio",
            "too_few_exposed": "too few cases are with x, or without it, to fit the model",
            "too_few_clusters": "too few clusters are with x, or without it, to judge the model by",
            "unstable_model": "the model did not settle, so there is no adjusted ratio",
        }.items()
    ),
)
FEW_EVENTS = Flag(
    "few_events", "least(n11, n01) <= 5", "a rate rests on 5 events or fewer, or on none"
)
OF_ORDER = (
    Flag(
        "either_order",
        "either_order",
        "x and y go together, but the data do not show which comes first",
    ),
    Flag(
        "order_unknown",
        "order_unknown",
        "x is y, or y never comes just before x, so the two orders cannot be compared",
    ),
)
MIN_COUNT_RAISED = Flag(
    "min_count_raised",
    "min_count_raised",
    "min_count was raised to keep the search short, so rarer rules were not looked for",
)
FLAGS = (
    *_DEGENERATE,
    *_PATTERNS,
    *(DIRECTION_CHANGED, SPARSE_STRATA, LOOKALIKE_LABEL, NULLS_LEFT_OUT),
    *(*OF_A_MODEL, FEW_EVENTS, *OF_ORDER, MIN_COUNT_RAISED),
)


def _joined(flags: Iterable[Flag], *before: str) -> str:
    raised = (f"CASE WHEN {flag.when} THEN '{flag.name}' END" for flag in flags)
    return f"concat_ws(',', {', '.join((*before, *raised))})"


_TABLE_FLAGS = Measure(
    "flags",
    "What should I know before trusting the ratios of this table?",
    f"CASE WHEN x1 * x0 * y1 * y0 = 0 THEN {_joined(_DEGENERATE)} ELSE {_joined(_PATTERNS)} END",
    "text",
    HAJEK,
    note="Comma-separated, and empty if there is nothing to say.",
    type="STRING",
    undefined="",
)
FLAGGING = Family("Flags", "What the ratios alone would hide.", (_TABLE_FLAGS,))


def flags_with(further: Iterable[Flag], *, of_table: bool = True) -> Measure:
    """The `flags` column of a query whose context can raise further flags."""
    formula = _joined(further, *["nullif(flags, '')"] * of_table)
    return replace(_TABLE_FLAGS, name="context_flags", formula=formula, column="flags")
