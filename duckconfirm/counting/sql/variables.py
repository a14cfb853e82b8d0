"""A variable's value as the label of an event."""

from collections.abc import Sequence

from duckconfirm.planner.columns import TESTED_VALUE, Column, Kind, Side, Variable
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Part, Sql, sql


def canonical(column: Column) -> str:
    """One spelling for all the values that GROUP BY takes as equal, before they become text."""
    name = column.name
    if column.is_canonical:
        return name
    if column.kind is Kind.FRACTION:
        return f"CASE WHEN {name} = 0 THEN abs({name}) ELSE {name} END"
    return f"first({name}) OVER (PARTITION BY {name})"


def value_of(variable: Variable, side: Side, dialect: Dialect, value: str | None = None) -> str:
    """The variable as its side's `value`: 1 or 0 for a condition, and text in a list."""
    value = value or variable.name
    if variable.is_condition:
        value = f"CAST({value} AS TINYINT)"
    if not side.is_list:
        return value
    text = f"CAST({value} AS STRING)"
    return dialect.bytewise.format(text) if side.is_collated else text


def is_tested(variable: Variable, side: Side, predicate: str, value: str) -> str:
    """Whether the side's `value` makes true a condition that only tests this variable."""
    if side.is_list or variable.is_condition:
        value = f"TRY_CAST({value} AS {variable.column.sql_type})"
    return f"coalesce({predicate.replace(TESTED_VALUE, value)}, false)"


def unpivoted(rows: Part, side: Side, carried: Sequence[str], dialect: Dialect) -> Sql:
    """A query with a row for each variable of the side, as `x_var` and `x_value`."""
    if len(side.variables) == 1:
        return sql(
            """
            SELECT {carried}, {var} AS {side}_var, {value} AS {side}_value
            FROM {rows}
            """,
            carried=carried,
            var=str(side.only.var),
            value=value_of(side.only, side, dialect),
            side=side.name,
            rows=rows,
        )
    entries = dialect.make_array(
        dialect.make_struct({"var": str(v.var), "value": value_of(v, side, dialect)})
        for v in side.variables
    )
    return sql(
        """
        SELECT {carried}, entry.var AS {side}_var, entry.value AS {side}_value
        FROM (
          SELECT {carried}, {each} AS entry
          FROM {rows}
        )
        """,
        carried=carried,
        side=side.name,
        each=dialect.explode.format(entries),
        rows=rows,
    )
