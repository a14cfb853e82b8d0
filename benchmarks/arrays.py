"""What the peers share: columns as integer codes, and the highest of some values."""

from typing import Any

import numpy as np
import pyarrow as pa


def codes(column: pa.ChunkedArray) -> Any:
    """From 0 up. Sorted integers need no hashing."""
    if pa.types.is_integer(column.type) and _is_sorted(column.chunks[0].to_numpy()):
        values = column.to_numpy()
        if _is_sorted(values):
            return np.append(False, values[1:] != values[:-1]).cumsum(dtype=np.int32)
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    is_encoded = pa.types.is_dictionary(column.type)
    column = column.unify_dictionaries() if is_encoded else column.dictionary_encode()
    return np.concatenate([chunk.indices.to_numpy() for chunk in column.chunks])


def _is_sorted(values: Any) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def top(values: Any) -> list[float]:
    """The highest 100, in order."""
    values = np.asarray(values)
    return sorted(np.partition(values, -100)[-100:] if len(values) > 100 else values, reverse=True)
