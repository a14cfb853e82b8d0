"""The oracle for order in time against its definition, and its false alarms."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

from tests.fitting import order_designs
from tests.fitting.order_designs import WITHIN
from tests.fitting.order_oracle import order
from tests.fitting.running import Z

RUNS = 40


@pytest.mark.parametrize("draw", [order_designs.ties, order_designs.come_and_go])
def test_the_oracle_follows_the_definition(draw):
    log = draw(np.random.default_rng(0), 150)
    times = defaultdict(set)
    for row in log.to_pylist():
        times[row["unit"], row["event"]].add(row["t"])
        times[row["unit"], "any"].add(row["t"])
    spans = {unit: (min(ts), max(ts)) for (unit, event), ts in times.items() if event == "any"}
    observed, expected = {1: Counter(), -1: Counter()}, Counter()
    for unit in spans:
        for t in times[unit, "x"]:
            present = [u for u, (a, b) in spans.items() if a < t - WITHIN and t + WITHIN < b]
            for side in (1, -1) * (unit in present):
                has = {u: any(0 < side * (s - t) <= WITHIN for s in times[u, "y"]) for u in present}
                observed[side][unit] += has[unit]
                expected[side] += sum(has.values()) / len(present)
    after, before = observed.values()
    variance = sum((after[u] / after.total() - before[u] / before.total()) ** 2 for u in spans)
    wanted = after.total(), before.total(), expected[1], expected[-1], variance
    assert order(log, WITHIN) == approx(wanted)


def scores(draw, units):
    rng = np.random.default_rng(0)
    found = [order(draw(rng, units), WITHIN) for _ in range(RUNS)]
    return np.array([np.log(each.ratio) / each.variance**0.5 for each in found])


@pytest.mark.parametrize("draw", order_designs.NO_ORDER)
def test_alarms_are_as_rare_as_stated(draw):
    assert (abs(scores(draw, 600)) > Z).sum() <= binom.isf(0.005, RUNS, 0.05)


def test_a_planted_order_is_found():
    assert (scores(order_designs.planted, 600) > Z).mean() > 0.9
