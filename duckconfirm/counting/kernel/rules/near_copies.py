"""Drops each rule whose premise holds of much the same units as a better rule's for its y."""

from itertools import pairwise

import numpy as np

from duckconfirm.counting.kernel.rules.bitsets import (
    Runs,
    bitset_rows,
    intersect,
    set_bits,
    shared_units,
)
from duckconfirm.counting.kernel.rules.gain import Rules
from duckconfirm.counting.kernel.rules.transactions import Transactions, distinct_rows
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined
from duckconfirm.counting.kernel.runtime.workers import Workers

_WORDS_IN_A_TASK = 1 << 11


def originals(units: Transactions, rules: Rules, workers: Workers) -> Array:
    """Which rules to keep, of rules that come best first."""
    kept = np.arange(len(rules.size))
    if units.is_symmetric:  # each set of events in its best arrangement
        kept = np.sort(distinct_rows(rules.itemset)[0])
    y = rules.y
    rivals = kept[np.bincount(y[kept])[y[kept]] > 1]
    rivals = rivals[np.lexsort((y[rivals], units.group_of_event[y[rivals]]))]
    is_copy = np.zeros(len(y), np.bool_)
    if len(rivals):
        runs, groups = Runs.of(units), units.group_of_event[y[rivals]]
        for own in np.split(rivals, np.flatnonzero(np.diff(groups)) + 1):
            run = int(np.searchsorted(runs.group, units.group_of_event[y[own[0]]]))
            members = slice(*runs.bounds[run : run + 2])
            start, weight = runs.start[members], runs.weight[members]
            is_copy[own] = _copies(units, rules.take(own), start, weight, workers)
    return kept[~is_copy[kept]]


def _copies(
    units: Transactions, rules: Rules, start: Array, weight: Array, workers: Workers
) -> Array:
    """Among the rules of one group, in order of y, given that group's units."""
    row_of_event, rows = bitset_rows(units, rules.premise)
    premises, words = row_of_event[rules.premise], (len(start) + 63) // 64
    bits = workers.memory.allocate((rows, 2 * words), total_bytes=16 * rows * words).view(np.uint64)

    def fill(word: int) -> None:
        end = word + _WORDS_IN_A_TASK
        _fill(units.csr.events, start[64 * word : 64 * end], row_of_event, bits, word)

    def sweep(bounds: tuple[int, int]) -> Array:
        own = slice(*bounds)
        return _sweep(bits, weight, premises[own], rules.x1[own], workers.stop_flag)

    list(workers.map(fill, range(0, words, _WORDS_IN_A_TASK)))
    bounds = [0, *(np.flatnonzero(np.diff(rules.y)) + 1).tolist(), len(premises)]
    return np.concatenate(list(workers.map(sweep, pairwise(bounds))))


@compiled
def _fill(events: Array, starts: Array, row_of_event: Array, bits: Array, first_word: int) -> None:
    set_bits(events, starts, row_of_event, bits[:, first_word:], np.empty(len(bits), np.uint64))


@inlined
def _is_near(shared: int, first: int, second: int) -> bool:
    """Whether the Jaccard index is above a half."""
    return 2 * shared > first + second - shared


@inlined
def _narrow(units: Array, bits: Array, premise: Array, narrowed: Array) -> None:
    intersect(units, bits[premise[0]], narrowed)
    for row in premise[1:]:
        if row:
            for word in range(len(narrowed)):
                narrowed[word] &= bits[row, word]


@compiled
def _sweep(bits: Array, weight: Array, premises: Array, sizes: Array, stop_flag: Array) -> Array:
    """Each rule that is kept marks its copies among those after it."""
    is_copy = np.zeros(len(sizes), np.bool_)
    ours, both = np.empty(bits.shape[1], np.uint64), np.empty(bits.shape[1], np.uint64)
    with_event = np.empty(len(bits), np.int64)
    for kept in range(len(sizes)):
        if is_copy[kept] or stop_flag[0]:
            continue
        _narrow(bits[premises[kept, 0]], bits, premises[kept], ours)
        with_event[:] = -1
        for other in range(kept + 1, len(sizes)):
            if is_copy[other]:
                continue
            # A premise shares no more units with ours than any one of its events does.
            most = min(sizes[kept], sizes[other])
            for place in range(premises.shape[1]):
                row = premises[other, place]
                if row and _is_near(most, sizes[kept], sizes[other]):
                    if with_event[row] < 0:
                        with_event[row] = shared_units(ours, bits[row], weight)
                    most = min(most, with_event[row])
            if _is_near(most, sizes[kept], sizes[other]):
                _narrow(ours, bits, premises[other], both)
                shared = shared_units(both, both, weight)
                is_copy[other] = _is_near(shared, sizes[kept], sizes[other])
    return is_copy
