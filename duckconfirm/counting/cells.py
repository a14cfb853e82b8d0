"""The four cells of a 2x2 table."""

from typing import Any

from duckconfirm.sqlgen.symbols import Symbol

CELLS = ("n11", "n10", "n01", "n00")


def cells_from_margins(n11: Any, x1: Any, y1: Any, n: Any) -> tuple[Any, Any, Any, Any]:
    """Of numbers, arrays or SQL symbols. x1 have x, y1 have y, and n are counted.

    >>> cells_from_margins(30, 100, 40, 200)
    (30, 70, 10, 90)
    """
    n01 = y1 - n11
    return n11, x1 - n11, n01, n - x1 - n01


def least_n11(min_support: float, n11: Any, n10: Any, n01: Any, n00: Any) -> Any:
    """The n11 that is this share of a table. Rounding must not turn 0.07 * 100 into more than 7."""
    return min_support * (1 - 1e-12) * (n11 + n10 + n01 + n00)


_IN_SQL = cells_from_margins(*map(Symbol, ("n11", "x1", "y1", "n")))
# Select items over the columns n11, x1, y1 and n.
CELLS_FROM_MARGINS = (
    "n11",
    *(f"{sql} AS {cell}" for cell, sql in zip(CELLS[1:], _IN_SQL[1:], strict=True)),
)


def cell_totals(count_type: str = "BIGINT") -> list[str]:
    return [f"CAST(sum({cell}) AS {count_type}) AS {cell}" for cell in CELLS]
