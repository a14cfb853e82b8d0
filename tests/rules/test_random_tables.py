"""Seeded tables with NULLs, duplicates, groups, strata and weights, against brute force."""

from collections import Counter, defaultdict
from math import sqrt

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from duckconfirm.measures.record import CELLS
from tests.rules import by_hand
from tests.rules.feeding import BY_PHI, mine, named

LEVEL = 0.2  # low, so that small tables have significant rules
SMALL_BATCHES = {"batch_rows": 200}


def relation(rows):
    table = pa.Table.from_pylist(rows)
    return duckdb.from_arrow(table)


def random_log(seed, two_columns):
    """Rows, and the units of each group. Later events tend to follow from earlier ones."""
    rng, rows, groups = np.random.default_rng(seed), [], defaultdict(list)
    for key in ["north", None][: 1 + seed % 2]:
        for unit in range(300):
            has = rng.random(7) < 0.4
            has[4] |= has[0] & has[1] & (rng.random() < 0.9)
            has[5] |= has[2] & (rng.random() < 0.6)
            has[3] = has[2] if rng.random() < 0.9 else has[3]
            events, stratum = {f"e{at}" for at in np.flatnonzero(has)}, int(rng.integers(3))
            stratum *= seed % 3 == 0
            groups[key].append((frozenset(events), 1, stratum))
            for event in [*events, *sorted(events)[:1], None]:
                is_y = two_columns and event is not None and event >= "e4"
                row = {"unit": unit, "key": key, "x": None if is_y else event}
                row |= {"y": event if is_y else None} if two_columns else {}
                rows.append(row | ({"stratum": stratum} if seed % 3 == 0 else {}))
    return [rows[at] for at in rng.permutation(len(rows))], groups


def random_table(seed):
    rng, rows, groups = np.random.default_rng(seed), [], defaultdict(list)
    for _ in range(400):
        a, b, n = rng.choice(["p", "q", "r", None]), rng.choice(["yes", "no"]), rng.integers(5)
        y = "bad" if rng.random() < (0.9 if a == "p" and n >= 2 else 0.2) else "good"
        row = {"key": ["north", None][rng.integers(1 + seed % 2)], "a": a, "b": str(b)}
        row |= {"n": float(n) if n < 4 else None, "y": y if rng.random() < 0.95 else None}
        events = {f"{name}={row[name]}" for name in "aby" if row[name]}
        events |= {f"n{'>=' if n >= cut else '<'}{cut}" for cut in (1, 2, 3) if n < 4}
        weight, stratum = int(rng.integers(4)) if seed % 4 < 2 else 1, int(rng.integers(2))
        row |= {"weight": weight} if seed % 4 < 2 else {}
        rows.append(row | ({"stratum": stratum} if seed % 3 == 0 else {}))
        groups[row["key"]].append((frozenset(events), weight, stratum * (seed % 3 == 0)))
    return rows, groups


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
