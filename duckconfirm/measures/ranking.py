"""An ORDER BY or a HAVING as one number, by which the kernel can drop pairs that cannot show."""

from duckconfirm.measures.record import Term
from duckconfirm.measures.screening import PLAINLY_CHANCE

_SIGNS = {"DESC": "", "ASC": "-"}


def by_measure(name: str, direction: str) -> list[Term]:
    return [Term("score", f"{_SIGNS[direction]}{name}")]


def by_rr_safe(name: str, direction: str | None, then: tuple[str, str] | None) -> list[Term]:
    """Scores to try in turn. Each is NULL where it cannot tell.

    No direction stands for the distance from 1. Most rows tie at 1, so those are scored by
    `then`, the next measure and its direction, squeezed between the scores of all the others.
    """
    tie = f"{_SIGNS[then[1]]}{then[0]} / (1 + abs({then[0]}))" if then else "0"
    above, below = (("", ""), ("", "-"), ("-", ""))[(None, "DESC", "ASC").index(direction)]
    score = (
        f"CASE WHEN {name} > 1 THEN {above}(1 + {name}) "
        f"WHEN {name} < 1 THEN {below}(1 + 1 / {name}) ELSE {tie} END"
    )
    shortcut = [Term("score", f"CASE WHEN {PLAINLY_CHANCE} THEN {tie} END")]
    return [*shortcut * (name == "rr_safe"), Term("score", score)]


def _surprise(cell: str, row: str, column: str) -> str:
    return f"{cell} * ln(greatest(1, {cell}) * n / ({row} * {column}))"


_CELLS = (("n11", "x1", "y1"), ("n10", "x1", "y0"), ("n01", "x0", "y1"), ("n00", "x0", "y0"))
# fisher_p is at least the chance of the very table. Stirling's bounds on its nine factorials give
# this, with the factor (2 pi)^2 / e^5 = 0.266.
FISHER_P_FLOOR = Term(
    "score",
    "0.26 * sqrt(x1 * x0 * y1 * y0 / (n * "
    f"{' * '.join(f'greatest(1, {cell})' for cell, *_ in _CELLS)})) "
    f"* exp(-({' + '.join(_surprise(*each) for each in _CELLS)}))",
)
