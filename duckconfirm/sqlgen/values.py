"""How a SQL value is read as a condition or a count, and how conditions are tallied."""

from collections.abc import Sequence
from itertools import product

NOT_A_CONDITION = (
    "{} is not a condition. Use a BOOLEAN or 0/1, or write a comparison such as `column = value`."
)
NOT_A_COUNT = "{} is not a count. Counts and weights are whole numbers from 0 to 9e15."


def as_condition(value: str) -> str:
    return f"TRY_CAST({value} AS BOOLEAN)"


def is_no_condition(value: str) -> str:
    """A plain cast is not test enough: it reads 2 as true."""
    unreadable = f"{value} IS NOT NULL AND {as_condition(value)} IS NULL"
    return f"({unreadable} OR TRY_CAST({value} AS DOUBLE) NOT IN (0, 1))"


def as_count(value: str) -> str:
    return f"TRY_CAST({value} AS BIGINT)"


def is_no_count(value: str) -> str:
    """Up to 9e15, a DOUBLE holds every whole number."""
    number = f"TRY_CAST({value} AS DOUBLE)"
    valid = f"{as_count(value)} = {number} AND {number} BETWEEN 0 AND 9e15"
    boolean = f"typeof({value}) ILIKE 'boolean'"
    return f"({value} IS NOT NULL AND ({boolean} OR NOT coalesce({valid}, false)))"


def tally(
    condition: str, weight: str | None = None, suffix: str = "", type_: str = "BIGINT"
) -> str:
    """How many rows meet a condition. The suffix is a FILTER or OVER clause."""
    total = f"count_if({condition})"
    if weight is not None:
        total = f"sum(CASE WHEN {condition} THEN {weight} END)"
    return f"CAST(coalesce({total}{suffix}, 0) AS {type_})"


def cell_conditions(conditions: Sequence[str]) -> dict[str, str]:
    """The condition for each cell of a table. A row with a NULL meets none of them.

    >>> cell_conditions(["a", "b", "c"])["n100"]
    'a AND NOT b AND NOT c'
    """
    if len(conditions) == 2:  # DuckDB shares repeated operands of a comparison, but not of an AND
        x, y = conditions
        return {
            "n11": f"{x} AND {y}",
            "n10": f"{x} > {y}",
            "n01": f"{x} < {y}",
            "n00": f"NOT ({x} OR {y})",
        }
    return {
        f"n{''.join(digits)}": " AND ".join(
            condition if digit == "1" else f"NOT {condition}"
            for digit, condition in zip(digits, conditions, strict=True)
        )
        for digits in product("10", repeat=len(conditions))
    }
