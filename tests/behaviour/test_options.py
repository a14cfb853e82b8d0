"""weight, level, bins, versus, measures and the refusals of each option."""

import pytest
from pytest import approx
from scipy.stats import false_discovery_control, fisher_exact
from scipy.stats.contingency import relative_risk

from tests.support import brute_force as brute
from tests.support.closeness import close
from tests.support.logs import random_log, rows_of_table


def ranges(engine, query):
    return {row["x"]: row["n11"] + row["n10"] for row in engine.rows(query)}


def test_weights_equal_repeated_rows(engine):
    log = [
        row | {"k": position % 4, "score": position % 31}
        for position, row in enumerate(random_log(0))
    ]
    engine.load("counted", [*log, log[1] | {"k": None}, log[1] | {"k": 0, "item": "unseen"}])
    engine.load("repeated", [row for row in log for _ in range(row["k"])])
    query = (
        "SELECT CONFIRM([item, score, flag], code, adjust := [band]{}) FROM {} "
        "ORDER BY x_column, x, y"
    )
    weighted = engine.rows(query.format(", weight := k", "counted"))
    assert len(weighted) > 20
    assert weighted == close(engine.rows(query.format("", "repeated")))


def test_level_and_alpha(engine):
    engine.load("t", rows_of_table(16, 112, 24, 232))
    (row,) = engine.rows(
        "SELECT CONFIRM(x, y, level := 0.99, alpha := 0.3, "
        "measures := ['rr_wald_lower', 'confirm_c1', 'confirm_z', 'leverage']) FROM t"
    )
    assert row["rr_wald_lower"] == approx(
        relative_risk(16, 128, 24, 256).confidence_interval(0.99).low
    )
    assert row["confirm_c1"] == approx(0.3 * row["confirm_z"])
    assert list(row)[-5:-1] == ["rr_wald_lower", "confirm_c1", "confirm_z", "leverage"]


def test_bins_are_cut_once_after_where_across_groups(engine):
    engine.load("t", {"v": range(1, 111), "g": [v <= 30 for v in range(1, 111)], "y": [1, 0] * 55})
    rows = engine.rows("SELECT g, CONFIRM(v, y, bins := 4) FROM t WHERE v <= 100 GROUP BY g")
    assert {(row["g"], row["x"], row["y"]): row["n11"] + row["n10"] for row in rows} == {
        (True, "1 to 25", 1): 25,
        (True, "26 to 50", 1): 5,
        (False, "26 to 50", 1): 20,
        (False, "51 to 75", 1): 25,
        (False, "76 to 100", 1): 25,
    }


def test_equal_values_share_a_range(engine):
    values = [0.5, 1.5, *[9.0] * 18, float("nan"), None]
    engine.load("t", {"v": values, "y": [True] * 22})
    assert ranges(engine, "SELECT CONFIRM(v, y, bins := 5) FROM t") == {
        "0.5 to 1.5": 2,
        "9.0": 18,
    }


def test_unasked_only_listed_numbers_with_over_twenty_values_are_cut(engine):
    engine.load(
        "t",
        {
            "few": [n % 20 * 10 for n in range(105)],
            "many": [n % 21 for n in range(105)],
            "y": [True] * 105,
        },
    )
    counted = (
        "SELECT x_column, count(*) AS k FROM (SELECT CONFIRM([few, many], y) FROM t) GROUP BY 1"
    )
    assert {row["x_column"]: row["k"] for row in engine.rows(counted)} == {"few": 20, "many": 5}
    assert len(engine.rows("SELECT CONFIRM(many, y) FROM t")) == 21


@pytest.mark.parametrize("per", ["", ", per := v"])
def test_numeric_strata_grow_as_the_cube_root(engine, per):
    rows = [
        {"v": v, "x": v * v % 7 < 2 + v // 100, "y": v * 3 % 11 < 2 + v // 50} for v in range(216)
    ]
    engine.load("t", rows * (2 if per else 1))
    (row,) = engine.rows(f"SELECT CONFIRM(x, y, adjust := [v]{per}) FROM t")
    sixths = [row | {"s": row["v"] // 36} for row in rows]
    expected = brute.mantel_haenszel(brute.row_strata(sixths, "x", True, "y", True, adjust=["s"]))
    assert (row["rr_adj"], row["rr_adj_lower"], row["rr_adj_upper"]) == close(expected)


@pytest.mark.parametrize("y", ["item", "item = 'a'"])
def test_q_values_count_the_pairs_that_are_hidden(engine, y):
    log = random_log(1, rows=90, units=40)
    # Without a real association, every q-value would be 1.
    log += [
        log[0] | {"unit": -unit, "item": item, "region": "north"}
        for unit in range(30)
        for item in "af"
    ]
    engine.load("t", log)
    rows = engine.rows(
        f"SELECT region, CONFIRM(item, {y}, per := unit, min_count := 2, measures := ['q_value']) "
        "FROM t GROUP BY region HAVING x <> 'b'"
    )
    tables = {
        (region, a, b if y == "item" else y): brute.total(strata)
        for (region,), own in brute.grouped(log, ["region"]).items()
        for (a, b), strata in brute.unit_strata(own, "item", "item", ["unit"]).items()
        if y == "item" or b == "a"
    }
    ps = [fisher_exact([t[:2], t[2:]]).pvalue if t[0] >= 2 else 1.0 for t in tables.values()]
    q_values = dict(zip(tables, false_discovery_control(ps), strict=True))
    expected = {pair: q for pair, q in q_values.items() if tables[pair][0] >= 2 and pair[1] != "b"}
    assert min(expected.values()) < 0.05
    assert {(r["region"], r["x"], r["y"]): r["q_value"] for r in rows} == approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("item, flag, weight := code - 4", "-[12] is not a count"),
        ("item, flag, weight := code / 2", r"\.5 is not a count"),
        ("item, flag, weight := code, per := unit", "cannot go with"),
        ("item, flag, versus := 'zebra'", "zebra of `versus` never occurs"),
        ("item, item, per := unit, versus := 'zebra'", "zebra of `versus` never occurs"),
        ("flag, item, versus := true", "several values"),
        ("item, item, per := unit, adjust := [code]", "code varies within a unit"),
        ("[item, code], item, per := unit, adjust_activity := true", "one column of events"),
        ("item, flag, measures := ['cmh_p']", "needs strata"),
        ("item, flag, measures := ['gk_tau']", "cannot give gk_tau"),
        ("item, flag, measures := ['fischer_p']", "Did you mean fisher_p"),
        ("item, flag, level := 95", "between 0 and 1"),
        ("item, item, per := 'unit'", "Leave out the quotes"),
        ("item, item, per := unit, time := time", "needs `within"),
        ("item, item, per := unit, time := item, within := 1", "a timestamp, a date or a number"),
        ("item, item, per := unit, time := time, within := 0", "a positive number"),
        ("item, item, per := unit, time := time, within := INTERVAL 1 DAY", "a positive number"),
        ("item, item, per := unit, time := time, within := 1, adjust := [code]", "each moment"),
        (
            "item, item, per := unit, time := time, within := 1, measures := ['q_value']",
            "independent",
        ),
    ],
)
def test_refusals(engine, call, message):
    engine.load("t", random_log(0))
    engine.refuses(f"SELECT CONFIRM({call}) FROM t", message)
