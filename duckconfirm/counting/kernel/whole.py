"""Counts pairs among few events. Each thread has the whole matrix, so no list need be kept."""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.bits import count_shared_bits
from duckconfirm.counting.kernel.dealing import PARTITIONS
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.machine import Array, Machine, PerThread, compiled
from duckconfirm.counting.kernel.pairing import PAIRS_IN_A_PIECE, Pairs, runs_of
from duckconfirm.counting.kernel.parts import ROWS_IN_CACHE, Dealt, Part

_MOST_CELLS = 1 << 23
_MOST_EVENTS_AS_BITS = 2048
_UNITS_AS_BITS, _MOST_ROWS_AS_BITS = 4096, 1 << 18  # in a part
# Rough costs, in words compared.
_TO_LIST_AN_EVENT, _TO_COUNT_A_PAIR, _TO_START_A_PAIR = 20, 2, 16
_PAIRS_IN_A_PART = 1 << 28  # keeps an interrupt prompt


@dataclass(frozen=True)
class Whole:
    """Each x has a row, of the y's that are numbered before it."""

    row_starts: Array
    cells: list[Array]  # from each thread
    holders: Array
    totals: Array

    def tasks(self) -> list[range]:
        return runs_of(self.row_starts[1:], PAIRS_IN_A_PIECE)

    def pairs(self, rows: range, least: int) -> Pairs:
        starts = self.row_starts[rows.start : rows.stop + 1]
        counts = np.sum([cells[starts[0] : starts[-1]] for cells in self.cells], 0, np.uint32)
        kept, starts = np.flatnonzero(counts >= least), starts - starts[0]
        in_row = np.diff(np.searchsorted(kept, starts))
        x = np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), in_row)
        y = (kept - np.repeat(starts[:-1], in_row)).astype(np.int32)
        return Pairs(x, y, counts.take(kept), np.empty((len(x), 0)))


def fits(dealt: Dealt, machine: Machine) -> bool:
    cells, resources = _row_starts(dealt.vocabulary)[-1], machine.resources
    most_in_memory = resources.memory // (16 * resources.threads)
    return bool(cells <= min(_MOST_CELLS, most_in_memory, dealt.rows * dealt.width))


def count(dealt: Dealt, machine: Machine) -> Whole:
    vocabulary, row_starts = dealt.vocabulary, _row_starts(dealt.vocabulary)
    events, entries = vocabulary.event_count, dealt.rows * dealt.width
    units = max(1, len(dealt.part(0, 1).entry_of_unit)) * PARTITIONS  # roughly
    partners = min(entries / units, events) / 2
    cuts = dealt.cuts(min(_UNITS_AS_BITS * dealt.rows / units, _MOST_ROWS_AS_BITS))
    words = events * events / 2 * (units / 64 + _TO_START_A_PAIR * len(cuts))
    as_bits = events <= _MOST_EVENTS_AS_BITS and words < entries * (
        _TO_LIST_AN_EVENT + _TO_COUNT_A_PAIR * partners
    )
    if not as_bits:
        cuts = dealt.cuts(min(ROWS_IN_CACHE, _PAIRS_IN_A_PART / max(partners * dealt.width, 1)))
    counter = _AsBits if as_bits else _AsLists
    counters = PerThread(lambda: counter(vocabulary, row_starts))

    def count_part(number: int) -> Array:
        part = dealt.part(cuts[number], cuts[number + 1])
        counters.own.add(part)
        return vocabulary.units_by_group(part.entry_of_unit)

    totals = np.sum([*machine.each(count_part, range(len(cuts) - 1), progress=(50, 70))], axis=0)
    cells, holders = zip(*(counter.counts() for counter in counters.values()), strict=True)
    return Whole(row_starts, list(cells), np.sum(holders, axis=0), totals)


def _row_starts(vocabulary: Vocabulary) -> Array:
    ids = np.arange(vocabulary.event_count)
    widths = np.minimum(ids, vocabulary.y_count) * (ids >= vocabulary.first_x)
    return np.concatenate([[0], np.cumsum(widths)])


class _AsLists:
    def __init__(self, vocabulary: Vocabulary, row_starts: Array) -> None:
        self._vocabulary, self._row_starts = vocabulary, row_starts.astype(np.uint32)
        self._cells = np.zeros(row_starts[-1], np.uint32)
        self._holders = np.zeros(vocabulary.event_count, np.int64)

    def add(self, part: Part) -> None:
        vocabulary = self._vocabulary
        ends = part.unit_starts() * np.uint32(part.rows.entries.shape[1])
        events = _by_unit(part.rows.entries, vocabulary.event_of_entry, part.unit_of_row, ends[1:])
        _add_pairs(ends, events, vocabulary.first_x, self._row_starts, self._cells, self._holders)

    def counts(self) -> tuple[Array, Array]:
        return self._cells, self._holders


class _AsBits:
    """Quicker where a unit holds a good share of the events."""

    def __init__(self, vocabulary: Vocabulary, row_starts: Array) -> None:
        self._vocabulary, self._widths = vocabulary, np.diff(row_starts)
        self._shared = np.zeros((vocabulary.event_count, vocabulary.event_count), np.int64)

    def add(self, part: Part) -> None:
        # NULL, as event -1, gets the last row.
        bits = np.zeros((len(self._shared) + 1, len(part.entry_of_unit) // 64 + 1), np.uint64)
        _set_bits(part.rows.entries, self._vocabulary.event_of_entry, part.unit_of_row, bits)
        count_shared_bits(bits[:-1], self._shared)

    def counts(self) -> tuple[Array, Array]:
        in_row = np.arange(len(self._shared)) < self._widths[:, None]
        return self._shared[in_row], self._shared.diagonal()


@compiled
def _by_unit(entries: Array, event_of_entry: Array, unit_of_row: Array, places: Array) -> Array:
    """The events in order of unit. Moves each unit's place from its start to its end."""
    events = np.empty(entries.size, np.int32)
    for column in range(entries.shape[1]):
        for row in range(len(entries)):
            unit = unit_of_row[row]
            events[places[unit]] = event_of_entry[np.uint32(entries[row, column])]
            places[unit] += 1
    return events


@compiled
def _add_pairs(
    ends: Array, events: Array, first_x: int, row_starts: Array, cells: Array, holders: Array
) -> None:
    """`first_x` is 0 where both sides have the same events."""
    last_unit = np.full(len(holders), -1, np.int64)
    ys, rows, x_rows = np.empty((3, len(holders) + 1), np.uint32)
    for unit in range(len(ends) - 1):
        y_count, x_count = np.uint64(0), np.uint64(0)
        for at in range(ends[unit], ends[unit + 1]):
            if events[at] < 0:
                continue
            event = np.uint32(events[at])
            is_new, last_unit[event] = np.uint64(last_unit[event] != unit), unit
            holders[event] += is_new
            if first_x and event >= first_x:
                x_rows[x_count] = row_starts[event]
                x_count += is_new
            else:
                ys[y_count], rows[y_count] = event, row_starts[event]
                y_count += is_new
        for x in range(x_count):
            for y in range(y_count):
                cells[x_rows[x] + ys[y]] += 1
        for x in range(np.uint64(0) if first_x else y_count):
            event, row = ys[x], rows[x]
            for y in range(x):
                cells[max(row, rows[y]) + min(event, ys[y])] += 1


@compiled
def _set_bits(entries: Array, event_of_entry: Array, unit_of_row: Array, bits: Array) -> None:
    for column in range(entries.shape[1]):
        for row in range(len(entries)):
            unit, event = unit_of_row[row], event_of_entry[np.uint32(entries[row, column])]
            bits[event, unit >> np.uint32(6)] |= np.uint64(1) << np.uint64(unit & np.uint32(63))
