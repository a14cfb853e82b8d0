"""Budgets, memory, interruption and top-k pushdown."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from duckconfirm import Error
from duckconfirm.counting.kernel import rule_mining, searches, third_events
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.engines.duckdb.session import Session
from tests.rules.asking import cells, log_of, rows_of, rules

HAS = np.random.default_rng(0).random((2000, 40)) < 1 / np.arange(2, 42) ** 0.7


def baskets(options="", has=HAS, tail="", **config):
    query = f"SELECT RULES(event, event, per := unit{options}) FROM t {tail}"
    return rules(query, log_of(has), **config)


def counts(found):
    return {key: cells(rule) for key, rule in found.items()}


def least_count_that_fits(budget):
    held = Counter(s for row in HAS for n in (2, 3) for s in combinations(np.flatnonzero(row), n))
    return sorted(held.values(), reverse=True)[budget] + 1


@pytest.fixture
def shrink(monkeypatch, tmp_path):
    """Leaves the kernel so many bytes, which would be too few for DuckDB itself."""
    return lambda memory: monkeypatch.setattr(
        Session, "resources", Resources(2, memory, str(tmp_path))
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_the_default_min_count_rises_just_enough(monkeypatch, threads):
    expected = baskets(f", keep := 'all', min_count := {least_count_that_fits(300)}")
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 300)
    raised = baskets(", keep := 'all'", threads=threads)
    assert counts(raised) == counts(expected)
    assert {"min_count_raised" in rule["flags"] for rule in raised.values()} == {True}
    assert {"min_count_raised" in rule["flags"] for rule in expected.values()} == {False}


@pytest.mark.parametrize("min_count", [1, least_count_that_fits(800) - 1])
def test_a_refusal_names_a_min_count_that_fits(monkeypatch, min_count):
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 100)
    with pytest.raises(Error, match=f"Use `min_count := {least_count_that_fits(100)}`"):
        baskets(f", min_count := {min_count}")


def test_a_min_count_that_is_asked_for_has_a_larger_budget(monkeypatch):
    options = f", keep := 'all', min_count := {least_count_that_fits(800)}"
    expected = counts(baskets(options))
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 100)
    assert counts(baskets(options)) == expected


def test_a_search_that_no_min_count_can_shrink_is_refused(monkeypatch):
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 100)
    with pytest.raises(Error, match="Lower `max_size`"):
        baskets(has=np.ones((10, 30)))


@pytest.mark.parametrize("keep", ["all", "improving"])
@pytest.mark.parametrize("order", ["", "ORDER BY confidence DESC, x, y", "ORDER BY rr_safe DESC"])
def test_a_limit_gives_the_first_rules_and_fetches_few_others(monkeypatch, keep, order):
    search, fetched = searches.search, []

    def counting(*arguments):
        found = search(*arguments)
        fetched.append(len(found["rules"]))
        return found

    monkeypatch.setattr(searches, "search", counting)
    whole, first = (baskets(f", keep := '{keep}'", tail=order + end) for end in ("", " LIMIT 10"))
    assert list(first) == list(whole)[:10]
    assert fetched[1] < fetched[0] / 10


def test_spilling_changes_nothing(shrink):
    has = np.tile(HAS, (30, 1))
    roomy = counts(baskets(", min_count := 600", has))
    shrink(1 << 20)
    assert roomy and counts(baskets(", min_count := 600", has)) == roomy


def test_a_wide_table_spills_too(shrink):
    query = """
        SELECT RULES([a, b], i % 7 = 0 AND b < 30 OR i % 11 = 0)
        FROM (SELECT i, 'a' || i % 7 AS a, i % 100 AS b FROM range(77000) t(i))"""
    roomy = counts(rules(query))
    assert next(iter(roomy.items()))[1][:2] == [3300, 0]
    shrink(1 << 19)
    assert counts(rules(query)) == roomy


def test_little_memory_gives_the_same_candidates(shrink):
    rng = np.random.default_rng(0)
    has = rng.random((3000, 400)) < 0.02
    has[:, 200:] |= has[:, :200] & (rng.random((3000, 200)) < 0.5)
    query = """SELECT x, y, candidate, value FROM (
        SELECT CONFOUNDERS(event, event, [event], per := unit, min_count := 10, top := 2) FROM t
    ) ORDER BY ALL"""
    roomy = rows_of(query, log_of(has))
    shrink(3 << 20)
    assert len(roomy) >= 780 and rows_of(query, log_of(has)) == roomy


def test_too_many_pairs_to_explain_are_refused_with_a_min_count_that_fits(monkeypatch):
    log = log_of(np.tile(HAS[:, :10], 2))  # each event has a copy
    query = "SELECT CONFOUNDERS(event, event, [event], per := unit, min_count := {}) FROM t"
    least = np.sort(HAS[:, :10].sum(axis=0))[-4] + 1
    monkeypatch.setattr(third_events, "MOST_ROWS", 6)
    with pytest.raises(Error, match=f"Use `min_count := {least}`"):
        rows_of(query.format(1), log)
    assert len(rows_of(query.format(least), log)) == 6


def test_progress_rises_and_an_interrupt_ends_the_search(monkeypatch):
    made, seen, stop_after = Session.__init__, [], [100]

    def report(percentage):
        seen.append(percentage)
        if percentage > stop_after[0]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Session, "__init__", lambda *a, **k: made(*a, **k | {"report": report}))
    baskets()
    assert len(seen) > 2 and seen == sorted(seen)
    stop_after[0] = 70
    with pytest.raises(KeyboardInterrupt):
        baskets()
