"""Counts many columns of any type against many, over rows.

Each column is encoded once and held. Each pair of columns is then counted from the codes.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.count.contingency import Contexts
from duckconfirm.counting.kernel.ingest.dictionary import Dictionary
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, read_only
from duckconfirm.counting.kernel.runtime.memory import Memory
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import FallBack

_MOST_CELLS = 1 << 20  # in a table that is counted in an array, not by sorting
_BYTES_FOR_A_VALUE, _COPIES = 250, 4
_BYTES_TO_SORT_A_ROW = 48
_PAIRS_FOR_A_TALLY = 4  # in memory, both ways round


def count(
    plan: Plan, context_names: Sequence[str], batches: Iterable[pa.RecordBatch], workers: Workers
) -> pa.Table | None:
    """How often each value of x goes with each of y in each context, or None if there are no rows.

    The batches have the context columns, text or integers for each variable, and optionally an
    int64 `weight`. The result has the context columns, `x_var`, `x_value`, `y_var`, `y_value`
    and `k`, with the values as text.
    """
    contexts, memory = Contexts(context_names), workers.memory
    columns = {variable.var: _Column(variable.name, memory) for variable in plan.variables}

    def encode(numbered: tuple[pa.RecordBatch, Array, Array]) -> _Held:
        batch, context, weights = numbered
        codes = {var: column.encode(batch) for var, column in columns.items()}
        return _Held(len(batch), memory.hold(context), memory.hold(weights), codes)

    numbered = ((batch, *contexts.of(batch)) for batch in filter(len, batches))
    if not (held := list(workers.map(encode, numbered))):
        return None
    wanted = {(a, b) for a, b in product(plan.x.vars, plan.y.vars) if a != b}
    pairs = sorted((a, b) for a, b in wanted if a < b or (b, a) not in wanted)

    def count_pair(pair: tuple[int, int]) -> list[pa.Table]:
        shape = (contexts.count, *(columns[var].size for var in pair))
        (context, *codes), counts = _cells(held, pair, shape, workers)
        sides = [
            (np.full(len(counts), var, np.int32), columns[var].texts_of(own))
            for var, own in zip(pair, codes, strict=True)
        ]
        shared = contexts.columns_of(context) | {"k": counts}
        return [
            table_of(shared | {"x_var": x[0], "x_value": x[1], "y_var": y[0], "y_value": y[1]})
            for (x, y), order in ((sides, pair), (sides[::-1], pair[::-1]))
            if order in wanted
        ]

    tables, tallies = list[pa.Table](), 0
    for found in workers.each(count_pair, pairs, progress=(50, 95)):
        tables, tallies = tables + found, tallies + len(found[0])
        if not memory.holds_pairs(_PAIRS_FOR_A_TALLY * tallies):
            raise FallBack
    return pa.concat_tables(tables).combine_chunks()


class _Held(NamedTuple):
    """One batch, which may be on disk."""

    rows: int
    contexts: Callable[[], Array]  # empty if there is only one
    weights: Callable[[], Array]  # empty if each row counts once
    codes: dict[int, Callable[[], Array]]


class _Column:
    """A dictionary that threads share."""

    def __init__(self, name: str, memory: Memory) -> None:
        self._name, self._memory, self._lock = name, memory, Lock()
        self._dictionary, self._values, self.size = Dictionary(), list[pa.Array](), 0

    def encode(self, batch: pa.RecordBatch) -> Callable[[], Array]:
        with self._lock:
            codes, first_rows = self._dictionary.encode(batch[self._name])
            if len(first_rows):
                new = batch[self._name].take(to_arrow(first_rows)).cast(pa.string())
                self._memory.reserve(_BYTES_FOR_A_VALUE * len(new) + _COPIES * new.nbytes)
                self._values.append(new)
                self.size += len(new)
        return self._memory.hold(codes.astype(np.uint8 if self.size <= 256 else np.uint32))

    def texts_of(self, codes: Array) -> pa.ChunkedArray:
        return pa.chunked_array(self._values).take(to_arrow(codes))


def _cells(
    held: list[_Held], pair: tuple[int, int], shape: tuple[int, ...], workers: Workers
) -> tuple[tuple[Array, ...], Array]:
    """The context and the two codes of each cell that is not zero, and its count."""
    size, rows = shape[0] * shape[1] * shape[2], sum(batch.rows for batch in held)
    if size <= min(_MOST_CELLS, 16 * rows):
        counts = np.zeros(size, np.int64)
        for batch in held:
            contexts, weights = read_only(batch.contexts()), read_only(batch.weights())
            xs, ys = (read_only(batch.codes[var]()) for var in pair)
            _add_rows(contexts, xs, ys, weights, shape[1], shape[2], counts)
        cells = np.flatnonzero(counts)
        return np.unravel_index(cells, shape), counts[cells]
    resources = workers.resources
    if size >> 63 or _BYTES_TO_SORT_A_ROW * rows * resources.threads > resources.memory // 2:
        raise FallBack
    contexts = np.concatenate([batch.contexts() for batch in held])
    weights = np.concatenate([batch.weights() for batch in held])
    codes = (np.concatenate([batch.codes[var]() for batch in held]) for var in pair)
    places = np.ravel_multi_index((contexts if len(contexts) else 0, *codes), shape)
    cells, cell_of_row = np.unique(places, return_inverse=True)
    counts = np.zeros(len(cells), np.int64)
    np.add.at(counts, cell_of_row, weights if len(weights) else 1)
    return np.unravel_index(cells, shape), counts


@compiled
def _add_rows(
    contexts: Array, xs: Array, ys: Array, weights: Array, x_size: int, y_size: int, counts: Array
) -> None:
    across, down = np.uint64(y_size), np.uint64(x_size * y_size)
    for row in range(len(xs)):
        cell = np.uint64(xs[row]) * across + np.uint64(ys[row])
        if len(contexts):
            cell += np.uint64(contexts[row]) * down
        counts[cell] += weights[row] if len(weights) else 1
