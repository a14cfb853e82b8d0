"""Budgets, memory, interruption, top-k pushdown and inputs with nothing to find."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import duckdb
import numpy as np
import pytest

from duckconfirm.counting.kernel import rule_mining
from duckconfirm.errors import Error
from duckconfirm.measures import ranking
from duckconfirm.measures.hypergeometric import chance_of_at_least
from duckconfirm.planner.rules import Keep, RuleSearch
from duckconfirm.program import TopK
from tests.rules.feeding import (
    RESOURCES,
    log_of,
    mine,
    named,
    plan_of,
    programs,
    run,
)

HAS = np.random.default_rng(0).random((2000, 40)) < 1 / np.arange(2, 42) ** 0.7


def baskets(has=HAS, **options):
    return mine(log_of(has), ["event"], ["event"], **options)


def counts(counted):
    return {key: (rule["n11"], rule["n10"]) for key, rule in named(counted).items()}


def least_count_that_fits(budget):
    held = Counter(s for row in HAS for n in (2, 3) for s in combinations(np.flatnonzero(row), n))
    return sorted(held.values(), reverse=True)[budget] + 1


@pytest.mark.parametrize("threads", [1, 3])
def test_the_default_min_count_rises_just_enough(monkeypatch, threads):
    least = least_count_that_fits(300)
    expected = baskets(keep="all", min_count=least)
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 300)
    raised = baskets(keep="all", how={"resources": replace(RESOURCES, threads=threads)})
    assert (raised.min_count, raised.is_min_count_raised) == (least, True)
    assert counts(raised) == counts(expected)
    assert not expected.is_min_count_raised


@pytest.mark.parametrize("min_count", [1, least_count_that_fits(800) - 1])
def test_a_refusal_names_a_min_count_that_fits(monkeypatch, min_count):
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 100)
    with pytest.raises(Error, match=f"Use `min_count := {least_count_that_fits(100)}`"):
        baskets(min_count=min_count)


def test_a_min_count_that_is_asked_for_has_a_larger_budget(monkeypatch):
    least = least_count_that_fits(800)
    expected = counts(baskets(keep="all", min_count=least))
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 100)
    assert counts(baskets(keep="all", min_count=least)) == expected


def test_a_search_that_no_min_count_can_shrink_is_refused(monkeypatch):
    monkeypatch.setattr(rule_mining, "DEFAULT_BUDGET", 100)
    with pytest.raises(Error, match="Lower `max_size`"):
        baskets(np.ones((10, 30)))


@pytest.mark.parametrize("keep", ["all", "improving"])
def test_top_k_keeps_the_best_rules_and_few_others(keep):
    def best(counted):
        rules = counted.rules.to_pylist()
        return sorted(rule["n11"] / (rule["n11"] + rule["n10"]) for rule in rules)[-10:]

    top_k = TopK(programs(ranking.by_measure("confidence", "DESC")), 10, keeps_ties=False)
    pruned, whole = baskets(keep=keep, top_k=top_k), baskets(keep=keep)
    assert best(pruned) == best(whole)
    assert len(pruned.rules) < len(whole.rules) / 10


def test_spilling_changes_nothing(tmp_path):
    has = np.tile(HAS, (30, 1))
    small = replace(RESOURCES, memory=1 << 20, spill_directory=str(tmp_path))
    roomy = counts(baskets(has, min_count=600))
    assert roomy and counts(baskets(has, min_count=600, how={"resources": small})) == roomy


def test_progress_rises_and_an_interrupt_ends_the_search():
    seen = []
    baskets(how={"report": seen.append})
    assert len(seen) > 2 and seen == sorted(seen)

    def interrupt(percentage):
        if percentage > 70:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        baskets(how={"report": interrupt})


@pytest.mark.parametrize("keep", ["all", "best"])
@pytest.mark.parametrize("unit", ["", "i AS unit, ", "i AS unit, i % 2 AS stratum, "])
@pytest.mark.parametrize(
    ("x", "y"), [("NULL", "'b'"), ("'a'", "NULL"), ("NULL", "NULL"), ("i", "i")]
)
def test_nothing_to_find_gives_an_empty_table(x, y, unit, keep):
    rows = f"SELECT {unit}{x}::TEXT AS x, {y}::TEXT AS y FROM range(20) t(i)"
    rules = mine(rows, ["x"], ["y"], keep=keep).rules
    assert len(rules) == 0 and "gain_p" in rules.column_names
    assert mine(f"{rows} WHERE i < 0", ["x"], ["y"]) is None


def test_a_number_with_two_values_gives_both_and_one_with_none_gives_nothing():
    rows = duckdb.sql(
        "SELECT (i % 50 = 0)::DOUBLE AS a, NULL::DOUBLE AS b, 'yes' AS y FROM range(500) t(i)"
    )
    found = named(mine(rows, ["a", "b"], ["y"], keep="all", cuts={"a": 10, "b": 10}), rows.columns)
    assert {min(premise): rule["n11"] for (premise, _), rule in found.items()} == {
        "a=0": 490,
        "a=1": 10,
    }


def test_a_column_never_explains_itself():
    rows = duckdb.sql("SELECT 'a' || i % 2 AS a, 'b' || i % 2 AS b FROM range(20) t(i)")
    found = named(mine(rows, ["a", "b"], ["a", "b"], keep="all"))
    assert {(*premise, y) for premise, y in found} == {
        (f"{x}{i}", f"{y}{i}") for x, y in ("ab", "ba") for i in (0, 1)
    }


def test_a_wide_table_spills_too(tmp_path):
    rows = duckdb.sql("""
        SELECT 'a' || i % 7 AS a, (i % 100)::DOUBLE AS b,
          CASE WHEN i % 7 = 0 AND i % 100 < 30 OR i % 11 = 0 THEN 'yes' END AS y
        FROM range(77000) t(i)""")
    small = replace(RESOURCES, memory=1 << 19, spill_directory=str(tmp_path))
    roomy, tight = (
        counts(mine(rows, ["a", "b"], ["y"], cuts={"b": 10}, how=how))
        for how in ({}, {"resources": small, "batch_rows": 10_000})
    )
    assert roomy[frozenset({"a0", "<30"}), "yes"] == (3300, 0)
    assert tight == roomy


def test_an_event_on_both_sides_of_a_log_never_explains_itself():
    rows = log_of(HAS[:, :6]).select("unit, event, event AS again")
    plan = plan_of(rows.columns, ["event"], ["again"])
    plan = replace(plan, y=replace(plan.y, variables=(replace(plan.y.only, var=plan.x.only.var),)))
    search = RuleSearch(chance_of_at_least, order=(), keep=Keep.ALL)
    found = run(rule_mining.count, rows, plan, search)
    assert counts(found) == counts(baskets(HAS[:, :6], keep="all"))
