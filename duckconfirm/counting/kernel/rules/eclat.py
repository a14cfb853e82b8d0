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
from duckconfirm.counting.kernel.ingest.incidence import END_OF_ROW, Csc, Csr
from duckconfirm.counting.kernel.rules.bitsets import aligned, intersect, lowest_bit, shared_units
from duckconfirm.counting.kernel.rules.short_rows import RUN, copy_while_below
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions, holders_in_block
from duckconfirm.counting.kernel.runtime.intrinsics import prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import PerThread, Workers

_TASKS, _LEAST_TASK = 48, 20_000  # units under a task's roots
_LOOK_AHEAD = 12
_ONE = np.uint64(1)
# What counting costs, in words of a bitset: for a pair of bitsets, a row, and an event in a row.
_PAIR_COST, _ROW_COST, _EVENT_COST = 30, 60, 6


class Frequent(NamedTuple):
    itemsets: Array  # of two events and more
    counts: Array
    min_count: int


class _Search(NamedTuple):
    csr: Csr
    csc: Csc
    weight: Array
    support: Array
    kind: Array
    subject: Array
    first_x: int
    is_symmetric: bool
    budget: int
    min_count: Array  # one number, which all the threads raise
    stop_flag: Array


class _Room(NamedTuple):
    """A thread's working arrays. They allow for the worst case, but only touched pages cost."""

    events: Array  # of the root's units, row after row
    row_starts: Array
    weight: Array
    tally: Array  # of each event. All zero between roots, as is the next.
    bitset_of_event: Array
    seen: Array
    itemsets: Array  # found so far
    counts: Array
    state: Array  # how many are found, and the count below which some have been dropped


def frequent_itemsets(
    units: Transactions, max_size: int, min_count: int, budget: int, workers: Workers
) -> Frequent:
    """Every y with 1 to `max_size` x's that `min_count` units hold, or more if over budget."""
    least, events = np.array([min_count]), len(units.support)
    search = _Search(
        *(units.csr, units.csc, units.weight, units.support, units.kind, units.subject),
        *(units.first_x, units.is_symmetric, budget, least, workers.stop_flag),
    )
    holders = np.diff(units.csc.column_starts.sum(axis=0, dtype=np.int64))[: units.y_count]
    rows = int(holders.max(initial=0))
    entries = min(rows * int(units.size.max()), int(units.size.sum(dtype=np.int64)))
    capacity, threads = budget + budget // 2 + 2, workers.resources.threads

    def allocate(words: int) -> Array:
        return workers.memory.allocate((words,), total_bytes=4 * words * threads)

    rooms = PerThread(
        lambda: _Room(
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
        return Frequent(room.itemsets[:found].copy(), room.counts[:found].copy(), dropped_below)

    pieces = [Frequent(np.empty((0, max_size + 1), np.int32), np.empty(0, np.int64), min_count)]
    found = 0
    for piece in workers.each(work, _tasks(holders, max_size, threads), progress=(70, 85)):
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
    search: _Search, room: _Room, words: Array, first: int, end: int, part: int, parts: int
) -> tuple[int, int]:
    """Returns the next root, and how many words its bitsets need if there are too few."""
    tally, subject, max_size = room.tally, search.subject, room.itemsets.shape[1] - 1
    for root in range(first, end):
        if search.support[root] < search.min_count[0] or search.stop_flag[0]:
            continue
        rows, entries = _project(search, room, root)
        copied = room.events[:entries]
        seen = room.seen[: _tally(room, copied)]
        is_frequent = (tally[seen] >= search.min_count[0]) & (subject[seen] != subject[root])
        events = np.sort(seen[is_frequent])
        candidates = np.empty((max_size, 2, len(events)), np.int64)
        candidates[0, 0], candidates[0, 1] = np.arange(1, len(events) + 1), tally[events]
        tally[seen] = 0
        length = (rows + 511) // 512 * 8 if max_size > 1 and len(events) > 1 else 0
        needed = (len(events) + 1 + max_size) * length
        if needed > len(words):
            return root, needed
        bits = words[:needed].reshape(len(events) + 1 + max_size, length)
        if length:
            bits[:] = 0
            _transpose(room, events, copied, bits)
        path, counters = np.zeros((3, max_size), np.int64), np.zeros(len(events) + 1, np.int64)
        _descend(search, room, root, events, rows, bits, candidates, path, counters, part, parts)
    return end, 0


@looping
def _project(search: _Search, room: _Room, root: int) -> tuple[int, int]:
    """Copy the x's of the root's units, ending each row with an id that no event has.

    Returns how many units and entries. Rows are short, so a loop over one would mostly cost its
    mispredicted end. Hence they are copied in fixed runs here, and later read as one.
    """
    csr, csc, copied = search.csr, search.csc, room.events
    low, high = search.first_x, np.int32(root if search.is_symmetric else END_OF_ROW)
    rows, used, row_end = 0, np.uint64(0), len(search.support)
    for block in range(len(csc.column_starts)):
        events, starts = holders_in_block(csr, csc, block, root)
        for row in range(len(starts)):
            if row + _LOOK_AHEAD < len(starts):
                prefetch(events, starts[row + _LOOK_AHEAD])
                prefetch(events, starts[row + _LOOK_AHEAD] + RUN - 1)
            at, taken = np.uint64(starts[row]), np.uint64(RUN)
            if len(search.weight):
                room.weight[rows] = search.weight[events[at - _ONE]]
            while events[at] < low:
                at += _ONE
            while taken == RUN and np.int64(at) + RUN <= len(events):
                taken = copy_while_below(events, at, high, copied, used)
                used, at = used + taken, at + taken
            while events[at] < high:
                copied[used] = events[at]
                used, at = used + _ONE, at + _ONE
            copied[used] = row_end
            used, rows = used + _ONE, rows + 1
    return rows, np.int64(used)  # type: ignore[return-value]


@looping
def _tally(room: _Room, copied: Array) -> int:
    """Count the copied events, and list each once in `seen`. Returns how many there are."""
    tally, seen, weight, row_end = room.tally, room.seen, room.weight, len(room.tally) - 1
    distinct, row = np.uint64(0), 0
    if not len(weight) and len(copied) > len(tally):
        for event in copied:
            tally[event] += 1
        for event in range(row_end):
            seen[distinct] = event
            distinct += np.uint64(tally[event] != 0)
        return np.int64(distinct)  # type: ignore[return-value]
    for event in copied:
        seen[distinct] = event
        distinct += np.uint64((tally[event] == 0) & (event != row_end))
        tally[event] += weight[row] if len(weight) else 1
        row += event == row_end
    return np.int64(distinct)  # type: ignore[return-value]


@looping
def _transpose(room: _Room, events: Array, copied: Array, bits: Array) -> None:
    """Give each frequent event a bitset, from 1 up, and leave only those numbers in the rows."""
    row_starts, bitset_of_event = room.row_starts, room.bitset_of_event
    for at in range(len(events)):
        bitset_of_event[events[at]] = at + 1
    row, kept, row_end = np.uint64(0), np.uint64(0), len(bitset_of_event) - 1
    for event in copied:
        bitset = copied[kept] = bitset_of_event[event]
        bits[bitset, row >> np.uint64(6)] |= _ONE << (row & np.uint64(63))
        kept += np.uint64(bitset != 0)
        row_starts[row + _ONE] = kept
        row += np.uint64(event == row_end)
    for event in events:
        bitset_of_event[event] = 0


@looping
def _descend(
    search: _Search,
    room: _Room,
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
def _tally_rows(room: _Room, units: Array, wanted: Array, counters: Array) -> None:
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
def _emit(search: _Search, room: _Room, root: int, others: Array, count: int) -> None:
    itemset = room.itemsets[room.state[0]]
    itemset[0], room.counts[room.state[0]] = root, count
    for at in range(1, len(itemset)):
        itemset[at] = others[at - 1] if at <= len(others) else NO_EVENT
    room.state[0] += 1
    if room.state[0] == len(room.counts):
        _prune(room.itemsets, room.counts, room.state, search.budget)
        search.min_count[0] = max(search.min_count[0], room.state[1])
