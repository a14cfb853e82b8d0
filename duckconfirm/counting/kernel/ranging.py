"""Cuts a column of numbers into the same ranges as `bins` does in SQL."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from duckconfirm.counting.bins import bin_count
from duckconfirm.counting.kernel.machine import Array, compiled
from duckconfirm.counting.kernel.tables import to_arrow
from duckconfirm.counting.plan import Bins


@dataclass(frozen=True)
class Ranges:
    """A number's level is its range. After those come a level for NaN and one for NULL."""

    lows: Array
    highs: Array

    @staticmethod
    def of(numbers: Array, weights: Array, bins: Bins) -> "Ranges":
        """NaN is left out, so NULL must come as NaN. No weights stand for ones. Sorts in place."""
        if len(weights):
            weights = weights[np.argsort(numbers)]
        numbers.sort()
        known = int(np.searchsorted(numbers, np.nan))
        total = int(weights[:known].sum()) if len(weights) else known
        count = bin_count(bins, total)
        ends = np.empty((2, count + 1))
        found = _cut(numbers[:known], weights, count, total, ends)
        return Ranges(*ends[:, :found])

    def levels(self, numbers: Array, is_known: Array) -> Array:
        """`is_known` is empty if all are."""
        highs = np.full(1 << len(self.highs).bit_length(), np.inf)
        highs[: len(self.highs)] = self.highs
        levels = _search(numbers, highs, len(self.highs))
        if len(is_known):
            levels[~is_known] = len(self.highs) + 1
        return levels

    def ends_of(self, levels: pa.Array) -> dict[str, pa.Array]:
        rest = [to_arrow(np.array([np.nan])), pa.nulls(1, pa.float64())]
        return {
            name: pa.concat_arrays([to_arrow(ends), *rest]).take(levels)
            for name, ends in (("low", self.lows), ("high", self.highs))
        }


@compiled
def _cut(numbers: Array, weights: Array, count: int, total: int, ends: Array) -> int:
    found, last_bin, so_far, run = 0, -1.0, 0, 0
    for row in range(len(numbers)):
        run += weights[row] if len(weights) else 1
        if row + 1 < len(numbers) and numbers[row + 1] == numbers[row]:
            continue
        so_far += run
        own_bin, run = np.floor(count * (so_far - run / 2) / total), 0
        if own_bin > last_bin:
            ends[0, found], last_bin = numbers[row], own_bin
            found += 1
        ends[1, found - 1] = numbers[row]
    return found


@compiled
def _search(numbers: Array, highs: Array, level_of_nan: int) -> Array:
    """A binary search, a step at a time for all rows, so that no step waits for another."""
    levels, stride = np.zeros(len(numbers), np.uint32), len(highs) // 2
    while stride:
        for row in range(len(numbers)):
            levels[row] += stride * (highs[np.uint64(levels[row] + stride - 1)] < numbers[row])
        stride //= 2
    for row in range(len(numbers)):
        if np.isnan(numbers[row]):
            levels[row] = level_of_nan
    return levels
