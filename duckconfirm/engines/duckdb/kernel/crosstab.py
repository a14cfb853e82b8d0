"""Columns of any type against many, each pair counted from codes that are read only once."""

from functools import partial

from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.population import members
from duckconfirm.counting.sql.tables import counts_from_tallies
from duckconfirm.counting.sql.variables import value_of
from duckconfirm.engines.duckdb.kernel.labels import (
    can_label,
    context_columns,
    fits_int64,
    labelled,
    restored,
    restored_value,
)
from duckconfirm.engines.duckdb.kernel.scan import scan, step_over, text_in_a_row
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.planner.columns import Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Cost, Counts
from duckconfirm.sqlgen.template import sql

_TO_START_A_ROW, _TO_ENCODE_A_VALUE, _TO_COUNT_A_PAIR = 4, 0.5, 0.02


def supports(plan: Plan) -> bool:
    return (
        plan.is_tabular
        and not plan.candidates
        and plan.population.count_type == "BIGINT"
        and min(len(plan.x.variables), len(plan.y.variables)) > 1
        and can_label(plan, plan.strata)
    )


def cost(plan: Plan) -> Cost:
    pairs = len(plan.x.variables) * len(plan.y.variables)
    return Cost(
        _TO_START_A_ROW + _TO_ENCODE_A_VALUE * len(plan.variables) + _TO_COUNT_A_PAIR * pairs
    )


def count(plan: Plan, source: Source[Session]) -> Counts:
    from duckconfirm.counting.kernel import crosstab

    context = context_columns(plan)
    rows = sql(
        "SELECT {context}, {weight}, {values} FROM {members}",
        context=map(labelled, context),
        weight="weight" if plan.weight else "",
        values=[f"{_value(v, plan)} AS {v.name}" for v in plan.variables],
        members=members(plan),
    )
    counter = partial(crosstab.count, plan, [column.name for column in context])
    table = scan(source, rows, counter, plan.variables, text_in_a_row(plan, source))
    values = (restored_value(side, f"{side.name}_value") for side in (plan.x, plan.y))
    columns = [*map(restored, context), *values, "x_var, y_var, k"]
    return counts_from_tallies(plan, step_over(table, "tallies", columns, source))


def _value(variable: Variable, plan: Plan) -> str:
    if variable.is_condition:
        return f"CAST({variable.name} AS TINYINT)"
    is_whole = fits_int64(variable.column) and not variable.bins
    return variable.name if is_whole else value_of(variable, plan.x, plan.dialect)
