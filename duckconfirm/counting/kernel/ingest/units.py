"""Reads partitioned rows back a block at a time, and numbers the units of each block.

A block is a run of partitions, so it has all the rows of each of its units. A unit's number is its
row in that block of the incidence matrix. The same key in another group is another unit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.keys import are_same_key, key_hash, key_words
from duckconfirm.counting.kernel.ingest.partition import (
    PARTITIONS,
    PartitionedBatch,
    Rows,
    gather,
)
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping, read_only
from duckconfirm.counting.kernel.runtime.workers import Scratch
from duckconfirm.planner.strategy import FallBack

ROWS_IN_CACHE = 32_768


@dataclass(frozen=True)
class Block:
    """A block's input rows and their units. `rows` is valid until the thread reads another."""

    rows: Rows
    unit_of_row: Array
    label_of_unit: Array  # any one of its labels, which gives its group and stratum

    def unit_starts(self) -> Array:
        """For a counting sort by unit: a zero, and then where each unit's rows will start.

        Advancing element `unit + 1` for each row placed leaves the bounds of all the units.
        """
        return _unit_starts(self.unit_of_row, len(self.label_of_unit))


class _Numbering(NamedTuple):
    slots: Array  # a hash table with linear probing: each is a unit's number plus one
    identity: Array  # of each unit: an integer key itself, or else where its key starts
    unit_of_row: Array
    label_of_unit: Array


class PartitionedRows:
    """All the input rows, to be read in blocks of any size."""

    def __init__(self, batches: list[PartitionedBatch], vocabulary: Vocabulary, width: int) -> None:
        self.vocabulary, self.width = vocabulary, width  # labels in a row
        self.row_starts: Array = np.sum([batch.row_starts for batch in batches], axis=0)
        self._batches, self._scratch = batches, Scratch()

    @property
    def row_count(self) -> int:
        return int(self.row_starts[-1])

    def block_bounds(self, rows_in_a_block: float) -> Array:
        """The first partition of each block, and the end."""
        blocks = int(np.clip(self.row_count // rows_in_a_block, 1, PARTITIONS))
        return np.linspace(0, PARTITIONS, blocks + 1).astype(np.int64)

    def block(self, first: int, end: int) -> Block:
        """The partitions from `first` up to `end`."""
        vocabulary, rows = self.vocabulary, gather(self._batches, first, end, self._scratch)
        runs = len(rows.lengths) or len(rows.labels)
        unit_of_row, label = np.empty(len(rows.labels), np.uint32), np.empty(runs, np.int32)
        slots = np.zeros(1 << (runs + runs // 4).bit_length(), np.uint32)
        groups = vocabulary.group_of_label[: None if vocabulary.groups.count > 1 else 0]
        numbering = _Numbering(slots, np.empty(runs, np.uint64), unit_of_row, label)
        keys = read_only(rows.keys)
        units = _number_units(keys, rows.keys_vary, rows.lengths, rows.labels, groups, numbering)
        if vocabulary.strata.count > 1:
            strata = vocabulary.stratum_of_label.take
            if (strata(label[:units]).take(unit_of_row) != strata(rows.labels[:, 0])).any():
                raise FallBack  # a unit is in two strata, and SQL can name the column at fault
        return Block(rows, unit_of_row, label[:units].copy())

    def release(self) -> None:
        """Free the rows."""
        self._batches.clear()


@looping
def _number_units(
    keys: Array, keys_vary: bool, lengths: Array, labels: Array, groups: Array, units: _Numbering
) -> int:
    """The commonest case is compiled apart, with no test for the others in its loop."""
    if keys_vary or len(lengths) or len(groups):
        return _number(keys, keys_vary, lengths, labels, groups, units)
    return _number(keys, False, lengths[:0], labels, groups[:0], units)


@inlined
def _number(
    keys: Array,
    keys_vary: bool,
    lengths: Array,
    labels: Array,
    group_of_label: Array,
    units: _Numbering,
) -> int:
    """Fill in `unit_of_row` and `label_of_unit`, and return the number of units.

    `group_of_label` is empty if there is only one group.
    """
    slots, identity, unit_of_row, label_of_unit = units
    mask, has_groups = np.uint64(len(slots) - 1), len(group_of_label) > 0
    at, row, count, one = np.uint64(0), np.uint64(0), np.uint32(0), np.uint64(1)
    for run in range(len(label_of_unit)):
        words = key_words(keys, at, keys_vary)
        group = group_of_label[np.uint32(labels[row, 0])] if has_groups else 0
        slot = (key_hash(keys, at, words) + np.uint64(group) * np.uint64(0x9E3779B1)) & mask
        while slots[slot]:
            unit = np.uint32(slots[slot] - 1)
            is_same = identity[unit] == keys[at]
            if keys_vary:
                is_same = are_same_key(keys, identity[unit], at, words)
            if is_same and (
                not has_groups or group_of_label[np.uint32(label_of_unit[unit])] == group
            ):
                break
            slot = (slot + one) & mask
        else:
            unit, count = count, np.uint32(count + 1)
            identity[unit], label_of_unit[unit] = at if keys_vary else keys[at], labels[row, 0]
            slots[slot] = count
        if len(lengths):
            for each in range(row, row + lengths[run]):
                unit_of_row[each] = unit
            row += lengths[run]
        else:
            unit_of_row[row], row = unit, row + one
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
