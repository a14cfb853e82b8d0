"""Strata, activity, and the measures that follow an adjustment."""

import random
from collections import defaultdict
from math import log2, sqrt

import pyarrow.csv
import pytest
from pytest import approx
from scipy.special import gammainc

from tests.support import brute_force as brute
from tests.support.closeness import close
from tests.support.data import EXAMPLE_DATA, TEST_DATA, read_records
from tests.support.engines import not_in_kernel
from tests.support.logs import rows_of_table


def adjusted(row):
    return row["rr_adj"], row["rr_adj_lower"], row["rr_adj_upper"]


@pytest.mark.parametrize(
    "store",
    ["store_id", "CAST(store_id AS STRING)", "store_id * 7 % 41", "CAST(store_id AS DOUBLE)"],
)
def test_a_store_is_one_stratum_however_it_is_numbered(engine, store):
    engine.load("t", pyarrow.csv.read_csv(TEST_DATA / "store_ids.csv"))
    (row,) = engine.rows(f"SELECT CONFIRM(promo, bought, weight := n, adjust := [{store}]) FROM t")
    assert (row["rr"], row["rr_adj"], row["rr_safe"]) == approx((7 / 3, 1, 1))
    (row,) = engine.rows(f"SELECT CONFOUNDERS(promo, bought, [{store}], weight := n) FROM t")
    assert row["verdict"] == "may_explain"


def test_matched_pairs_stay_pairs(engine):
    engine.load("t", pyarrow.csv.read_csv(TEST_DATA / "matched_pairs.csv"))
    (row,) = engine.rows(
        "SELECT CONFIRM(exposed, is_case, adjust := [pair], "
        "measures := ['odds_ratio_adj', 'cmh_p', 'homogeneity_p']) FROM t"
    )
    assert (row["odds_ratio_adj"], row["cmh_p"]) == approx((3, 0.001565), abs=5e-7)
    assert row["homogeneity_p"] is None


@pytest.mark.parametrize(("paired", "is_exact"), [(90, True), (88, False)])
def test_strata_are_exact_once_nine_in_ten_share_their_value(engine, paired, is_exact):
    rng = random.Random(2)
    ids = [n // 2 if n < paired else n for n in range(100)]
    rows = [{"id": n, "x": rng.random() < 0.5, "y": rng.random() < 0.5} for n in ids]
    engine.load("t", rows)
    (row,) = engine.rows("SELECT CONFIRM(x, y, adjust := [id]) FROM t")
    exact = brute.mantel_haenszel(brute.row_strata(rows, "x", True, "y", True, adjust=["id"]))
    assert (adjusted(row) == close(exact)) == is_exact
    if is_exact:
        engine.refuses("SELECT CONFIRM(x, y, adjust := [id], bins := 4) FROM t", "nothing to cut")


def test_measures_follow_the_adjusted_table(engine):
    engine.load("t", pyarrow.csv.read_csv(EXAMPLE_DATA / "nhefs.csv"))
    people = read_records(EXAMPLE_DATA / "nhefs.csv")
    strata = brute.row_strata(people, "qsmk", "1", "death", "1", adjust=["age"])
    mean = sum((a + b) * (a + c) / (a + b + c + d) for a, b, c, d in strata)
    variance = sum(
        (a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1))
        for a, b, c, d in strata
        if (n := a + b + c + d) > 1
    )
    r = 1 / brute.mantel_haenszel(strata)[0]
    expected = {
        "expected_count": mean,
        "ic": log2(102.5 / (mean + 0.5)),
        "ic_lower": log2(102.5 / (mean + 0.5)) - 3.3 / 102.5**0.5 - 2 / 102.5**1.5,
        "e_value": r + sqrt(r * (r - 1)),
        "q_value": 2 * gammainc(variance + mean - 102, variance),
        "rr_safe": 1,
    }
    (row,) = engine.rows(
        "SELECT CONFIRM(qsmk, death, adjust := [age], measures := "
        "['expected_count', 'ic', 'ic_lower', 'e_value', 'q_value']) FROM t"
    )
    assert {name: row[name] for name in expected} == approx(expected)


def test_one_stratum_costs_rr_safe_little_and_an_empty_cell_leaves_it_finite(engine):
    tables = [(300, 700, 100, 900), (40, 960, 0, 9000), (0, 1000, 400, 8600), (1, 0, 0, 999)]
    engine.load("t", [r for g, table in enumerate(tables) for r in rows_of_table(*table, g=g)])
    rows = engine.rows("SELECT g, CONFIRM(x, y, adjust := [g]) FROM t GROUP BY g")
    dense, infinite, zero, once = (row["rr_safe"] for row in rows)
    crude = [brute.safe_ratio(table, pairs=4) for table in tables]
    assert 0.85 * crude[0] < dense <= crude[0] * 1.02
    assert 10 < infinite <= crude[1]
    assert crude[2] / 1.2 <= zero < 0.2
    assert once == 1


def busy_log():
    """Units of up to 50 items, so that some activity is banded."""
    rng, rows = random.Random(3), []
    for unit in range(300):
        share, vip = rng.choice([0.05, 0.1, 0.7, 0.8]), rng.random() < 0.4
        for item in (item for item in range(60) if rng.random() < share):
            page = rng.choice("pqrstuv") if rng.random() < 0.3 else None
            rows.append({"unit": unit, "item": item, "page": page, "vip": vip, "tier": "ab"[vip]})
    return rows


# For each call: the pair to look at, and from a unit's items, pages and vip, its x, y and activity.
ACTIVITY = {
    "item, item": ((1, 2), lambda i, p, v: (1 in i, 2 in i, i - {1})),
    "item, item = 2": ((1, "item = 2"), lambda i, p, v: (1 in i, 2 in i, i - {1})),
    "item = 1, item": (("item = 1", 2), lambda i, p, v: (1 in i, 2 in i, i - {1})),
    "item < 2, item": (("item < 2", 2), lambda i, p, v: (min(i) < 2, 2 in i, i - {0, 1})),
    "item, page": ((1, "p"), lambda i, p, v: (1 in i, "p" in p, p)),
    "page, item": (("p", 1), lambda i, p, v: ("p" in p, 1 in i, i)),
    "item, vip": ((1, "vip"), lambda i, p, v: (1 in i, v, i)),
    "item, CAST(vip AS INT)": ((1, 1), lambda i, p, v: (1 in i, v, i)),
    "item, tier": ((1, "b"), lambda i, p, v: (1 in i, v, i)),
    "vip, item": (("vip", 1), lambda i, p, v: (v, 1 in i, i)),
    "item, item, versus := 3": (
        (1, 2),
        lambda i, p, v: (1 in i if len(i & {1, 3}) == 1 else None, 2 in i, i - {1, 3}),
    ),
}


@pytest.mark.parametrize(
    "call",
    [
        not_in_kernel(call, reason="activity cannot leave out the events that meet a condition")
        if call in ("item = 1, item", "item < 2, item")
        else call
        for call in ACTIVITY
    ],
)
def test_activity_leaves_out_the_events_that_define_an_arm(engine, call):
    engine.load("t", log := busy_log())
    pair, facts = ACTIVITY[call]
    strata = defaultdict(list)
    for unit in brute.units_of(log, ["unit"]):
        x, y, events = facts(*(brute.values_of(unit, c) for c in ("item", "page")), unit[0]["vip"])
        strata[brute.banded(len(events))].append((x, y))
    rows = engine.rows(
        f"SELECT CONFIRM({call}, per := unit, adjust_activity := true, min_count := 1) FROM t"
    )
    (row,) = (row for row in rows if (row["x"], row["y"]) == pair)
    assert adjusted(row) == close(brute.mantel_haenszel(list(map(brute.table_of, strata.values()))))


def test_independent_items_stay_independent_at_equal_activity(engine):
    rng = random.Random(4)
    rows = [{"b": b, "item": i} for b in range(5000) for i in range(20) if rng.random() < 0.1]
    engine.load("t", rows)
    found = engine.rows("SELECT CONFIRM(item, item, per := b, adjust_activity := true) FROM t")
    assert len(found) == 380
    assert sum(not row["rr_adj_lower"] < 1 < row["rr_adj_upper"] for row in found) < 38
    assert {row["rr_safe"] for row in found} == {1}
