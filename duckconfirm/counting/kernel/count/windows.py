"""Sorts each unit's events by time, and finds the window of later events that each one opens.

A moment is a distinct event and time in a unit. Its window runs from then until its deadline, and
an event follows the moment if it occurs in the window. A moment is kept only if its whole window
lies within the log. Within one unit, each event has three counts:

- `own`: its kept moments
- `others`: the kept moments of other events
- `follows`: how many of those others it follows
"""

from typing import Any, NamedTuple

import numpy as np

from duckconfirm.counting.kernel.ingest.incidence import Units
from duckconfirm.counting.kernel.ingest.labels import NO_TIME
from duckconfirm.counting.kernel.ingest.partition import DEADLINE, TIME
from duckconfirm.counting.kernel.ingest.units import Block
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined

# The columns of `counts`, which has a row beside each element of the CSR matrix. Beside the
# header of a unit's row, OWN is the number of all the unit's kept moments.
COUNT_FIELDS = 2
OWN, FOLLOWS = range(COUNT_FIELDS)
# The columns of `moments`: the event, and its `follows` and `others` in the unit.
MOMENT_FIELDS = 3
EVENT, ITS_FOLLOWS, ITS_OTHERS = range(MOMENT_FIELDS)
# The columns of `windows`: the moment that opens it, and the range of moments in it. An event's
# first window in a unit also has its `own`, and its later ones 0. Empty windows are not listed.
WINDOW_FIELDS = 4
OPENER, FIRST, END, OWN_IF_FIRST = range(WINDOW_FIELDS)
# The columns of `spans`, which has a row for each unit: the end of its moments, the time and the
# deadline of its first row, and the time of its last.
SPAN_FIELDS = 4
MOMENTS_END, FIRST_TIME, FIRST_DEADLINE, LAST_TIME = range(SPAN_FIELDS)

_LONGEST_RANKED = 64  # up to here, comparing all times with all is quicker than sorting


class RowsByUnit(NamedTuple):
    """A block's input rows, with each unit's together."""

    bounds: Array  # where each unit's rows start, and the end
    events: Array  # -1 for NULL
    times: Array
    deadlines: Array

    @staticmethod
    def of(block: Block) -> RowsByUnit:
        """The block's labels must already have become event ids."""
        rows = block.rows
        return _sort_by_unit(rows.labels, rows.clock, block.unit_of_row, block.unit_starts())


@compiled
def _sort_by_unit(events: Array, clock: Array, unit_of_row: Array, bounds: Array) -> RowsByUnit:
    event, (time, deadline) = np.empty(len(events), np.int32), np.empty((2, len(events)), np.int64)
    for row in range(len(events)):
        unit = unit_of_row[row] + np.uint32(1)
        to = bounds[unit]
        event[to], time[to], deadline[to] = events[row, 0], clock[row, TIME], clock[row, DEADLINE]
        bounds[unit] += 1
    return RowsByUnit(bounds, event, time, deadline)


@inlined
def _rank_sort(time: Array, start: Any, end: Any, order: Array) -> None:
    """A stable argsort with no branches: a row's place is the number of rows before it."""
    for row in range(start, end):
        place = np.uint64(0)
        for other in range(start, end):
            place += np.uint64(
                (time[other] < time[row]) | (time[other] == time[row]) & (other < row)
            )
        order[place] = row


@compiled
def find_windows(
    rows: RowsByUnit,
    csr: Array,
    units: Units,
    last_time: Array,
    ties: bool,
    event_count: int,
    counts: Array,
    moments: Array,
    clock: Array,
    spans: Array,
    windows: Array,
    stop_flag: Array,
) -> int:
    """Fill in the arrays from `counts` to `windows` for one block. Returns the number of windows.

    `last_time` is the end of the log for each unit. With `ties`, a window includes its own start.
    """
    bounds, events, row_times, row_deadlines = rows.bounds, rows.events, rows.times, rows.deadlines
    starts, sizes = units.start, units.size
    one, order = np.uint64(1), np.empty(len(events), np.uint32)
    times, deadlines = clock[:, TIME], clock[:, DEADLINE]
    # By event: its place in the CSR row, its latest moment, and the latest window that held it.
    entry_of, latest, latest_window = np.full((3, event_count), -1, np.int64)
    count, window_count = np.uint64(0), np.uint64(0)
    for unit in range(len(starts)):
        for entry in range(np.uint32(starts[unit]), np.uint32(starts[unit] + sizes[unit])):
            event = np.uint32(csr[entry])
            entry_of[event], latest[event] = entry, -1
            counts[entry, OWN], counts[entry, FOLLOWS] = 0, 0
        start, length = bounds[unit], bounds[unit + 1] - bounds[unit]
        if length <= _LONGEST_RANKED:
            _rank_sort(row_times, start, bounds[unit + 1], order)
        else:
            ranked = np.argsort(row_times[start : start + length], kind="mergesort")
            for place in range(length):
                order[place] = start + ranked[place]

        # The unit's moments, in time order.
        begin = count
        for place in range(length):
            row = order[place]
            event = np.uint32(events[row])
            if events[row] >= 0 and (latest[event] < 0 or times[latest[event]] != row_times[row]):
                latest[event], moments[count, EVENT] = count, event
                times[count], deadlines[count] = row_times[row], row_deadlines[row]
                count += one
        timed = 0
        while timed + 1 < length and row_times[order[timed]] == NO_TIME:
            timed += 1
        spans[unit, FIRST_TIME] = row_times[order[timed]]
        spans[unit, FIRST_DEADLINE] = row_deadlines[order[timed]]
        spans[unit, MOMENTS_END], spans[unit, LAST_TIME] = count, row_times[order[length - 1]]

        # The window of each kept moment.
        first, first_window, kept = begin, window_count, 0
        for moment in range(begin, count):
            if stop_flag[0]:
                return int(window_count)
            if deadlines[moment] > last_time[unit]:
                continue
            opener, time = np.uint32(moments[moment, EVENT]), times[moment]
            while first < count and (times[first] < time if ties else times[first] <= time):
                first += one
            end = first
            while end < count and times[end] <= deadlines[moment]:
                event = np.uint32(moments[end, EVENT])
                is_new = (event != opener) & (latest_window[event] != np.int64(moment))
                counts[np.uint64(entry_of[event]), FOLLOWS] += is_new
                latest_window[event] = moment
                end += one
            counts[np.uint64(entry_of[opener]), OWN] += 1
            kept += 1
            windows[window_count, OPENER] = moment
            windows[window_count, FIRST], windows[window_count, END] = first, end
            window_count += np.uint64(end > first + np.uint64(ties))

        # Copy the unit's counts to where the pairs will be counted from.
        for moment in range(begin, count):
            at = np.uint64(entry_of[np.uint32(moments[moment, EVENT])])
            moments[moment, ITS_FOLLOWS] = counts[at, FOLLOWS]
            moments[moment, ITS_OTHERS] = kept - counts[at, OWN]
        for window in range(first_window, window_count):
            event = np.uint32(moments[np.uint32(windows[window, OPENER]), EVENT])
            own = counts[np.uint64(entry_of[event]), OWN]
            windows[window, OWN_IF_FIRST], latest[event] = own * (latest[event] >= 0), -1
        counts[starts[unit] - 1, OWN] = kept
    return int(window_count)


@compiled
def sort_by_opener(windows: Array, moments: Array, starts: Array, ordered: Array) -> None:
    """A stable counting sort by opening event. `starts` goes from zeros to each event's start."""
    for window in range(len(windows)):
        starts[np.uint32(moments[np.uint32(windows[window, OPENER]), EVENT] + 1)] += 1
    for event in range(len(starts) - 1):
        starts[event + 1] += starts[event]
    next_place = starts.astype(np.uint32)
    for window in range(len(windows)):
        opener = np.uint32(moments[np.uint32(windows[window, OPENER]), EVENT])
        for field in range(WINDOW_FIELDS):
            ordered[next_place[opener], field] = windows[window, field]
        next_place[opener] += 1
