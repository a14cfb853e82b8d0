"""Computes AᵀA for an incidence matrix A with so few events that the product fits in memory.

Each thread adds the product of each of its blocks to a dense matrix of its own, so A is never
stored. A block is multiplied as a sum of outer products, one for each unit, or as bitsets.
"""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.count.bitset_product import count_shared_bits
from duckconfirm.counting.kernel.count.pairs import PAIRS_IN_A_PIECE, Pairs, split_rows
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.partition import PARTITIONS
from duckconfirm.counting.kernel.ingest.units import ROWS_IN_CACHE, Block, PartitionedRows
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined
from duckconfirm.counting.kernel.runtime.workers import PerThread, Workers

_MOST_CELLS = 1 << 23
_MOST_EVENTS_AS_BITS = 2048
_UNITS_AS_BITS, _MOST_ROWS_AS_BITS = 4096, 1 << 18  # in a block
# Rough costs, in words compared.
_TO_LIST_AN_EVENT, _TO_COUNT_A_PAIR, _TO_START_A_PAIR = 20, 2, 16
_PAIRS_IN_A_BLOCK = 1 << 28  # keeps an interrupt prompt


@dataclass(frozen=True)
class DenseProduct:
    """The product in packed form: each x has a row, of the y's that are numbered before it."""

    row_starts: Array  # of each event, and the end
    cells: list[Array]  # the threads' shares, not yet summed
    support: Array  # of each event
    units_by_group: Array

    def tasks(self) -> list[range]:
        return split_rows(self.row_starts[1:], PAIRS_IN_A_PIECE)

    def pairs(self, xs: range, min_count: int) -> Pairs:
        """The entries of the rows `xs` that reach `min_count`."""
        starts = self.row_starts[xs.start : xs.stop + 1]
        counts = np.zeros(starts[-1] - starts[0], np.uint32)
        for cells in self.cells:
            counts += cells[starts[0] : starts[-1]]
        kept, starts = np.flatnonzero(counts >= min_count), starts - starts[0]
        in_row = np.diff(np.searchsorted(kept, starts))
        x = np.repeat(np.arange(xs.start, xs.stop, dtype=np.int32), in_row)
        y = (kept - np.repeat(starts[:-1], in_row)).astype(np.int32)
        return Pairs(x, y, counts.take(kept), np.empty((len(x), 0)))


def fits(rows: PartitionedRows, resources: Resources) -> bool:
    """Whether every thread can hold the product, and it is no larger than the input."""
    cells = _row_starts(rows.vocabulary)[-1]
    most_in_memory = resources.memory // (16 * resources.threads)
    return bool(cells <= min(_MOST_CELLS, most_in_memory, rows.row_count * rows.width))


def multiply(rows: PartitionedRows, workers: Workers) -> DenseProduct:
    """Compute the whole product, in whichever way should cost less."""
    vocabulary, row_starts = rows.vocabulary, _row_starts(rows.vocabulary)
    events, labels = vocabulary.event_count, rows.row_count * rows.width
    units = max(1, len(rows.block(0, 1).label_of_unit)) * PARTITIONS  # roughly
    partners = min(labels / units, events) / 2
    bounds = rows.block_bounds(min(_UNITS_AS_BITS * rows.row_count / units, _MOST_ROWS_AS_BITS))
    words = events * events / 2 * (units / 64 + _TO_START_A_PAIR * len(bounds))
    as_bits = events <= _MOST_EVENTS_AS_BITS and words < labels * (
        _TO_LIST_AN_EVENT + _TO_COUNT_A_PAIR * partners
    )
    if not as_bits:
        prompt_rows = _PAIRS_IN_A_BLOCK / max(partners * rows.width, 1)
        bounds = rows.block_bounds(min(ROWS_IN_CACHE, prompt_rows))
    method = _Bitsets if as_bits else _OuterProducts
    shares = PerThread(lambda: method(vocabulary, row_starts))

    def work(number: int) -> Array:
        block = rows.block(bounds[number], bounds[number + 1])
        shares.own.add(block)
        return vocabulary.units_by_group(block.label_of_unit)

    units_by_block = list(workers.each(work, range(len(bounds) - 1), progress=(50, 70)))
    return DenseProduct(
        row_starts,
        cells=[part for share in shares.values() for part in share.cells],
        support=np.sum([share.support for share in shares.values()], axis=0),
        units_by_group=np.sum(units_by_block, axis=0),
    )


def _row_starts(vocabulary: Vocabulary) -> Array:
    ids = np.arange(vocabulary.event_count)
    widths = np.minimum(ids, vocabulary.y_count) * (ids >= vocabulary.first_x)
    return np.concatenate([[0], np.cumsum(widths)])


class _OuterProducts:
    """One thread's share of the product, found by adding 1 for each pair of events in a unit.

    The lowest byte of each count is kept apart, since four times as many of those stay in cache.
    """

    def __init__(self, vocabulary: Vocabulary, row_starts: Array) -> None:
        self._vocabulary, self._row_starts = vocabulary, row_starts.astype(np.uint32)
        self.cells = [np.zeros(row_starts[-1], dtype) for dtype in (np.uint8, np.uint32)]
        self.support = np.zeros(vocabulary.event_count, np.int64)

    def add(self, block: Block) -> None:
        vocabulary, labels = self._vocabulary, block.rows.labels
        bounds = block.unit_starts() * np.uint32(labels.shape[1])
        events = _sort_by_unit(labels, vocabulary.event_of_label, block.unit_of_row, bounds[1:])
        low, high = self.cells
        _add_pairs(bounds, events, vocabulary.first_x, self._row_starts, low, high, self.support)


class _Bitsets:
    """The same from a bitset of units for each event. Quicker where the matrix is fairly dense."""

    def __init__(self, vocabulary: Vocabulary, row_starts: Array) -> None:
        self._vocabulary, self._widths = vocabulary, np.diff(row_starts)
        self._shared = np.zeros((vocabulary.event_count, vocabulary.event_count), np.int64)

    def add(self, block: Block) -> None:
        # NULL, as event -1, gets the last row.
        bits = np.zeros((len(self._shared) + 1, len(block.label_of_unit) // 64 + 1), np.uint64)
        _set_bits(block.rows.labels, self._vocabulary.event_of_label, block.unit_of_row, bits)
        count_shared_bits(bits[:-1], self._shared)

    @property
    def cells(self) -> list[Array]:
        in_row = np.arange(len(self._shared)) < self._widths[:, None]
        return [self._shared[in_row].astype(np.uint32)]

    @property
    def support(self) -> Array:
        return self._shared.diagonal()


@compiled
def _sort_by_unit(labels: Array, event_of_label: Array, unit_of_row: Array, places: Array) -> Array:
    """The events in order of unit. Moves each unit's place from its start to its end."""
    events = np.empty(labels.size, np.int32)
    for column in range(labels.shape[1]):
        for row in range(len(labels)):
            unit = unit_of_row[row]
            events[places[unit]] = event_of_label[np.uint32(labels[row, column])]
            places[unit] += 1
    return events


@compiled
def _add_pairs(
    bounds: Array,
    events: Array,
    first_x: int,
    row_starts: Array,
    low: Array,
    high: Array,
    support: Array,
) -> None:
    """Count each unit's distinct pairs. `first_x` is 0 where both sides have the same events."""
    last_unit = np.full(len(support), -1, np.int64)
    ys, rows, x_rows = np.empty((3, len(support) + 1), np.uint32)
    for unit in range(len(bounds) - 1):
        y_count, x_count = np.uint64(0), np.uint64(0)
        for at in range(bounds[unit], bounds[unit + 1]):
            if events[at] < 0:
                continue
            event = np.uint32(events[at])
            is_new, last_unit[event] = np.uint64(last_unit[event] != unit), unit
            support[event] += is_new
            if first_x and event >= first_x:
                x_rows[x_count] = row_starts[event]
                x_count += is_new
            else:
                ys[y_count], rows[y_count] = event, row_starts[event]
                y_count += is_new
        for x in range(x_count):
            for y in range(y_count):
                _add_one(np.uint32(x_rows[x] + ys[y]), low, high)
        for x in range(np.uint64(0) if first_x else y_count):
            event, row = ys[x], rows[x]
            for y in range(x):
                _add_one(np.uint32(max(row, rows[y]) + min(event, ys[y])), low, high)


@inlined
def _add_one(cell: np.uint32, low: Array, high: Array) -> None:
    low[cell] = byte = np.uint8(low[cell] + 1)
    if not byte:
        high[cell] += 256


@compiled
def _set_bits(labels: Array, event_of_label: Array, unit_of_row: Array, bits: Array) -> None:
    for column in range(labels.shape[1]):
        for row in range(len(labels)):
            unit, event = unit_of_row[row], event_of_label[np.uint32(labels[row, column])]
            bits[event, unit >> np.uint32(6)] |= np.uint64(1) << np.uint64(unit & np.uint32(63))
