"""Dealt rows, read back a run of partitions at a time, with their units numbered."""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.dealing import PARTITIONS, Batch, Rows, gather, key_hash, key_words
from duckconfirm.counting.kernel.inputs import LeftToSql
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.machine import Array, Scratch, compiled, read_only

ROWS_IN_CACHE = 32_768


@dataclass(frozen=True)
class Part:
    """Its rows last until the thread reads another."""

    rows: Rows
    unit_of_row: Array
    entry_of_unit: Array  # any one of its entries, which gives its group and stratum

    def unit_starts(self) -> Array:
        """A zero, and then where each unit's rows would start, were they in order of unit."""
        return _unit_starts(self.unit_of_row, len(self.entry_of_unit))


class Dealt:
    def __init__(self, batches: list[Batch], vocabulary: Vocabulary, width: int) -> None:
        self.vocabulary, self.width = vocabulary, width  # entries in a row
        self.row_starts: Array = np.sum([batch.row_starts for batch in batches], axis=0)
        self._batches, self._scratch = batches, Scratch()

    @property
    def rows(self) -> int:
        return int(self.row_starts[-1])

    def cuts(self, rows_in_a_part: float) -> Array:
        """The first partition of each part, and the end."""
        parts = int(np.clip(self.rows // rows_in_a_part, 1, PARTITIONS))
        return np.linspace(0, PARTITIONS, parts + 1).astype(np.int64)

    def part(self, first: int, end: int) -> Part:
        vocabulary, rows = self.vocabulary, gather(self._batches, first, end, self._scratch)
        count = len(rows.entries)
        unit_of_row, entry = np.empty(count, np.uint32), np.empty(count, np.int32)
        slots = np.zeros(1 << (count + count // 4).bit_length(), np.uint32)
        groups = vocabulary.group_of_entry[: None if vocabulary.groups.count > 1 else 0]
        units = _number_units(
            read_only(rows.keys), rows.keys_vary, rows.entries, groups, slots, unit_of_row, entry
        )
        if vocabulary.strata.count > 1:
            strata = vocabulary.stratum_of_entry.take
            if (strata(entry[:units]).take(unit_of_row) != strata(rows.entries[:, 0])).any():
                raise LeftToSql
        return Part(rows, unit_of_row, entry[:units].copy())

    def release(self) -> None:
        """Free the rows."""
        self._batches.clear()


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
def _unit_starts(unit_of_row: Array, units: int) -> Array:
    starts = np.zeros(units + 2, np.uint32)
    for unit in unit_of_row:
        starts[unit + np.uint32(2)] += 1
    for unit in range(units):
        starts[unit + 2] += starts[unit + 1]
    return starts[:-1]
