"""Every pair's best candidates, against brute force and planted causes."""

from dataclasses import replace
from math import inf

import duckdb
import numpy as np
import pytest

import duckconfirm
from tests.rules import by_hand
from tests.rules.feeding import RESOURCES, candidates, explain, log_of
from tests.rules.random_inputs import random_log, relation


def distance(tables):
    low, high = sorted(by_hand.risks(tables))
    return 0 if not high else high / low if low else inf


@pytest.mark.parametrize(("two_columns", "adjusts"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("seed", range(4))
def test_candidates_equal_brute_force(seed, two_columns, adjusts):
    rows, groups = random_log(seed, two_columns)
    events, top = [f"e{at}" for at in range(7)], 1 + 2 * seed
    xs, ys = (events[:4], events[4:]) if two_columns else (events, events)
    outcome, by_activity = "y" if two_columns else "x", by_hand.by_activity(ys.__contains__)
    options = {"top": top, "adjusts": adjusts, "activity": not adjusts}
    found = candidates(explain(relation(rows), ["x"], [outcome], **options))
    assert found
    for (key, x, y), ranked in found.items():
        base = by_activity if adjusts else by_hand.by_stratum
        splits = {
            c: lambda unit, added, c=c, base=base: (base(unit, added), c in unit[0])
            for c in xs
            if c not in (x, y)
        } | ({} if adjusts else {"activity": by_activity})
        expected = {
            c: sorted(by_hand.tables(groups[key], frozenset([x]), y, stratum_of=split).values())
            for c, split in splits.items()
        }
        best = sorted(expected, key=lambda c: distance(expected[c]))[:top]
        assert [(c, sorted(t)) for c, t in ranked.items()] == [(c, expected[c]) for c in best]


def test_the_pairs_are_those_that_confirm_finds_associated():
    log = relation(random_log(1, two_columns=False)[0]).to_arrow_table()
    con = duckconfirm.connect()
    con.register("log", log)
    pairs = "SELECT key, CONFIRM(x, x, per := unit) FROM log GROUP BY key HAVING rr_safe <> 1"
    expected = con.sql(f"SELECT key, x, y FROM ({pairs})").fetchall()
    assert candidates(explain(duckdb.from_arrow(log), ["x"], ["x"])).keys() == set(expected)


def bystanders(seed):
    """Event 0 causes event 1, which it shares units with, and event 2."""
    rng = np.random.default_rng(seed)
    has = rng.random((4000, 40)) < 0.08
    has[:, 1:3] |= has[:, :1] & (rng.random((4000, 2)) < 0.5)
    return has


def test_the_cause_behind_a_bystander_is_named():
    found = (candidates(explain(log_of(bystanders(s)), ["event"], ["event"])) for s in range(20))
    assert sum(list(pairs.get((None, 1, 2), ())) == [0] for pairs in found) >= 18


def test_a_copy_of_x_comes_first():
    has = bystanders(0)
    has[:, 9] = has[:, 1]
    found = candidates(explain(log_of(has), ["event"], ["event"], top=2))
    assert list(found[None, 1, 2]) == [9, 0]


def test_little_memory_gives_the_same_candidates(tmp_path):
    rng = np.random.default_rng(0)
    has = rng.random((3000, 400)) < 0.02
    has[:, 200:] |= has[:, :200] & (rng.random((3000, 200)) < 0.5)
    small = {"resources": replace(RESOURCES, memory=3 << 20, spill_directory=str(tmp_path))}
    roomy, tight = (
        candidates(explain(log_of(has), ["event"], ["event"], min_count=10, how=how))
        for how in ({}, small)
    )
    assert len(roomy) >= 390 and tight == roomy


def test_no_associated_pair_gives_empty_tables():
    counted = explain(log_of(np.eye(3)), ["event"], ["event"])
    assert (len(counted.pairs), len(counted.tables)) == (0, 0)
