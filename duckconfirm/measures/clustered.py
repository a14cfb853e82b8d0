"""The interval of rr where the things counted come in clusters, as a unit's moments do."""

from itertools import combinations_with_replacement

from duckconfirm.measures.binomial import poisson_ceiling, poisson_floor
from duckconfirm.measures.record import OURS, Measure, Scope, Term
from duckconfirm.measures.screening import safe_strength

# A unit adds to ln(rr) in proportion to its own four counts, with these slopes.
_SLOPES = {"n11": "1 / n11", "x1": "-1 / x1", "n01": "-1 / n01", "x0": "1 / x0"}

MANY_CLUSTERS = 30

# `n11_x1` and so on are the sums over units of each product of two such counts.
_SQUARES = " + ".join(
    f"{'' if a == b else '2 * '}{a}_slope * {b}_slope * {a}_{b}"
    for a, b in combinations_with_replacement(_SLOPES, 2)
)


def _design_effect(hits: str, misses: str, arm: str) -> str:
    """The variance of an arm's risk over units, as a multiple of that for independent moments."""
    risk = f"({hits} / {arm})"
    squares = f"{hits}_{hits} - 2 * {risk} * {hits}_{arm} + {risk} * {risk} * {arm}_{arm}"
    # With no miss to judge by, a unit is taken to be all of one kind.
    mean_size = f"{arm}_{arm} / {arm}"
    return f"CASE WHEN {misses} = 0 THEN {mean_size} ELSE ({squares}) / ({risk} * {misses}) END"


def student(name: str, z: str, degrees: str = "degrees") -> tuple[Term, Term]:
    """Student's quantile from the normal one, by Wallace (1959). It errs on the wide side."""
    reach = f"{name}_reach"
    quantile = f"sqrt({degrees} * (exp({reach} * {reach} / {degrees}) - 1))"
    return (
        Term(reach, f"{z} * (8 * {degrees} + 3) / (8 * {degrees} + 1)"),
        Term(name, f"CASE WHEN {degrees} >= 1 THEN {quantile} END"),
    )


TERMS = (
    *(
        Term(f"{a}_{b}", f"{a} * {b}", summed=True)
        for a, b in combinations_with_replacement(_SLOPES, 2)
    ),
    Term("units", "sign(n)", summed=True),
    *(Term(f"{count}_slope", slope) for count, slope in _SLOPES.items()),
    Term("unit_squares", _SQUARES),
    Term("clustered_error", "sqrt(units / (units - 1) * greatest(0, unit_squares))"),
    # rr_safe takes each count as worth less, by the most that the units inflate any variance.
    Term("x_design_effect", _design_effect("n11", "n10", "x1")),
    Term("baseline_design_effect", _design_effect("n01", "n00", "x0")),
    Term(
        "design_effect",
        "greatest(1, unit_squares / (n10 / (n11 * x1) + n00 / (n01 * x0)), "
        "CASE WHEN det > 0 THEN x_design_effect ELSE baseline_design_effect END)",
    ),
    # Kish's effective number of units in the smaller arm, less one.
    Term("degrees", "least(x1 * x1 / x1_x1, x0 * x0 / x0_x0) - 1"),
    *student("safe_t", "safe_z"),
    *student("level_t", "z"),
    *safe_strength("clustered_strength", "safe_t", "design_effect"),
    # The same the other way: the squared normal quantile for the test's t.
    Term(
        "clustered_chi2",
        "CASE WHEN degrees >= 1 THEN degrees * ln(1 + chi2 / (design_effect * degrees)) "
        "* power((8 * degrees + 1) / (8 * degrees + 3), 2) ELSE 0 END",
    ),
)

_ENDS = {"lower": ("least", "-", "0"), "upper": ("greatest", "", "infinity()")}


def _limit(ratio: str, end: str, kind: str, cases: str) -> Measure:
    return Measure(
        f"{kind}_{ratio}_{end}",
        f"What is {ratio}_{end}, allowing for the clusters?",
        f"CASE WHEN units < 2 THEN {_ENDS[end][2]} WHEN n11 * n01 = 0 THEN {ratio}_{end} "
        f"{cases} END",
        "[0, inf]",
        OURS,
        column=f"{ratio}_{end}",
    )


def _widened(end: str) -> Measure:
    """The wider of the usual limit and the clustered one."""
    wider, sign, _ = _ENDS[end]
    return _limit(
        "rr", end, "widened", f"ELSE {wider}(rr_{end}, rr * exp({sign}z * clustered_error))"
    )


def clustered_limit(ratio: str, end: str) -> Measure:
    """With few clusters their variance is unsure, so it takes Student's t and is never narrower."""
    wider, sign, unknown = _ENDS[end]
    return _limit(
        ratio,
        end,
        "clustered",
        f"WHEN degrees >= {MANY_CLUSTERS} THEN {ratio} * exp({sign}z * clustered_error) "
        f"WHEN degrees < 1 THEN {unknown} "
        f"ELSE {wider}({ratio}_{end}, {ratio} * exp({sign}level_t * clustered_error))",
    )


WIDENED_LIMITS = tuple(map(_widened, _ENDS))
LIMITS = tuple(clustered_limit("rr", end) for end in _ENDS)

# Where a unit's moments fall in several strata, the pooled sums are taken as worth less by the
# crude table's design effect. Its excess is scaled up by the share of y's variance that the strata
# explain, which would otherwise dilute it.
POOLED_TERMS = (
    Term("variance_in_strata", "y1 * y0 / (n - 1)", summed=True),
    Term(
        "pooled_design_effect",
        "1 + (greatest(design_effect, x_design_effect) - 1) "
        "* greatest(1, y1 * y0 / (n * variance_in_strata))",
    ),
    Term("rr_adj_error", "sqrt(pooled_design_effect * risk_spread / (risk_with * risk_without))"),
    Term("effective_count", "shifted_count / pooled_design_effect"),
    Term("effective_room", "room_left / pooled_design_effect"),
    Term(
        "sure_growth",
        "CASE WHEN degrees >= 1 THEN "
        f"pooled_design_effect * {poisson_floor('effective_count', 'safe_t')} - cmh_variance END",
    ),
    Term(
        "sure_shortfall",
        "room_left + excess_size "
        f"- pooled_design_effect * {poisson_ceiling('effective_room', 'safe_t')}",
    ),
)
POOLED_LIMITS = tuple(
    Measure(
        f"widened_rr_adj_{end}",
        f"What is rr_adj_{end}, allowing for the clusters?",
        f"CASE WHEN rr_adj_error > 0 THEN coalesce(rr_adj * exp({sign}level_t * rr_adj_error), "
        f"{unknown}) END",
        "[0, inf]",
        OURS,
        scope=Scope.STRATA,
        column=f"rr_adj_{end}",
    )
    for end, (_, sign, unknown) in _ENDS.items()
)
