"""Projects the log on one event: its units' other events, as short rows and as bitsets."""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.ingest.incidence import END_OF_ROW, Csc, Csr
from duckconfirm.counting.kernel.rules.short_rows import RUN, copy_while_below
from duckconfirm.counting.kernel.rules.transactions import holders_in_block
from duckconfirm.counting.kernel.runtime.intrinsics import prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, looping

_LOOK_AHEAD = 12
_ONE = np.uint64(1)


class Search(NamedTuple):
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
    patience: Array  # one number: about how many more itemsets may be found before giving up
    has_given_up: Array
    stop_flag: Array


class Room(NamedTuple):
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


@looping
def project(search: Search, room: Room, root: int) -> tuple[int, int]:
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
def tally_events(room: Room, copied: Array) -> int:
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
def transpose(room: Room, events: Array, copied: Array, bits: Array) -> None:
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
