"""Computes AᵀA for a sparse incidence matrix A, by Gustavson's row-wise algorithm.

Row x of the product is the sum of the rows of A that hold event x. CSC gives those units, CSR
gives their events, and a dense accumulator adds them up. Each row is filtered by `min_count` as
soon as it is complete, so the product never exists whole.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from duckconfirm.counting.kernel.count.pairs import PAIRS_IN_A_PIECE, Pairs, split_rows
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.incidence import Csc, Csr, Incidence
from duckconfirm.counting.kernel.runtime.intrinsics import prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import Scratch

LOOK_AHEAD = 12  # a column's rows are scattered over memory, so each is fetched this many early
_WORK_IN_A_TASK = 1 << 23  # keeps the threads evenly loaded, and an interrupt prompt
_WORK_TO_REACH_A_ROW = 10


class Mask(NamedTuple):
    """The part of the product to compute: for each x, the y's from `first` up to `limit`."""

    first: Array
    limit: Array
    work: Array  # about how many additions each row takes

    @staticmethod
    def of(
        vocabulary: Vocabulary,
        matrix: Incidence,
        is_wanted_x: Array,
        min_y_rows: int,
        *,
        is_triangle: bool,
    ) -> Mask:
        """Pair each wanted x with the y's of its group that occur in `min_y_rows` input rows.

        Those y's are one range of ids, because a group's events are numbered commonest first.
        A triangle has only the y's below x.
        """
        group, ids = vocabulary.group_of_event, np.arange(vocabulary.event_count)
        y_group, y_rows = (a[: vocabulary.y_count] for a in (group, vocabulary.rows_of_event))
        first = np.searchsorted(y_group, group)
        common = np.bincount(y_group[y_rows >= min_y_rows], minlength=vocabulary.groups.count)
        limit = np.minimum(first + common[group], ids) if is_triangle else first + common[group]
        limit = np.where((ids >= vocabulary.first_x) & is_wanted_x, limit, first)

        squares = sum(float(np.square(u.size, dtype=np.float64).sum()) for u in matrix.units)
        support = matrix.support
        partners = np.minimum(squares / max(support.sum(), 1), limit - first)
        return Mask(first, limit, support * (limit > first) * (partners + _WORK_TO_REACH_A_ROW))

    @property
    def widest(self) -> int:
        return int((self.limit - self.first).max(initial=0))

    def tasks(self) -> list[range]:
        return split_rows(np.cumsum(self.work), _WORK_IN_A_TASK)


class _Accumulator(NamedTuple):
    """One row of the product, indexed by y less the mask's `first`. All zero between rows."""

    counts: Array
    by_slice: Array


def multiply(
    xs: range, mask: Mask, matrix: Incidence, slices: int, min_count: int, scratch: Scratch
) -> Iterator[Pairs]:
    """The entries of the rows `xs` that reach `min_count`, in at least one piece.

    Unless `slices` is 0, each count is also split by the slice in the units' CSR headers.
    """
    widest, x = mask.widest, xs.start
    piece_size = max(1, PAIRS_IN_A_PIECE // (1 + slices // 16))
    room = piece_size + widest + 1
    out = Pairs(
        x=scratch.zeros("x", room, np.uint32),
        y=scratch.zeros("y", room, np.uint32),
        n11=scratch.zeros("n11", room, np.uint32),
        by_slice=scratch.zeros("n11_by_slice", room * slices, np.uint32).reshape(room, slices),
    )
    accumulator = _Accumulator(
        counts=scratch.zeros("counts", widest, np.uint32),
        by_slice=scratch.zeros("by_slice", widest * slices, np.uint32).reshape(widest, slices),
    )
    while True:
        x, pairs = _multiply_rows(
            x, xs.stop, min_count, piece_size, mask, matrix.csr, matrix.csc, accumulator, out
        )
        found = Pairs(*(column[:pairs].copy() for column in out))
        yield found._replace(x=found.x.view(np.int32), y=found.y.view(np.int32))
        if x == xs.stop:
            return


@looping
def _multiply_rows(
    x: int,
    end_x: int,
    min_count: int,
    piece_size: int,
    mask: Mask,
    csr: Csr,
    csc: Csc,
    accumulator: _Accumulator,
    out: Pairs,
) -> tuple[int, int]:
    """Compute rows until `out` has a piece's worth. Returns the next x and the number of pairs."""
    cell: Any
    counts, by_slice = accumulator.counts, accumulator.by_slice
    slices, pairs = by_slice.shape[1], 0
    touched = out.y  # a row's non-zero cells are listed in the part that is not yet used
    while x < end_x and pairs < piece_size:
        first, limit, touched_end = mask.first[x], np.int32(mask.limit[x]), pairs
        is_sparse = 4 * mask.work[x] < limit - first  # so its cells are listed, not scanned for
        for block in range(len(csc.column_starts) if limit > first else 0):
            events, offset = csr.events[csr.block_starts[block] :], csc.block_starts[block]
            rows = csc.rows[offset : offset + csc.column_starts[block, -1]]
            start, end = csc.column_starts[block, x], csc.column_starts[block, x + 1]
            if is_sparse or slices:
                touched_end = _add_rows_and_list(
                    events, rows, start, end, first, limit, accumulator, touched, touched_end
                )
            else:
                _add_rows(events, rows, start, end, first, limit, counts)
        touched_start = pairs
        for position in range(touched_end - touched_start if is_sparse else limit - first):
            cell = np.uint64(
                touched[np.uint64(touched_start + position)] if is_sparse else position
            )
            count, to = counts[cell], np.uint64(pairs)
            if count >= min_count:
                out.x[to], out.y[to], out.n11[to] = x, first + np.int64(cell), count
                pairs += 1
            counts[cell] = 0
            for each in range(slices if count else 0):
                out.by_slice[to, each], by_slice[cell, each] = by_slice[cell, each], 0
        x += 1
    return x, pairs


@inlined
def _row_start(events: Array, rows: Array, position: int) -> np.uint64:
    """`rows[position]`, having begun to fetch the events of a later row."""
    ahead = rows[np.uint64(min(position + LOOK_AHEAD, len(rows) - 1))]
    prefetch(events, ahead - 1)
    prefetch(events, ahead + 7)
    return np.uint64(rows[np.uint64(position)])


@inlined
def _add_rows(
    events: Array, rows: Array, start: int, end: int, first: int, limit: Any, counts: Array
) -> None:
    """Add the CSR rows `rows[start:end]` to `counts`, as far as the event `limit`."""
    for position in range(start, end):
        at = _row_start(events, rows, position)
        y = events[at]
        while y < limit:
            counts[np.uint64(y - first)] += 1
            at += np.uint64(1)
            y = events[at]


@inlined
def _add_rows_and_list(
    events: Array,
    rows: Array,
    start: int,
    end: int,
    first: int,
    limit: Any,
    accumulator: _Accumulator,
    touched: Array,
    touched_end: int,
) -> int:
    """Like `_add_rows`, but also counts by slice and appends new cells to `touched`."""
    counts, by_slice = accumulator.counts, accumulator.by_slice
    for position in range(start, end):
        at = _row_start(events, rows, position)
        own_slice = np.uint32(events[at - np.uint64(1)])
        while events[at] < limit:
            cell = np.uint64(events[at] - first)
            touched[np.uint64(touched_end)] = cell
            touched_end += counts[cell] == 0
            counts[cell] += 1
            if by_slice.shape[1]:
                by_slice[cell, own_slice] += 1
            at += np.uint64(1)
    return touched_end
