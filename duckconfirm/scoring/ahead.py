"""Scores a few counts ahead of the statement, by a query whose plan the engine can keep."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import Measure
from duckconfirm.planner.strategy import Counts
from duckconfirm.render.formulas import Formulas
from duckconfirm.scoring.scores import scores
from duckconfirm.sqlgen.steps import with_steps
from duckconfirm.sqlgen.template import Sql, Step, sql, verbatim

_INPUTS = Step("inputs", None)


def scored_ahead(
    counts: Counts, source: Source[Engine], formulas: Formulas, wanted: Sequence[str]
) -> Counts:
    """The counts with a column for each wanted measure, or without if they are too many."""
    engine = source.engine
    # A function that a measure of the user's calls may be another one by the next query.
    if engine.catalogue is not BUILT_IN or not source.is_cheap_to_ask:
        return counts
    scoring = _scoring(formulas, tuple(wanted), counts.columns, counts.cells)
    if scoring is None:
        return counts
    held = engine.hold(source.last_statement(sql("FROM {tables}", tables=counts.tables)))
    if scored := engine.with_scores(held, scoring.inputs, scoring.query):
        held, counts = scored, replace(counts, columns=(*counts.columns, *scoring.names))
    else:
        # Straight from a table to a LIMIT, DuckDB would write each formula out in full, and that
        # takes gigabytes.
        held = f"WITH held AS {formulas.dialect.materialized}({held}) FROM held"
    return replace(counts, tables=Step("scored_counts", Sql(verbatim(held))))


class _Scoring(NamedTuple):
    inputs: list[str]
    names: list[str]
    query: str


@lru_cache(maxsize=64)
def _scoring(
    formulas: Formulas, wanted: tuple[str, ...], columns: tuple[str, ...], cells: tuple[str, ...]
) -> _Scoring | None:
    needed = formulas.depths(wanted, [*columns, *cells])
    definitions = (formulas.catalogue.definitions[name] for name in needed)
    if not needed or any(isinstance(d, Measure) and d.function for d in definitions):
        return None
    read = {name for each in needed for name in formulas.template(each).names}
    carried, counts = ([name for name in names if name in read] for names in (columns, cells))
    names = [name for name in needed if name in wanted]
    query = sql(
        "SELECT place, {names} FROM {scored}",
        names=names,
        scored=scores(_INPUTS, formulas, names, counts, ["place", *carried]),
    )
    return _Scoring([*carried, *counts], names, with_steps(query, formulas.dialect).text)
