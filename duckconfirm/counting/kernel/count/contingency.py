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

# So few entries and contexts are counted in a plain array, without hashing each row.
_SMALL_INTEGERS, _FEW_CELLS = to_arrow(np.arange(128)), 1 << 13
_MOST_WAITING_BYTES = 1 << 16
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
        self._counts = np.empty(0, np.int64)
        self._waiting, self._waiting_bytes = list[tuple[pa.Array, Array]](), 0

    def add(self, values: pa.Array, rows: RowContexts) -> None:
        indices, entries = _as_indices(values)
        if entries is None or rows.count * len(entries) > max(len(values), _FEW_CELLS):
            with self._lock:
                self._add_any(values, rows.codes, rows.weights)
            return
        counts = np.zeros((rows.count, len(entries)), np.int64)
        down, across, weights = map(read_only, (rows.codes, indices, rows.weights))
        add_rows(NO_CONTEXT, down, across, weights, rows.count, len(entries), counts.reshape(-1))
        with self._lock:
            self._waiting.append((entries, counts))
            self._waiting_bytes += entries.nbytes + counts.nbytes
            if self._waiting_bytes > _MOST_WAITING_BYTES:
                self._merge_waiting()

    def table(self) -> pa.Table:
        """The cells, as `context`, `value` and `k`. Call it once, after the last `add`."""
        self._merge_waiting()
        return pa.concat_tables(self._cells).append_column(
            "k", to_arrow(self._counts[: self._count])
        )

    def _merge_waiting(self) -> None:
        """Each batch has entries of its own, which are quicker to hash many batches at a time."""
        cells, start = [], 0
        for entries, counts in self._waiting:
            contexts, places = np.nonzero(counts)
            cells.append((contexts, start + places, counts[contexts, places]))
            start += len(entries)
        if cells:
            contexts, places, counts = map(np.concatenate, zip(*cells, strict=True))
            values = values_at(pa.concat_arrays(entries for entries, _ in self._waiting), places)
            self._add_any(values, contexts.astype(np.int32), counts)
        self._waiting, self._waiting_bytes = [], 0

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


def _as_indices(values: pa.Array) -> tuple[Array, pa.Array | None]:
    """Indices and the entries that they point to, if the values need no hashing to have them."""
    if pa.types.is_dictionary(values.type):
        return to_numpy(values.indices, np.uint32), values.dictionary
    if not pa.types.is_integer(values.type) or values.null_count:
        return NO_CONTEXT, None
    unsigned = to_numpy(values, _UNSIGNED[values.type.byte_width])
    highest = int(unsigned.max())
    return unsigned, _SMALL_INTEGERS[: highest + 1] if highest < len(_SMALL_INTEGERS) else None


@compiled
def add_rows(
    contexts: Array, xs: Array, ys: Array, weights: Array, x_size: int, y_size: int, counts: Array
) -> None:
    """Add to the flat table by context, x and y. `contexts` and `weights` may be empty."""
    across, down = np.uint64(y_size), np.uint64(x_size * y_size)
    for row in range(len(xs)):
        cell = np.uint64(xs[row]) * across + np.uint64(ys[row])
        if len(contexts):
            cell += np.uint64(contexts[row]) * down
        counts[cell] += weights[row] if len(weights) else 1


@compiled
def _add_codes(codes: Array, weights: Array, counts: Array) -> None:
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += weights[row] if len(weights) else 1
