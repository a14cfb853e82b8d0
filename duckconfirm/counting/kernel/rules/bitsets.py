"""Counts the units that hold given itemsets, by AND and popcount on a block of units at a time.

The counts of disjoint sets of units add up, so an engine may count each partition on its own.
"""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.count.pairs import split_rows
from duckconfirm.counting.kernel.ingest.incidence import END_OF_ROW
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions, distinct_rows
from duckconfirm.counting.kernel.runtime.interpreter import copy
from duckconfirm.counting.kernel.runtime.intrinsics import population_count, prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined
from duckconfirm.counting.kernel.runtime.workers import PerThread, Workers

_WORDS_IN_CACHE = 1 << 16
_WORDS_IN_A_TASK = 1 << 24
_LOOK_AHEAD = 8
_ONE = np.uint64(1)


class Runs(NamedTuple):
    """The units in order of group and slice, and the runs that share both."""

    start: Array  # of each unit's row
    weight: Array
    bounds: Array  # the first unit of each run, and the end
    group: Array  # of each run
    slice: Array
    slices: int

    @staticmethod
    def of(units: Transactions, slice_of_unit: Array | None = None) -> Runs:
        slices = 1 if slice_of_unit is None else int(slice_of_unit.max()) + 1
        codes, start, weight = units.group, units.start, units.weight
        if (span := slices * len(units.units_by_group)) == 1:
            return Runs(start, weight, np.array([0, len(start)]), np.array([0]), np.array([0]), 1)
        if slice_of_unit is not None:
            codes = codes.astype(np.int64) * slices + slice_of_unit
        codes = codes.astype(np.min_scalar_type(span))  # NumPy sorts narrow integers by radix
        order = np.argsort(codes, kind="stable")
        codes = codes.take(order)
        bounds = np.concatenate([[0], np.flatnonzero(codes[1:] != codes[:-1]) + 1, [len(codes)]])
        group, slice_ = np.divmod(codes[bounds[:-1]].astype(np.int64), slices)
        weight = weight.take(order) if len(weight) else weight
        return Runs(start.take(order), weight, bounds, group, slice_, slices)


def count_itemsets(
    units: Transactions, runs: Runs, itemsets: Array, groups: Array, workers: Workers
) -> tuple[Array, Array]:
    """Counts by slice and distinct itemset, and which of those each given itemset is.

    An itemset is counted in the group that is given for it, and may be empty.
    """
    first, which = distinct_rows(np.column_stack([groups, itemsets]))
    itemsets, groups = itemsets[first], groups[first]
    row_of_event, rows = bitset_rows(units, itemsets)
    as_rows = row_of_event[itemsets]
    block = 64 * int(np.clip(_WORDS_IN_CACHE // rows // 32 * 32, 64, 512))
    sets = np.searchsorted(groups, [runs.group, runs.group + 1])
    blocks = np.array(
        [
            (at, min(at + block, runs.bounds[run + 1]), *sets[:, run], runs.slice[run])
            for run in np.flatnonzero(sets[0] < sets[1])
            for at in range(runs.bounds[run], runs.bounds[run + 1], block)
        ],
        np.int64,
    ).reshape(-1, 5)
    # Setting a unit's bits costs about as much as counting a hundred words.
    sizes = blocks[:, 1] - blocks[:, 0]
    work = (sizes // 64 + 32) * (blocks[:, 3] - blocks[:, 2]) + 100 * sizes
    bitsets = rows + itemsets.shape[1]  # with one for each prefix
    totals = PerThread(lambda: np.zeros((runs.slices, len(itemsets)), np.int64))

    def count(task: range) -> None:
        own, room = (
            blocks[task.start : task.stop],
            aligned(np.empty(bitsets * block // 64 + 8, np.uint64)),
        )
        _count(units.csr.events, runs, row_of_event, rows, as_rows, own, room, totals.own)

    list(workers.map(count, split_rows(work.cumsum(), _WORDS_IN_A_TASK)))
    return np.sum(list(totals.values()), axis=0), which


def aligned(words: Array) -> Array:
    """From the first cache line on, since a vector that spans two takes twice as long to load."""
    return words[-words.ctypes.data % 64 // 8 :]


def bitset_rows(units: Transactions, itemsets: Array) -> tuple[Array, int]:
    """A bitset for each event in use, and their number. Groups use the same ones in turn.

    Bitset 0 takes all other events, and NO_EVENT.
    """
    row_of_event = np.zeros(len(units.support) + 1, np.uint32)
    row_of_event[itemsets] = 1
    row_of_event[NO_EVENT] = 0
    used = np.flatnonzero(row_of_event)
    used = used[np.argsort(units.group_of_event[used], kind="stable")]
    groups = units.group_of_event[used]
    row_of_event[used] = 1 + np.arange(len(used)) - np.searchsorted(groups, groups)
    return row_of_event, int(row_of_event.max()) + 1


@inlined
def set_bits(events: Array, starts: Array, row_of_event: Array, bits: Array, column: Array) -> None:
    """Fill `bits`, by bitset and word, from the CSR rows that have these starts.

    `column` is room for a word of each bitset, where they do not compete for the cache.
    """
    for word in range((len(starts) + 63) // 64):
        column[:] = 0
        for unit in range(64 * word, min(64 * word + 64, len(starts))):
            if unit + _LOOK_AHEAD < len(starts):
                prefetch(events, starts[unit + _LOOK_AHEAD])
            at, bit = np.uint64(starts[unit]), _ONE << np.uint64(unit % 64)
            while events[at] != END_OF_ROW:
                column[row_of_event[np.uint32(events[at])]] |= bit
                at += _ONE
        copy(column, bits[:, word])


@inlined
def lowest_bit(word: np.uint64) -> int:
    return int(population_count(~word & (word - _ONE)))


@inlined
def intersect(first: Array, second: Array, both: Array) -> None:
    for word in range(len(both)):
        both[word] = first[word] & second[word]


@inlined
def shared_units(first: Array, second: Array, weight: Array) -> int:
    """How many units are in both bitsets. `weight` is empty if each counts once."""
    total = 0
    if not len(weight):
        for word in range(len(first)):
            total += population_count(first[word] & second[word])
        return total
    for word in range(len(first)):
        left = first[word] & second[word]
        while left:
            total += weight[64 * word + lowest_bit(left)]
            left &= left - _ONE
    return total


@compiled
def _count(
    events: Array,
    runs: Runs,
    row_of_event: Array,
    rows: int,
    itemsets: Array,
    blocks: Array,
    room: Array,
    totals: Array,
) -> None:
    column = np.empty(rows, np.uint64)
    for first, end, first_set, end_set, slice_ in blocks:
        words = (end - first + 63) // 64
        bits = room[: rows * words].reshape(rows, words)
        set_bits(events, runs.start[first:end], row_of_event, bits, column)
        bits[0] = ~np.uint64(0)  # everyone holds the padding
        bits[0, -1] >>= np.uint64(64 * words - (end - first))
        prefixes = room[rows * words : (rows + itemsets.shape[1]) * words].reshape(-1, words)
        copy(bits[0], prefixes[0])
        counts = totals[slice_, first_set:end_set]
        _count_block(bits, runs.weight[first:end], itemsets[first_set:end_set], prefixes, counts)


@inlined
def _count_block(
    bits: Array, weight: Array, itemsets: Array, prefixes: Array, counts: Array
) -> None:
    """The itemsets are sorted, so most share all but their last event with the one before."""
    ready = 0  # how many events of the last itemset are in `prefixes`
    for at in range(len(itemsets)):
        last = itemsets.shape[1] - 1
        while last and not itemsets[at, last]:
            last -= 1
        same = 0
        while same < min(ready, last) and itemsets[at, same] == itemsets[at - 1, same]:
            same += 1
        for depth in range(same, last):
            intersect(prefixes[depth], bits[itemsets[at, depth]], prefixes[depth + 1])
        ready = last
        counts[at] += shared_units(prefixes[last], bits[itemsets[at, last]], weight)
