"""Each unit's moments in time order, and the windows that open after them.

A moment is kept if its whole window lies within the log. In one unit, an event's `own` is its kept
moments, `others` is the unit's other kept moments, and `follows` is those of them that it follows.
"""

from typing import Any

import numpy as np

from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.listing import Lists, Units
from duckconfirm.counting.kernel.machine import Array, Machine, PerThread, compiled, inlined
from duckconfirm.counting.kernel.parts import Part

# Beside each item of a list.
OWN, FOLLOWS = range(2)
# Of a moment, with the facts of its event in its unit.
EVENT, ITS_FOLLOWS, ITS_OTHERS = range(3)
# Of a window that holds other moments. Only an event's first window in a unit gives its `own`.
OPENER, FIRST, END, OWN_IF_FIRST = range(4)

_EVENT_SUMS = ("own", "own_own", "own_all", "follows", "follows_follows", "follows_others")
_GROUP_SUMS = ("units", "all", "all_all")
_LONGEST_RANKED = 64  # up to here, comparing all times with all is quicker than sorting


class Timelines:
    """In the same parts as the lists."""

    def __init__(
        self, lists: Lists, vocabulary: Vocabulary, machine: Machine, *, ties: bool
    ) -> None:
        self.lists, self.vocabulary, self._ties = lists, vocabulary, ties
        self.is_stopping = machine.is_stopping
        rows, size = len(lists.holders), 52 * len(lists.holders)
        self.facts = machine.allocate((len(lists.items), 2), total_bytes=size)
        self.own_of_holder = machine.allocate((rows,), total_bytes=size)
        self.moments = machine.allocate((rows, 3), total_bytes=size)
        self.windows = machine.allocate((rows, 4), total_bytes=size)  # in order of opening event
        self.window_starts = np.zeros_like(lists.event_starts)
        self._sums = PerThread(
            lambda: (
                np.zeros((vocabulary.event_count, len(_EVENT_SUMS))),
                np.zeros((vocabulary.groups.count, len(_GROUP_SUMS))),
            )
        )

    def list_part(self, number: int, part: Part, units: Units) -> None:
        """By now the part's entries are events."""
        lists, vocabulary = self.lists, self.vocabulary
        items, facts = lists.items_of(number), self.facts[lists.item_starts[number] :]
        at, groups = lists.holder_starts[number], vocabulary.group_of_entry[units.entry]
        windows = np.empty((len(part.unit_of_row), 4), np.int32)
        count = _list_moments(
            _by_unit(part.rows.entries, part.rows.clock, part.unit_of_row, part.unit_starts()),
            (items, units.start, units.size),
            vocabulary.last_time[groups],
            self._ties,
            vocabulary.event_count,
            facts,
            self.moments[at:],
            windows,
            self.is_stopping,
        )
        _by_opener(
            windows[:count], self.moments[at:], self.window_starts[number], self.windows[at:]
        )
        _sum_units(
            (items, units.start, units.size),
            facts,
            groups,
            lists.event_starts[number].astype(np.uint32),
            (lists.holders_of(number), self.own_of_holder[at:]),
            self._sums.own,
        )

    def event_sums(self) -> dict[str, Array]:
        """For each event, the sums over its group's units that involve no second event."""
        by_event, by_group = (np.sum(s, axis=0) for s in zip(*self._sums.values(), strict=True))
        sums = np.hstack([by_event, by_group[self.vocabulary.group_of_event]]).T.copy()
        return dict(zip(_EVENT_SUMS + _GROUP_SUMS, sums, strict=True))


@compiled
def _by_unit(events: Array, clock: Array, unit_of_row: Array, ends: Array) -> tuple[Array, ...]:
    """Where each unit's rows end, given where they start, and the events, times and deadlines."""
    event, (time, deadline) = np.empty(len(events), np.int32), np.empty((2, len(events)), np.int64)
    for row in range(len(events)):
        unit = unit_of_row[row] + np.uint32(1)
        to = ends[unit]
        event[to], time[to], deadline[to] = events[row, 0], clock[row, 0], clock[row, 1]
        ends[unit] += 1
    return ends, event, time, deadline


@inlined
def _rank(time: Array, start: Any, end: Any, order: Array) -> None:
    for row in range(start, end):
        place = np.uint64(0)
        for other in range(start, end):
            place += np.uint64(
                (time[other] < time[row]) | (time[other] == time[row]) & (other < row)
            )
        order[place] = row


@compiled
def _list_moments(
    rows: tuple[Array, ...],
    lists: tuple[Array, Array, Array],
    last_time: Array,
    ties: bool,
    event_count: int,
    facts: Array,
    moments: Array,
    windows: Array,
    is_stopping: Array,
) -> int:
    """Returns the number of windows."""
    (ends, events, row_times, row_deadlines), (items, starts, sizes) = rows, lists
    one, order = np.uint64(1), np.empty(len(events), np.uint32)
    times, deadlines = np.empty(len(events), np.int64), np.empty(len(events), np.int64)
    # By event: its item in this unit, its latest moment, and the latest window that held it.
    item_of, latest, latest_window = np.full((3, event_count), -1, np.int64)
    count, window_count = np.uint64(0), np.uint64(0)
    for unit in range(len(starts)):
        for item in range(np.uint32(starts[unit]), np.uint32(starts[unit] + sizes[unit])):
            event = np.uint32(items[item])
            item_of[event], latest[event], facts[item, OWN], facts[item, FOLLOWS] = item, -1, 0, 0
        start, length = ends[unit], ends[unit + 1] - ends[unit]
        if length <= _LONGEST_RANKED:
            _rank(row_times, start, ends[unit + 1], order)
        else:
            ranked = np.argsort(row_times[start : start + length], kind="mergesort")
            for place in range(length):
                order[place] = start + ranked[place]

        begin = count
        for place in range(length):
            row = order[place]
            event = np.uint32(events[row])
            if events[row] >= 0 and (latest[event] < 0 or times[latest[event]] != row_times[row]):
                latest[event], moments[count, EVENT] = count, event
                times[count], deadlines[count] = row_times[row], row_deadlines[row]
                count += one

        first, first_window, kept = begin, window_count, 0
        for moment in range(begin, count):
            if is_stopping[0]:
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
                facts[np.uint64(item_of[event]), FOLLOWS] += is_new
                latest_window[event] = moment
                end += one
            facts[np.uint64(item_of[opener]), OWN] += 1
            kept += 1
            windows[window_count, OPENER] = moment
            windows[window_count, FIRST], windows[window_count, END] = first, end
            window_count += np.uint64(end > first + np.uint64(ties))

        for moment in range(begin, count):
            at = np.uint64(item_of[np.uint32(moments[moment, EVENT])])
            moments[moment, ITS_FOLLOWS] = facts[at, FOLLOWS]
            moments[moment, ITS_OTHERS] = kept - facts[at, OWN]
        for window in range(first_window, window_count):
            event = np.uint32(moments[np.uint32(windows[window, OPENER]), EVENT])
            own = facts[np.uint64(item_of[event]), OWN]
            windows[window, OWN_IF_FIRST], latest[event] = own * (latest[event] >= 0), -1
        facts[starts[unit] - 1, OWN] = kept
    return int(window_count)


@compiled
def _by_opener(windows: Array, moments: Array, starts: Array, ordered: Array) -> None:
    for window in range(len(windows)):
        starts[np.uint32(moments[np.uint32(windows[window, OPENER]), EVENT] + 1)] += 1
    for event in range(len(starts) - 1):
        starts[event + 1] += starts[event]
    next_place = starts.astype(np.uint32)
    for window in range(len(windows)):
        opener = np.uint32(moments[np.uint32(windows[window, OPENER]), EVENT])
        for field in range(4):
            ordered[next_place[opener], field] = windows[window, field]
        next_place[opener] += 1


@compiled
def _sum_units(
    lists: tuple[Array, Array, Array],
    facts: Array,
    groups: Array,
    next_holder: Array,
    holders: tuple[Array, Array],
    sums: tuple[Array, Array],
) -> None:
    """Also lists each event's holders anew, with its `own` in each."""
    (items, starts, sizes), (holder_lists, own_of_holder), (by_event, by_group) = (
        lists,
        holders,
        sums,
    )
    for unit in range(len(starts)):
        kept, group = float(facts[starts[unit] - 1, OWN]), np.uint32(groups[unit])
        by_group[group, 0] += 1
        by_group[group, 1] += kept
        by_group[group, 2] += kept * kept
        for item in range(np.uint32(starts[unit]), np.uint32(starts[unit] + sizes[unit])):
            event = np.uint32(items[item])
            own, follows = float(facts[item, OWN]), float(facts[item, FOLLOWS])
            by_event[event, 0] += own
            by_event[event, 1] += own * own
            by_event[event, 2] += own * kept
            by_event[event, 3] += follows
            by_event[event, 4] += follows * follows
            by_event[event, 5] += follows * (kept - own)
            holder = next_holder[event]
            holder_lists[holder], own_of_holder[holder] = starts[unit], facts[item, OWN]
            next_holder[event] += 1
