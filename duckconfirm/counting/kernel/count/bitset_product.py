"""Computes AᵀA where each column of A is a bitset: AND two columns, and count the set bits.

That handles 64 rows of A in one step, which beats a sparse product unless A is very sparse.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.cells import cells_from_margins
from duckconfirm.counting.kernel.runtime.arrow import to_numpy
from duckconfirm.counting.kernel.runtime.intrinsics import population_count
from duckconfirm.counting.kernel.runtime.jit import Array, compiled

_WORDS_IN_CACHE = 256


class BitColumns(NamedTuple):
    """Yes-or-no columns that may hold NULL, as bitsets of where each is true and is not NULL."""

    bits: Array  # by bitset and word. Bitset i is where column i is true.
    valid: Array  # for each column, which bitset is where it is not NULL

    @staticmethod
    def of(batch: pa.RecordBatch, names: list[str]) -> BitColumns:
        """Pack the named columns, which have a byte for each row."""
        columns = [pa.concat_arrays([c]) if c.offset else c for c in map(batch.column, names)]
        with_nulls = [position for position, column in enumerate(columns) if column.null_count]
        size = (len(batch) + 7) // 8
        bits = np.full((len(names) + 1 + len(with_nulls), (size + 7) // 8 * 8), 255, np.uint8)
        valid = np.full(len(names), len(names))  # columns without NULL share a bitset of ones
        valid[with_nulls] += 1 + np.arange(len(with_nulls))
        for position, column in enumerate(columns):
            bits[position, :size] = np.packbits(to_numpy(column, np.uint8), bitorder="little")
            if column.null_count:
                bits[valid[position], :size] = np.frombuffer(column.buffers()[0], np.uint8, size)
                bits[position] &= bits[valid[position]]
        return BitColumns(bits.view(np.uint64), valid)

    def tables(self, start: int, end: int, xs: Array, ys: Array) -> Array:
        """The 3x3 tables of the columns `xs` against `ys`, over the rows from `start` up to `end`.

        The axes are x's value, y's value, x and y. The values are false, true and NULL.
        """
        run = self.bits[:, start // 64 : (end + 63) // 64].copy()
        run[:, 0] &= np.uint64((1 << 64) - (1 << start % 64))
        run[:, -1] &= np.uint64((1 << (end - 1) % 64 + 1) - 1)
        shared = np.zeros((len(run), len(run)), np.int64)
        count_shared_bits(run, shared)
        shared += np.tril(shared, -1).T
        x_valid, y_valid = self.valid[xs], self.valid[ys]
        n11, n = shared[np.ix_(xs, ys)], shared[np.ix_(x_valid, y_valid)]
        x1, y1 = shared[np.ix_(xs, y_valid)], shared[np.ix_(x_valid, ys)]
        n11, n10, n01, n00 = cells_from_margins(n11, x1, y1, n)
        # How many of all the rows each bitset has, against the bitset of ones.
        sizes = shared[len(self.valid)]
        x_true, y_true = sizes[xs, None] - x1, sizes[ys] - y1  # where the other is NULL
        x_known, y_known = sizes[x_valid, None] - n, sizes[y_valid] - n
        neither = end - start - n - x_known - y_known
        return np.array(
            [[n00, n01, x_known - x_true], [n10, n11, x_true], [y_known - y_true, y_true, neither]]
        )


@compiled
def count_shared_bits(bits: Array, shared: Array) -> None:
    """Add to `shared[i, j]`, for each j ≤ i, the number of bits set in both bitsets i and j."""
    for start in range(0, bits.shape[1], _WORDS_IN_CACHE):
        for first in range(len(bits)):
            ours = bits[first, start : start + _WORDS_IN_CACHE]
            for second in range(first + 1):
                theirs = bits[second, start : start + _WORDS_IN_CACHE]
                total = 0
                for word in range(len(ours)):
                    total += population_count(ours[word] & theirs[word])
                shared[first, second] += total
