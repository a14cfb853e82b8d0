"""The measures whose formula depends on the query: on its adjustment, or on its clusters."""

from dataclasses import replace

from duckconfirm.measures import clustered, screening
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.flags import (
    DIRECTION_CHANGED,
    LOOKALIKE_LABEL,
    NULLS_LEFT_OUT,
    SPARSE_STRATA,
    flags_with,
)
from duckconfirm.measures.mining import ic_lower_of
from duckconfirm.measures.pooled import NO_STRATUM
from duckconfirm.measures.record import Measure, Scope
from duckconfirm.measures.risk import e_value_of

_FROM_THE_POOLED_TABLE = {
    "e_value": "CASE WHEN adjusted_side = 0 THEN 1 "
    f"ELSE {e_value_of('higher_risk', 'lower_risk', 'excess_size')} END",
    "expected_count": "pooled_expected",
    "ic": "ln((n11 + 0.5) / (pooled_expected + 0.5)) / ln(2)",
    "ic_lower": ic_lower_of("adjusted_ic"),
}
POOLED_VARIANTS = tuple(
    replace(
        BUILT_IN[name],
        name=f"adjusted_{name}",
        formula=formula,
        column=name,
        aliases=(),
        neutral=None,
        scope=Scope.STRATA,
        undefined=NO_STRATUM,
    )
    for name, formula in _FROM_THE_POOLED_TABLE.items()
)
# The names that follow the adjustment without ending in `_adj`.
FOLLOW_THE_ADJUSTMENT = frozenset(m.column for m in (*POOLED_VARIANTS, *screening.ADJUSTED))


def variants(
    *, is_adjusted: bool, by_activity: bool, is_clustered: bool, has_nulls: bool, is_list: bool
) -> list[Measure]:
    """For CONFIRM. Each takes the place of the measure that its `column` names."""
    # Two chosen columns are known to lose their NULLs, so that is said only if it leaves nothing.
    spoils = "x1 * x0 * y1 * y0 = 0"
    nulls = NULLS_LEFT_OUT if is_list else replace(NULLS_LEFT_OUT, when=f"has_nulls AND {spoils}")
    of_strata = [DIRECTION_CHANGED, SPARSE_STRATA] * is_adjusted
    found = [flags_with([*of_strata, LOOKALIKE_LABEL, *[nulls] * has_nulls])]
    if is_adjusted:
        found += POOLED_VARIANTS
        found += screening.AT_EQUAL_ACTIVITY if by_activity else screening.ADJUSTED
    if is_clustered:
        found += [*clustered.LIMITS, *screening.CLUSTERED]
    return found
