"""Extends the incidence matrix with time: each unit's moments and windows, and sums over them.

A moment is a distinct event and time in a unit, and it opens a window of later moments. In one
unit, `all` is the moments whose window ends within the log, and an event's `own` is those that are
its own. `others` is the rest, and `follows` is those of the rest in whose window the event occurs.
"""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.count.windows import (
    COUNT_FIELDS,
    FOLLOWS,
    MOMENT_FIELDS,
    OWN,
    SPAN_FIELDS,
    WINDOW_FIELDS,
    RowsByUnit,
    find_windows,
    sort_by_opener,
)
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.incidence import Incidence, Units
from duckconfirm.counting.kernel.ingest.units import Block
from duckconfirm.counting.kernel.runtime.jit import Array, compiled
from duckconfirm.counting.kernel.runtime.workers import PerThread, Workers

_BYTES_FOR_A_ROW = 68
# The columns of `_Sums.by_event` and `_Sums.by_group`. Two names stand for their product.
_EVENT_FIELDS, _GROUP_FIELDS = 6, 3
_OWN, _OWN_OWN, _OWN_ALL, _FOLLOWS, _FOLLOWS_FOLLOWS, _FOLLOWS_OTHERS = range(_EVENT_FIELDS)
_UNITS, _ALL, _ALL_ALL = range(_GROUP_FIELDS)


class TimeIndex(NamedTuple):
    """The arrays that lie beside the incidence matrix, whose columns `windows` names.

    `counts` has the same blocks as the CSR form, and the others the same as the CSC form.
    """

    counts: Array  # beside each element of the CSR form
    own_in_column: Array  # beside each element of the CSC form: the event's `own` in that unit
    moments: Array  # by unit and then time
    windows: Array  # by opening event and then unit
    window_starts: Array  # by block and opening event, and the end


class EventSums(NamedTuple):
    """For each event, sums over the units of its group. Two names stand for their product."""

    own: Array
    own_own: Array
    own_all: Array
    follows: Array
    follows_follows: Array
    follows_others: Array
    units: Array
    all: Array
    all_all: Array


class _Sums(NamedTuple):
    """One thread's share of the sums."""

    by_event: Array
    by_group: Array


class Timelines:
    """Builds the time index. Pass `add_block` as the hook when filling the incidence matrix."""

    def __init__(
        self, matrix: Incidence, vocabulary: Vocabulary, workers: Workers, *, ties: bool
    ) -> None:
        self.matrix, self.vocabulary, self._ties = matrix, vocabulary, ties
        self.stop_flag = workers.stop_flag
        rows = len(matrix.csc.rows)

        def allocate(*shape: int) -> Array:
            return workers.memory.allocate(shape, total_bytes=_BYTES_FOR_A_ROW * rows)

        self.index = TimeIndex(
            counts=allocate(len(matrix.csr.events), COUNT_FIELDS),
            own_in_column=allocate(rows),
            moments=allocate(rows, MOMENT_FIELDS),
            windows=allocate(rows, WINDOW_FIELDS),
            window_starts=np.zeros_like(matrix.csc.column_starts),
        )
        self.clock = allocate(rows, 4).view(np.int64)  # each moment's time and deadline
        self.spans: dict[int, Array] = {}  # of each block's units
        self._sums = PerThread(
            lambda: _Sums(
                by_event=np.zeros((vocabulary.event_count, _EVENT_FIELDS)),
                by_group=np.zeros((vocabulary.groups.count, _GROUP_FIELDS)),
            )
        )

    def add_block(self, number: int, block: Block, units: Units) -> None:
        csr, csc, index, vocabulary = self.matrix.csr, self.matrix.csc, self.index, self.vocabulary
        events, counts = csr.block(number), index.counts[csr.block_starts[number] :]
        at, groups = csc.block_starts[number], vocabulary.group_of_label[units.label]
        windows = np.empty((len(block.unit_of_row), WINDOW_FIELDS), np.int32)
        self.spans[number] = np.empty((len(groups), SPAN_FIELDS), np.int64)
        found = find_windows(
            RowsByUnit.of(block),
            events,
            units,
            vocabulary.last_time[groups],
            self._ties,
            vocabulary.event_count,
            counts,
            index.moments[at:],
            self.clock[at:],
            self.spans[number],
            windows,
            self.stop_flag,
        )
        sort_by_opener(
            windows[:found], index.moments[at:], index.window_starts[number], index.windows[at:]
        )
        _sum_units(
            events,
            units,
            counts,
            groups,
            csc.column_starts[number].astype(np.uint32),
            csc.block(number),
            index.own_in_column[at:],
            self._sums.own,
        )

    def event_sums(self) -> EventSums:
        """The sums that involve no second event, once every block is added."""
        shares = self._sums.values()
        by_event = np.sum([share.by_event for share in shares], axis=0).T.copy()
        by_group = np.sum([share.by_group for share in shares], axis=0).T
        group = self.vocabulary.group_of_event
        return EventSums(
            own=by_event[_OWN],
            own_own=by_event[_OWN_OWN],
            own_all=by_event[_OWN_ALL],
            follows=by_event[_FOLLOWS],
            follows_follows=by_event[_FOLLOWS_FOLLOWS],
            follows_others=by_event[_FOLLOWS_OTHERS],
            units=by_group[_UNITS, group],
            all=by_group[_ALL, group],
            all_all=by_group[_ALL_ALL, group],
        )


@compiled
def _sum_units(
    csr: Array,
    units: Units,
    counts: Array,
    groups: Array,
    next_in_column: Array,
    csc: Array,
    own_in_column: Array,
    sums: _Sums,
) -> None:
    """Add a block's units to the sums, and rewrite its CSC columns with `own` beside each unit."""
    starts, sizes, by_event, by_group = units.start, units.size, sums.by_event, sums.by_group
    for unit in range(len(starts)):
        kept, group = float(counts[starts[unit] - 1, OWN]), np.uint32(groups[unit])
        by_group[group, _UNITS] += 1
        by_group[group, _ALL] += kept
        by_group[group, _ALL_ALL] += kept * kept
        for entry in range(np.uint32(starts[unit]), np.uint32(starts[unit] + sizes[unit])):
            event = np.uint32(csr[entry])
            own, follows = float(counts[entry, OWN]), float(counts[entry, FOLLOWS])
            by_event[event, _OWN] += own
            by_event[event, _OWN_OWN] += own * own
            by_event[event, _OWN_ALL] += own * kept
            by_event[event, _FOLLOWS] += follows
            by_event[event, _FOLLOWS_FOLLOWS] += follows * follows
            by_event[event, _FOLLOWS_OTHERS] += follows * (kept - own)
            to = next_in_column[event]
            csc[to], own_in_column[to] = starts[unit], counts[entry, OWN]
            next_in_column[event] += 1
