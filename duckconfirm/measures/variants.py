"""The measures whose formula depends on the query: on how it is adjusted."""

from dataclasses import replace

from duckconfirm.measures import screening
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.mining import ic_lower_of
from duckconfirm.measures.pooled import NO_STRATUM
from duckconfirm.measures.record import Scope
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

BY_MODEL = replace(
    BUILT_IN["adjusted_by"], name="adjusted_by_model", formula="'model'", column="adjusted_by"
)
