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
    result = RESULTS[request.function](plan, formulas, options.measures)
    engine.provide(result.formulas.python_measures(result.wanted))
    if plan.has_checks:
        engine.expect_refusals()
    outer.around("", result.columns)  # refuses a bad select list before any long count

    steps, shortlist = Steps(engine.dialect), None
    suits_kernel = isinstance(result, Confirm) or Screening.of(plan) is not None
    if suits_kernel and engine.runs_now and not source.is_correlated:
        if isinstance(result, Confirm) and outer.ranking:
            shortlist = result.shortlist(outer.ranking)
        for name, query in engine.count_quickly(plan, source, result.pooling, shortlist).items():
            steps.supply(name, query)
    counts = result.count(steps)
    keys = [f"{key.name} AS {key.hidden_name}" for key in outer.keys]
    # Ranking needs few measures, so the rest can wait for the rows that are kept.
    ranks_first = False
    has_few = (shortlist and steps.is_supplied("pair_sums")) or counts_rows(plan)
    if (
        isinstance(result, Confirm)
        and outer.takes_top_rows
        and not (has_few or result.has_families)
    ):
        counts, ranks_first = _add_top_rows(steps, counts, result, outer, keys), True
    rows = steps.query(final_select(steps, counts, result, keys))
    if steps.readers(rows)[source.name]:
        rows = source.around(rows)
    request.statement.replace(
        request.select.nodes, outer.around(rows, result.columns, filtered=ranks_first)
    )


def final_select(steps: Steps, counts: str, result: Result, also: list[str]) -> str:
    quoted = steps.dialect.identifier
    columns = (f"{sql} AS {quoted(name)}" for name, sql in result.columns.items())
    return f"SELECT {commas(also, columns)} FROM {result.score(steps, counts)}"


def _add_top_rows(
    steps: Steps, counts: str, result: Confirm, outer: OuterSelect, keys: list[str]
) -> str:
    scored = final_select(steps, counts, result, [*keys, *result.carried])
    having, order, limit = (
        outer.clause(name, result.columns) for name in ("HAVING", "ORDER BY", "LIMIT")
    )
    return steps.add(
        "top_counts",
        f"SELECT {commas(result.carried, CELLS)} FROM ({scored}) "
        f"WHERE {having or 'true'}\n  ORDER BY {order}\n  LIMIT {limit}",
    )
