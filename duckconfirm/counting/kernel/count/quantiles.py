"""Cuts a column of numbers into quantile bins, by the same rule as SQL."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.runtime.arrow import to_arrow
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined
from duckconfirm.counting.quantiles import bin_count, bin_position
from duckconfirm.planner.columns import Bins

_bin_position = inlined(bin_position)


@dataclass(frozen=True)
class QuantileBins:
    """The least and greatest number in each bin, in ascending order."""

    lows: Array
    highs: Array

    @staticmethod
    def of(numbers: Array, weights: Array, bins: Bins) -> QuantileBins:
        """Find the bins, sorting `numbers` in place.

        NULL comes as NaN, and is left out. `weights` is empty if each row counts once.
        """
        if len(weights):
            weights = weights[np.argsort(numbers)]
        numbers.sort()
        known = int(np.searchsorted(numbers, np.nan))
        if bins.cuts:
            ends = np.unique([0, *np.searchsorted(numbers[:known], bins.cuts), known])
            return QuantileBins(numbers[ends[:-1]], numbers[ends[1:] - 1])
        total = int(weights[:known].sum()) if len(weights) else known
        count = bin_count(bins, total)
        lows, highs = np.empty((2, count + 1))
        found = _cut(numbers[:known], weights, count, total, lows, highs)
        return QuantileBins(lows[:found], highs[:found])

    def codes(self, numbers: Array) -> Array:
        """Each number's bin. After the last bin comes a code for NULL."""
        highs = np.full(1 << len(self.highs).bit_length(), np.inf)
        highs[: len(self.highs)] = self.highs
        return _search(numbers, highs, len(self.highs))

    def bounds_of(self, codes: pa.Array) -> dict[str, pa.Array]:
        """The columns `low` and `high` for some codes."""
        return {
            name: pa.concat_arrays([to_arrow(ends), pa.nulls(1, pa.float64())]).take(codes)
            for name, ends in (("low", self.lows), ("high", self.highs))
        }


@compiled
def _cut(numbers: Array, weights: Array, count: int, total: int, lows: Array, highs: Array) -> int:
    """Cut sorted numbers into about `count` bins. Returns how many are not empty."""
    found, last_bin, so_far, run = 0, -1.0, 0, 0
    for row in range(len(numbers)):
        run += weights[row] if len(weights) else 1
        if row + 1 < len(numbers) and numbers[row + 1] == numbers[row]:
            continue
        so_far += run
        own_bin, run = np.floor(_bin_position(count, so_far, run, total)), 0
        if own_bin > last_bin:
            lows[found], last_bin = numbers[row], own_bin
            found += 1
        highs[found - 1] = numbers[row]
    return found


@compiled
def _search(numbers: Array, highs: Array, code_of_nan: int) -> Array:
    """A binary search, a step at a time for all rows, so that no step waits for another."""
    codes, stride = np.zeros(len(numbers), np.uint32), len(highs) // 2
    while stride:
        for row in range(len(numbers)):
            codes[row] += stride * (highs[np.uint64(codes[row] + stride - 1)] < numbers[row])
        stride //= 2
    for row in range(len(numbers)):
        if np.isnan(numbers[row]):
            codes[row] = code_of_nan
    return codes
