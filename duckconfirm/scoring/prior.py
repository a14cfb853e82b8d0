"""The stage that fits EBGM's prior to all the pairs, and gives each its posterior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.cells import least_n11
from duckconfirm.measures.record import Measure
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.render.formulas import Formulas
from duckconfirm.scoring.scores import scores
from duckconfirm.scoring.stages import Stage
from duckconfirm.sqlgen.symbols import Symbol
from duckconfirm.sqlgen.template import sql, step, verbatim


def before_thresholds(plan: Plan) -> Plan:
    """The prior must see every pair that occurs."""
    return replace(plan, asked_min_count=plan.asked_min_count and 1, min_support=None)


def shrinkage(
    plan: Plan, source: Source[Engine], formulas: Formulas, expected: str, wanted: Sequence[Measure]
) -> Stage:
    """`expected` names the measure of a pair's expected count. Also applies the thresholds."""
    names = [measure.name for measure in wanted]
    source.require_rows(names[0])

    def run(counts: Counts) -> Counts:
        kept = [*counts.columns, *counts.cells]
        query = sql(
            "SELECT {kept}, {expected} AS prior_expected FROM {scored}",
            kept=kept,
            expected=expected,
            scored=scores(
                counts.tables, formulas, [expected], counts.cells, counts.columns, "all_"
            ),
        )
        rows = sql("SELECT *, {nulls} FROM ({query})", nulls=map(_unknown, names), query=query)
        if source.engine.runs_now:
            rows = sql("{rows}", rows=verbatim(_shrunk(source.statement(query), source, wanted)))
        support = least_n11(plan.min_support or 0, *map(Symbol, counts.cells))
        tables = step(
            "shrunk_counts",
            "SELECT {kept}, {names} FROM ({rows}) WHERE n11 >= {min_count} AND n11 >= {support}",
            kept=kept,
            names=names,
            rows=rows,
            min_count=str(plan.asked_min_count or 0),
            support=str(support),
        )
        return replace(counts, tables=tables, columns=(*counts.columns, *names))

    return Stage(names[0], run, needs_every_pair=True, needs_python=True)


def _unknown(name: str) -> str:
    return f"CAST(NULL AS DOUBLE) AS {name}"


def _shrunk(query: str, source: Source[Engine], wanted: Sequence[Measure]) -> str:
    from duckconfirm.fitting.gamma_prior import BINS_PER_LOG, fit_prior

    engine = source.engine
    held = engine.hold(query)
    histogram = engine.rows(
        f"SELECT n11, avg(ln(prior_expected)), count(*) FROM ({held}) "
        "WHERE n11 > 0 AND prior_expected > 0 "
        f"GROUP BY n11, round(ln(prior_expected) * {BINS_PER_LOG})"
    )
    prior = fit_prior(*([row[column] for row in histogram] for column in range(3)))
    functions = {measure.name: measure.function for measure in wanted if measure.function}

    def posterior(n11: Any, expected: Any) -> dict[str, Any]:
        return {name: function(n11, expected, *prior) for name, function in functions.items()}

    return engine.with_columns(held, ("n11", "prior_expected"), posterior, list(functions))
