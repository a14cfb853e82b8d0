"""Seeded tables with NULLs, duplicates, groups, strata and weights, against brute force."""

from collections import Counter
from math import sqrt

import pytest

from duckconfirm.measures.record import CELLS
from tests.rules import by_hand
from tests.rules.feeding import BY_PHI, mine, named
from tests.rules.random_inputs import random_log, random_table, relation

LEVEL = 0.2  # low, so that small tables have significant rules
SMALL_BATCHES = {"batch_rows": 200}


def phi(n11, n10, n01, n00):
    return (n11 * n00 - n10 * n01) / sqrt((n11 + n10) * (n01 + n00) * (n11 + n01) * (n10 + n00))


def check(find, groups, possible, max_size, stratum_of, is_symmetric=False):
    sizes = Counter(len(premise) for premise, _ in possible)
    found, expected = find("all"), {"improving": set(), "significant": set()}
    cells = {(k, *rule): by_hand.table(groups[k], *rule) for k in groups for rule in possible}
    assert found.keys() == {rule for rule in cells if cells[rule][0] >= 3}
    for (key, premise, y), rule in found.items():
        units, family = groups[key], max_size * sizes[len(premise)] * len(groups)
        simpler = by_hand.simpler(premise)
        compared = [by_hand.table(units, premise, y, given) for given in simpler]
        gain = min(by_hand.ratio(*table) for table in compared)
        assert [rule[cell] for cell in CELLS] == cells[key, premise, y]
        assert (rule["gain"], rule["family_size"]) == (pytest.approx(float(gain)), family)
        if "risk_with" in rule:
            strata = by_hand.tables(units, premise, y, stratum_of=by_hand.by_stratum)
            risks = map(float, by_hand.risks(strata.values()))
            assert [rule["risk_with"], rule["risk_without"]] == pytest.approx(list(risks))
        if gain > 1:
            expected["improving"].add((key, premise, y))
            assert rule["gain_p"] == pytest.approx(max(by_hand.tail([t]) for t in compared))
            within = (by_hand.tables(units, premise, y, given, stratum_of) for given in simpler)
            limit = (1 - LEVEL) / family
            if rule["gain_p"] <= limit and all(by_hand.tail(t.values()) <= limit for t in within):
                expected["significant"].add((key, premise, y))
    for keep, rules in expected.items():
        assert rules and find(keep).keys() == rules

    def place(rule):
        return -round(phi(*cells[rule]), 12), len(rule[1]), sorted(rule[1]), rule[2]

    best, arranged = [], set()
    for key, premise, y in sorted(expected["significant"], key=place):
        is_rearranged = is_symmetric and (key, premise | {y}) in arranged
        arranged.add((key, premise | {y}))
        rivals = (other for k, other, its_y in best if (k, its_y) == (key, y))
        if not is_rearranged and all(
            by_hand.jaccard(groups[key], premise, r) <= 0.5 for r in rivals
        ):
            best.append((key, premise, y))
    assert find("best").keys() == set(best)


@pytest.mark.parametrize("two_columns", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_logs(seed, two_columns):
    rows, groups = random_log(seed, two_columns)
    events, max_size = [f"e{at}" for at in range(7)], [2, 3, 5, 1][seed]
    xs, ys = (events[:4], events[4:]) if two_columns else (events, events)
    options = {"min_count": 3, "max_size": max_size, "level": LEVEL, "order": BY_PHI}

    def find(keep):
        y = "y" if two_columns else "x"
        return named(mine(relation(rows), ["x"], [y], keep=keep, how=SMALL_BATCHES, **options))

    possible, stratum_of = by_hand.possible(xs, ys, max_size), by_hand.by_activity(ys.__contains__)
    check(find, groups, possible, max_size, stratum_of, is_symmetric=not two_columns)


@pytest.mark.parametrize("seed", range(4))
def test_wide_tables(seed):
    rows, groups = random_table(seed)
    table, max_size = relation(rows), 2 + seed % 3
    options = {"min_count": 3, "max_size": max_size, "level": LEVEL, "cuts": {"n": (1, 2, 3)}}

    def find(keep):
        counted = mine(table, ["a", "b", "n"], ["y"], keep=keep, how=SMALL_BATCHES, **options)
        return named(counted, table.columns)

    xs = ["a=p", "a=q", "a=r", "b=yes", "b=no", *(f"n{o}{c}" for o in (">=", "<") for c in "123")]
    possible = by_hand.possible(xs, ["y=bad", "y=good"], max_size, kind=lambda event: event[:2])
    check(find, groups, possible, max_size, by_hand.by_stratum)


def test_sums_at_equal_activity_leave_out_the_premise():
    rows, groups = random_log(0, two_columns=False)
    found = named(mine(relation(rows), ["x"], ["x"], keep="all", adjusts=True, max_size=3))
    assert len(found) > 100
    for (key, premise, y), rule in found.items():
        strata = by_hand.tables(groups[key], premise, y, stratum_of=by_hand.by_activity(bool))
        risks = map(float, by_hand.risks(strata.values()))
        assert [rule["risk_with"], rule["risk_without"]] == pytest.approx(list(risks))
