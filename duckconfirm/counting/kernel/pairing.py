"""Counts the pairs in the units' lists, a row of the event-by-event matrix at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from duckconfirm.counting.kernel.instructions import prefetch
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.listing import Lists
from duckconfirm.counting.kernel.machine import Array, Scratch, inlined, looping

LOOK_AHEAD = 12  # lists are scattered over memory, so each is fetched this many turns early
PAIRS_IN_A_PIECE = 1 << 16
_STEPS_IN_A_TASK = 1 << 23  # keeps the threads evenly loaded, and an interrupt prompt
_STEPS_FOR_A_HOLDER = 10


@dataclass(frozen=True)
class Matrix:
    """The cells that can reach min_count: for each x, the y's from `first` up to `limit`."""

    first: Array
    limit: Array
    steps: Array  # about how much work each row is

    @staticmethod
    def of(
        vocabulary: Vocabulary,
        lists: Lists,
        wanted_xs: Array,
        least_y_rows: int,
        *,
        is_triangle: bool,
    ) -> "Matrix":
        group, ids = vocabulary.group_of_event, np.arange(vocabulary.event_count)
        y_group, y_rows = (a[: vocabulary.y_count] for a in (group, vocabulary.rows_of_event))
        first = np.searchsorted(y_group, group)
        common = np.bincount(y_group[y_rows >= least_y_rows], minlength=vocabulary.groups.count)
        limit = np.minimum(first + common[group], ids) if is_triangle else first + common[group]
        limit = np.where((ids >= vocabulary.first_x) & wanted_xs, limit, first)

        squares = sum(float(np.square(units.size, dtype=np.float64).sum()) for units in lists.units)
        holders = lists.holder_counts
        partners = np.minimum(squares / max(holders.sum(), 1), limit - first)
        return Matrix(first, limit, holders * (limit > first) * (partners + _STEPS_FOR_A_HOLDER))

    @property
    def widest(self) -> int:
        return int((self.limit - self.first).max(initial=0))

    def tasks(self) -> list[range]:
        return runs_of(np.cumsum(self.steps), _STEPS_IN_A_TASK)


def runs_of(work_so_far: Array, work_in_a_run: int) -> list[range]:
    """Runs of rows. There is always one."""
    cuts = np.flatnonzero(np.diff(work_so_far // work_in_a_run)) + 1
    return [range(*ends) for ends in pairwise([0, *cuts.tolist(), len(work_so_far)])]


class Pairs(NamedTuple):
    x: Array
    y: Array
    together: Array
    by_slice: Array  # with strata


def count_rows(
    rows: range, matrix: Matrix, lists: Lists, slices: int, least: int, scratch: Scratch
) -> Iterator[Pairs]:
    """The pairs seen `least` times, in at least one piece."""
    widest, row = matrix.widest, rows.start
    wanted = max(1, PAIRS_IN_A_PIECE // (1 + slices // 16))
    room = wanted + widest + 1
    found = scratch.zeros("found", 3 * room, np.uint32).reshape(3, room)
    by_slice = scratch.zeros("by_slice", room * slices, np.uint32).reshape(room, slices)
    counts = scratch.zeros("counts", widest, np.uint32)
    split = scratch.zeros("split", widest * slices, np.uint32).reshape(widest, slices)
    while True:
        row, pairs = _count(
            (row, rows.stop, least, wanted),
            (matrix.first, matrix.limit, matrix.steps),
            lists.arrays,
            counts,
            split,
            found,
            by_slice,
        )
        x, y, together = found[:, :pairs].copy()
        yield Pairs(x.view(np.int32), y.view(np.int32), together, by_slice[:pairs].copy())
        if row == rows.stop:
            return


@looping
def _count(
    task: tuple[int, int, int, int],
    matrix: tuple[Array, Array, Array],
    lists: tuple[Array, ...],
    counts: Array,
    split: Array,
    found: Array,
    by_slice: Array,
) -> tuple[int, int]:
    """Stops once it has the wanted number of pairs. Leaves `counts` and `split` zero again."""
    cell: Any
    (x, end_row, least, wanted), (firsts, limits, steps) = task, matrix
    items, item_starts, holders, holder_starts, event_starts = lists
    slices, pairs, cells = split.shape[1], 0, found[1]
    while x < end_row and pairs < wanted:
        first, limit, touched = firsts[x], np.int32(limits[x]), pairs
        is_sparse = 4 * steps[x] < limit - first  # so its cells are listed, not scanned for
        for part in range(len(event_starts) if limit > first else 0):
            own = holders[holder_starts[part] : holder_starts[part] + event_starts[part, -1]]
            span = event_starts[part, x], event_starts[part, x + 1]
            if is_sparse or slices:
                touched = _add_and_note(
                    items[item_starts[part] :],
                    own,
                    span,
                    first,
                    limit,
                    counts,
                    split,
                    cells,
                    touched,
                )
            else:
                _add(items[item_starts[part] :], own, span, first, limit, counts)
        listed = pairs
        for position in range(touched - listed if is_sparse else limit - first):
            cell = np.uint64(cells[np.uint64(listed + position)] if is_sparse else position)
            count, to = counts[cell], np.uint64(pairs)
            if count >= least:
                found[0, to], found[1, to], found[2, to] = x, first + np.int64(cell), count
                pairs += 1
            counts[cell] = 0
            for each in range(slices if count else 0):
                by_slice[to, each], split[cell, each] = split[cell, each], 0
        x += 1
    return x, pairs


@inlined
def list_of(items: Array, holders: Array, holder: int) -> np.uint64:
    """Where a holder's list starts. Lists are scattered, so this also fetches a later one."""
    ahead = holders[np.uint64(min(holder + LOOK_AHEAD, len(holders) - 1))]
    prefetch(items, ahead - 1)
    prefetch(items, ahead + 7)
    return np.uint64(holders[np.uint64(holder)])


@inlined
def _add(
    items: Array, holders: Array, span: tuple[int, int], first: int, limit: Any, counts: Array
) -> None:
    for holder in range(*span):
        at = list_of(items, holders, holder)
        item = items[at]
        while item < limit:
            counts[np.uint64(item - first)] += 1
            at += np.uint64(1)
            item = items[at]


@inlined
def _add_and_note(
    items: Array,
    holders: Array,
    span: tuple[int, int],
    first: int,
    limit: Any,
    counts: Array,
    split: Array,
    cells: Array,
    touched: int,
) -> int:
    """Also counts by slice, and lists the cells that it is the first to touch."""
    for holder in range(*span):
        at = list_of(items, holders, holder)
        own_slice = np.uint32(items[at - np.uint64(1)])
        while items[at] < limit:
            cell = np.uint64(items[at] - first)
            cells[np.uint64(touched)] = cell
            touched += counts[cell] == 0
            counts[cell] += 1
            if split.shape[1]:
                split[cell, own_slice] += 1
            at += np.uint64(1)
    return touched
