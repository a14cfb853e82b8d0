"""Replaces a SELECT that holds CONFIRM, CONFOUNDERS or DEPENDENCE by its expansion."""

from duckconfirm.counting.confirm import counts_rows
from duckconfirm.counting.kernel.inputs import Screening
from duckconfirm.counting.steps import Steps, commas
from duckconfirm.expansion.engine import Engine
from duckconfirm.expansion.options import Options
from duckconfirm.expansion.outer import OuterSelect
from duckconfirm.expansion.planning import Planner
from duckconfirm.expansion.results import RESULTS, Confirm, Result
from duckconfirm.expansion.source import Source
from duckconfirm.measures.record import CELLS
from duckconfirm.render.formulas import Formulas
from duckconfirm.syntax.request import Request


def spread(request: Request, engine: Engine) -> None:
    options, source = Options.of(request, engine), Source(request)
    outer = OuterSelect(request, source, engine)
    plan = Planner(request, options, source, engine).plan([key.name for key in outer.keys])
    formulas = Formulas(engine.catalogue, engine.dialect, options.level, options.alpha)
    result = RESULTS[request.function](plan, formulas, options.measures, outer.names_after_counting)
    order = outer.order(result)
    engine.provide(result.formulas.python_measures(result.wanted))
    if plan.has_checks:
        engine.expect_refusals()
    outer.around("", result, order)  # refuses a bad select list before any long count

    steps, shortlist, top_rows = Steps(engine.dialect), None, outer.top_rows
    suits_kernel = isinstance(result, Confirm) or Screening.of(plan) is not None
    if suits_kernel and engine.runs_now and not source.is_correlated:
        if isinstance(result, Confirm) and top_rows and "HAVING" not in request.select.clauses:
            shortlist = result.shortlist(order, top_rows)
        for name, query in engine.count_quickly(plan, source, result.pooling, shortlist).items():
            steps.supply(name, query)
    counts = result.count(steps)
    keys = [f"{key.name} AS {key.hidden_name}" for key in outer.keys]
    # Ranking needs few measures, so the rest can wait for the rows that are kept.
    ranks_first = False
    has_few = (shortlist and steps.is_supplied("pair_sums")) or counts_rows(plan)
    if isinstance(result, Confirm) and top_rows and not (has_few or result.needs_every_pair):
        scored = final_select(steps, counts, result, [*keys, *result.carried])
        counts, ranks_first = "top_counts", True
        steps.add(
            counts,
            f"SELECT {commas(result.carried, CELLS)} FROM ({scored}) "
            f"WHERE {outer.clause('HAVING', result.names) or 'true'}\n"
            f"  ORDER BY {commas(key.sql for key in order)}\n  LIMIT {top_rows}",
        )
    rows = steps.query(final_select(steps, counts, result, keys))
    if steps.readers(rows)[source.name]:
        rows = source.around(rows)
    request.statement.replace(
        request.select.nodes, outer.around(rows, result, order, filtered=ranks_first)
    )


def final_select(steps: Steps, counts: str, result: Result, also: list[str]) -> str:
    quoted = steps.dialect.identifier
    columns = (f"{sql} AS {quoted(name)}" for name, sql in result.outputs.items())
    return f"SELECT {commas(also, columns)} FROM {result.score(steps, counts)}"
