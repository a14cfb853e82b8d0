"""EBGM against openEBGM, against numerical integration, and where nothing is associated."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import cumulative_trapezoid, trapezoid
from scipy.stats import gamma, nbinom, poisson

from duckconfirm import Error
from duckconfirm.fitting.gamma_posterior import ebgm, quantile
from duckconfirm.fitting.gamma_prior import BINS_PER_LOG, Prior, fit_prior
from tests.support.data import read_records, shared

PRIORS = [Prior(3.256, 0.4, 2.024, 1.906, 0.0653), Prior(20, 0.5, 25, 25, 0.001)]


def fitted(n11, expected):
    bins = np.round(np.log(expected) * BINS_PER_LOG)
    _, place, pairs = np.unique(n11 * 10**5 + bins, return_inverse=True, return_counts=True)
    return fit_prior(*(np.bincount(place, v) / pairs for v in (n11, np.log(expected))), pairs)


def test_caers_matches_openebgm():
    rows = {
        (r["report_id"], r["product"], r["event"]) for r in read_records(shared("data/caers.csv"))
    }
    products, events = (Counter(b for _, b in {(row[0], row[i]) for row in rows}) for i in (1, 2))
    pairs, reports = Counter(row[1:] for row in rows), len({row[0] for row in rows})
    expected = {(x, y): products[x] * events[y] / reports for x, y in pairs}
    prior = fitted(np.array([*pairs.values()]), np.array([*expected.values()]))
    assert prior == approx(PRIORS[0], rel=0.002)
    published = read_records(shared("reference/suite_openebgm_caers.csv"))
    assert len(published) == 11
    for row in published:
        pair = row["product"], row["event"]
        given = [pairs[pair]], [expected[pair]], *prior
        ours = np.concatenate([ebgm(*given), quantile(0.05, *given), quantile(0.95, *given)])
        assert ours == approx([float(row[name]) for name in ("ebgm", "eb05", "eb95")], abs=0.02)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(("n11", "expected"), [(0, 3), (1, 0.01), (4, 0.2), (900, 500)])
def test_the_posterior_matches_integration(prior, n11, expected):
    logs = np.linspace(-14, 6, 200_001)
    ratio = np.exp(logs)
    density = prior.weight * gamma.pdf(ratio, prior.shape1, scale=1 / prior.rate1)
    density += (1 - prior.weight) * gamma.pdf(ratio, prior.shape2, scale=1 / prior.rate2)
    density *= poisson.pmf(n11, ratio * expected) * ratio
    density /= trapezoid(density, logs)
    assert ebgm([n11], [expected], *prior) == approx(np.exp(trapezoid(density * logs, logs)))
    for chance in (0.05, 0.95):
        log = np.interp(chance, cumulative_trapezoid(density, logs, initial=0), logs)
        assert quantile(chance, [n11], [expected], *prior) == approx(np.exp(log), rel=1e-5)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("chance", [0.05, 0.95])
def test_interpolated_quantiles_are_within_a_ten_thousandth(prior, chance):
    rng = np.random.default_rng(0)
    n, e = rng.integers(12, size=50_000), rng.lognormal(-1, 2, 50_000)
    shape, rate = np.reshape(prior[:4], (2, 2, 1)).swapaxes(0, 1)
    weights = [[prior.weight], [1 - prior.weight]] * nbinom.pmf(n, shape, rate / (rate + e))
    found = quantile(chance, n, e, *prior)
    below, above = (
        np.average(gamma.cdf(found * factor * (rate + e), shape + n), axis=0, weights=weights)
        for factor in (1 - 1e-4, 1 + 1e-4)
    )
    assert (below < chance).all() and (above > chance).all()


def test_nothing_expected_gives_no_value():
    given = [1, 1, 1], [0, np.nan, 2], *PRIORS[0]
    for found in (ebgm(*given), quantile(0.05, *given)):
        assert np.isnan(found).tolist() == [True, True, False]
    assert not len(quantile(0.05, [], [], *[[]] * 5))


def test_too_few_pairs_are_refused():
    with pytest.raises(Error, match=r"at least 50 that occur.* There are 7 and 2\."):
        fit_prior([0, 1, 3], [0, 0, 0], [100, 5, 2])


@pytest.mark.parametrize(("units", "events", "share"), [(2000, 300, 0.005), (3000, 30, 0.2)])
def test_chance_gives_no_signal_and_a_planted_one_shows(units, events, share):
    rng = np.random.default_rng(0)
    for _ in range(5):
        x, y = rng.random((2, units, events)) < share * rng.uniform(0.2, 2, events)
        n11 = x.T.astype(float) @ y
        n11, expected = n11[n11 > 0], np.outer(x.sum(0), y.sum(0))[n11 > 0] / units
        prior = fitted(n11, expected)
        lower, upper = (quantile(chance, n11, expected, *prior) for chance in (0.05, 0.95))
        assert lower.max() < 2 and (lower > 1).mean() < 0.05 and (upper < 1).mean() < 0.05
        n11[0], expected[0] = 20, 1
        assert quantile(0.05, n11, expected, *fitted(n11, expected))[0] > 5
