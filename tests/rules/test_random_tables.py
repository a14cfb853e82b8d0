"""Seeded tables with NULLs, duplicates, groups, strata and weights, against brute force."""

from collections import Counter

import pytest

from duckconfirm.measures.record import CELLS
from tests.rules import by_hand
from tests.rules.asking import rules
from tests.rules.random_inputs import random_log, random_table

LEVEL = 0.2  # low, so that small tables have significant rules


def check(rows, arguments, groups, possible, max_size, stratum_of, is_symmetric=False):
    def find(keep):
        options = f"min_count := 3, max_size := {max_size}, level := {LEVEL}, keep := '{keep}'"
        return rules(f"SELECT key, RULES({arguments}, {options}) FROM t GROUP BY key", rows)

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
        assert (rule["gain"], rule["size"]) == (pytest.approx(float(gain)), len(premise))
        if "rr_adj" in rule:
            strata = by_hand.tables(units, premise, y, stratum_of=by_hand.by_stratum)
            assert rule["rr_adj"] == by_hand.pooled_ratio(strata.values())
        if gain > 1:
            expected["improving"].add((key, premise, y))
            assert rule["gain_p"] == pytest.approx(max(by_hand.tail([t]) for t in compared))
            within = (by_hand.tables(units, premise, y, given, stratum_of) for given in simpler)
            limit = (1 - LEVEL) / family
            if rule["gain_p"] <= limit and all(by_hand.tail(t.values()) <= limit for t in within):
                expected["significant"].add((key, premise, y))
    for keep, kept in expected.items():
        assert kept and find(keep).keys() == kept

    best, arranged = [], set()
    for key, premise, y in find("significant"):
        is_rearranged = is_symmetric and (key, premise | {y}) in arranged
        arranged.add((key, premise | {y}))
        rivals = (other for k, other, its_y in best if (k, its_y) == (key, y))
        if not is_rearranged and all(
            by_hand.jaccard(groups[key], premise, r) <= 0.5 for r in rivals
        ):
            best.append((key, premise, y))
    assert find("best").keys() == set(best)


def adjusted(rows):
    return ", adjust := [stratum]" * ("stratum" in rows[0])


@pytest.mark.parametrize("two_columns", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_logs(seed, two_columns):
    rows, groups = random_log(seed, two_columns)
    events, max_size = [f"e{at}" for at in range(7)], [2, 3, 5, 1][seed]
    xs, ys = (events[:4], events[4:]) if two_columns else (events, events)
    arguments = f"x, {'y' if two_columns else 'x'}, per := unit{adjusted(rows)}"
    possible, stratum_of = by_hand.possible(xs, ys, max_size), by_hand.by_activity(ys.__contains__)
    check(rows, arguments, groups, possible, max_size, stratum_of, is_symmetric=not two_columns)


@pytest.mark.parametrize("seed", range(4))
def test_wide_tables(seed):
    (rows, groups), max_size = random_table(seed), 2 + seed % 3
    weight = ", weight := weight" * ("weight" in rows[0])
    arguments = f"[a, b, n], y, bins := [1, 2, 3]{weight}{adjusted(rows)}"
    xs = [*(f"a = {a}" for a in "pqr"), "b = up", "b = down"]
    xs += [f"n {operator} {cut}" for operator in (">=", "<") for cut in "123"]
    possible = by_hand.possible(xs, ["bad", "good"], max_size, kind=lambda event: event[:3])
    check(rows, arguments, groups, possible, max_size, by_hand.by_stratum)


def test_the_ratio_at_equal_activity_leaves_out_the_premise():
    rows, groups = random_log(0, two_columns=False)
    options = "keep := 'all', max_size := 3, adjust := [stratum], adjust_activity := true"
    found = rules(f"SELECT RULES(x, x, per := unit, {options}) FROM t", rows)
    assert len(found) > 100
    for (premise, y), rule in found.items():
        strata = by_hand.tables(groups["north"], premise, y, stratum_of=by_hand.by_activity(bool))
        assert rule["rr_adj"] == by_hand.pooled_ratio(strata.values())
