"""The interval of rr when each unit brings many moments, which are not independent."""

from itertools import combinations_with_replacement

from duckconfirm.measures.record import OURS, Measure, Term

# A unit adds to ln(rr) in proportion to its own four counts, with these slopes.
_SLOPES = {"n11": "1 / n11", "x1": "-1 / x1", "n01": "-1 / n01", "x0": "1 / x0"}

# Counting supplies the sum over units of each product of two such counts, as `n11_x1` and so on.
_SQUARES = " + ".join(
    f"{'' if a == b else '2 * '}{a}_slope * {b}_slope * {a}_{b}"
    for a, b in combinations_with_replacement(_SLOPES, 2)
)

TERMS = (
    *(Term(f"{count}_slope", slope) for count, slope in _SLOPES.items()),
    Term("unit_squares", _SQUARES),
    Term("clustered_error", "sqrt(units / (units - 1) * greatest(0, unit_squares))"),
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
