"""The interval of rr when each unit brings many moments, which are not independent."""

from itertools import combinations_with_replacement

from duckconfirm.measures.record import OURS, Measure, Term
from duckconfirm.measures.screening import safe_strength

# A unit adds to ln(rr) in proportion to its own four counts, with these slopes.
_SLOPES = {"n11": "1 / n11", "x1": "-1 / x1", "n01": "-1 / n01", "x0": "1 / x0"}

# Counting supplies the sum over units of each product of two such counts, as `n11_x1` and so on.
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


TERMS = (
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
    # Student's quantile from the normal one, by Wallace (1959). It errs on the wide side.
    Term("student_reach", "safe_z * (8 * degrees + 3) / (8 * degrees + 1)"),
    Term(
        "safe_t",
        "CASE WHEN degrees >= 1 "
        "THEN sqrt(degrees * (exp(student_reach * student_reach / degrees) - 1)) END",
    ),
    *safe_strength("clustered_strength", "safe_t", "design_effect"),
)


def _widened(end: str, wider: str, sign: str, unknown: str) -> Measure:
    return Measure(
        f"clustered_rr_{end}",
        f"What is the wider of rr_{end} and the same limit clustered by unit?",
        f"CASE WHEN units < 2 THEN {unknown} WHEN n11 * n01 = 0 THEN rr_{end} "
        f"ELSE {wider}(rr_{end}, rr * exp({sign}z * clustered_error)) END",
        "[0, inf]",
        OURS,
        column=f"rr_{end}",
    )


LIMITS = (_widened("lower", "least", "-", "0"), _widened("upper", "greatest", "", "infinity()"))
