"""Columns of any type against one, in one scan. The kernel also cuts numbers into ranges."""

from dataclasses import replace
from functools import partial

from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.candidates import cell_of
from duckconfirm.counting.sql.contingency import Contingency
from duckconfirm.counting.sql.population import members
from duckconfirm.counting.sql.quantile_bins import as_number, range_label
from duckconfirm.counting.sql.tables import counts_from_tallies
from duckconfirm.counting.sql.variables import canonical, value_of
from duckconfirm.engines.duckdb.kernel.labels import (
    as_counted,
    can_label,
    context_columns,
    fits_int64,
    labelled,
    restored,
    restored_value,
)
from duckconfirm.engines.duckdb.kernel.scan import scan, step_over, text_in_a_row
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.planner.columns import Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Cost, Counts
from duckconfirm.sqlgen.template import sql

_TO_START_A_ROW, _TO_TALLY_A_CODE = 4, 0.1
_TO_TALLY = {Kind.CONDITION: 0.2, Kind.INTEGER: 0.2, Kind.FRACTION: 0.3}


def supports(plan: Plan) -> bool:
    has_events = any(candidate.is_event_column for candidate in plan.candidates)
    if not plan.is_tabular or has_events or plan.population.count_type != "BIGINT":
        return False
    table = Contingency.of(plan)
    # One column's value comes back as text, and a time's text depends on the calendar.
    keeps_type = as_counted(table.x.only, table.x).kind is not Kind.TIME
    is_against_one = len(table.y.variables) == 1 and bool(table.x.vars - table.y.vars)
    return is_against_one and keeps_type and can_label(plan, plan.strata)


def cost(plan: Plan) -> Cost:
    variables = Contingency.of(plan).x.variables
    to_tally = _TO_TALLY | ({Kind.TEXT: _TO_TALLY_A_CODE} if plan.scans_parquet else {})
    return Cost(_TO_START_A_ROW + sum(to_tally.get(v.column.kind, 1) for v in variables))


def count(plan: Plan, source: Source[Session]) -> Counts:
    from duckconfirm.counting.kernel import column_scan

    contingency = Contingency.of(plan)
    x, y = contingency.x, contingency.y
    variables = [variable for variable in x.variables if variable.var != y.only.var]
    outcome = replace(as_counted(y.only, y), name="y_value")
    context = [*context_columns(plan), outcome]
    y_value = cell_of(plan) if plan.candidates else value_of(y.only, y, plan.dialect)
    rows = sql(
        "SELECT {context}, {outcome}, {weight}, {values} FROM {members}",
        context=map(labelled, context[:-1]),
        outcome=labelled(outcome, y_value),
        weight="weight" if plan.weight else "",
        values=[f"{_value(v, x, plan)} AS {v.name}" for v in variables],
        members=members(_uncut(plan)),
    )
    counter = partial(column_scan.count, variables, [column.name for column in context])
    table = scan(source, rows, counter, variables, text_in_a_row(plan, source))
    numbers = {v.var: v for v in variables if v.bins or v.column.kind is Kind.FRACTION}
    text = f"coalesce(text, {range_label(numbers, plan.dialect)})" if numbers else "text"
    values = [restored_value(x, "x_value", text), restored_value(y, "y_value")]
    columns = [*map(restored, context[:-1]), *values, f"var AS x_var, {y.only.var} AS y_var, k"]
    return counts_from_tallies(plan, step_over(table, "tallies", columns, source))


def _uncut(plan: Plan) -> Plan:
    def uncut(variables: tuple[Variable, ...]) -> tuple[Variable, ...]:
        return tuple(replace(variable, bins=None) for variable in variables)

    x = replace(plan.x, variables=uncut(plan.x.variables))
    return replace(plan, x=x, candidates=uncut(plan.candidates))


def _value(variable: Variable, side: Side, plan: Plan) -> str:
    column = variable.column
    if variable.is_condition:
        return f"CAST({column.name} AS TINYINT)"
    if variable.bins:
        return as_number(column, plan.dialect)
    if column.type in ("FLOAT", "DOUBLE"):
        return f"CAST({column.name if side.is_list else canonical(column)} AS DOUBLE)"
    if fits_int64(column):
        return column.name
    return value_of(variable, replace(side, is_list=True), plan.dialect)
