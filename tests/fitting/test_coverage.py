"""How often the model's limits hold the truth, and how often chance passes a screen."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

from duckconfirm.fitting.request import Event, Fit, Request
from duckconfirm.fitting.risk_ratio import adjusted_risk_ratios
from duckconfirm.fitting.rows import LocalRows
from tests.fitting import designs
from tests.fitting.designs import CONFOUNDERS
from tests.fitting.running import covariates, estimate, limits
from tests.fitting.screening import screening_p

RUNS = 60
CASES = [
    *((draw, 500, rr, {"numbers": CONFOUNDERS}) for draw, rr in designs.FIVE_CONFOUNDERS),
    (designs.hospitals, 500, 1.5, {"numbers": CONFOUNDERS, "wholes": ["hospital"]}),
    (designs.matched_pairs, 1000, 1.5, {"numbers": ["c0"], "wholes": ["pair"]}),
    (designs.repeated_visits, 3000, 1.5, {"numbers": ["c0", "c1"], "cluster": "patient"}),
]


@pytest.mark.parametrize(("draw", "n", "rr", "asked"), CASES, ids=[c[0].__name__ for c in CASES])
def test_the_limits_hold_the_truth(draw, n, rr, asked):
    rng = np.random.default_rng(1)
    lower, upper = np.array([limits(estimate(draw(rng, n), **asked)) for _ in range(RUNS)]).T
    assert ((lower < rr) & (rr < upper)).sum() >= binom.ppf(0.005, RUNS, 0.95)


def test_the_risk_difference_is_unbiased_and_its_error_is_right():
    rng, scores = np.random.default_rng(1), []
    for _ in range(200):
        c = rng.normal(size=800)
        x = rng.random(800) < expit(c)
        y = rng.random(800) < 0.6 * expit(c) + 0.3 * x
        sums = estimate(pa.table({"x": x, "y": y, "c": c}), ["c"]).sums
        difference = (sums.risk_with - sums.risk_without) / sums.arm_weight
        scores.append((difference - 0.3) / sums.risk_diff_adj_error)
    assert abs(np.mean(scores)) < 0.2
    assert 0.85 < np.std(scores) < 1.15


@pytest.mark.parametrize(("x_share", "y_share"), [(0.02, 0.02), (0.01, 0.3), (0.02, 0.95)])
def test_rare_events_seldom_pass_a_screen_by_chance(x_share, y_share):
    rng = np.random.default_rng(1)
    c = rng.normal(size=1000)
    columns = {
        f"{side}{number}": rng.random(1000) < expit(0.7 * c + logit(share))
        for side, share in (("x", x_share), ("y", y_share))
        for number in range(32)
    }
    fits = [Fit(Event(f"x{i}"), Event(f"y{j}")) for i in range(32) for j in range(32)]
    rows = LocalRows(pa.table({"c": c, **columns}).to_batches)
    found = adjusted_risk_ratios(rows, Request(covariates(["c"]), tuple(fits)))
    p = np.array([screening_p(each) for each in found])
    assert 0 < (p < 0.05).mean() < 0.05
    assert p.min() > 0.05 / len(fits)
