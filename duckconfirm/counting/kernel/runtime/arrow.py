"""Conversions between NumPy and Arrow that share memory wherever the layouts agree."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.runtime.jit import Array


def to_numpy(array: pa.Array, dtype: type) -> Array:
    """A view of the values. Arrow's own conversion would import pandas."""
    if not len(array):
        return np.empty(0, dtype)
    start = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array), start)


def to_arrow(values: Array) -> pa.Array:
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)]
    )


def cast(array: pa.Array, type_: pa.DataType) -> pa.Array:
    """Arrow's own cast is slow even where there is nothing to do."""
    return array if array.type == type_ else array.cast(type_)


def values_at(column: pa.Array, rows: Array) -> pa.Array:
    """The values themselves, also where the column has only codes for them."""
    if pa.types.is_dictionary(column.type):
        column, rows = column.dictionary, to_numpy(column.indices, np.int32).take(rows)
    return column.take(to_arrow(rows))


def as_codes(indices: pa.Array, values: pa.Array) -> pa.DictionaryArray:
    """The kernel's form of dictionary array: its indices are int32, and NULL is a value."""
    indices, values = cast(indices, pa.int32()), cast(values, pa.string())
    if indices.null_count:
        indices = to_arrow(np.where(validity(indices), to_numpy(indices, np.int32), len(values)))
        values = pa.concat_arrays([values, pa.nulls(1, values.type)])
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def table_of(columns: Mapping[str, pa.Array | Array]) -> pa.Table:
    arrays = [to_arrow(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def is_set(booleans: pa.Array) -> Array:
    """Arrow's packed booleans as NumPy's, a byte each."""
    return to_numpy(booleans.cast(pa.uint8()), np.bool_)


def validity(array: pa.Array) -> Array:
    """Whether each row is other than NULL, or an empty array if no row is NULL."""
    return is_set(array.is_valid()).copy() if array.null_count else np.empty(0, np.bool_)
