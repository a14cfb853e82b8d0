"""Every pair's best candidates, against brute force and against CONFOUNDERS of one pair."""

from collections import defaultdict

import numpy as np
import pytest

from tests.rules import by_hand
from tests.rules.asking import log_of, rows_of
from tests.rules.random_inputs import random_log, random_table

CLEAR = ("remains", "reverses")
EVERY_PAIR = "SELECT CONFOUNDERS(event, event, [event], per := unit{}) FROM t"


def distance(tables):
    low, high = sorted(by_hand.risks(tables))
    return (True, by_hand.is_clear(tables), -low / high) if high else (False, False, 0)


@pytest.mark.parametrize(("two_columns", "adjusts"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("seed", range(4))
def test_candidates_equal_brute_force(seed, two_columns, adjusts):
    rows, groups = random_log(seed, two_columns)
    events, top = [f"e{at}" for at in range(7)], 2 + seed
    xs, ys = (events[:4], events[4:]) if two_columns else (events, events)
    sides, by_activity = f"x, {'y' if two_columns else 'x'}", by_hand.by_activity(ys.__contains__)
    options = (
        ", adjust := [stratum]" * ("stratum" in rows[0]) + ", adjust_activity := true" * adjusts
    )
    query = f"SELECT key, CONFOUNDERS({sides}, [x], per := unit, top := {top}{options}) FROM t"
    found = defaultdict(list)
    for row in rows_of(f"{query} GROUP BY key", rows):
        found[row["key"], row["x"], row["y"]].append((row["value"] or "activity", row["rr_adj"]))
    pairs = f"SELECT key, CONFIRM({sides}, per := unit) FROM t GROUP BY key HAVING rr_safe <> 1"
    assert found.keys() == {(p["key"], p["x"], p["y"]) for p in rows_of(pairs, rows)} != set()
    for (key, x, y), ranked in found.items():
        base = by_activity if adjusts else by_hand.by_stratum
        splits = {
            c: lambda unit, added, c=c, base=base: (base(unit, added), c in unit[0])
            for c in xs
            if c not in (x, y)
        } | ({} if adjusts else {"activity": by_activity})
        tables = {
            c: by_hand.tables(groups[key], frozenset([x]), y, stratum_of=split).values()
            for c, split in splits.items()
        }
        best = sorted(tables, key=lambda c: distance(tables[c]))[:top]
        assert ranked == [(c, by_hand.pooled_ratio(tables[c])) for c in best]


def check_against_one_pair(found, rows, query_of):
    """Each pair's rows are those of its own query, nearest to 1 first."""
    by_pair = defaultdict(list)
    for row in found:
        by_pair[row.get("x_column"), row["x"], row["y"]].append(row)
    assert by_pair
    for pair, own in by_pair.items():
        alone = rows_of(query_of(*pair), rows)
        alone.sort(
            key=lambda row: (row["verdict"] in CLEAR, abs(np.log(row["rr_adj"])), row["value"])
        )
        assert len(own) == len(alone)
        for ours, expected in zip(own, alone, strict=True):
            assert {name: ours[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("options", ["", ", adjust := [stratum]"])
def test_the_columns_of_units_are_candidates_beside_their_events(options):
    rows, _ = random_log(0, two_columns=True)
    rest = f"[x, nullif(unit % 4, 3), unit / 7, unit > 99], per := unit{options}"
    found = rows_of(
        f"SELECT CONFOUNDERS(x, y, {rest}, top := 9, adjust_activity := false) FROM t", rows
    )
    check_against_one_pair(
        found,
        rows,
        lambda _, x, y: (
            f"SELECT CONFOUNDERS(x = '{x}', y = '{y}', {rest}, method := 'strata') FROM t"
        ),
    )


@pytest.mark.parametrize("options", ["", ", weight := weight, adjust := [stratum]"])
def test_the_pairs_of_a_table(options):
    rows = 5 * random_table(0)[0]
    query = f"SELECT CONFOUNDERS([a, n], y, [a, b, n], top := 3{options}) FROM t"
    found = rows_of(query, rows)
    weight = ", weight := weight" * bool(options)
    pairs = rows_of(f"SELECT CONFIRM([a, n], y{weight}) FROM t HAVING rr_safe <> 1", rows)
    assert {(p["x_column"], p["x"], p["y"], p["n11"]) for p in pairs} == {
        (p["x_column"], p["x"], p["y"], p["n11"]) for p in found
    }

    def alone(column, x, y):
        holds = f"{column} IS NULL" if x == "is NULL" else f"{column} = '{x}'"
        others = ", ".join(name for name in "abn" if name != column)
        arguments = f"{holds}, y = '{y}', [{others}]{options}, method := 'strata'"
        return f"SELECT CONFOUNDERS({arguments}) FROM t"

    assert "is NULL" in {row["x"] for row in found}
    check_against_one_pair(found, rows, alone)


def bystanders():
    """Event 0 causes event 1, which it shares units with, and event 2."""
    rng = np.random.default_rng(1)
    has = rng.random((4000, 40)) < 0.08
    has[:, 1:3] |= has[:, :1] & (rng.random((4000, 2)) < 0.5)
    return has


def test_a_copy_of_x_comes_first_and_is_inseparable():
    has = bystanders()
    has[:, 9] = has[:, 1]
    found = rows_of(EVERY_PAIR.format(", top := 2") + " HAVING x = 1 AND y = 2", log_of(has))
    assert [(row["value"], row["verdict"]) for row in found] == [
        ("9", "inseparable"),
        ("0", "may_explain"),
    ]


@pytest.mark.parametrize("options", [", adjust_activity := false", ", adjust_activity := true"])
def test_a_direct_link_names_no_candidate(options):
    (row,) = rows_of(EVERY_PAIR.format(options) + " HAVING x = 0 AND y = 2", log_of(bystanders()))
    assert (row["candidate"], row["value"], row["verdict"]) == (None, None, "remains")


def test_a_pair_with_no_candidate_to_try_keeps_its_row():
    has = np.repeat([[1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], [50, 5, 5, 50], axis=0)
    query = "SELECT CONFOUNDERS(a, a, [a], per := unit, adjust_activity := false)"
    found = rows_of(f"{query} FROM (SELECT unit, nullif(event, 2) + 5 AS a FROM t)", log_of(has))
    assert [(row["x"], row["n11"], row["verdict"]) for row in found] == [
        (5, 50, None),
        (6, 50, None),
    ]


def test_a_limit_gives_the_first_rows():
    query, log = EVERY_PAIR.format(", top := 2"), log_of(bystanders())
    assert rows_of(f"{query} LIMIT 3", log) == [
        pytest.approx(row) for row in rows_of(query, log)[:3]
    ]


@pytest.mark.parametrize("has", [np.eye(3), np.zeros((1, 1))])
def test_no_associated_pair_gives_no_rows(has):
    assert rows_of(f"SELECT x, y, verdict FROM ({EVERY_PAIR.format('')})", log_of(has)) == []
