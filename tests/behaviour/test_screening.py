"""rr_safe, q_value and the default order."""

import random
from math import log, log2

import pytest
from pytest import approx
from scipy.stats import beta

from tests.support import brute_force as brute
from tests.support.logs import rows_of_table


def shop_log():
    """In both regions b comes with a, d shuns c, and the rest is chance."""
    rng, rows = random.Random(1), []
    for unit in range(900):
        held = {item for item in "abcdef"[: 6 - unit % 2] if rng.random() < 0.3}
        held |= {"b"} if "a" in held and rng.random() < 0.7 else set()
        held -= {"d"} if "c" in held else set()
        rows += [{"unit": unit, "region": unit % 2, "item": item} for item in [*sorted(held), None]]
    return rows


def tables_of(log):
    return {
        (*group, *pair): brute.total(strata)
        for group, own in brute.grouped(log, ["region"]).items()
        for pair, strata in brute.unit_strata(own, "item", "item", ["unit"]).items()
    }


def ic_lower(n11, n10, n01, n00):
    seen, expected = n11 + 0.5, (n11 + n10) * (n11 + n01) / (n11 + n10 + n01 + n00) + 0.5
    return log2(seen / expected) - 3.3 * seen**-0.5 - 2 * seen**-1.5


@pytest.mark.parametrize(
    ("table", "safe"), [((102, 326, 216, 985), 1.066344), ((30, 70, 10, 90), 1.537011)]
)
def test_one_pair(engine, table, safe):
    engine.load("t", rows_of_table(*table))
    (row,) = engine.rows("SELECT CONFIRM(x, y) FROM t")
    assert row["rr_safe"] == approx(safe, abs=5e-7)


def test_it_is_finite_and_no_bolder_than_exact_limits_allow(engine):
    tables = [(20, 80, 0, 100), (0, 100, 20, 80), (1, 0, 0, 500), (4, 6, 0, 0), (9, 0, 0, 9)]
    engine.load("t", [r for g, table in enumerate(tables) for r in rows_of_table(*table, g=g)])
    safe = [r["rr_safe"] for r in engine.rows("SELECT g, CONFIRM(x, y) FROM t GROUP BY g")]
    assert safe == approx([brute.safe_ratio(table, pairs=5) for table in tables])
    low, high = beta.ppf(0.005, 20, 81), beta.isf(0.005, 1, 100)
    assert 1 < safe[0] <= (low * (0.4 - low)) ** 0.5 / high
    assert safe[1:4] == approx([1 / safe[0], 1, 1])


@pytest.mark.parametrize(
    ("options", "rest"), [(", min_count := 0", ""), (", min_count := 30", "HAVING x < 'c' LIMIT 9")]
)
def test_it_allows_for_every_pair_of_every_group(engine, options, rest):
    engine.load("t", log := shop_log())
    rows = engine.rows(
        f"SELECT region, CONFIRM(item, item, per := unit{options}) FROM t GROUP BY region {rest}"
    )
    tables = tables_of(log)
    assert len(tables) == 6 * 5 + 5 * 4
    found = {(row["region"], row["x"], row["y"]): row["rr_safe"] for row in rows}
    assert found == approx({pair: brute.safe_ratio(tables[pair], 50) for pair in found})
    assert max(found.values()) > 1.5
    assert (min(found.values()) < 0.5) == (not rest)


@pytest.mark.parametrize(
    "query", ["{}", "{} LIMIT 3", "{} LIMIT 12", "SELECT region, x, y FROM ({})"]
)
def test_the_strongest_come_first(engine, query):
    engine.load("t", rows := shop_log())
    found = engine.rows(
        query.format("SELECT region, CONFIRM(item, item, per := unit) FROM t GROUP BY 1")
    )
    tables = {pair: table for pair, table in tables_of(rows).items() if table[0]}

    def strength(pair):
        return -abs(log(brute.safe_ratio(tables[pair], 50))), -ic_lower(*tables[pair]), pair

    assert len(found) in (3, 12, len(tables))
    assert [(r["region"], r["x"], r["y"]) for r in found] == sorted(tables, key=strength)[
        : len(found)
    ]


RANGES = ["1 to 8", "9 to 16", "17 to 24", "25 to 32"]


@pytest.mark.parametrize(
    ("call", "rest", "expected"),
    [
        ("v, v > 24", "", RANGES),
        ("v, bit", "", RANGES),
        ("v, bit", "ORDER BY x DESC", RANGES[::-1]),
        ("[v], bit", "ORDER BY x_column, x", RANGES),
        ("v, bit", "HAVING phi > 0", RANGES[3:]),
        ("v, bit", "ORDER BY odds_ratio DESC, x", [RANGES[3], *RANGES[:3]]),
        ("v, bit", "LIMIT 1", RANGES[3:]),
        ("[v], bit", "", [RANGES[3], *RANGES[:3]]),
    ],
)
def test_one_column_against_one_event_is_a_table_to_read(engine, call, rest, expected):
    engine.load("t", [{"v": v, "bit": int(v > 24)} for v in range(1, 33)] * 5)
    rows = engine.rows(f"SELECT CONFIRM({call}, bins := 4) FROM t {rest}")
    assert [row["x"] for row in rows] == expected
    assert list(rows[0])[-2:] == ["flags", "rr_safe"]


def test_one_pair_in_each_of_many_groups_is_one_family(engine):
    rng = random.Random(5)
    rows = [{"g": n % 200, "x": rng.random() < 0.5, "y": rng.random() < 0.3} for n in range(40_000)]
    engine.load("t", rows)
    found = engine.rows(
        "SELECT CONFIRM(x, y, measures := ['fisher_p', 'q_value']) FROM t GROUP BY g"
    )
    assert sum(row["fisher_p"] < 0.05 for row in found) >= 5
    assert min(row["q_value"] for row in found) > 0.05
    assert {row["rr_safe"] for row in found} == {1}
