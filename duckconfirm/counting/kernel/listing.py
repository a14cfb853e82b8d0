"""Turns dealt rows into each unit's list of events, and each event's list of units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.dealing import PARTITIONS, Batch, Rows, gather, key_hash, key_words
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.machine import Array, Machine, Scratch, compiled, read_only

END = np.iinfo(np.int32).max
_ROWS_IN_CACHE = 32_768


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

    def holder_counts(self) -> Array:
        return np.asarray(np.diff(self.event_starts.sum(axis=0, dtype=np.int64)))


# Given a part, its rows, each row's unit and the units, does any further listing.
Extension = Callable[[int, Rows, Array, Units], None]


def lay_out(
    batches: Sequence[Batch], vocabulary: Vocabulary, machine: Machine
) -> tuple[Lists, Array]:
    """Empty lists, and the first partition of each part. Room that goes unused is never touched."""
    row_starts = np.sum([batch.row_starts for batch in batches], axis=0)
    # Each part has a table over all events, so many events call for larger parts.
    wanted = row_starts[-1] // max(_ROWS_IN_CACHE, 4 * vocabulary.event_count)
    cuts = np.linspace(0, PARTITIONS, int(np.clip(wanted, 1, PARTITIONS)) + 1).astype(np.int64)
    width = len(batches[0].labels)
    holder_starts, item_starts = row_starts[cuts] * width, row_starts[cuts] * (width + 2)
    used_bytes = 9 * int(holder_starts[-1])
    lists = Lists(
        machine.allocate((int(item_starts[-1]),), total_bytes=used_bytes),
        item_starts,
        machine.allocate((int(holder_starts[-1]),), total_bytes=used_bytes),
        holder_starts,
        np.zeros((len(cuts) - 1, vocabulary.event_count + 1), np.int32),
        [],
    )
    return lists, cuts


def fill(
    lists: Lists,
    cuts: Array,
    batches: Sequence[Batch],
    vocabulary: Vocabulary,
    machine: Machine,
    extension: Extension | None = None,
) -> None:
    scratch = Scratch()

    def list_part(part: int) -> Units:
        rows = gather(batches, cuts[part], cuts[part + 1], scratch)
        count = len(rows.entries)
        unit_of_row, entry = np.empty(count, np.uint32), np.empty(count, np.int32)
        slots = np.zeros(1 << (count + count // 4).bit_length(), np.uint32)
        groups = vocabulary.group_of_entry if vocabulary.groups.count > 1 else np.empty(0, np.int32)
        unit_count = _number_units(
            read_only(rows.keys), rows.keys_vary, rows.entries, groups, slots, unit_of_row, entry
        )
        start, size = np.empty(unit_count, np.int32), np.zeros(unit_count, np.int32)
        _list_events(
            rows.entries,
            vocabulary.event_of_entry,
            unit_of_row,
            lists.items_of(part),
            lists.holders_of(part),
            lists.event_starts[part],
            start,
            size,
        )
        units = Units(start, size, entry[:unit_count].copy())
        if extension:
            extension(part, rows, unit_of_row, units)
        return units

    lists.units.extend(machine.each(list_part, list(range(len(cuts) - 1)), progress=(50, 70)))


@compiled
def _number_units(
    keys: Array,
    keys_vary: bool,
    entries: Array,
    groups: Array,
    slots: Array,
    unit_of_row: Array,
    entry: Array,
) -> int:
    """Numbers the units by open addressing. A slot holds a unit's number plus one."""
    # An integer key is its own identity. For any other, this is where the key starts.
    identity = np.empty(len(entries), np.uint64)
    mask, has_groups = np.uint64(len(slots) - 1), len(groups) > 0
    at, count, one = np.uint64(0), np.uint32(0), np.uint64(1)
    for row in range(len(entries)):
        words = key_words(keys, at, keys_vary)
        group = groups[np.uint32(entries[row, 0])] if has_groups else 0
        slot = (key_hash(keys, at, words) + np.uint64(group) * np.uint64(0x9E3779B1)) & mask
        while slots[slot]:
            unit = np.uint32(slots[slot] - 1)
            is_same = identity[unit] == keys[at]
            if keys_vary:
                word = np.uint64(0)
                while word < words and keys[identity[unit] + word] == keys[at + word]:
                    word += one
                is_same = word == words
            if is_same and (not has_groups or groups[np.uint32(entry[unit])] == group):
                break
            slot = (slot + one) & mask
        else:
            unit, count = count, np.uint32(count + 1)
            identity[unit], entry[unit] = at if keys_vary else keys[at], entries[row, 0]
            slots[slot] = count
        unit_of_row[row] = unit
        at += words
    return int(count)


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
