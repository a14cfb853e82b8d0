"""One column's contingency table: the number of rows with each value in each context.

A context is a code for a combination of other columns, such as group, stratum and outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.dictionary import NO_CONTEXT, Dictionary
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow, to_numpy, values_at
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, read_only, with_room
from duckconfirm.planner.strategy import FallBack

# Integers below this, in so few contexts, are counted in a plain array without hashing.
_SMALL, _FEW_CONTEXTS = 128, 64
_BYTES_FOR_A_TALLY = 512
_COPIES_OF_A_VALUE = 4
_MOST_WEIGHT = 9e18  # just within an int64
_UNWEIGHTED = np.empty(0, np.int64)
_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


@dataclass(frozen=True)
class RowContexts:
    """The context and weight of each row of a batch."""

    codes: Array
    count: int  # of contexts so far
    weights: Array  # empty if each row counts once


class Contexts:
    """Numbers the contexts of a stream. One thread does this, so that all share the codes."""

    def __init__(self, names: Sequence[str]) -> None:
        self._dictionaries = {name: Dictionary() for name in names}
        self._values: list[pa.RecordBatch] = []  # in order of code
        self.count, self._weight = int(not names), 0.0

    def of(self, batch: pa.RecordBatch) -> tuple[Array, Array]:
        """Each row's context and weight. Either is empty where the batch has no such column."""
        codes, weights = NO_CONTEXT, _UNWEIGHTED
        for name, dictionary in self._dictionaries.items():
            codes, first_rows = dictionary.encode(batch[name], codes)
        if self._dictionaries:
            self._values.append(batch.select(list(self._dictionaries)).take(to_arrow(first_rows)))
            self.count += len(first_rows)
        if "weight" in batch.schema.names:
            weights = to_numpy(batch["weight"], np.int64).copy()
            self._weight += weights.sum(dtype=np.float64)
        if self._weight > _MOST_WEIGHT:
            raise FallBack
        return codes, weights

    def columns_of(self, codes: Array) -> dict[str, pa.ChunkedArray]:
        return {
            name: pa.chunked_array([part[name] for part in self._values]).take(to_arrow(codes))
            for name in self._dictionaries
        }


class Contingency:
    """Counts by context and value, added a batch at a time. Threads may share one."""

    def __init__(self) -> None:
        self._count, self._lock = 0, Lock()
        self.bytes_needed = 0  # roughly, by the time that the engine has the result
        self._dictionary = Dictionary()
        self._cells: list[pa.Table] = []
        self._counts, self._small = np.empty(0, np.int64), np.empty((0, _SMALL), np.int64)

    def add(self, values: pa.Array, rows: RowContexts) -> None:
        is_plain = pa.types.is_integer(values.type) and not values.null_count
        with self._lock:
            if is_plain and rows.count <= _FEW_CONTEXTS:
                self._small = with_room(self._small, rows.count)
                unsigned = read_only(to_numpy(values, _UNSIGNED[values.type.byte_width]))
                if _add_small(unsigned, rows.codes, rows.weights, self._small):
                    return
            self._add_any(values, rows.codes, rows.weights)

    def table(self) -> pa.Table:
        """The cells, as `context`, `value` and `k`. Call it once, after the last `add`."""
        contexts, values = np.nonzero(self._small)
        if len(values):
            counts = self._small[contexts, values]
            self._add_any(to_arrow(values), contexts.astype(np.int32), counts)
        return pa.concat_tables(self._cells).append_column(
            "k", to_arrow(self._counts[: self._count])
        )

    def _add_any(self, values: pa.Array, contexts: Array, weights: Array) -> None:
        if pa.types.is_integer(values.type):
            values = values.cast(pa.int64())
        codes, first_rows = self._dictionary.encode(values, contexts)
        if len(first_rows):
            new_values = values_at(values, first_rows)
            self._cells.append(table_of({"context": contexts[first_rows], "value": new_values}))
            self._count += len(first_rows)
            self._counts = with_room(self._counts, self._count)
            self.bytes_needed += max(
                _BYTES_FOR_A_TALLY * len(first_rows), _COPIES_OF_A_VALUE * new_values.nbytes
            )
        _add_codes(codes, weights, self._counts)


@compiled
def _add_small(values: Array, contexts: Array, weights: Array, counts: Array) -> bool:
    """Count the rows if all the values are small, and say whether they were."""
    all_bits = np.uint64(0)
    for row in range(len(values)):
        all_bits |= np.uint64(values[row])
    if all_bits >= _SMALL:
        return False
    flat = counts.reshape(-1)
    for row in range(len(values)):
        at = np.uint64(contexts[row]) * np.uint64(_SMALL) + np.uint64(values[row])
        flat[at] += weights[row] if len(weights) else 1
    return True


@compiled
def _add_codes(codes: Array, weights: Array, counts: Array) -> None:
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += weights[row] if len(weights) else 1
