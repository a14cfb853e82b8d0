"""From a function's arguments to the cells of its table, refusing what is no condition or count."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from duckconfirm.measures.record import CELLS, TRIPLE_CELLS
from duckconfirm.render.formula import hole
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.values import (
    NOT_A_CONDITION,
    NOT_A_COUNT,
    as_condition,
    as_count,
    cell_conditions,
    is_no_condition,
    is_no_count,
    tally,
)


@dataclass(frozen=True)
class Inputs:
    """SQL for each name that a formula reads, and the CASE branches to pass before it."""

    values: dict[str, str]
    checks: list[str] = field(default_factory=list)


def given_cells(counts: Sequence[str], dialect: Dialect) -> Inputs:
    """The scalar form, whose arguments are the counts themselves."""
    checks = [f"WHEN {is_no_count(c)} THEN {dialect.fail(NOT_A_COUNT, c)}" for c in counts]
    checks.append(f"WHEN {' OR '.join(f'{count} IS NULL' for count in counts)} THEN NULL")
    names = CELLS if len(counts) == len(CELLS) else TRIPLE_CELLS
    cells = {name: f"TRY_CAST({c} AS DOUBLE)" for name, c in zip(names, counts, strict=True)}
    return Inputs(cells, checks)


def counted_cells(
    conditions: Sequence[str], weight: str | None, dialect: Dialect, suffix: str = ""
) -> Inputs:
    """The aggregate forms. The suffix, a FILTER or OVER clause, follows every aggregate."""
    cells = cell_conditions([_as_quick_condition(condition) for condition in conditions])
    amount = None if weight is None else as_count(weight)
    values = {name: tally(cell, amount, suffix, "DOUBLE") for name, cell in cells.items()}
    values["stray"] = f"coalesce({', '.join(_stray_value(c, suffix) for c in conditions)})"
    refusals = {"stray": NOT_A_CONDITION}
    if weight is not None:
        values["stray_weight"] = _any_where(is_no_count(weight), weight, suffix)
        refusals["stray_weight"] = NOT_A_COUNT
    checks = [
        f"WHEN {hole(name)} IS NOT NULL THEN {dialect.fail(message, hole(name))}"
        for name, message in refusals.items()
    ]
    return Inputs(values, checks)


def _as_quick_condition(value: str) -> str:
    """CAST is twice as quick as TRY_CAST, and cannot fail on an integer."""
    is_integer = f"typeof({value}) IN ('TINYINT', 'INTEGER', 'BIGINT')"
    return f"CASE WHEN {is_integer} THEN CAST({value} AS BOOLEAN) ELSE {as_condition(value)} END"


def _any_where(condition: str, value: str, suffix: str) -> str:
    return f"max(CASE WHEN {condition} THEN CAST({value} AS STRING) END){suffix}"


def _stray_value(value: str, suffix: str) -> str:
    """A value that is not a condition, or NULL.

    The planner settles the tests of type and drops the unused aggregates, so a BOOLEAN costs
    nothing and an integer only its min and max.
    """
    low, high = f"min({value}){suffix}", f"max({value}){suffix}"
    extremes = " ".join(
        f"WHEN CAST({end} AS STRING) NOT IN ('0', '1') THEN CAST({end} AS STRING)"
        for end in (low, high)
    )
    return (
        f"CASE WHEN typeof({low}) ILIKE 'boolean' THEN NULL "
        f"WHEN typeof({low}) ILIKE '%int' OR typeof({low}) ILIKE '%integer' "
        f"THEN CASE {extremes} END "
        f"ELSE {_any_where(is_no_condition(value), value, suffix)} END"
    )


def histogram_of_cells(conditions: Sequence[str], weight: str | None, dialect: Dialect) -> str:
    """The whole table as one aggregate, which is all that PIVOT allows. Slower than counting."""
    weight = weight or "1"
    checks = [
        f"WHEN {is_no_condition(c)} THEN {dialect.fail(NOT_A_CONDITION, c)}" for c in conditions
    ]
    checks.append(f"WHEN {is_no_count(weight)} THEN {dialect.fail(NOT_A_COUNT, weight)}")
    cells = cell_conditions([as_condition(condition) for condition in conditions]).values()
    keys = [
        f"WHEN {cell} THEN {as_count(weight)} * {len(cells)} + {position}"
        for position, cell in enumerate(cells)
    ]
    return f"histogram(CASE {' '.join(checks + keys)} END)"


def cells_of_histogram(histogram: str, events: int) -> Inputs:
    names = cell_conditions([""] * events)
    return Inputs(
        {
            name: f"CAST(coalesce(list_sum(list_transform(map_entries({histogram}), lambda bar: "
            f"CASE WHEN bar.key % {len(names)} = {position} "
            f"THEN bar.key // {len(names)} * bar.value END)), 0) AS DOUBLE)"
            for position, name in enumerate(names)
        }
    )
