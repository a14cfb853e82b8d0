"""Exact tests on 2x2 tables, vectorised, at a cost that does not grow with the counts.

A table with fixed margins moves along one line: a step adds one to n11 and n00, and takes
one from n10 and n01. Probabilities come from Stirling's series and cell deviances (Loader
2000), since differences of log-gammas lose all their digits when counts are in the billions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import lgamma, log, pi

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_STEP = np.array([[1.0], [-1.0], [-1.0], [1.0]])
_NEGLIGIBLE = 40  # a tail ends where its terms have fallen by exp(-40)
_SMALL = 32  # below this, Stirling's series is replaced by a table


@cache
def _small_remainders() -> Array:
    return np.array([0.0] + [lgamma(k + 1) - k * log(k) + k for k in range(1, _SMALL)])


def _stirling_remainder(k: Array) -> Array:
    """ln k! - (k ln k - k). Small k must be whole numbers."""
    large = np.maximum(k, _SMALL)
    inverse = 1 / (large * large)
    series = (1 / 12 - inverse * (1 / 360 - inverse * (1 / 1260 - inverse / 1680))) / large
    small = _small_remainders()[np.clip(k, 0, _SMALL - 1).astype(np.intp)]
    return np.where(k < _SMALL, small, np.log(2 * pi * large) / 2 + series)


@dataclass(frozen=True)
class _Tables:
    """Many tables, one to a column."""

    cells: Array  # rows n11, n10, n01, n00
    expected: Array  # the same under independence
    excess: Array  # n11 less its expectation
    log_margins: Array  # the part of ln P that the margins fix

    @staticmethod
    def of(*cells: Array) -> _Tables:
        n11, n10, n01, n00 = cells
        x1, x0, y1, y0 = n11 + n10, n01 + n00, n11 + n01, n10 + n00
        n = np.maximum(x1 + x0, 1)
        # det / n to full precision: the remainder is small, so wrapping integers get it right.
        whole = np.rint((n11 * n00 - n10 * n01) / n)
        i11, i10, i01, i00, i_whole, i_n = (v.astype(np.int64) for v in (*cells, whole, n))
        excess = whole + (i11 * i00 - i10 * i01 - i_whole * i_n) / n
        margins = _stirling_remainder(np.stack([x1, x0, y1, y0])).sum(axis=0)
        expected = np.stack([x1 * y1, x1 * y0, x0 * y1, x0 * y0]) / n
        return _Tables(np.stack(cells), expected, excess, margins - _stirling_remainder(x1 + x0))

    def __getitem__(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> _Tables:
        return _Tables(
            self.cells[:, which],
            self.expected[:, which],
            self.excess[which],
            self.log_margins[which],
        )

    def moved(self, steps: Array | float) -> _Tables:
        return _Tables(
            self.cells + _STEP * steps, self.expected, self.excess + steps, self.log_margins
        )

    def flipped(self, where: NDArray[np.bool_] | bool = True) -> _Tables:
        """With y negated, which turns a lower tail into an upper one."""
        swap = [1, 0, 3, 2]
        return _Tables(
            np.where(where, self.cells[swap], self.cells),
            np.where(where, self.expected[swap], self.expected),
            np.where(where, -self.excess, self.excess),
            self.log_margins,
        )

    def variance(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(1 / (1 / self.expected).sum(axis=0))

    def log_probability(self) -> Array:
        cells, excess = self.cells, _STEP * self.excess
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = excess / (cells + self.expected)
            square = gap * gap
            odd_powers = gap * square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9)))
            direct = cells * np.log(cells / self.expected) - excess
        deviance = np.where(square < 1e-3, excess * gap + 2 * cells * odd_powers, direct)
        deviance = np.where(cells == 0, self.expected, deviance)
        return np.asarray(self.log_margins - (deviance + _stirling_remainder(cells)).sum(axis=0))


def _summed_tail(tables: _Tables) -> Array:
    """The tail as a multiple of its first term, adding blocks of terms until they vanish."""
    total = np.ones(len(tables.excess))
    active, cells, last = np.arange(len(total)), tables.cells, total.copy()
    while active.size:
        steps = np.arange(np.clip(32768 // active.size, 8, 256))[:, None]
        n11, n10, n01, n00 = cells
        ratios = (n10 - steps) * (n01 - steps) / ((n11 + 1 + steps) * (n00 + 1 + steps))
        terms = np.cumprod(ratios, axis=0)
        total[active] += last * terms.sum(axis=0)
        last = last * terms[-1]
        going = last > np.exp(-_NEGLIGIBLE)
        active, last, cells = active[going], last[going], (cells + _STEP * len(steps))[:, going]
    return total


def _integrated_tail(tables: _Tables, first: Array, decay: Array) -> Array:
    """The same for a wide, smooth tail: Euler-Maclaurin, with a Gauss-Legendre integral."""
    variance = tables.variance()
    reach = variance * (np.sqrt(decay * decay + 2 * _NEGLIGIBLE / variance) - decay)
    nodes, weights = np.polynomial.legendre.leggauss(24)
    mean = sum(
        weight / 2 * np.exp(tables.moved((node + 1) / 2 * reach - 0.5).log_probability() - first)
        for node, weight in zip(nodes, weights, strict=True)
    )
    return np.asarray(reach * mean - np.expm1(decay) / 24)


def _falling_tail(tables: _Tables) -> Array:
    """P(N11 >= n11), where n11 is at or past the mode."""
    tail = np.zeros(len(tables.excess))
    possible = tables.cells.min(axis=0) >= 0
    tables = tables[possible]
    first = tables.log_probability()
    n11, n10, n01, n00 = tables.cells
    with np.errstate(divide="ignore"):
        decay = np.log(n11 * n00 / ((n10 + 1) * (n01 + 1)))  # ln of the previous term over this
    smooth = (tables.variance() > 300**2) & (decay < 0.01)
    multiple = np.empty(len(first))
    multiple[~smooth] = _summed_tail(tables[~smooth])
    if smooth.any():
        multiple[smooth] = _integrated_tail(tables[smooth], first[smooth], decay[smooth])
    tail[possible] = np.exp(first + np.log(multiple))
    return tail


def _upper_tail(tables: _Tables) -> Array:
    """P(N11 >= n11), from whichever side is the smaller."""
    rising = tables.excess <= 0
    tail = _falling_tail(tables.flipped(rising).moved(rising.astype(float)))
    return np.where(rising, 1 - tail, tail)


def _first_step(
    low: Array, high: Array, holds: Callable[[NDArray[np.intp], Array], NDArray[np.bool_]]
) -> Array:
    """For each table, the least step from low to high where `holds`; high if there is none."""
    low, high = low.copy(), high.copy()
    for _ in range(64):  # bounded, since past 2^53 a DOUBLE may have no step between the two
        if not (which := np.flatnonzero(low < high)).size:
            break
        middle = low[which] + (high[which] - low[which]) // 2
        found = holds(which, middle)
        high[which[found]] = middle[found]
        low[which[~found]] = middle[~found] + 1
    return high


def two_sided(*cells: Array) -> Array:
    """Fisher's exact test: the chance of any table no likelier than this one."""
    tables = _Tables.of(*cells)
    near = tables.flipped(tables.excess < 0)
    far = near.flipped()
    seen = near.log_probability()
    bar = seen + 2e-14 * (10 - seen)  # tables that tie must not be told apart by rounding

    def no_likelier(which: NDArray[np.intp], steps: Array) -> NDArray[np.bool_]:
        return far[which].moved(steps).log_probability() <= bar[which]

    # The far tail starts near the mirror image of this table; skew decides how near.
    end = np.minimum(far.cells[1], far.cells[2]) + 1
    mirror = np.rint(2 * near.excess)
    slack = np.ceil(2 + near.excess**2 / np.maximum(near.variance(), 1e-9))
    low, high = np.clip(mirror - slack, 1, end), np.clip(mirror + slack, 1, end)
    steps = _first_step(low, high, no_likelier)
    if (missed := ((steps == low) & (low > 1)) | ((steps == high) & (high < end))).any():
        steps = _first_step(np.where(missed, 1, steps), np.where(missed, end, steps), no_likelier)
    both = np.minimum(_falling_tail(near) + _falling_tail(far.moved(steps)), 1)
    return np.where(steps == 1, 1.0, both)


def chance_of_at_least(*cells: Array) -> Array:
    return _upper_tail(_Tables.of(*cells))


def chance_of_fewer(*cells: Array) -> Array:
    return _upper_tail(_Tables.of(*cells).flipped().moved(1))


def lift_over_quantile(*cells: Array) -> Array:
    """n11 over the 0.99 quantile of its distribution under independence."""
    tables = _Tables.of(*cells)
    mean = np.floor(-tables.excess)
    # By Cantelli's inequality the quantile is within ten standard deviations of the mean.
    reach = np.ceil(10 * np.sqrt(2 * tables.variance())) + 1
    steps = _first_step(
        mean,
        mean + reach,
        lambda which, at: _falling_tail(tables[which].moved(at + 1)) <= 0.01 * (1 + 1e-12),
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(cells[0] / (cells[0] + steps))
