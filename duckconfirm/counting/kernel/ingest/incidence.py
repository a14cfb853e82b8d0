"""Builds the unit-by-event incidence matrix, in CSR and CSC form.

The matrix is stored as blocks of units, each built by one thread. All its values are 1, so only
their positions are stored, and a position counts from the start of its block.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.ingest.units import ROWS_IN_CACHE, Block, PartitionedRows
from duckconfirm.counting.kernel.runtime.jit import Array, compiled
from duckconfirm.counting.kernel.runtime.memory import Memory
from duckconfirm.counting.kernel.runtime.workers import Workers

END_OF_ROW = np.iinfo(np.int32).max
# Larger blocks are slower to build, but give a column longer runs of units to prefetch.
_ROWS_IN_A_BLOCK = 3 * ROWS_IN_CACHE


class Csr(NamedTuple):
    """Compressed sparse rows: the events of each unit.

    A row is a header, the unit's events in ascending order, and END_OF_ROW, so it can be read
    from its start alone. The header, just before the start, is 0 until strata are written there.
    """

    events: Array
    block_starts: Array  # in `events`, and the end

    def block(self, number: int) -> Array:
        return self.events[self.block_starts[number] : self.block_starts[number + 1]]


class Csc(NamedTuple):
    """Compressed sparse columns: the units that hold each event, as the starts of their rows."""

    rows: Array
    block_starts: Array  # in `rows`, and the end
    column_starts: Array  # by block and event, and the end

    def block(self, number: int) -> Array:
        return self.rows[self.block_starts[number] : self.block_starts[number + 1]]


class Units(NamedTuple):
    """The units of one block."""

    start: Array  # of its CSR row
    size: Array  # its number of distinct events
    label: Array  # any one of its labels, which gives its group and stratum


@dataclass(frozen=True)
class Incidence:
    """The matrix in both forms. Get one from `allocate`, and then `fill` it."""

    block_bounds: Array  # the first partition of each block, and the end
    csr: Csr
    csc: Csc
    units: list[Units]  # of each block

    @cached_property
    def support(self) -> Array:
        """The number of units that hold each event."""
        return np.asarray(np.diff(self.csc.column_starts.sum(axis=0, dtype=np.int64)))

    @property
    def largest_unit(self) -> int:
        """The most distinct events that any unit holds."""
        return max(int(units.size.max(initial=0)) for units in self.units)


# More work on a block while it is in cache, given its number. By then its labels are event ids.
BlockHook = Callable[[int, Block, Units], None]


def allocate(rows: PartitionedRows, memory: Memory) -> Incidence:
    """Allocate for the worst case, of a unit for each input row. Untouched pages cost no memory."""
    events = rows.vocabulary.event_count
    # Each block has a table over all events, so many events call for larger blocks.
    bounds = rows.block_bounds(rows_in_a_block=max(_ROWS_IN_A_BLOCK, 4 * events))
    row_starts = rows.row_starts[bounds]
    csc_starts, csr_starts = row_starts * rows.width, row_starts * (rows.width + 2)
    used_bytes = 9 * int(csc_starts[-1])
    csr = Csr(memory.allocate((int(csr_starts[-1]),), total_bytes=used_bytes), csr_starts)
    csc = Csc(
        memory.allocate((int(csc_starts[-1]),), total_bytes=used_bytes),
        csc_starts,
        np.zeros((len(bounds) - 1, events + 1), np.int32),
    )
    return Incidence(bounds, csr, csc, units=[])


def fill(
    matrix: Incidence, rows: PartitionedRows, workers: Workers, hook: BlockHook | None = None
) -> Array:
    """Build every block and release the input rows. Returns the number of units in each group."""

    def work(number: int) -> Units:
        block = rows.block(*matrix.block_bounds[number : number + 2])
        start, size = np.zeros((2, len(block.label_of_unit)), np.int32)
        _build_block(
            block.rows.labels,
            rows.vocabulary.event_of_label,
            block.unit_of_row,
            matrix.csr.block(number),
            matrix.csc.block(number),
            matrix.csc.column_starts[number],
            start,
            size,
        )
        units = Units(start, size, block.label_of_unit)
        if hook:
            hook(number, block, units)
        return units

    matrix.units.extend(workers.each(work, range(len(matrix.block_bounds) - 1), progress=(50, 70)))
    rows.release()
    return rows.vocabulary.units_by_group(np.concatenate([units.label for units in matrix.units]))


@compiled
def _build_block(
    labels: Array,
    event_of_label: Array,
    unit_of_row: Array,
    csr: Array,
    csc: Array,
    column_starts: Array,
    start: Array,
    size: Array,
) -> None:
    """Two counting sorts, by event and then by unit, leave each row sorted with no comparisons.

    Overwrites `labels` with event ids.
    """
    events, width = len(column_starts) - 1, labels.shape[1]
    flat = labels.reshape(-1)
    ends = np.zeros(events + 2, np.uint32)  # NULL, as event -1, comes first
    for at in range(len(flat)):
        flat[at] = event_of_label[np.uint32(flat[at])]
        ends[np.uint32(flat[at] + 2)] += 1
    for event in range(events + 1):
        ends[event + 1] += ends[event]
    by_event = np.empty(len(flat), np.uint32)
    for row in range(len(labels)):
        for column in range(width):
            bucket = np.uint32(labels[row, column] + 1)
            by_event[ends[bucket]] = unit_of_row[row]
            ends[bucket] += 1

    # The columns, with a unit once however many of its rows have the event.
    last_event = np.full(len(size), -1, np.int32)
    kept = 0
    for event in range(events):
        for at in range(ends[event], ends[event + 1]):
            unit = by_event[at]
            is_new = last_event[unit] != event
            last_event[unit] = event
            csc[np.uint64(kept)] = unit
            size[unit] += is_new
            kept += is_new
        column_starts[event + 1] = kept

    # Their transpose. The columns then trade each unit's number for the start of its row.
    used = 0
    for unit in range(len(size)):
        start[unit] = used + 1
        used += size[unit] + 2
        csr[start[unit] - 1], csr[used - 1] = 0, END_OF_ROW
    next_place = start.astype(np.uint32)
    for event in range(events):
        for at in range(np.uint32(column_starts[event]), np.uint32(column_starts[event + 1])):
            unit = np.uint32(csc[at])
            csr[next_place[unit]] = event
            next_place[unit] += 1
            csc[at] = start[unit]
