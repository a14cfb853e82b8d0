"""Turns dealt rows into each unit's list of events, and each event's list of units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duckconfirm.counting.kernel.machine import Array, Machine, compiled
from duckconfirm.counting.kernel.parts import ROWS_IN_CACHE, Dealt, Part

END = np.iinfo(np.int32).max
# Larger parts are slower to list, but give an event longer runs of holders to fetch ahead in.
_ROWS_IN_A_PART = 3 * ROWS_IN_CACHE


@dataclass(frozen=True)
class Units:
    """The units of one part."""

    start: Array  # of its list
    size: Array
    entry: Array  # any one of its entries, which gives its group and stratum


@dataclass(frozen=True)
class Lists:
    """In parts, each a run of partitions. Positions count from the start of their part.

    In `items` a unit is a slot for its stratum, its events in ascending order, and END.
    In `holders` an event is the start of each list that it is in.
    """

    cuts: Array  # the first partition of each part
    items: Array
    item_starts: Array  # of each part
    holders: Array
    holder_starts: Array  # of each part
    event_starts: Array  # by part and event
    units: list[Units]

    def items_of(self, part: int) -> Array:
        return self.items[self.item_starts[part] : self.item_starts[part + 1]]

    def holders_of(self, part: int) -> Array:
        return self.holders[self.holder_starts[part] : self.holder_starts[part + 1]]

    @property
    def arrays(self) -> tuple[Array, ...]:
        """As compiled code takes them."""
        return self.items, self.item_starts, self.holders, self.holder_starts, self.event_starts

    @cached_property
    def holder_counts(self) -> Array:
        return np.asarray(np.diff(self.event_starts.sum(axis=0, dtype=np.int64)))


# Given a part's number, its rows and its units, does any further listing.
Extension = Callable[[int, Part, Units], None]


def lay_out(dealt: Dealt, machine: Machine) -> Lists:
    """Empty lists. Room that goes unused is never touched."""
    events = dealt.vocabulary.event_count
    # Each part has a table over all events, so many events call for larger parts.
    cuts = dealt.cuts(rows_in_a_part=max(_ROWS_IN_A_PART, 4 * events))
    row_starts = dealt.row_starts[cuts]
    holder_starts, item_starts = row_starts * dealt.width, row_starts * (dealt.width + 2)
    used_bytes = 9 * int(holder_starts[-1])
    return Lists(
        cuts,
        machine.allocate((int(item_starts[-1]),), total_bytes=used_bytes),
        item_starts,
        machine.allocate((int(holder_starts[-1]),), total_bytes=used_bytes),
        holder_starts,
        np.zeros((len(cuts) - 1, events + 1), np.int32),
        [],
    )


def fill(lists: Lists, dealt: Dealt, machine: Machine, extension: Extension | None = None) -> Array:
    """Uses the dealt rows up. Returns the number of units in each group."""

    def list_part(number: int) -> Units:
        part = dealt.part(*lists.cuts[number : number + 2])
        start, size = np.zeros((2, len(part.entry_of_unit)), np.int32)
        _list_events(
            part.rows.entries,
            dealt.vocabulary.event_of_entry,
            part.unit_of_row,
            lists.items_of(number),
            lists.holders_of(number),
            lists.event_starts[number],
            start,
            size,
        )
        units = Units(start, size, part.entry_of_unit)
        if extension:
            extension(number, part, units)
        return units

    lists.units.extend(machine.each(list_part, range(len(lists.cuts) - 1), progress=(50, 70)))
    dealt.release()
    return dealt.vocabulary.units_by_group(np.concatenate([units.entry for units in lists.units]))


@compiled
def _list_events(
    entries: Array,
    event_of_entry: Array,
    unit_of_row: Array,
    items: Array,
    holders: Array,
    event_starts: Array,
    start: Array,
    size: Array,
) -> None:
    """Sorts by event and then by unit, which leaves each list in order with no comparisons."""
    events, width = len(event_starts) - 1, entries.shape[1]
    flat = entries.reshape(-1)
    ends = np.zeros(events + 2, np.uint32)  # NULL, as event -1, comes first
    for at in range(len(flat)):
        flat[at] = event_of_entry[np.uint32(flat[at])]
        ends[np.uint32(flat[at] + 2)] += 1
    for event in range(events + 1):
        ends[event + 1] += ends[event]
    by_event = np.empty(len(flat), np.uint32)
    for row in range(len(entries)):
        for column in range(width):
            bucket = np.uint32(entries[row, column] + 1)
            by_event[ends[bucket]] = unit_of_row[row]
            ends[bucket] += 1

    last_event = np.full(len(size), -1, np.int32)
    kept = 0
    for event in range(events):
        for at in range(ends[event], ends[event + 1]):
            unit = by_event[at]
            is_new = last_event[unit] != event
            last_event[unit] = event
            holders[np.uint64(kept)] = unit
            size[unit] += is_new
            kept += is_new
        event_starts[event + 1] = kept

    used = 0
    for unit in range(len(size)):
        start[unit] = used + 1
        used += size[unit] + 2
        items[start[unit] - 1], items[used - 1] = 0, END
    next_item = start.astype(np.uint32)
    for event in range(events):
        for at in range(np.uint32(event_starts[event]), np.uint32(event_starts[event + 1])):
            unit = np.uint32(holders[at])
            items[next_item[unit]] = event
            next_item[unit] += 1
            holders[at] = start[unit]
