"""What the gamma-Poisson shrinker believes of each pair: EBGM, and quantiles such as EB05.

The prior's parameters are those of `gamma_prior.Prior`. Each is a number, or a column that
repeats one. The result is NaN where the expected count is 0 or unknown.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln

from duckconfirm.fitting.gamma_prior import Prior
from duckconfirm.fitting.rows import Array

_OfPairs = Callable[[Array, Array], Array]

_NODES = np.linspace(0, 1, 5)
_POWERS_FROM_NODES = np.linalg.inv(np.vander(_NODES))
# The most for a cell's third and fourth differences. Either alone may vanish by accident.
_SMOOTH = {3: 2e-4, 4: 2e-5}


def ebgm(n11: ArrayLike, expected: ArrayLike, *prior: ArrayLike) -> Array:
    """The posterior geometric mean."""
    return _where_defined(_mean_log, n11, expected, prior)


def quantile(chance: float, n11: ArrayLike, expected: ArrayLike, *prior: ArrayLike) -> Array:
    """Within 1e-4 of itself: it is interpolated where many pairs are alike."""

    def log_quantile(fitted: Prior, n: Array, e: Array) -> Array:
        return _interpolated(partial(_log_quantile, chance, fitted), n, np.log(e))

    return _where_defined(log_quantile, n11, expected, prior)


def _where_defined(
    log_of: Callable[[Prior, Array, Array], Array],
    n11: ArrayLike,
    expected: ArrayLike,
    prior: tuple[ArrayLike, ...],
) -> Array:
    n, e = np.asarray(n11, float), np.asarray(expected, float)
    result = np.full(len(n), np.nan)
    if (defined := (e > 0) & np.isfinite(n + e)).any():
        rows = slice(None) if defined.all() else defined
        fitted = Prior(*(float(np.ravel(parameter)[0]) for parameter in prior))
        result[rows] = np.exp(log_of(fitted, n[rows], e[rows]))
    return result


def _distinct(values: Array) -> tuple[Array, Array]:
    coded = pa.array(values).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy().astype(np.intp)


def _posterior(prior: Prior, counts: Array, place: Array, e: Array) -> tuple[Array, Array, Array]:
    """Both shapes for each distinct count; for each pair, both log rates and the first's weight."""
    shape, rate = np.reshape(prior[:4], (2, 2, 1)).swapaxes(0, 1)
    shapes, log_rates = shape + counts, np.log(rate + e)
    constant = gammaln(shapes) - gammaln(shape) + shape * np.log(rate)
    log_odds = (constant[0] - constant[1] + np.log(prior.weight / (1 - prior.weight)))[place]
    log_odds += shapes[1][place] * log_rates[1] - shapes[0][place] * log_rates[0]
    return shapes, log_rates, expit(log_odds)


def _mean_log(prior: Prior, n: Array, e: Array) -> Array:
    counts, place = _distinct(n)
    shapes, log_rates, weight = _posterior(prior, counts, place, e)
    first, second = digamma(shapes).take(place, axis=1) - log_rates
    mean: Array = second + weight * (first - second)
    return mean


def _log_quantile(chance: float, prior: Prior, n: Array, log_e: Array) -> Array:
    """By Newton's method, kept between the quantiles of the two components."""
    counts, place = _distinct(n)
    shapes, log_rates, weight = _posterior(prior, counts, place, np.exp(log_e))
    weights = np.array([weight, 1 - weight])
    ends = np.log(gammaincinv(shapes, chance).clip(1e-300))[:, place] - log_rates
    shapes, log_gammas = shapes[:, place], gammaln(shapes)[:, place]
    low, high, root = ends.min(axis=0), ends.max(axis=0), (weights * ends).sum(axis=0)
    left = np.flatnonzero(weights.min(axis=0) > 1e-9)
    for _ in range(100):
        if not len(left):
            break
        at, shape, share = root[left], shapes[:, left], weights[:, left]
        scaled = at + log_rates[:, left]
        excess = (share * gammainc(shape, np.exp(scaled))).sum(axis=0) - chance
        slope = (share * np.exp(shape * scaled - np.exp(scaled) - log_gammas[:, left])).sum(axis=0)
        low[left], high[left] = np.where(excess < 0, [at, high[left]], [low[left], at])
        guess = at - excess / slope.clip(1e-300)
        is_inside = (low[left] <= guess) & (guess <= high[left])
        root[left] = np.where(is_inside, guess, (low[left] + high[left]) / 2)
        left = left[abs(root[left] - at) > 1e-6]
    return root  # type: ignore[no-any-return]


def _interpolated(exact: _OfPairs, n: Array, log_e: Array, cells_per_log: int = 4) -> Array:
    """A quartic for each count and cell of ln(expected). Rough cells are cut finer.

    A quantile is rough where it leaps from one component to the other.
    """
    if cells_per_log > 256 or not len(n):
        return exact(n, log_e)
    position = log_e * cells_per_log
    start = np.floor(position)
    # |ln(expected)| is below 1024, so the cell fits in the low digits of a key.
    cells, cell = _distinct(_distinct(n)[1] * (1 << 20) + start.astype(np.int64))
    member = np.empty(len(cells), np.intp)
    member[cell] = np.arange(len(n))
    is_crowded = np.bincount(cell) > len(_NODES)
    crowded = member[is_crowded]
    nodes = (start[crowded] + _NODES[:, None]) / cells_per_log
    values = np.full((len(_NODES), len(cells)), np.nan)
    values[:, is_crowded] = exact(np.tile(n[crowded], len(_NODES)), nodes.ravel()).reshape(
        nodes.shape
    )
    position -= start
    result = np.zeros(len(n))
    for coefficients in _POWERS_FROM_NODES @ values:
        result *= position
        result += coefficients[cell]
    alone = np.flatnonzero(~is_crowded[cell])
    bends = [abs(np.diff(values, order, axis=0)) > most for order, most in _SMOOTH.items()]
    rough = np.flatnonzero(np.take(np.vstack(bends).any(axis=0), cell))
    result[alone] = exact(n[alone], log_e[alone])
    result[rough] = _interpolated(exact, n[rough], log_e[rough], 8 * cells_per_log)
    return result
