"""Replaces a SELECT that holds CONFIRM, CONFOUNDERS or DEPENDENCE by its expansion."""

from dataclasses import replace

from duckconfirm.binder.bind import Binder
from duckconfirm.binder.engine import Engine, Origin, needs_python
from duckconfirm.binder.options import Options
from duckconfirm.binder.source import Source
from duckconfirm.expansion.executor import count
from duckconfirm.expansion.select_rewrite import OuterSelect
from duckconfirm.planner.strategy import Counts
from duckconfirm.render.formulas import Formulas
from duckconfirm.scoring.ahead import scored_ahead
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.result import Result
from duckconfirm.scoring.results import result_of
from duckconfirm.sqlgen.layout import wrapped
from duckconfirm.sqlgen.template import Sql, revealed, step
from duckconfirm.syntax.request import Request


def expand_table_call(request: Request, engine: Engine) -> None:
    options, source = Options.of(request, engine), Source(request, engine)
    outer = OuterSelect(request, source)
    plan = Binder(request, options, source).plan([key.name for key in outer.keys])
    formulas = Formulas(engine.catalogue, engine.dialect, options.level, options.alpha)
    result = result_of(plan)(plan, formulas, options.measures, outer.names_after_counting)
    order, top_rows = outer.order(result), outer.top_rows
    stages = result.stages(source)
    for stage in stages:
        if stage.needs_python and not engine.has_python:
            raise needs_python(stage.name)
    engine.provide(result.formulas.python_measures(result.wanted))
    if plan.has_checks:
        engine.expect_refusals()
    outer.around(Sql(""), result, order)  # refuses a bad select list before any long count

    x, y = (None if side.is_list else side.only.column.label for side in (plan.x, plan.y))
    is_bare = outer.is_bare and not options.measures
    engine.note_origin(Origin(request.function, x, y, options.level, is_bare))

    plan = result.to_count
    drops_rows = "HAVING" in request.select.clauses
    if top_rows and not drops_rows and not any(stage.needs_every_pair for stage in stages):
        plan = replace(plan, top_k=result.top_k(order, top_rows))
    counts = count(plan, source)
    for stage in stages:
        counts = stage.run(counts)

    keys = [f"{key.name} AS {key.hidden_name}" for key in outer.keys]
    ranks_first = bool(top_rows) and not (counts.is_top_k or plan.is_tabular)
    if ranks_first:
        counts = _top_rows(counts, result, keys, outer, order)
    if counts.is_top_k or ranks_first or plan.is_tabular:
        counts = scored_ahead(counts, source, result.formulas, result.wanted)
    rows = source.around(result.select(counts, keys))
    text = outer.around(rows, result, order, filtered=ranks_first).text
    request.statement.replace(
        request.select.nodes, revealed(text if engine.runs_now else wrapped(text))
    )


def _top_rows(
    counts: Counts, result: Result, keys: list[str], outer: OuterSelect, order: list[SortKey]
) -> Counts:
    """Ranking needs few measures, so the rest can wait for the rows that are kept."""
    carried = [column for column in counts.columns if column not in result.outputs]
    tables = step(
        "top_counts",
        """
        SELECT {columns}
        FROM (
          {scored}
        )
        WHERE {having}
        ORDER BY {order}
        LIMIT {rows}
        """,
        columns=[*counts.columns, *counts.cells],
        scored=result.select(counts, [*keys, *carried], prefix="ranking_"),
        having=outer.clause("HAVING", result.names),
        order=[key.sql for key in order],
        rows=str(outer.top_rows),
    )
    return replace(counts, tables=tables)
