"""The prior of DuMouchel's (1999) gamma-Poisson shrinker, fitted to the pairs seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import digamma, expit, gammaln

from duckconfirm.errors import Error
from duckconfirm.fitting.rows import Array

FEWEST_PAIRS = 50
FEWEST_REPEATED = 10  # pairs seen once say almost nothing about the prior
BINS_PER_LOG = 32  # of ln(expected), if each bin is given by its mean

# The shape and mean of each component, and the first one's weight. DuMouchel's start is first.
_STARTS = ((0.2, 2, 2, 0.5, 1 / 3), (2, 8, 2, 1, 0.05), (1, 2, 20, 1, 0.1), (0.5, 30, 1, 1, 0.2))
# Where little is associated, a component would shrink to a point. If that fell just above 1,
# so would every pair's eb05.
_NARROWEST = 25.0
_BOUNDS = np.log([(1e-3, _NARROWEST), (1e-4, 1e6)] * 2 + [(1e-9, 1e9)])
_CHANCE_GAIN = 7.5  # in log likelihood, which five parameters exceed once in 100


class Prior(NamedTuple):
    """A mixture of two gammas for the ratio of a pair's count to its expected count."""

    shape1: float
    rate1: float
    shape2: float
    rate2: float
    weight: float  # of the first, which has the higher mean


def fit_prior(n11: ArrayLike, log_expected: ArrayLike, pairs: ArrayLike) -> Prior:
    """By maximum likelihood, from a histogram. Pairs never seen, or not expected, are left out.

    As in openEBGM, each component is truncated at zero on its own. If the pairs differ from their
    expected counts by no more than chance, the prior is a narrow one about 1.
    """
    histogram = np.array([n11, log_expected, pairs], float)
    n, log_e, count = histogram[:, np.isfinite(histogram).all(axis=0) & (histogram[0] > 0)]
    if count.sum() < FEWEST_PAIRS or count[n > 1].sum() < FEWEST_REPEATED:
        raise Error(
            f"ebgm, eb05 and eb95 learn from the other pairs, and need at least {FEWEST_PAIRS} "
            f"that occur, {FEWEST_REPEATED} of them more than once. There are {count.sum():,.0f} "
            f"and {count[n > 1].sum():,.0f}. Use ic_lower or rr_safe instead."
        )
    data = (*np.unique(n, return_inverse=True), np.exp(log_e), count / count.sum())
    options = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 500}
    fits = [
        minimize(_loss, start, data, "L-BFGS-B", jac=True, bounds=_BOUNDS, options=options)
        for start in np.log([(*start, weight / (1 - weight)) for *start, weight in _STARTS])
    ]
    best = min(fits, key=lambda fit: np.nan_to_num(fit.fun, nan=np.inf))
    centred, _ = _loss(np.log([_NARROWEST, 1, _NARROWEST, 1, 1]), *data)
    if (centred - best.fun) * count.sum() < _CHANCE_GAIN:
        return Prior(_NARROWEST, _NARROWEST, _NARROWEST, _NARROWEST, 0.5)
    downhill = np.clip(best.x - best.jac, *_BOUNDS.T) - best.x
    if not abs(downhill).max() < 1e-3:
        raise Error(
            "The prior of ebgm, eb05 and eb95 could not be fitted to these pairs. "
            "Use ic_lower or rr_safe instead."
        )
    shape1, mean1, shape2, mean2, odds = np.exp(best.x).tolist()
    first, second = (shape1, shape1 / mean1), (shape2, shape2 / mean2)
    if mean1 < mean2:
        first, second, odds = second, first, 1 / odds
    return Prior(*first, *second, odds / (1 + odds))


def _loss(
    logs: Array, counts: Array, place: Array, expected: Array, share: Array
) -> tuple[float, Array]:
    """Minus the mean log likelihood, and its gradient. A row's n11 is `counts[place]`."""
    n, (shape, mean) = counts[place], np.exp(logs[:4]).reshape(2, 2, 1).swapaxes(0, 1)
    odds = expected * mean / shape
    log_none = -shape * np.log1p(odds)
    some = -np.expm1(log_none)
    ways = (gammaln(shape + counts) - gammaln(shape) - gammaln(counts + 1))[:, place]
    log_weights = -np.logaddexp(0, [[-logs[4]], [logs[4]]])
    joint = log_weights + ways + log_none - n * np.log1p(1 / odds) - np.log(some)
    likelihood = np.logaddexp(*joint)
    belongs = share * np.exp(joint - likelihood)
    by_mean = (n - shape * odds / some) / (1 + odds)
    by_shape = shape * (digamma(shape + counts) - digamma(shape))[:, place] + log_none / some
    gradient = np.column_stack(
        [np.vecdot(belongs, by_shape - by_mean), np.vecdot(belongs, by_mean)]
    )
    return -share @ likelihood, -np.append(gradient, belongs[0].sum() - expit(logs[4]))
