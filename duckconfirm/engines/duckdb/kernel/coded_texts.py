"""Fetches a Parquet file's repetitive text as codes, which is quicker to read and to count.

DuckDB casts text to an ENUM once for each entry of a row group's dictionary, not once for each row.
The ENUM is made of the values in the first rows. A row with any other value comes as text.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.counting.kernel.runtime.arrow import as_codes, to_arrow
from duckconfirm.engines.duckdb.batches import plain_batches
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.sqlgen.clauses import commas
from duckconfirm.sqlgen.dialects import DUCKDB

_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 1 << 14, 1 << 12
_MOST_VALUES, _MOST_BYTES = 512, 1 << 16  # a larger ENUM costs more than it saves
_MOST_UNSEEN = 0.02  # the share of rows that may be expected to come as text


@dataclass(frozen=True)
class CodedTexts:
    """A query, and the values that have a code in each column."""

    query: str
    values: dict[str, pa.Array]

    @staticmethod
    def of(query: str, names: Sequence[str], session: Session) -> CodedTexts:
        """Of the named text columns, this codes those whose first rows repeat a few values."""
        if not names:
            return CodedTexts(query, {})
        rows = max(_SAMPLED_VALUES // len(names), _LEAST_SAMPLED_ROWS)
        first = session.relation(f"SELECT {commas(names)} FROM ({query}) LIMIT {rows}")
        with first.to_arrow_reader(rows) as stream:
            sample = pa.Table.from_batches(plain_batches(stream))
        values = {name: _repeated(sample[name]) for name in names}
        return CodedTexts(query, {name: own for name, own in values.items() if own is not None})

    @property
    def sql(self) -> str:
        if not self.values:
            return self.query
        casts = (
            f"enum_code(TRY_CAST({name} AS ENUM({commas(map(DUCKDB.text, own.to_pylist()))})))"
            f" AS {name}_code"
            for name, own in self.values.items()
        )
        codes = (f"{name}_code AS {name}" for name in self.values)
        unseen = " OR ".join(f"{name}_code IS NULL AND {name} IS NOT NULL" for name in self.values)
        return (
            f"SELECT * EXCLUDE ({commas(f'{name}_code' for name in self.values)}) "
            f"REPLACE ({commas(codes)}), "
            f"CASE WHEN {unseen} THEN list_value({commas(self.values)}) END AS texts "
            f"FROM (SELECT *, {commas(casts)} FROM ({self.query}))"
        )

    def decoded(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The query's rows, with dictionary arrays for the codes. Rows with text come apart."""
        for batch in batches:
            if not self.values:
                yield batch
                continue
            texts, batch = batch["texts"], batch.drop_columns("texts")
            if texts.null_count < len(batch):
                yield self._with_texts(batch.filter(texts.is_valid()), texts.flatten())
                batch = batch.filter(texts.is_null())
            columns = {name: as_codes(batch[name], own) for name, own in self.values.items()}
            yield _replaced(batch, columns)

    def _with_texts(self, batch: pa.RecordBatch, texts: pa.Array) -> pa.RecordBatch:
        places = np.arange(len(texts)).reshape(len(batch), len(self.values)).T
        columns = map(texts.cast(pa.string()).take, map(to_arrow, places))
        return _replaced(batch, dict(zip(self.values, columns, strict=True)))


def _repeated(sample: pa.ChunkedArray) -> pa.Array | None:
    """The distinct values, or None if the column is better fetched as text."""
    values, counts = pc.value_counts(sample.drop_null().cast(pa.string())).flatten()
    # By Good and Turing, the share of values seen once is the chance that the next is new.
    seen_once = counts.to_pylist().count(1)
    is_small = 0 < len(values) <= _MOST_VALUES and values.nbytes <= _MOST_BYTES
    if not is_small or seen_once > _MOST_UNSEEN * len(sample):
        return None
    if "\0" in "".join(values.to_pylist()):  # no literal can hold it
        return None
    return values


def _replaced(batch: pa.RecordBatch, columns: dict[str, pa.Array]) -> pa.RecordBatch:
    names = batch.schema.names
    return pa.RecordBatch.from_arrays([columns.get(name, batch[name]) for name in names], names)
