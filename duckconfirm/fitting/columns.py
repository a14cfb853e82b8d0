"""The columns of a batch, as NumPy reads them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.fitting.request import Event
from duckconfirm.fitting.rows import Array


def labels(batch: pa.RecordBatch, name: str) -> pa.Array:
    column = batch[name]
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def numbers(batch: pa.RecordBatch, name: str) -> Array:
    """NULL is NaN."""
    return np.asarray(batch[name].cast(pa.float64(), safe=False))


def weights(batch: pa.RecordBatch, name: str | None) -> Array:
    return np.nan_to_num(numbers(batch, name)) if name else np.ones(len(batch))


def codes(batch: pa.RecordBatch, name: str, levels: pa.Array) -> Array:
    """The place of each value among the levels. A row of weight 0 may have none, and gets 0."""
    column = labels(batch, name)
    if levels.equals(pa.array([False, True])):
        return _flags(column)
    return np.asarray(pc.index_in(column, levels).fill_null(0))


def events(batch: pa.RecordBatch, wanted: Sequence[Event]) -> tuple[Array, Array]:
    """For each event and row: whether it holds, and whether the row is in either arm."""
    holds, known = np.ones((2, len(wanted), len(batch)), bool)
    for place, event in enumerate(wanted):
        column = labels(batch, event.column)
        holds[place] = _equals(column, event.value)
        if event.reference is not None:
            known[place] = holds[place] | _equals(column, event.reference)
        elif column.null_count:
            known[place] = _flags(column.is_valid())
    return holds, known


def _equals(column: pa.Array, value: object) -> Array:
    if value is True and pa.types.is_boolean(column.type):
        return _flags(column)
    return _flags(pc.equal(column, pa.scalar(value).cast(column.type)))


def _flags(column: pa.Array) -> Array:
    column = column.fill_null(False) if column.null_count else column
    # Arrow's own conversion takes one bit at a time.
    first, skipped = divmod(column.offset, 8)
    packed = np.frombuffer(column.buffers()[1], np.uint8, offset=first)
    return np.unpackbits(packed, count=skipped + len(column), bitorder="little")[skipped:].view(
        bool
    )
