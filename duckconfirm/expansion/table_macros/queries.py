"""The plans that the table macros stand for, each as a query over the macro's source."""

from dataclasses import dataclass, replace
from functools import cache

from duckconfirm.counting.sql import cooccurrence
from duckconfirm.expansion.table_macros.reading import count_rows, refusing_unread
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Activity, Plan
from duckconfirm.planner.population import Rows, Units
from duckconfirm.render.formulas import Formulas
from duckconfirm.scoring.confirm import Confirm
from duckconfirm.scoring.result import ADJUSTED_COLUMNS, METHOD_COLUMNS
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.sqlgen.steps import with_steps
from duckconfirm.sqlgen.template import Sql, Step, sql

SOURCE = Step("duckconfirm_source", None)
X, Y, UNIT, WEIGHT, BY, STRATUM = "v0", "v1", "unit0", "amount0", "key0", "stratum0"


@dataclass(frozen=True)
class Shape:
    """Which of the source's columns a query reads, and whether it adjusts for activity."""

    columns: frozenset[str]
    adjusts_activity: bool = False

    @property
    def plan(self) -> Plan:
        def column(name: str, label: str = "") -> Column:
            return Column(name, label or name, "", Kind.UNKNOWN)

        has = self.columns.__contains__
        events = [name for name in (X, Y) if has(name)]
        variables = [
            Variable(column(name), var, may_be_indicator=has(Y)) for var, name in enumerate(events)
        ]
        x, y = Side("x", (variables[0],), False), Side("y", (variables[-1],), False)
        weight = column(WEIGHT) if has(WEIGHT) else None
        return Plan(
            DUCKDB,
            SOURCE,
            x,
            y,
            Units((column(UNIT),)) if has(UNIT) else Rows(weight=weight),
            keys=(column(BY),) * has(BY),
            strata=(Variable(column(STRATUM, "`adjust`"), len(events)),) * has(STRATUM),
            activity=Activity(y, counts_x=not has(Y)) if self.adjusts_activity else None,
            asked_min_count=1 if has(UNIT) else None,
        )


@cache
def query(shape: Shape) -> Sql:
    """Every shape has the same columns. Those that only options fill come last."""
    plan = shape.plan
    result = Confirm(plan, Formulas(BUILT_IN, DUCKDB), ())
    counts = (cooccurrence.count if plan.unit else count_rows)(result.to_count)
    if plan.unit and not plan.is_symmetric:
        counts = replace(counts, tables=refusing_unread(plan, counts.tables))
    for stage in result.stages(None):
        counts = stage.run(counts)
    optional = (*ADJUSTED_COLUMNS, *METHOD_COLUMNS)
    rows = sql(
        """
        SELECT {always}, {group} AS grp, {adjusted}
        FROM (
          {scored}
        )
        """,
        always=[DUCKDB.identifier(name) for name in result.columns if name not in optional],
        group=BY if plan.keys else "NULL",
        adjusted=[
            name if plan.is_adjusted else f"CAST(NULL AS {BUILT_IN[name].type}) AS {name}"
            for name in optional
        ],
        scored=result.select(counts, plan.key_names),
    )
    return with_steps(rows, DUCKDB)
