"""CONFOUNDERS and DEPENDENCE."""

from collections import Counter
from fractions import Fraction
from math import log

import pyarrow.csv
import pytest
from pytest import approx
from scipy.stats import chi2_contingency

from tests.support import brute_force as brute
from tests.support.data import EXAMPLE_DATA
from tests.support.logs import random_log, rows_of_table

COLUMNS = (
    "candidate value confounder_boost confounder_possible rr rr_adj rr_adj_lower rr_adj_upper "
    "explained verdict"
)
SCENARIOS = {
    "may_explain": [(40, 40, 10, 10), (2, 18, 8, 72)],
    "remains": [(64, 16, 4, 16), (8, 12, 8, 72)],
    "reverses": [(560, 240, 180, 20), (20, 180, 240, 560)],
    "no_association": [(5, 5, 5, 5), (6, 4, 5, 5)],
    "masks": [(90, 10, 400, 200), (300, 300, 10, 90)],
    "inseparable": [(60, 40, 2, 1), (1, 2, 30, 70)],
    "not_estimable": [(40, 10, 0, 0), (0, 0, 10, 40)],
}


def test_each_verdict(engine):
    engine.load(
        "t",
        [
            row
            for name, strata in SCENARIOS.items()
            for c, table in zip((True, False), strata, strict=True)
            for row in rows_of_table(*table, c=c, name=name)
        ],
    )
    rows = {
        r.pop("name"): r
        for r in engine.rows("SELECT name, CONFOUNDERS(x, y, [c]) FROM t GROUP BY name")
    }
    assert {name: row["verdict"] for name, row in rows.items()} == {
        name: name for name in SCENARIOS
    }
    assert list(rows["remains"]) == COLUMNS.split()
    facts = ("value", "confounder_boost", "confounder_possible", "rr", "rr_adj", "explained")
    assert [rows["may_explain"][f] for f in facts] == approx(["true", 0.1, True, 7 / 3, 1, 1])
    assert [rows["remains"][f] for f in facts] == approx(
        ["true", -2 / 35, False, 6, 4, 1 - log(4) / log(6)]
    )


def test_age_may_explain_why_quitters_died_more_often(engine):
    engine.load("nhefs", pyarrow.csv.read_csv(EXAMPLE_DATA / "nhefs.csv"))
    first, *rest = engine.rows(
        "SELECT CONFOUNDERS(qsmk = 1, death = 1, [age, sex, race, education]) FROM nhefs "
        "ORDER BY explained DESC"
    )
    assert (first["candidate"], first["verdict"], len(rest)) == ("age", "may_explain", 3)


def test_age_masks_the_harm_of_heavy_smoking(engine):
    engine.load("nhefs", pyarrow.csv.read_csv(EXAMPLE_DATA / "nhefs.csv"))
    first, second = engine.rows(
        "SELECT CONFOUNDERS(smokeintensity >= 30, death, [race, age]) FROM nhefs"
    )
    assert (first["candidate"], first["verdict"]) == ("age", "masks")
    assert (first["rr_adj"], first["rr_adj_lower"]) == approx((1.28, 1.05), abs=0.03)
    assert second["verdict"] == "no_association"


def test_what_remains_only_among_unknown_values_does_not_remain(engine):
    strata = {True: (40, 40, 10, 10), False: (2, 18, 8, 72)}
    known = [row for c, table in strata.items() for row in rows_of_table(*table, c=c)]
    engine.load("t", known * 7 + [row | {"c": None} for row in known] * 3)
    (row,) = engine.rows("SELECT CONFOUNDERS(x, y, [c]) FROM t")
    assert row["rr_adj_lower"] > 1
    assert row["verdict"] == "may_explain"


def test_a_value_that_a_handful_hold_is_not_named(engine):
    strata = {"high": (40, 40, 10, 10), "low": (2, 18, 8, 72), "odd": (3, 0, 0, 0)}
    rows = [row for c, table in strata.items() for row in rows_of_table(*table, c=c)]
    engine.load("t", [row | {"id": f"r{number // 2}"} for number, row in enumerate(rows)])
    found = {
        row["candidate"]: row for row in engine.rows("SELECT CONFOUNDERS(x, y, [c, id]) FROM t")
    }
    assert found["c"]["value"] in ("high", "low")
    assert (found["id"]["value"], found["id"]["confounder_boost"]) == (None, None)


def test_each_candidate_is_pooled_over_all_its_values(engine):
    log = [row | {"x": row["item"] and row["item"] == "a"} for row in random_log(2, rows=400)]
    engine.load("t", log)
    rows = engine.rows(
        "SELECT CONFOUNDERS(item = 'a', flag, [code, region, shop = 1], adjust := [band]) FROM t"
    )
    assert {
        row["candidate"]: (row["rr_adj"], row["rr_adj_lower"], row["rr_adj_upper"]) for row in rows
    } == {
        name: approx(
            brute.mantel_haenszel(
                brute.row_strata(log, "x", True, "flag", True, adjust=[name.split()[0], "band"])
            )
        )
        for name in ("code", "region", "shop = 1")
    }


@pytest.mark.not_in_kernel("a candidate cannot be a column of events")
def test_with_units_each_event_is_a_candidate_and_so_is_an_attribute(engine):
    log = random_log(3, rows=300, units=90)
    engine.load("t", log)
    rows = engine.rows(
        "SELECT CONFOUNDERS(item = 'a', item = 'b', [item, band], per := unit) FROM t"
    )
    units = [
        {item: item in brute.values_of(unit, "item") for item in "abcdef"}
        | {"band": unit[0]["band"]}
        for unit in brute.units_of(log, ["unit"])
    ]
    assert {
        row["value"] if row["candidate"] == "item" else "band": row["rr_adj"] for row in rows
    } == {
        name: approx(
            brute.mantel_haenszel(brute.row_strata(units, "a", True, "b", True, adjust=[name]))[0]
        )
        for name in [*"cdef", "band"]
    }


LEVELS = {
    "<15": (474, 20),
    "15-34": (175, 79),
    "35-64": (82, 171),
    "65-94": (30, 168),
    ">94": (48, 1332),
}


@pytest.fixture
def five_levels(engine):
    engine.load(
        "t",
        [
            {"level": level, "ill": ill, "k": k}
            for level, ks in LEVELS.items()
            for ill, k in zip((True, False), ks, strict=True)
        ],
    )
    return engine


def test_sacketts_five_levels_as_a_whole(five_levels):
    (row,) = five_levels.rows("SELECT DEPENDENCE(level, ill, weight := k) FROM t")
    expected = {
        "gini_gain": 0.274835,
        "gk_tau": 0.638297,
        "chi2": 1646.167445,
        "mutual_info": 0.353256,
        "expected_f": 0.360583,
    }
    assert {name: row[name] for name in expected} == approx(expected, abs=5e-7)
    assert list(row.values())[:3] == ["level", "ill", 2579]


def test_sacketts_five_levels_one_by_one(five_levels):
    rows = five_levels.rows("SELECT CONFIRM(level, ill, weight := k) FROM t")
    ratios = dict(zip(LEVELS, (5.971902, 2.526609, 1.036976, 0.463103, 0.054802), strict=True))
    assert {row["x"]: row["rr"] for row in rows} == approx(ratios, abs=5e-7)
    (row,) = five_levels.rows(
        "SELECT CONFIRM(level, ill, weight := k, versus := '>94') FROM t HAVING x = '<15'"
    )
    assert row["rr"] == approx(27.586032, abs=5e-7)


def test_dependence_follows_its_definitions_with_empty_cells(engine):
    log = random_log(4, rows=40)
    engine.load("t", log)
    rows = engine.rows("SELECT DEPENDENCE([item, code, flag], [item, code, flag]) FROM t")
    assert len(rows) == 6
    for row in rows:
        pairs = ((r[row["x_column"]], r[row["y_column"]]) for r in log)
        counts = Counter(pair for pair in pairs if None not in pair)
        n, xs, ys = counts.total(), Counter(), Counter()
        for (a, b), k in counts.items():
            xs[a] += k
            ys[b] += k
        table = [[counts[a, b] for b in ys] for a in xs]
        gain = sum(
            Fraction(k, n) * (Fraction(k, xs[a]) - Fraction(ys[b], n))
            for (a, b), k in counts.items()
        )
        impurity = 1 - sum(Fraction(k, n) ** 2 for k in ys.values())
        risk_diff = sum(
            Fraction(k, n) * (Fraction(k, xs[a]) - Fraction(ys[b] - k, n - xs[a]))
            for (a, b), k in counts.items()
        )
        expected = {
            "n": n,
            "chi2": chi2_contingency(table, correction=False).statistic,
            "mutual_info": chi2_contingency(table, correction=False, lambda_=0).statistic / (2 * n),
            "gini_gain": float(gain),
            "gk_tau": float(gain / impurity),
            "expected_risk_diff": float(risk_diff),
        }
        assert {name: row[name] for name in expected} == approx(expected, rel=1e-9)


def test_dependence_of_a_constant_and_of_nothing(engine):
    engine.load("t", {"g": [1, 1, 2], "a": ["p", "q", None], "b": ["k", "k", "k"]})
    rows = engine.rows("SELECT g, DEPENDENCE(a, b) FROM t GROUP BY g ORDER BY g")
    assert [(row["n"], row["gk_tau"], row["chi2"]) for row in rows] == [(2, 0, 0), (0, None, None)]
