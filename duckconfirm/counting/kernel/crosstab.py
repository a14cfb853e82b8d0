"""Counts many columns of any type against many, over rows.

Each column is encoded once and held. Columns with few values are packed into one byte, so that one
pass over two packs reduces the rows to a small weighted table, which serves all their pairs.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, product
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.count.contingency import Contexts, add_rows
from duckconfirm.counting.kernel.count.packing import Pack, packs_of
from duckconfirm.counting.kernel.ingest.dictionary import Dictionary
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow, values_at
from duckconfirm.counting.kernel.runtime.jit import Array, read_only
from duckconfirm.counting.kernel.runtime.memory import Memory
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import FallBack

_MOST_CELLS = 1 << 20  # in a table that is counted in an array, not by sorting
_BYTES_FOR_A_VALUE, _COPIES = 250, 4
_BYTES_TO_SORT_A_ROW = 48
_PAIRS_FOR_A_TALLY = 4  # in memory, both ways round
_ROWS_FOR_A_PACKED_CELL = 64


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
    sizes = {var: column.size for var, column in columns.items()}
    most_cells = sum(batch.rows for batch in held) // _ROWS_FOR_A_PACKED_CELL
    packs = packs_of(sizes, most_values=math.isqrt(most_cells // contexts.count))
    for batch, pack in product(held, packs):
        if len(pack.vars) > 1:
            own = [batch.codes.pop(var)() for var in pack.vars]
            batch.codes[pack.vars[0]] = memory.hold(pack.packed(own))
    pack_of, pairs = {var: pack for pack in packs for var in pack.vars}, defaultdict(list)
    for a, b in sorted((a, b) for a, b in wanted if a < b or (b, a) not in wanted):
        pairs[tuple(sorted((pack_of[a], pack_of[b])))].append((a, b))

    def count_packs(two: tuple[Pack, ...]) -> Iterator[list[pa.Table]]:
        (context, first, second), counts = _cells(held, two, contexts.count, workers)
        codes = two[0].unpacked(first) | two[1].unpacked(second)
        for a, b in pairs[two]:
            shape = (contexts.count, sizes[a], sizes[b])
            yield described((a, b), *_summed((context, codes[a], codes[b]), shape, counts))

    def described(pair: tuple[int, int], cells: tuple[Array, ...], counts: Array) -> list[pa.Table]:
        context, *codes = cells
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

    counted = workers.each(lambda two: list(count_packs(two)), [*pairs], progress=(50, 95))
    tables, tallies = list[pa.Table](), 0
    for found in chain.from_iterable(counted):
        tables, tallies = tables + found, tallies + len(found[0])
        if not memory.holds_pairs(_PAIRS_FOR_A_TALLY * tallies):
            raise FallBack
    return pa.concat_tables(tables).combine_chunks()


class _Held(NamedTuple):
    """One batch, which may be on disk."""

    rows: int
    contexts: Callable[[], Array]  # empty if there is only one
    weights: Callable[[], Array]  # empty if each row counts once
    codes: dict[int, Callable[[], Array]]  # by var, and once packed by the first var of the pack


class _Column:
    """A dictionary that threads share."""

    def __init__(self, name: str, memory: Memory) -> None:
        self._name, self._memory, self._lock = name, memory, Lock()
        self._dictionary, self._values, self.size = Dictionary(), list[pa.Array](), 0

    def encode(self, batch: pa.RecordBatch) -> Callable[[], Array]:
        with self._lock:
            codes, first_rows = self._dictionary.encode(batch[self._name])
            if len(first_rows):
                new = values_at(batch[self._name], first_rows).cast(pa.string())
                self._memory.reserve(_BYTES_FOR_A_VALUE * len(new) + _COPIES * new.nbytes)
                self._values.append(new)
                self.size += len(new)
        return self._memory.hold(codes.astype(np.uint8 if self.size <= 256 else np.uint32))

    def texts_of(self, codes: Array) -> pa.ChunkedArray:
        return pa.chunked_array(self._values).take(to_arrow(codes))


def _summed(
    codes: tuple[Array, ...], shape: tuple[int, ...], weights: Array
) -> tuple[tuple[Array, ...], Array]:
    """The distinct combinations of the codes, and the weight or number of rows of each."""
    places = np.ravel_multi_index(codes, shape)
    if (size := math.prod(shape)) <= 4 * len(places):
        cells, cell_of_row = np.arange(size), places
    else:
        cells, cell_of_row = np.unique(places, return_inverse=True)
    counts = np.zeros(len(cells), np.int64)
    np.add.at(counts, cell_of_row, weights if len(weights) else 1)
    return np.unravel_index(cells[counts > 0], shape), counts[counts > 0]


def _cells(
    held: list[_Held], packs: tuple[Pack, ...], context_count: int, workers: Workers
) -> tuple[tuple[Array, ...], Array]:
    """The context and the two codes of each cell that is not zero, and its count."""
    shape, pair = (context_count, *(pack.size for pack in packs)), [p.vars[0] for p in packs]
    size, rows = math.prod(shape), sum(batch.rows for batch in held)
    if size <= min(_MOST_CELLS, 16 * rows):
        counts = np.zeros(size, np.int64)
        for batch in held:
            contexts, weights = read_only(batch.contexts()), read_only(batch.weights())
            xs, ys = (read_only(batch.codes[var]()) for var in pair)
            add_rows(contexts, xs, ys, weights, shape[1], shape[2], counts)
        cells = np.flatnonzero(counts)
        return np.unravel_index(cells, shape), counts[cells]
    resources = workers.resources
    if size >> 63 or _BYTES_TO_SORT_A_ROW * rows * resources.threads > resources.memory // 2:
        raise FallBack
    contexts = np.concatenate([batch.contexts() for batch in held])
    weights = np.concatenate([batch.weights() for batch in held])
    codes = (np.concatenate([batch.codes[var]() for batch in held]) for var in pair)
    return _summed((contexts if len(contexts) else np.zeros(1, int), *codes), shape, weights)
