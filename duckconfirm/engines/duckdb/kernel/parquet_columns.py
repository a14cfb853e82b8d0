"""Reads a Parquet file's text with Arrow, which keeps a dictionary-encoded column as codes.

DuckDB would write each row's text out, and the kernel would hash it again. That takes ten times as
long. DuckDB still computes the query's other columns, and the rows are matched by position.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from duckconfirm.binder.source import Source
from duckconfirm.counting.kernel.ingest.hashing import bytes_of
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.arrow import as_codes, cast, to_numpy
from duckconfirm.counting.kernel.runtime.workers import PerThread, Workers
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.planner.columns import Column
from duckconfirm.planner.strategy import FallBack
from duckconfirm.sqlgen.clauses import commas

_ARROW_TYPES = {
    "VARCHAR": (pa.string(), pa.large_string(), pa.string_view()),
    "BIGINT": (pa.int64(),),
}
_MOST_BATCHES_IN_A_ROW_GROUP, _ROW_GROUPS_IN_MEMORY = 4, 32  # the second for each thread
_LAST_ASCII = 127


@dataclass(frozen=True)
class ParquetColumns:
    """Some columns of a query that are those of its file, row for row."""

    path: str
    version: tuple[int, ...]
    metadata: pq.FileMetaData
    fields: dict[str, str]  # the file's name for each
    coded: list[str]  # those of the file's names that are of text with a dictionary
    others: str | None  # a query for the other columns, if there are any

    @staticmethod
    def of(
        query: str, wanted: Mapping[str, Column], source: Source[Session]
    ) -> ParquetColumns | None:
        """`wanted` has the source's column that each of the query's may repeat, in their order."""
        session, path = source.engine, source.only_file
        if not path:
            return None
        try:
            version, metadata = _version(path), pq.read_metadata(path)
            stored = _fields(metadata, session.resources, len(wanted))
        except OSError, pa.ArrowException:
            return None
        found = {
            name: field
            for name, column in wanted.items()
            if (field := stored.get(source.column_read_by(column.name)))
            and field.type in _ARROW_TYPES.get(column.type, ())
        }
        texts = {field.name for field in found.values() if not pa.types.is_integer(field.type)}
        if not texts or not session.scans_in_order(source.file_names, path):
            return None
        chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
        encoded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
        # DuckDB is the quicker at plain integers.
        fields = {name: f.name for name, f in found.items() if f.name in texts | encoded}
        if not _are_as_stored(query, fields, session):
            return None
        others = None
        if len(fields) < len(session.relation(query).columns):
            others = f"SELECT * EXCLUDE ({commas(fields)}) FROM ({query})"
            if not session.parquet_rows(others):
                return None
        return ParquetColumns(path, version, metadata, fields, [*texts & encoded], others)

    def batches(
        self, others: Iterable[pa.RecordBatch] | None, workers: Workers
    ) -> Iterator[pa.RecordBatch]:
        """The query's rows. Falls back, to DuckDB's reading and its errors, if Arrow's fails."""
        with suppress(OSError, pa.ArrowException):
            own = self._read(workers)
            yield from own if others is None else _side_by_side(own, iter(others))
            if _version(self.path) == self.version:
                return
        raise FallBack

    def _read(self, workers: Workers) -> Iterator[pa.RecordBatch]:
        stored = list(dict.fromkeys(self.fields.values()))
        files = PerThread(
            lambda: pq.ParquetFile(
                self.path, metadata=self.metadata, read_dictionary=self.coded, pre_buffer=False
            )
        )

        def read(group: int) -> list[pa.RecordBatch]:
            table = files.own.read_row_group(group, stored, use_threads=False)
            return [
                pa.RecordBatch.from_arrays(
                    [_plain(batch[f]) for f in self.fields.values()], [*self.fields]
                )
                for batch in table.to_batches()
            ]

        for batches in workers.each(read, range(self.metadata.num_row_groups), progress=(0, 50)):
            yield from batches


def _are_as_stored(query: str, fields: Mapping[str, str], session: Session) -> bool:
    """By DuckDB's plan. A column on both sides has two names, which are asked about in turn."""
    names = defaultdict(list)
    for name, field in fields.items():
        names[field].append(name)
    turns = (
        [own[at % len(own)] for own in names.values()]
        for at in range(max(map(len, names.values())))
    )
    return all(
        session.bare_columns(f"SELECT {commas(asked)} FROM ({query})") == [*names]
        for asked in turns
    )


def _version(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _fields(
    metadata: pq.FileMetaData, resources: Resources, columns: int
) -> dict[str | None, pa.Field]:
    """By name in lower case. None qualify if a row group is too large to read whole."""
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    schema = metadata.schema.to_arrow_schema()
    fields = {field.name.lower(): field for field in schema}
    most_rows = _MOST_BATCHES_IN_A_ROW_GROUP * resources.batch_rows(columns)
    most_bytes = resources.memory // (_ROW_GROUPS_IN_MEMORY * resources.threads)
    if not groups or any(g.num_rows > most_rows or g.total_byte_size > most_bytes for g in groups):
        return {}
    if len(fields) < len(schema):  # DuckDB renames some
        return {}
    return {
        name: field.with_type(getattr(field.type, "value_type", field.type))
        for name, field in fields.items()
        if "." not in name
    }


def _plain(column: pa.Array) -> pa.Array:
    """In the kernel's types. A damaged file may have any indices, and the kernel checks none."""
    if pa.types.is_integer(column.type):
        return column
    if not pa.types.is_dictionary(column.type):
        return _checked_text(column)
    coded = as_codes(column.indices, _checked_text(column.dictionary))
    if to_numpy(coded.indices, np.uint32).max(initial=0) >= len(coded.dictionary):
        raise FallBack
    return coded


def _checked_text(column: pa.Array) -> pa.Array:
    texts = cast(column, pa.string())
    texts.validate(full=bool(bytes_of(texts)[0].max(initial=0) > _LAST_ASCII))
    return texts


def _side_by_side(
    left: Iterable[pa.RecordBatch], right: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    theirs = None
    for ours in left:
        while len(ours):
            while not theirs:
                if (theirs := next(right, None)) is None:
                    raise FallBack
            rows = min(len(ours), len(theirs))
            columns = [*ours[:rows].columns, *theirs[:rows].columns]
            yield pa.RecordBatch.from_arrays(columns, ours.schema.names + theirs.schema.names)
            ours, theirs = ours[rows:], theirs[rows:]
    if theirs or any(map(len, right)):
        raise FallBack
