"""How often y comes just after x and just before it, and how often the calendar would have it so.

This is counted only for the pairs that are kept. Each thread reads every unit, but takes only its
own share of the events, so no two threads write to the same row.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.calendar import CELLS_IN_A_WINDOW, NUDGE, Grid, expected
from duckconfirm.counting.kernel.count.timelines import Timelines
from duckconfirm.counting.kernel.count.windows import (
    EVENT,
    FIRST_DEADLINE,
    FIRST_TIME,
    LAST_TIME,
    MOMENTS_END,
)
from duckconfirm.counting.kernel.ingest.labels import NO_TIME
from duckconfirm.counting.kernel.ingest.partition import DEADLINE, TIME
from duckconfirm.counting.kernel.runtime.arrow import to_arrow, to_numpy
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.planner.columns import Kind
from duckconfirm.planner.population import ORDER_EXPECTED, ORDER_SUMS, Moments

_AFTER, _BEFORE, _X = range(3)  # the first two are the sides, and all are rows of `by_cell`
# The columns of `sums` are those of ORDER_SUMS, so a side's count is in the side's column. Then
# come the least gap, the last unit met, and for each side its count so far and last moment there.
_SQUARE, _AFTER_BEFORE, _GAP, _UNIT, _SO_FAR, _MOMENT, _FIELDS = 2, 3, 5, 6, 7, 9, 11


class _Ruler(NamedTuple):
    """Turns ticks into cells."""

    is_float: bool
    ticks_in_one: float
    width: float
    cells: int
    origin: int = 0  # the cell that is stored first


class _Pairs(NamedTuple):
    """Sorted by x and then y."""

    starts: Array  # of each x
    ys: Array
    slots: Array  # of each event in `by_cell`, or -1 if it is in no pair


def with_order(
    window: Moments, timelines: Timelines, workers: Workers, pairs: pa.Table
) -> pa.Table:
    """The pairs, with the columns of ORDER_SUMS and ORDER_EXPECTED."""
    vocabulary, threads = timelines.vocabulary, workers.resources.threads
    pairs = pairs.sort_by([("x_id", "ascending"), ("y_id", "ascending")])
    x, y = (to_numpy(pairs[name].combine_chunks(), np.int32) for name in ("x_id", "y_id"))
    events = np.arange(vocabulary.event_count + 1)
    is_used = np.bincount(np.concatenate([x, y]), minlength=len(events)) > 0
    wanted = _Pairs(x.searchsorted(events), y.copy(), np.where(is_used, is_used.cumsum() - 1, -1))
    ruler = _ruler(window, timelines)

    shape = (int(is_used.sum()) + 1, 3, ruler.cells)
    by_cell = workers.memory.allocate(shape, total_bytes=4 * math.prod(shape))
    by_cell[:] = 0
    present = np.zeros((vocabulary.groups.count, ruler.cells), np.int32)
    sums, ends = np.zeros((len(x), _FIELDS)), np.zeros((len(x), 2, 2))

    def count(share: int) -> None:
        is_own, covered = is_used & (wanted.slots % threads == share), np.empty_like(events)
        for number, spans in timelines.spans.items():
            at = int(timelines.matrix.csc.block_starts[number])
            block = timelines.index.moments[at:], timelines.clock[at:], spans
            _add_contacts(*block, at, wanted, is_own, ruler, sums, by_cell, workers.stop_flag)
            _add_outcomes(*block, wanted.slots, is_own, ruler, by_cell, covered)
            if share == 0:
                groups = vocabulary.group_of_label[timelines.matrix.units[number].label]
                _add_present(spans, groups, ruler, present)

    list(workers.map(count, range(threads)))
    np.cumsum(present, axis=1, out=present)
    _add_expected(wanted, vocabulary.group_of_event, by_cell, present, ends)
    tick = np.minimum(1, sums[:, _GAP] / ruler.width)
    from_calendar = (expected(ends[:, side, 0], ends[:, side, 1], tick) for side in range(2))
    columns = (*sums.T[: len(ORDER_SUMS)], *from_calendar)
    for name, column in zip((*ORDER_SUMS, *ORDER_EXPECTED), columns, strict=True):
        pairs = pairs.append_column(name, to_arrow(column))
    return pairs


def _ruler(window: Moments, timelines: Timelines) -> _Ruler:
    """It has fewer cells than the grid if the log is short."""
    time = window.time
    ticks = 1.0 if time.is_number else 1e9 if time.type == "TIMESTAMP_NS" else 1e6
    ruler = _Ruler(time.kind is Kind.FRACTION, ticks, *Grid.of(window))
    last = int(timelines.vocabulary.last_time.max())
    first = min(
        int(spans[:, FIRST_TIME].min(initial=last, where=spans[:, FIRST_TIME] != NO_TIME))
        for spans in timelines.spans.values()
    )
    origin, end = (0, 0) if last == NO_TIME else _cells_of(first, last, ruler)
    return ruler._replace(origin=origin, cells=min(ruler.cells, end - origin + 2))


@inlined
def _number(ticks: int, ruler: _Ruler) -> float:
    if ruler.is_float:
        return float(np.int64(NO_TIME - ticks if ticks < 0 else ticks).view(np.float64))
    return ticks / ruler.ticks_in_one


@inlined
def _cell(ticks: int, ruler: _Ruler) -> int:
    return int(np.floor(_number(ticks, ruler) / ruler.width + NUDGE)) - ruler.origin


@compiled
def _cells_of(first: int, last: int, ruler: _Ruler) -> tuple[int, int]:
    return _cell(first, ruler), _cell(last, ruler)


@inlined
def _folded(cell: int, cells: int) -> int:
    return cell if cell < cells else cell % cells


@inlined
def _presence(spans: Array, unit: int, ruler: _Ruler) -> tuple[int, int]:
    """The boundaries at which a unit is present. Each has the number of the cell it starts."""
    first, last = _cell(spans[unit, FIRST_TIME], ruler), _cell(spans[unit, LAST_TIME], ruler)
    return first + CELLS_IN_A_WINDOW + 1, last - CELLS_IN_A_WINDOW + 1


@inlined
def _add_range(changes: Array, start: int, stop: int) -> None:
    """Add 1 over a range of the folded grid, to an array whose running total is the count."""
    cells = len(changes)
    if start < stop:
        changes[_folded(start, cells)] += 1
        changes[_folded(stop, cells)] -= 1
        if stop >= cells:
            changes[0] += stop // cells - start // cells


@compiled
def _add_present(spans: Array, groups: Array, ruler: _Ruler, present: Array) -> None:
    for unit in range(len(spans)):
        if spans[unit, LAST_TIME] != NO_TIME:
            enters, leaves = _presence(spans, unit, ruler)
            _add_range(present[groups[unit]], enters, leaves)


@looping
def _add_outcomes(
    moments: Array,
    clock: Array,
    spans: Array,
    slots: Array,
    is_own: Array,
    ruler: _Ruler,
    by_cell: Array,
    covered: Array,
) -> None:
    """Mark the boundaries that have each event after them, and before them, once for a unit.

    `covered` has each event's last cell, and is used as scratch.
    """
    begin, k = 0, CELLS_IN_A_WINDOW
    for unit in range(len(spans)):
        end = spans[unit, MOMENTS_END]
        if begin == end:
            continue
        enters, leaves = _presence(spans, unit, ruler)
        for moment in range(begin, end):
            covered[np.uint32(moments[moment, EVENT])] = -k
        for moment in range(begin, end):
            y = np.uint32(moments[moment, EVENT])
            if is_own[y]:
                cell = _cell(clock[moment, TIME], ruler)
                start, covered[y] = max(cell - k, covered[y]) + 1, cell
                for side in (_AFTER, _BEFORE):
                    low, high = start + side * k, cell + 1 + side * k
                    _add_range(by_cell[slots[y], side], max(low, enters), min(high, leaves))
        begin = end


@looping
def _add_contacts(
    moments: Array,
    clock: Array,
    spans: Array,
    offset: int,
    pairs: _Pairs,
    is_own: Array,
    ruler: _Ruler,
    sums: Array,
    by_cell: Array,
    stop_flag: Array,
) -> None:
    """For each moment of x in a unit that is present, count its cell and the y's around it."""
    begin = 0
    for unit in range(len(spans)):
        end = spans[unit, MOMENTS_END]
        for moment in range(begin, end):
            x, time = np.uint32(moments[moment, EVENT]), clock[moment, TIME]
            if not is_own[x] or pairs.starts[x] == pairs.starts[x + 1]:
                continue
            deadline = clock[moment, DEADLINE]
            if time <= spans[unit, FIRST_DEADLINE] or deadline >= spans[unit, LAST_TIME]:
                continue
            if stop_flag[0]:
                return
            by_cell[pairs.slots[x], _X, _folded(_cell(time, ruler), ruler.cells)] += 1
            other = moment
            while other > begin and clock[other - 1, DEADLINE] >= time:
                other -= 1
            while other < end and clock[other, TIME] <= deadline:
                its_time = clock[other, TIME]
                pair = -1 if its_time == time else _find(pairs, x, moments[other, EVENT])
                if pair >= 0:
                    side = _AFTER if its_time > time else _BEFORE
                    gap = abs(_number(its_time, ruler) - _number(time, ruler))
                    _add_contact(sums[pair], side, offset + begin + 1, offset + moment + 1, gap)
                other += 1
        begin = end


@inlined
def _find(pairs: _Pairs, x: Any, y: int) -> int:
    """The pair's number, or -1."""
    if pairs.slots[y] < 0:
        return -1
    low, high = pairs.starts[x], pairs.starts[x + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if pairs.ys[middle] <= y else (low, middle)
    return int(low) if pairs.ys[low] == y else -1


@inlined
def _add_contact(sums: Array, side: int, unit: int, moment: int, gap: float) -> None:
    """`unit` and `moment` are stamps, which are never 0."""
    sums[_GAP] = min(sums[_GAP], gap) if sums[_UNIT] else gap
    if sums[_UNIT] != unit:
        sums[_UNIT], sums[_SO_FAR + _AFTER], sums[_SO_FAR + _BEFORE] = unit, 0, 0
    if sums[_MOMENT + side] != moment:
        sums[_MOMENT + side] = moment
        sums[side] += 1
        sums[_SQUARE + 2 * side] += 2 * sums[_SO_FAR + side] + 1  # from n² to (n + 1)²
        sums[_AFTER_BEFORE] += sums[_SO_FAR + 1 - side]
        sums[_SO_FAR + side] += 1


@compiled
def _add_expected(
    pairs: _Pairs, groups: Array, by_cell: Array, present: Array, ends: Array
) -> None:
    """Fill in `ends`: by pair and side, the expected count from the far end and from the near."""
    for slot in range(len(by_cell)):
        for side in (_AFTER, _BEFORE):
            by_cell[slot, side] = np.cumsum(by_cell[slot, side])
    for x in range(len(groups)):
        if pairs.starts[x] == pairs.starts[x + 1]:
            continue
        starting, units = by_cell[pairs.slots[x], _X], present[groups[x]]
        ending = np.roll(starting, 1)
        boundaries = np.flatnonzero((starting + ending > 0) & (units > 0))
        starts, stops = (starting / units)[boundaries], (ending / units)[boundaries]
        for pair in range(pairs.starts[x], pairs.starts[x + 1]):
            slot = pairs.slots[pairs.ys[pair]]
            for side, far, near in ((_AFTER, stops, starts), (_BEFORE, starts, stops)):
                from_far, from_near = 0.0, 0.0
                for at in range(len(boundaries)):
                    holders = by_cell[slot, side, boundaries[at]]
                    from_far += far[at] * holders
                    from_near += near[at] * holders
                ends[pair, side, 0], ends[pair, side, 1] = from_far, from_near
