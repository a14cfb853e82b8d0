"""Streams a query's rows into the kernel, and hands its tables back to DuckDB."""

from collections.abc import Callable
from typing import Any, TypeVar

from duckconfirm.binder.source import Source
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.engines.duckdb.warmup import WARMUP
from duckconfirm.planner.strategy import FallBack
from duckconfirm.sqlgen.template import Part, Sql, Step, step, verbatim

R = TypeVar("R")


def scan(
    source: Source[Session], rows: Sql, count: Callable[[Any, Any], R | None], text_bytes: int = 0
) -> R:
    """`count` takes the batches and the workers, and returns None if there are no rows."""
    from duckconfirm.counting.kernel.runtime.workers import Workers
    from duckconfirm.engines.duckdb.batches import plain_batches

    session, WARMUP.is_loaded = source.engine, True
    relation = session.relation(source.statement(rows))
    batch_rows = session.resources.batch_rows(len(relation.columns), text_bytes)
    with (
        Workers(session.resources, session.report) as workers,
        relation.to_arrow_reader(batch_rows) as stream,
    ):
        counted = count(plain_batches(stream), workers)
    if counted is None:
        raise FallBack
    return counted


def step_over(table: Any, name: str, columns: Part, source: Source[Session]) -> Step:
    """A step that selects these columns from an Arrow table."""
    rows = verbatim(source.engine.keep(source.engine.native.from_arrow(table)))
    return step(name, "SELECT {columns} FROM ({rows})", columns=columns, rows=rows)
