"""The form in which a product hands over its pairs, and how its rows are split into tasks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.runtime.jit import Array

# Pairs are handed over in pieces of about this many, so a piece can be pruned while in cache.
PAIRS_IN_A_PIECE = 1 << 16

# Some rows of the result, by column: x_id, y_id, the four cells and any sums.
Piece = dict[str, Array]


class Pairs(NamedTuple):
    """Some entries of AᵀA, in coordinate (COO) form."""

    x: Array
    y: Array
    n11: Array
    by_slice: Array  # n11 by pair and slice of the strata. No columns without strata.


def split_rows(work_so_far: Array, work_in_a_task: int) -> list[range]:
    """Runs of rows with about equal work, given its running total. There is always one run."""
    cuts = np.flatnonzero(np.diff(work_so_far // work_in_a_task)) + 1
    return [range(*ends) for ends in pairwise([0, *cuts.tolist(), len(work_so_far)])]
