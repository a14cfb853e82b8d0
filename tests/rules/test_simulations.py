"""What RULES finds by default where the truth is known."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from duckconfirm.counting.kernel.rules.exact_tail import is_significant
from tests.rules import by_hand
from tests.rules.feeding import log_of, mine, named

RUNS = 40


def rules_of(has, **options):
    return named(mine(log_of(has), ["event"], ["event"], **options))


def test_planted_rules_of_each_size_are_found_and_nothing_else():
    rng = np.random.default_rng(0)
    has, planted = rng.random((30_000, 40)) < 0.15, [{0, 1}, {2, 3, 4}, {5, 6, 7, 8}]
    for *premise, y in map(sorted, planted):
        has[:, y] |= has[:, premise].all(axis=1) & (rng.random(len(has)) < 0.8)
    found = [{*premise, y} for premise, y in rules_of(has, max_size=3)]
    assert all(events in found for events in planted)
    assert all(any(events <= own for own in planted) for events in found)


def test_independent_events_rarely_give_a_rule():
    logs = (np.random.default_rng(seed).random((3000, 30)) < 0.1 for seed in range(RUNS))
    assert sum(bool(rules_of(has)) for has in logs) <= 0.05 * RUNS


def test_units_that_differ_only_in_activity_rarely_give_a_rule():
    def log(seed):
        rng = np.random.default_rng(seed)
        odds = rng.gamma(1, size=(3000, 1)) / np.arange(2, 32)
        return rng.random(odds.shape) < odds / (1 + odds)

    assert sum(bool(rules_of(log(seed))) for seed in range(RUNS)) <= 0.05 * RUNS
    assert rules_of(log(0), activity=False)


def test_a_band_of_a_number_is_found():
    rng = np.random.default_rng(0)
    hour, noise = rng.permutation(20_000) % 20.0, rng.normal(size=20_000)
    late = rng.random(20_000) < np.where((hour >= 8) & (hour < 12), 0.5, 0.05)
    rows = duckdb.from_arrow(pa.table({"hour": hour, "noise": noise, "late": late}))
    rows = rows.select("hour, noise, nullif(late, false) AS late")
    counted = mine(rows, ["hour", "noise"], ["late"], cuts={"hour": 10, "noise": 10})
    assert next(iter(named(counted, rows.columns)))[0] == {"hour>=8", "hour<12"}


@pytest.mark.parametrize("seed", range(12))
def test_the_conditional_test_turns_at_the_exact_tail(seed):
    rng = np.random.default_rng(seed)
    tables = rng.poisson(np.array([1.5, 2, 3, 8]) * 3 ** (seed % 4), (1 + 3 * (seed // 2), 4))
    tail = by_hand.tail(tables.tolist())
    assert is_significant(tables.astype(float), tail * (1 + 1e-8))
    assert not is_significant(tables.astype(float), tail * (1 - 1e-8))
