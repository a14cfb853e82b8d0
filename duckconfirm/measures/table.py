"""The margins of a 2x2 table, and numerically safe pieces that several formulas share."""

from duckconfirm.measures.record import Term

TERMS = (
    Term("x1", "n11 + n10"),
    Term("x0", "n01 + n00"),
    Term("y1", "n11 + n01"),
    Term("y0", "n10 + n00"),
    Term("n", "n11 + n10 + n01 + n00"),
    # Near independence the two products agree in more digits than a DOUBLE holds.
    Term("det", "exact_difference(n11 * n00, n10 * n01)"),
)


def deviance(name: str, observed: str, expected: str, excess: str) -> tuple[Term, Term]:
    """o ln(o / e) - (o - e), by a series where the two parts would cancel (Loader 2000)."""
    gap = f"{name}_gap"
    series = (
        f"2 * {observed} * power({gap}, 3) * (1 / 3 + {gap} * {gap} * (1 / 5 + {gap} * {gap} / 7))"
    )
    return (
        Term(gap, f"({excess}) / ({observed} + {expected})"),
        Term(
            name,
            f"CASE WHEN {observed} = 0 THEN {expected} "
            f"WHEN abs({gap}) < 0.01 THEN ({excess}) * {gap} + {series} "
            f"ELSE {observed} * ln({observed} / ({expected})) - ({excess}) END",
            meaning=f"`{observed} * ln({observed} / e) - ({observed} - e)` with `e = {expected}`",
        ),
    )
