"""How values reach the kernel, and come back in their own type."""

from collections.abc import Iterable
from dataclasses import replace

from duckconfirm.counting.sql.variables import canonical
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.clauses import commas, of
from duckconfirm.sqlgen.dialects import DUCKDB


def fits_int64(column: Column) -> bool:
    return column.kind is Kind.INTEGER and column.type != "UBIGINT" and "HUGEINT" not in column.type


def label(column: Column, value: str | None = None) -> str:
    """The value as an integer, a time or text, which the kernel compares as bytes."""
    value = value or column.name
    if column.kind in (Kind.CONDITION, Kind.TIME) or fits_int64(column):
        return value
    return f"CAST({canonical(replace(column, name=value))} AS STRING)"


def labelled(column: Column, value: str | None = None) -> str:
    return f"{label(column, value)} AS {column.name}"


def restored(column: Column, value: str | None = None) -> str:
    """A select item for the label in its own type again."""
    return f"CAST({value or column.name} AS {column.sql_type}) AS {column.name}"


def restored_value(side: Side, name: str, label: str | None = None) -> str:
    """The same for a side's value. A list's labels stay apart under any default collation."""
    if side.is_list and side.is_collated:
        return f"{DUCKDB.bytewise.format(f'CAST({label or name} AS VARCHAR)')} AS {name}"
    return restored(replace(as_counted(side.only, side), name=name), label)


def can_label(plan: Plan, also: Iterable[Variable] = ()) -> bool:
    """Whether text stands exactly for each key, and for each value that keeps its own type."""
    typed = [*(side.only for side in (plan.x, plan.y) if not side.is_list), *also]
    columns = [*plan.keys, *(variable.column for variable in typed)]
    return all(column.is_canonical or column.kind is Kind.FRACTION for column in columns)


def as_counted(variable: Variable, side: Side | None = None) -> Column:
    """The variable's column as `records` has it, or as a side's `value`."""
    column = variable.column
    if variable.bins or (side and side.is_list):
        return replace(column, type="VARCHAR", kind=Kind.TEXT, is_canonical=True)
    if side and variable.is_condition:
        return replace(column, type="TINYINT", kind=Kind.INTEGER)
    return column


def context_columns(plan: Plan) -> list[Column]:
    """What the tables of a tabular plan are split by."""
    return [*plan.keys, *map(as_counted, plan.strata)]


def identity(columns: list[Column], table: str) -> str:
    """A BIGINT or bytes that are equal exactly when GROUP BY takes the columns as equal."""
    names = of(table, (column.name for column in columns))
    if len(columns) == 1 and fits_int64(columns[0]):
        return f"CAST({names[0]} AS BIGINT)"
    if len(columns) == 1 and columns[0].type == "VARCHAR" and columns[0].is_canonical:
        return names[0]
    # A sort key ignores collations, so equal values take one spelling first.
    spelled = (canonical(replace(c, name=n)) for c, n in zip(columns, names, strict=True))
    ordered = (f"{value}, 'asc nulls last'" for value in spelled)
    return f"create_sort_key({commas(ordered)})"
