"""Many yes-or-no columns against many, by the kernel's product of bitsets."""

from functools import partial

from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.population import members
from duckconfirm.counting.sql.tables import counts_from_tallies
from duckconfirm.counting.sql.variables import value_of
from duckconfirm.engines.duckdb.kernel.labels import can_label, context_columns, labelled, restored
from duckconfirm.engines.duckdb.kernel.scan import scan, step_over
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.planner.columns import Kind, Side
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Cost, Counts
from duckconfirm.sqlgen.clauses import case
from duckconfirm.sqlgen.template import sql

_TO_START_A_ROW, _TO_PACK_A_VALUE = 4, 0.25


def supports(plan: Plan) -> bool:
    return (
        plan.is_tabular
        and not plan.population.is_weighted
        and min(len(plan.x.variables), len(plan.y.variables)) > 1
        and all(variable.is_condition or variable.is_binary for variable in plan.variables)
        and can_label(plan, plan.strata)
    )


def cost(plan: Plan) -> Cost:
    return Cost(_TO_START_A_ROW + _TO_PACK_A_VALUE * len(plan.variables))


def count(plan: Plan, source: Source[Session]) -> Counts:
    from duckconfirm.counting.kernel import bit_matrix

    context = context_columns(plan)
    names = [column.name for column in context]
    # DuckDB hands over bytes twice as fast as BOOLEANs, which it packs one at a time.
    rows = sql(
        """
        SELECT {context}, {bits}
        FROM {members}
        ORDER BY {names}
        """,
        context=map(labelled, context),
        bits=[f"CAST({v.name} AS UTINYINT) AS {v.name}" for v in plan.variables],
        members=members(plan),
        names=names,
    )
    table = scan(source, rows, partial(bit_matrix.count, plan, names))
    columns = [*map(restored, context), _value(plan, plan.x), _value(plan, plan.y), "k"]
    return counts_from_tallies(plan, step_over(table, "tallies", columns, source))


def _value(plan: Plan, side: Side) -> str:
    """The bit as the side's text, such as '1.0' for a DOUBLE column."""
    var, bit = f"{side.name}_var", f"{side.name}_bit"
    fractions = {
        v.var: value_of(v, side, plan.dialect, f"CAST({bit} AS {v.column.sql_type})")
        for v in side.variables
        if v.column.kind is Kind.FRACTION
    }
    text = case(var, fractions, f"CASE {bit} WHEN 1 THEN '1' ELSE '0' END")
    return f"{var}, CASE WHEN {bit} < 2 THEN {text} END AS {side.name}_value"
