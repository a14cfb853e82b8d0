"""Streams a query's rows into the kernel, and hands its tables back to DuckDB."""

from collections.abc import Callable, Iterable
from typing import Any

from duckconfirm.binder.source import Source
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.engines.duckdb.warmup import WARMUP
from duckconfirm.planner.columns import Kind, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import FallBack
from duckconfirm.sqlgen.template import Part, Sql, Step, sql, step, verbatim

_ROWS_WORTH_CODING = 1_000_000


def scan[R](
    source: Source[Session],
    rows: Sql,
    count: Callable[[Any, Any], R | None],
    variables: Iterable[Variable] = (),
    text_bytes: int = 0,
) -> R:
    """`count` takes the batches and the workers, and returns None if there are no rows.

    The text of `variables` may reach it as dictionary arrays.
    """
    from duckconfirm.counting.kernel.runtime.workers import Workers
    from duckconfirm.engines.duckdb.batches import plain_batches
    from duckconfirm.engines.duckdb.kernel.coded_texts import CodedTexts

    session, WARMUP.is_loaded = source.engine, True
    coded = CodedTexts.of(source.statement(rows), _worth_coding(variables, source), session)
    relation = session.relation(coded.sql)
    batch_rows = session.resources.batch_rows(len(relation.columns), text_bytes)
    with (
        Workers(session.resources, session.report) as workers,
        relation.to_arrow_reader(batch_rows) as stream,
    ):
        counted = count(coded.decoded(plain_batches(stream)), workers)
    if counted is None:
        raise FallBack
    return counted


def _worth_coding(variables: Iterable[Variable], source: Source[Session]) -> list[str]:
    texts = [v.name for v in variables if v.column.type == "VARCHAR" and v.column.is_canonical]
    is_large = texts and source.engine.parquet_rows(source.everything) >= _ROWS_WORTH_CODING
    return texts if is_large else []


def text_in_a_row(plan: Plan, source: Source[Session]) -> int:
    """In bytes, judged by the first rows. A table's columns may include long free text."""
    columns = [*plan.keys, *(variable.column for variable in (*plan.variables, *plan.strata))]
    if not (texts := [column.name for column in columns if column.kind is Kind.TEXT]):
        return 0
    query = sql(
        "SELECT avg(size) FROM (SELECT strlen(concat({texts})) AS size FROM {source} LIMIT 2048)",
        texts=texts,
        source=plan.source,
    )
    return int(source.engine.rows(source.statement(query))[0][0] or 0)


def step_over(table: Any, name: str, columns: Part, source: Source[Session]) -> Step:
    """A step that selects these columns from an Arrow table."""
    rows = verbatim(source.engine.keep(source.engine.native.from_arrow(table)))
    return step(name, "SELECT {columns} FROM ({rows})", columns=columns, rows=rows)
