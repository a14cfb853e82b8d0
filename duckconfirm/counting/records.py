"""The source's rows, checked and cut into ranges, and the units that they make up."""

from collections.abc import Sequence

from duckconfirm.counting import bins
from duckconfirm.counting.activity import band_sql
from duckconfirm.counting.plan import Column, Kind, Plan, Side, Variable
from duckconfirm.counting.steps import Steps, commas, group_by, where
from duckconfirm.dialects import Dialect
from duckconfirm.values import (
    NOT_A_CONDITION,
    NOT_A_COUNT,
    as_condition,
    as_count,
    is_no_condition,
    is_no_count,
)


def add_records(steps: Steps, plan: Plan, variables: Sequence[Variable] | None = None) -> str:
    """The rows that count, with `variables` in ranges. With units, strata are cut later."""
    dialect = plan.dialect
    others = plan.unit_names + ([plan.window.time.name] if plan.window else [])
    everything = [*plan.variables, *plan.strata]
    listed = {v.name for side in (plan.x, plan.y) if side.is_list for v in side.variables}
    listed |= {candidate.name for candidate in plan.candidates}
    columns = [_column(v, dialect, becomes_text=v.name in listed) for v in everything]
    filters = [f"{part.name} IS NOT NULL" for part in plan.unit]
    weight = []
    if plan.weight:
        name = plan.weight.name
        checked = (
            f"CASE WHEN {is_no_count(name)} THEN {dialect.fail(NOT_A_COUNT, name)} "
            f"ELSE {as_count(name)} END"
        )
        weight = [f"{checked} AS weight"]
        filters.append(f"{checked} > 0")
    steps.add(
        "kept", f"SELECT {commas(others, columns, weight)} FROM {plan.source}{where(*filters)}"
    )
    if variables is None:
        variables = plan.variables if plan.unit else everything
    names = {variable.name for variable in variables}
    others += [v.name for v in everything if v.name not in names] + ["weight"] * len(weight)
    table = bins.cut(steps, "kept", variables, others, "weight" if weight else "1")
    return steps.add("records", f"SELECT * FROM {table}")


def _column(variable: Variable, dialect: Dialect, *, becomes_text: bool) -> str:
    name = variable.name
    if variable.is_condition and variable.column.type.upper() != "BOOLEAN":
        refusal = dialect.fail(NOT_A_CONDITION, name)
        return (
            f"CASE WHEN {is_no_condition(name)} THEN {refusal} "
            f"ELSE {as_condition(name)} END AS {name}"
        )
    if becomes_text and not variable.bins and not variable.column.is_canonical:
        return f"{canonical(variable.column)} AS {name}"
    return name


def canonical(column: Column) -> str:
    """One spelling for all the values that GROUP BY takes as equal, before they become text."""
    name = column.name
    if column.is_canonical:
        return name
    if column.kind is Kind.FRACTION:
        return f"CASE WHEN {name} = 0 OR isnan({name}) THEN abs({name}) ELSE {name} END"
    return f"first({name}) OVER (PARTITION BY {name})"


def add_units(steps: Steps, plan: Plan, attributes: Sequence[Variable] = ()) -> str:
    """One row for each unit, with its strata and the given variables.

    A condition holds if it holds on any row. Any other variable must have one value in a unit.
    """
    dialect = plan.dialect
    variables = [*plan.strata, *attributes]
    values = [_sole_value(stratum, dialect, null_is_value=True) for stratum in plan.strata]
    values += [
        f"coalesce(bool_or({v.name}), false)" if v.is_condition else _sole_value(v, dialect)
        for v in attributes
    ]
    named = dict(zip((v.name for v in variables), values, strict=True))
    derived = {}
    if plan.versus is not None:
        derived["is_reference"] = f"coalesce(bool_or({plan.x.only.name} = {plan.versus}), false)"
    if activity := plan.activity:
        event = activity.side.only.name
        if activity.left_out:
            event = f"CASE WHEN {activity.left_out.name} THEN NULL ELSE {event} END"
        for less, name in enumerate(activity.names):
            derived[name] = band_sql(f"count(DISTINCT {event}){' - 1' * less}")
    columns = (f"{value} AS {name}" for name, value in (named | derived).items())
    steps.add(
        "unit_values",
        f"SELECT {commas(plan.unit_names, columns)} FROM records{group_by(plan.unit_names)}",
    )
    table = bins.cut(steps, "unit_values", variables, [*plan.unit_names, *derived])
    return steps.add("units", f"SELECT * FROM {table}")


def _sole_value(variable: Variable, dialect: Dialect, *, null_is_value: bool = False) -> str:
    name = variable.name
    low, high = f"min({name})", f"max({name})"
    varies = f"{low} <> {high}"
    if null_is_value:
        varies += f" OR count({name}) BETWEEN 1 AND count(*) - 1"
    refusal = dialect.fail(
        "{} varies within a unit, which has both {} and {}. With `per` it needs one value for "
        "each unit: take its first or greatest with a window function in a subquery.",
        dialect.text(variable.column.label),
        low,
        f"CASE WHEN {low} <> {high} THEN CAST({high} AS STRING) ELSE 'NULL' END",
    )
    return f"CASE WHEN {varies} THEN {refusal} ELSE {low} END"


def value_of(variable: Variable, side: Side, dialect: Dialect, sql: str | None = None) -> str:
    """The variable as its side's `value`: 1 or 0 for a condition, and text in a list."""
    sql = sql or variable.name
    if variable.is_condition:
        sql = f"CAST({sql} AS TINYINT)"
    if not side.is_list:
        return sql
    text = f"CAST({sql} AS STRING)"
    collated = variable.column.kind is Kind.TEXT and not variable.column.is_canonical
    return dialect.bytewise.format(text) if collated else text


def unpivoted(rows: str, side: Side, carried: Sequence[str], dialect: Dialect) -> str:
    """A query with a row for each variable of the side, as `x_var` and `x_value`."""
    var, value = f"{side.name}_var", f"{side.name}_value"
    if len(side.variables) == 1:
        own = f"{side.only.var} AS {var}, {value_of(side.only, side, dialect)} AS {value}"
        return f"SELECT {commas(carried, own)} FROM {rows}"
    entries = dialect.make_array(
        dialect.make_struct({"var": str(v.var), "value": value_of(v, side, dialect)})
        for v in side.variables
    )
    return (
        f"SELECT {commas(carried, f'entry.var AS {var}, entry.value AS {value}')} "
        f"FROM (SELECT {commas(carried, dialect.explode.format(entries))} AS entry FROM {rows})"
    )
