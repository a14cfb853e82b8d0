"""The exact conditional test of many 2x2 tables: the tail of a sum of hypergeometric counts."""

from math import erfc

import numpy as np

from duckconfirm.counting.kernel.runtime.jit import Array, compiled

_NEGLIGIBLE = 1e-12  # as a share of the limit
_BERRY_ESSEEN = 0.56


@compiled
def is_significant(tables: Array, limit: float) -> bool:
    """Whether P(the sum of n11 is at least this) <= limit. `tables` is by stratum and cell.

    The sum is one of independent Bernoulli variables, so two bounds settle most cases.
    """
    excess = variance = 0.0
    for stratum in range(len(tables)):
        x1, x0, y1, y0 = _margins(tables, stratum)
        if x1 * x0 * y1 * y0 > 0:
            n = x1 + x0
            excess += tables[stratum, 0] - x1 * y1 / n
            variance += x1 * x0 * y1 * y0 / (n * n * (n - 1))
    if variance == 0 or (excess <= 0 and limit < 0.5):
        return False
    if erfc(excess / np.sqrt(2 * variance)) / 2 - _BERRY_ESSEEN / np.sqrt(variance) > limit:
        return False
    bennett = excess - (variance + excess) * np.log1p(excess / variance)
    if excess > 0 and bennett <= np.log(limit):
        return True
    return upper_tail(tables, variance, limit * _NEGLIGIBLE) <= limit


@compiled
def upper_tail(tables: Array, variance: float, least: float) -> float:
    """By convolution, leaving out the terms below `least`. `variance` is at least the sum's."""
    # By Bernstein's inequality, no term that counts is further than this from the mean.
    reach = int(np.sqrt(-2 * np.log(least) * variance) - np.log(least)) + 16
    work = np.empty((3, 4 * reach + 4))
    total, spare, own = work[0], work[1], work[2]
    total[0], length, observed = 1.0, 1, 0  # `observed` is a place in `total`
    for stratum in range(len(tables)):
        x1, x0, y1, y0 = _margins(tables, stratum)
        if x1 * x0 * y1 * y0 == 0:
            continue
        mode = np.floor((x1 + 1) * (y1 + 1) / (x1 + x0 + 2))
        own[reach], low, high = 1.0, reach, reach
        while own[high] > least and high < 2 * reach:
            k = mode + high - reach
            own[high + 1] = own[high] * (x1 - k) * (y1 - k) / ((k + 1) * (x0 - y1 + k + 1))
            high += 1
        while own[low] > least and low > 0:
            k = mode + low - reach
            own[low - 1] = own[low] * k * (x0 - y1 + k) / ((x1 - k + 1) * (y1 - k + 1))
            low -= 1
        scale = 1 / own[low : high + 1].sum()
        first, end = 0, length + high - low
        spare[:end] = 0
        for shift in range(high - low + 1):
            chance, to = own[low + shift] * scale, np.uint64(shift)
            for at in range(np.uint64(length)):
                spare[to + at] += chance * total[at]
        while spare[first] < least:
            first += 1
        while spare[end - 1] < least:
            end -= 1
        length = end - first
        for place in range(length):
            total[place] = spare[first + place]
        observed += int(tables[stratum, 0] - mode) + reach - low - first
    return float(total[min(max(0, observed), length) : length].sum())


@compiled
def _margins(tables: Array, at: int) -> tuple[float, float, float, float]:
    n11, n10, n01, n00 = tables[at, 0], tables[at, 1], tables[at, 2], tables[at, 3]
    return n11 + n10, n01 + n00, n11 + n01, n10 + n00
