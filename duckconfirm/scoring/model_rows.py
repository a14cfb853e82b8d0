"""The rows that a model is fitted to: a condition for each event, and the covariates, uncut."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from duckconfirm.counting.sql.nulls import NULL_VAR
from duckconfirm.counting.sql.population import members, records, units
from duckconfirm.counting.sql.quantile_bins import as_number
from duckconfirm.counting.sql.variables import canonical
from duckconfirm.fitting.request import Covariate, Role
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.clauses import join_on, literal, of, same
from duckconfirm.sqlgen.template import Sql, Step, sql, step


class EventKey(NamedTuple):
    side: str
    var: int
    text: str | None  # its value


def covariate(variable: Variable) -> Covariate:
    """A quantity that would not be cut has few values, or is whole numbers that may be an id."""
    column, role = variable.column, Role.LABEL
    if (column.is_number and not variable.is_binary) or column.kind is Kind.TIME:
        role = Role.NUMBER if variable.bins else Role.WHOLE
    return Covariate(column.name, role, column.label)


def model_rows(plan: Plan, events: Sequence[EventKey], groups: Step) -> Sql:
    """The columns event0, event1 and so on, the covariates, and any `cluster`, `weight` and `grp`.

    `groups` has the keys and `grp`. Candidates are covariates too.
    """
    covariates = [replace(v, bins=None) for v in (*plan.covariates, *plan.candidates)]
    whole = replace(plan, strata=(*covariates, *plan.strata), candidates=())
    names = [f"event{number}" for number in range(len(events))]
    holds = [f"{_holds(plan, e)} AS {name}" for e, name in zip(events, names, strict=True)]
    if plan.is_tabular:
        is_reference = f"{plan.x.only.name} = {plan.versus} AS is_reference" if plan.versus else ""
        rows = _with(members(whole), [*holds, is_reference])
    else:
        conditions = [Variable(Column(name, name, "BOOLEAN", Kind.CONDITION), -1) for name in names]
        rows = units(whole, _with(records(whole), holds), conditions)
    arms = (
        f"CASE WHEN {name} <> is_reference THEN {name} END AS {name}"
        if event.side == "x" and plan.versus is not None
        else name
        for event, name in zip(events, names, strict=True)
    )
    its_group = sql(
        "{join}", join=join_on(groups, "g", same("r", "g", plan.key_names)) if plan.keys else ""
    )
    return sql(
        "SELECT {arms}, {covariates}, {cluster}, {others} FROM {rows} r {its_group}",
        arms=arms,
        covariates=[f"{_readable(v.column, plan)} AS {v.name}" for v in covariates],
        cluster=f"{_readable(plan.cluster.column, plan)} AS cluster" if plan.cluster else "",
        others=of("r", ["weight"] * bool(plan.weight)) + ["g.grp"] * bool(plan.keys),
        rows=rows,
        its_group=its_group,
    )


def _with(rows: Step, columns: Sequence[str]) -> Step:
    return step("with_events", "SELECT *, {columns} FROM {rows}", columns=columns, rows=rows)


def _holds(plan: Plan, event: EventKey) -> str:
    side: Side = plan.x if event.side == "x" else plan.y
    variable = next(v for v in side.variables if v.var == event.var % NULL_VAR)
    name, column = variable.name, variable.column
    if event.var >= NULL_VAR:
        return f"{name} IS NULL"
    if variable.is_condition:
        return name
    text = literal(plan.dialect, event.text or "")
    if variable.bins or column.kind is Kind.OTHER:
        return f"CAST({name} AS STRING) = {text}"
    return f"{name} = CAST({text} AS {column.sql_type})"


def _readable(column: Column, plan: Plan) -> str:
    """In a type that NumPy takes, with one spelling for equal values."""
    if column.kind is Kind.CONDITION or (column.kind is Kind.INTEGER and "HUGE" not in column.type):
        return column.name
    if column.is_number or column.kind is Kind.TIME:
        return as_number(column, plan.dialect)
    return f"CAST({canonical(column)} AS STRING)"
