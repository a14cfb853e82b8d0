"""Finds the frequent itemsets depth first, as Eclat does (Zaki 2000), within a budget.

Each y is the root of a search among just the units that hold it. Where both sides are the same,
a root takes only commoner events, so each itemset is found once, under its rarest event. An
itemset is its root and then its other events in descending order of id.

Once more are found than the budget allows, the least count rises. It ends as the least at which
the itemsets fit, whatever the order in which the threads found them.
"""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.count.pairs import split_rows
from duckconfirm.counting.kernel.rules.bitsets import aligned, intersect, lowest_bit, shared_units
from duckconfirm.counting.kernel.rules.projection import (
    Room,
    Search,
    project,
    tally_events,
    transpose,
)
from duckconfirm.counting.kernel.rules.short_rows import RUN
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import PerThread, Workers

_TASKS, _LEAST_TASK = 48, 20_000  # units under a task's roots
_NEVER, _REPORTED_AT_ONCE = 1 << 62, 1 << 10
_ONE = np.uint64(1)
# What counting costs, in words of a bitset: for a pair of bitsets, a row, and an event in a row.
_PAIR_COST, _ROW_COST, _EVENT_COST = 30, 60, 6


class Frequent(NamedTuple):
    itemsets: Array  # of two events and more
    counts: Array
    min_count: int


def frequent_itemsets(
    units: Transactions,
    max_size: int,
    min_count: int,
    budget: int,
    workers: Workers,
    *,
    gives_up: bool = False,
) -> Frequent:
    """Every y with 1 to `max_size` x's that `min_count` units hold, or more if over budget.

    A search that gives up when over budget ends early, with a least count that means only that.
    """
    patience, has_given_up = np.array([budget if gives_up else _NEVER]), np.zeros(1, np.bool_)
    least, events = np.array([min_count]), len(units.support)
    search = Search(
        csr=units.csr,
        csc=units.csc,
        weight=units.weight,
        support=units.support,
        kind=units.kind,
        subject=units.subject,
        first_x=units.first_x,
        is_symmetric=units.is_symmetric,
        budget=budget,
        min_count=least,
        patience=patience,
        has_given_up=has_given_up,
        stop_flag=workers.stop_flag,
    )
    holders = np.diff(units.csc.column_starts.sum(axis=0, dtype=np.int64))[: units.y_count]
    rows = int(holders.max(initial=0))
    entries = min(rows * int(units.size.max()), int(units.size.sum(dtype=np.int64)))
    capacity, threads = budget + budget // 2 + 2, workers.resources.threads

    def allocate(words: int) -> Array:
        return workers.memory.allocate((words,), total_bytes=4 * words * threads)

    rooms = PerThread(
        lambda: Room(
            allocate(entries + rows + RUN).view(np.uint32),
            np.zeros(rows + 1, np.uint64),
            np.empty(rows if len(units.weight) else 0, np.int64),
            np.zeros(events + 1, np.int64),
            np.zeros(events + 1, np.uint32),
            np.empty(events + 1, np.uint32),
            np.empty((capacity, max_size + 1), np.int32),
            np.empty(capacity, np.int64),
            np.zeros(2, np.int64),
        )
    )
    bits = PerThread(lambda: [aligned(np.empty(1 << 17, np.uint64))])

    def work(task: tuple[range, int, int]) -> Frequent:
        (roots, part, parts), room = task, rooms.own
        root, room.state[0] = roots.start, 0
        while root < roots.stop:
            root, needed = _search_roots(search, room, bits.own[0], root, roots.stop, part, parts)
            if needed:
                bits.own[0] = aligned(allocate(4 * needed + 16).view(np.uint64))
        found, dropped_below = room.state
        if has_given_up[0]:
            found, dropped_below = 0, _NEVER
        return Frequent(room.itemsets[:found].copy(), room.counts[:found].copy(), dropped_below)

    pieces = [Frequent(np.empty((0, max_size + 1), np.int32), np.empty(0, np.int64), min_count)]
    found = 0
    for piece in workers.each(work, _tasks(holders, max_size, threads), progress=(70, 77)):
        if piece.min_count == _NEVER:
            return piece
        pieces.append(piece)
        found += len(piece.counts)
        if found > budget + budget // 4:
            pieces = [_merged(pieces, budget)]
            found, least[0] = len(pieces[0].counts), max(least[0], pieces[0].min_count)
    return _merged(pieces, budget)


def _tasks(holders: Array, max_size: int, threads: int) -> list[tuple[range, int, int]]:
    """Runs of roots, each with a part and the number of parts. Threads share a lone root."""
    runs = split_rows(holders.cumsum(), max(_LEAST_TASK, int(holders.sum()) // _TASKS))
    parts = -(-threads // len(runs)) if max_size > 1 else 1
    return [(roots, part, parts) for roots in runs for part in range(parts)]


def _merged(pieces: list[Frequent], budget: int) -> Frequent:
    itemsets = np.concatenate([piece.itemsets for piece in pieces])
    counts = np.concatenate([piece.counts for piece in pieces])
    state = np.array([len(counts), max(piece.min_count for piece in pieces)])
    _prune(itemsets, counts, state, budget)
    return Frequent(itemsets[: state[0]], counts[: state[0]], int(state[1]))


@looping
def _prune(itemsets: Array, counts: Array, state: Array, budget: int) -> None:
    """Raise the least count until the itemsets fit, by bisection, and drop those below it."""
    found, low, high = state[0], state[1], state[1]
    if found > budget:
        for at in range(found):
            high = max(high, counts[at] + 1)
    while low < high:
        middle, reaching = min(2 * low + 1, (low + high) // 2), 0
        for at in range(found):
            reaching += counts[at] >= middle
        low, high = (low, middle) if reaching <= budget else (middle + 1, high)
    kept = 0
    for at in range(found):
        if counts[at] >= low:
            for place in range(itemsets.shape[1]):
                itemsets[kept, place] = itemsets[at, place]
            counts[kept] = counts[at]
            kept += 1
    state[0], state[1] = kept, low


@compiled
def _search_roots(
    search: Search, room: Room, words: Array, first: int, end: int, part: int, parts: int
) -> tuple[int, int]:
    """Returns the next root, and how many words its bitsets need if there are too few."""
    tally, seen, subject = room.tally, room.seen, search.subject
    max_size = room.itemsets.shape[1] - 1
    for root in range(first, end):
        if search.support[root] < search.min_count[0] or search.stop_flag[0]:
            continue
        rows, entries = project(search, room, root)
        copied = room.events[:entries]
        frequent = 0
        for event in seen[: tally_events(room, copied)]:
            seen[frequent] = event
            if tally[event] >= search.min_count[0] and subject[event] != subject[root]:
                frequent += 1
            else:
                tally[event] = 0
        events = seen[:frequent]
        events.sort()
        candidates = np.empty((max_size, 2, frequent), np.int64)
        for at, event in enumerate(events):
            candidates[0, 0, at], candidates[0, 1, at], tally[event] = at + 1, tally[event], 0
        length = (rows + 511) // 512 * 8 if max_size > 1 and len(events) > 1 else 0
        needed = (len(events) + 1 + max_size) * length
        if needed > len(words):
            return root, needed
        bits = words[:needed].reshape(len(events) + 1 + max_size, length)
        if length:
            bits[:] = 0
            transpose(room, events, copied, bits)
        path, counters = np.zeros((3, max_size), np.int64), np.zeros(len(events) + 1, np.int64)
        _descend(search, room, root, events, rows, bits, candidates, path, counters, part, parts)
    return end, 0


@looping
def _descend(
    search: Search,
    room: Room,
    root: int,
    events: Array,
    rows: int,
    bits: Array,
    candidates: Array,
    path: Array,
    counters: Array,
    part: int,
    parts: int,
) -> None:
    """At each depth, `candidates` has the bitsets that extend the path and the counts they give.

    The last rows of `bits` hold the units of the path at each depth.
    """
    places, ends, chosen, max_size = path[0], path[1], path[2], path.shape[1]
    prefixes, kind, no_weight = bits[len(events) + 1 :], search.kind, room.weight[:0]
    row_cost = _ROW_COST + _EVENT_COST * np.int64(room.row_starts[rows]) // max(1, rows)
    depth, places[0], ends[0] = 0, 0, len(events)
    while depth >= 0 and not search.stop_flag[0]:
        place, min_count = places[depth], search.min_count[0]
        if place >= ends[depth]:
            depth -= 1
            continue
        places[depth] += 1
        siblings, count = candidates[depth, 0], candidates[depth, 1, place]
        if count < min_count or (not depth and events[place] % parts != part):
            continue
        own = bits[siblings[place]]
        chosen[depth] = events[siblings[place] - 1]
        _emit(search, room, root, chosen[: depth + 1], count)
        if depth + 1 == max_size or not place:
            continue
        prefix = prefixes[depth]
        intersect(prefixes[depth - 1] if depth else own, own, prefix)
        is_sparse = len(room.weight) > 0 or count * row_cost < place * (len(own) + _PAIR_COST)
        if is_sparse:
            _tally_rows(room, prefix, siblings[:place], counters)
        found = 0
        for at in range(place):
            other = np.uint64(siblings[at])
            if candidates[depth, 1, at] < min_count:
                continue
            if kind[events[other - _ONE]] == kind[chosen[depth]]:
                continue
            shared = counters[other] if is_sparse else shared_units(prefix, bits[other], no_weight)
            candidates[depth + 1, 0, found], candidates[depth + 1, 1, found] = other, shared
            found += shared >= min_count
        depth += 1
        places[depth], ends[depth] = 0, found


@inlined
def _tally_rows(room: Room, units: Array, wanted: Array, counters: Array) -> None:
    """Count the wanted events among these units, which beats bitsets if the units are few."""
    for bitset in wanted:
        counters[bitset] = 0
    for word in range(len(units)):
        left = units[word]
        while left:
            row = 64 * word + lowest_bit(left)
            weight = room.weight[row] if len(room.weight) else 1
            for entry in range(room.row_starts[row], room.row_starts[row + 1]):
                counters[room.events[entry]] += weight
            left &= left - _ONE


@inlined
def _emit(search: Search, room: Room, root: int, others: Array, count: int) -> None:
    itemset = room.itemsets[room.state[0]]
    itemset[0], room.counts[room.state[0]] = root, count
    for at in range(1, len(itemset)):
        itemset[at] = others[at - 1] if at <= len(others) else NO_EVENT
    room.state[0] += 1
    if room.state[0] % _REPORTED_AT_ONCE == 0:
        search.patience[0] -= _REPORTED_AT_ONCE  # a lost update only delays giving up
        if search.patience[0] < 0:
            search.has_given_up[0], search.min_count[0] = True, _NEVER
    if room.state[0] == len(room.counts):
        _prune(room.itemsets, room.counts, room.state, search.budget)
        search.min_count[0] = max(search.min_count[0], room.state[1])
