"""Counts the pairs in the units' lists, a block of matrix rows at a time."""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.instructions import prefetch
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.listing import Lists
from duckconfirm.counting.kernel.machine import Array, Scratch, compiled

LOOK_AHEAD = 8  # lists are scattered over memory, so each is fetched this many turns early
_BYTES_IN_CACHE = 1 << 19
_BYTES_OF_SPARSE_BLOCK = 1 << 22
_STEPS_IN_A_BLOCK = 1 << 23  # keeps the threads evenly loaded, and an interrupt prompt


@dataclass(frozen=True)
class Matrix:
    """The cells that can reach min_count: for each x, the y's from `first` up to `limit`."""

    first: Array
    limit: Array
    starts: Array  # where each row begins, were the rows laid end to end

    @staticmethod
    def of(
        vocabulary: Vocabulary, wanted_xs: Array, least_y_rows: int, *, is_triangle: bool
    ) -> "Matrix":
        group, rows, ids = (
            vocabulary.group_of_event,
            vocabulary.rows_of_event,
            np.arange(vocabulary.event_count),
        )
        y_group = group[: vocabulary.y_count]
        first = np.searchsorted(y_group, group)
        common = np.bincount(
            y_group[rows[: vocabulary.y_count] >= least_y_rows], minlength=vocabulary.groups.count
        )
        limit = np.minimum(first + common[group], ids) if is_triangle else first + common[group]
        limit = np.where((ids >= vocabulary.first_x) & wanted_xs, limit, first)
        return Matrix(first, limit, np.concatenate([[0], np.cumsum(limit - first)]))

    def pairs_at(self, block: "Block", cells: Array) -> tuple[Array, Array]:
        """The x and y of cells that count from the start of a block."""
        starts = self.starts[block.first_row : block.end_row + 1]
        at = cells + starts[0]
        x = block.first_row + np.searchsorted(starts, at, side="right") - 1
        return x.astype(np.int32), (self.first[x] + at - self.starts[x]).astype(np.int32)


@dataclass(frozen=True)
class Block:
    first_row: int
    end_row: int
    cells: int
    is_sparse: bool  # few of its cells will be touched, so they are listed instead of scanned for


def blocks(matrix: Matrix, lists: Lists, cell_bytes: int) -> list[Block]:
    sizes = sum(float(np.square(units.size, dtype=np.float64).sum()) for units in lists.units)
    holders = lists.holder_counts()
    steps = holders * (matrix.limit > matrix.first) * (sizes / max(holders.sum(), 1))
    step_starts = np.concatenate([[0], np.cumsum(steps)])
    found, row, rows = [], 0, len(holders)

    def end_within(starts: Array, amount: float) -> int:
        return int(np.searchsorted(starts, starts[row] + amount, side="right")) - 1

    while (row := end_within(matrix.starts, 0)) < rows:
        is_sparse = bool(4 * steps[row] < matrix.limit[row] - matrix.first[row])
        room = (_BYTES_OF_SPARSE_BLOCK if is_sparse else _BYTES_IN_CACHE) // cell_bytes
        end = max(
            row + 1,
            min(end_within(matrix.starts, room), end_within(step_starts, _STEPS_IN_A_BLOCK)),
        )
        found.append(Block(row, end, int(matrix.starts[end] - matrix.starts[row]), is_sparse))
        row = end
    return found


def count_block(
    block: Block, matrix: Matrix, lists: Lists, strata: int, least: int, scratch: Scratch
) -> tuple[Array, Array, Array, Array]:
    """The x, y and count of each pair seen `least` times, and with strata its count in each."""
    counts = scratch.zeros("counts", block.cells, np.uint32)
    split = scratch.zeros("split", block.cells * strata, np.uint32)
    cells = scratch.zeros("cells", block.cells + 1, np.uint32)
    touched = _count(
        block.first_row,
        block.end_row,
        matrix.first,
        matrix.limit,
        matrix.starts,
        lists.items,
        lists.item_starts,
        lists.holders,
        lists.holder_starts,
        lists.event_starts,
        counts,
        split,
        cells[: len(cells) * block.is_sparse],
    )
    cells = cells[:touched] if block.is_sparse else np.arange(block.cells, dtype=np.uint32)
    used = cells.copy() if strata and block.is_sparse else slice(None)
    found = np.empty(len(cells), np.uint32)
    kept = _take(counts, cells, least, found)
    by_stratum = split.reshape(block.cells, strata)
    result = (*matrix.pairs_at(block, cells[:kept]), found[:kept].copy(), by_stratum[cells[:kept]])
    by_stratum[used] = 0
    return result


@compiled
def _count(
    first_row: int,
    end_row: int,
    first: Array,
    limit: Array,
    starts: Array,
    all_items: Array,
    item_starts: Array,
    all_holders: Array,
    holder_starts: Array,
    event_starts: Array,
    counts: Array,
    split: Array,
    cells: Array,
) -> int:
    """Adds into `counts`, and into `split` if it has room. Lists the cells if `cells` has room."""
    strata, is_sparse, touched = len(split) // max(len(counts), 1), len(cells) > 0, 0
    one = np.uint64(1)
    for part in range(len(event_starts)):
        items, holders = all_items[item_starts[part] :], all_holders[holder_starts[part] :]
        last = event_starts[part, end_row] - 1
        for x in range(first_row, end_row):
            end, origin = np.int32(limit[x]), starts[x] - starts[first_row] - first[x]
            if end == first[x]:
                continue
            for holder in range(event_starts[part, x], event_starts[part, x + 1]):
                prefetch(items, holders[np.uint64(min(holder + LOOK_AHEAD, last))])
                at = np.uint64(holders[np.uint64(holder)])
                if not is_sparse and not strata:  # the usual case, kept free of tests
                    while items[at] < end:
                        counts[np.uint64(origin + items[at])] += 1
                        at += one
                    continue
                stratum = items[at - one]
                while items[at] < end:
                    cell = np.uint64(origin + items[at])
                    if is_sparse:
                        cells[np.uint64(touched)] = cell
                        touched += counts[cell] == 0
                    counts[cell] += 1
                    if strata:
                        split[np.uint64(np.int64(cell) * strata + stratum)] += 1
                    at += one
    return touched


@compiled
def _take(counts: Array, cells: Array, least: int, found: Array) -> int:
    """Moves the cells that reach `least` to the front, with their counts, and zeroes all counts."""
    kept = 0
    for cell in cells:
        cells[np.uint64(kept)], found[np.uint64(kept)] = cell, counts[cell]
        kept += counts[cell] >= least
        counts[cell] = 0
    return kept
