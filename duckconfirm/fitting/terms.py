"""How one covariate enters the models: as a spline, or as indicators."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from duckconfirm.fitting import columns
from duckconfirm.fitting.request import Covariate
from duckconfirm.fitting.rows import Array

# Harrell, Regression Modeling Strategies, table 2.3.
KNOT_QUANTILES = (0.05, 0.275, 0.5, 0.725, 0.95)
NOT_FINITE = (np.isnan, np.isneginf, np.isposinf)
# In spans of the knots. A wild value or a code such as 999999 would otherwise swamp the rest.
_LONGEST_TAIL, _WIDEST_GAP = 5, 30


@dataclass(frozen=True)
class Indicators:
    """One for each level but the first."""

    covariate: Covariate
    levels: pa.Array

    @property
    def width(self) -> int:
        return len(self.levels) - 1

    def read(self, batch: pa.RecordBatch) -> Array:
        return columns.codes(batch, self.covariate.column, self.levels)

    def fill(self, codes: Array, out: Array) -> None:
        out[:] = codes if self.width == 1 else codes == np.arange(1, len(self.levels))[:, None]


@dataclass(frozen=True)
class Spline:
    """A restricted cubic spline, then an indicator for each kind of value that is not finite."""

    covariate: Covariate
    knots: Array
    basis: Array  # from `_pieces` to uncorrelated columns of variance 1
    not_finite: tuple[np.ufunc, ...]

    @property
    def width(self) -> int:
        return len(self.basis) + len(self.not_finite)

    def read(self, batch: pa.RecordBatch) -> Array:
        return columns.numbers(batch, self.covariate.column)

    def fill(self, values: Array, out: Array) -> None:
        for row, test in enumerate(self.not_finite, len(self.basis)):
            out[row] = test(values)
        if self.not_finite:
            values = np.where(np.isfinite(values), values, self.knots[0])
        np.matmul(self.basis, _pieces(values, self.knots), out=out[: len(self.basis)])


def spline(covariate: Covariate, values: Array, counts: Array, not_finite: Array) -> Spline:
    """Given its distinct finite values in order, and how many have each, in a sample."""
    knots = _drawn_in(_knots(values, counts))
    basis = _restricted(knots)
    if len(values) > 1:
        pieces = _pieces(np.clip(values, knots[0], knots[-1]), knots)
        spread = np.atleast_2d(np.cov(basis @ pieces, aweights=counts, ddof=0))
        variances, axes = np.linalg.eigh(spread)
        basis = (axes / np.sqrt(np.maximum(variances, 1e-14 * variances[-1]))).T @ basis
        basis[:, 0] = -np.average(basis @ pieces, axis=1, weights=counts)
    tests = tuple(test for test, seen in zip(NOT_FINITE, not_finite, strict=True) if seen)
    return Spline(covariate, knots, basis, tests)  # type: ignore[arg-type]


def _knots(values: Array, counts: Array) -> Array:
    if len(values) < 2:
        # A straight line, for any other values outside the sample.
        start = values[0] if len(values) else 0.0
        return np.array([start, start + max(1, abs(start))])
    if len(values) <= len(KNOT_QUANTILES):
        return values
    knots = np.unique(np.quantile(values, KNOT_QUANTILES, weights=counts, method="inverted_cdf"))
    if len(knots) == len(KNOT_QUANTILES):
        return knots
    # Many share a value, such as 0. It gets a knot, and the other values share the rest.
    mode = counts.argmax()
    others = np.quantile(np.delete(values, mode), (0.05, 0.35, 0.65, 0.95), method="nearest")
    return np.union1d(others, values[mode])


def _drawn_in(knots: Array) -> Array:
    if len(knots) < 3:
        return knots
    lowest = knots[1] - _WIDEST_GAP * (knots[-1] - knots[1])
    return knots.clip(lowest, knots[-2] + _WIDEST_GAP * (knots[-2] - knots[0]))


def _pieces(values: Array, knots: Array) -> Array:
    """1, the value, its excess over the last knot, and a cube for each other knot.

    The cubes stop at the last knot, since beyond it they would only cancel.
    """
    span = knots[-1] - knots[0]
    pieces = np.empty((len(knots) + 2, len(values)))
    one, line, excess, cubes = pieces[0], pieces[1], pieces[2], pieces[3:]
    one[:] = 1
    np.multiply(values - knots[0], 1 / span, out=line)
    line.clip(-_LONGEST_TAIL, 1 + _LONGEST_TAIL, out=line)
    inside = line.clip(0, 1)
    np.subtract(line.clip(0, np.inf), inside, out=excess)
    np.subtract(inside, (knots[:-1, None] - knots[0]) / span, out=cubes)
    cubes.clip(0, 1, out=cubes)
    cubes *= np.square(cubes)
    return pieces


def _restricted(knots: Array) -> Array:
    """The combinations of pieces that are straight beyond both ends."""
    *inner, last = (knots[-1] - knots[:-1]) / (knots[-1] - knots[0])
    basis = np.zeros((len(knots) - 1, len(knots) + 2))
    basis[0, 1] = 1
    for row, reach in enumerate(inner, 1):
        basis[row, [2, row + 2, -1]] = 3 * reach * (reach - last), 1, -reach / last
    return basis
