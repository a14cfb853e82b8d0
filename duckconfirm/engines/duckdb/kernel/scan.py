"""Streams a query's rows into the kernel, and hands its tables back to DuckDB."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from duckconfirm.binder.source import Source
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.engines.duckdb.warmup import WARMUP
from duckconfirm.planner.columns import Column, Kind, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import FallBack
from duckconfirm.sqlgen.template import Part, Sql, Step, sql, step, verbatim

if TYPE_CHECKING:
    from duckconfirm.engines.duckdb.kernel.parquet_columns import ParquetColumns

_ROWS_WORTH_CODING = 1_000_000


def scan[R](
    source: Source[Session],
    rows: Sql,
    count: Callable[[Any, Any], R | None],
    variables: Iterable[Variable] = (),
    text_bytes: int = 0,
    unit: Sequence[Column] = (),
) -> R:
    """`count` takes the batches and the workers, and returns None if there are no rows.

    The text of `variables` may reach it as dictionary arrays. `unit` is what the column of that
    name is made of.
    """
    from duckconfirm.counting.kernel.runtime.workers import Workers
    from duckconfirm.engines.duckdb.batches import plain_batches
    from duckconfirm.engines.duckdb.kernel.coded_texts import CodedTexts

    session, WARMUP.is_loaded = source.engine, True
    query, resources = source.statement(rows), session.resources
    texts = [v.column for v in variables if v.column.type == "VARCHAR" and v.column.is_canonical]
    if texts and session.parquet_rows(source.everything) < _ROWS_WORTH_CODING:
        texts = []
    with Workers(resources, session.report) as workers, ExitStack() as streams:

        def stream(query: str, columns_beside: int = 0) -> Iterator[Any]:
            relation = session.relation(query)
            size = resources.batch_rows(len(relation.columns) + columns_beside, text_bytes)
            return plain_batches(streams.enter_context(relation.to_arrow_reader(size)))

        if stored := texts and _in_the_file(query, unit, texts, source):
            others = stream(stored.others, len(stored.fields)) if stored.others else None
            batches = stored.batches(others, workers)
        else:
            coded = CodedTexts.of(query, [column.name for column in texts], session)
            batches = coded.decoded(stream(coded.sql))
        counted = count(batches, workers)
    if counted is None:
        raise FallBack
    return counted


def _in_the_file(
    query: str, unit: Sequence[Column], texts: list[Column], source: Source[Session]
) -> ParquetColumns | None:
    from duckconfirm.engines.duckdb.kernel.parquet_columns import ParquetColumns

    wanted = {"unit": unit[0]} if len(unit) == 1 and unit[0].kind is Kind.INTEGER else {}
    return ParquetColumns.of(query, wanted | {column.name: column for column in texts}, source)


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
