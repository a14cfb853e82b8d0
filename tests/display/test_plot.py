"""Charts are checked as drawn: by the marks and text in their SVG."""

import math
import re
import sys
from itertools import combinations
from xml.etree import ElementTree

import pytest
from vl_convert import vegalite_to_svg

import duckconfirm
from duckconfirm import plot
from duckconfirm.display.charts.layout import layout
from tests.display.shapes import EXPLAINED, IN_ORDER, RULES
from tests.support.data import EXAMPLE_DATA

NHEFS = f"'{EXAMPLE_DATA / 'nhefs.csv'}'"
BASKETS = """(SELECT b, b % 2 AS shop, 'item ' || i AS item FROM range(400) s(b), range(30) t(i)
    WHERE hash(b, i) % 100 < 60 - i)"""
# The second y is clearly likelier before its x than after, and so has no flag.
BACKWARDS = IN_ORDER.drop(["flags", "order_ratio_upper"]).append_column(
    "order_ratio_upper", [[2.1, 0.9]]
)


class Picture:
    def __init__(self, chart):
        self.root = ElementTree.fromstring(vegalite_to_svg(chart.to_dict()))
        self.text = " ".join(self.root.itertext())

    def marks(self, kind):
        return self.root.findall(f".//*[@aria-roledescription='{kind}']")

    def across(self, element):
        return float(re.match(r"translate\(([^,]+)", element.get("transform"))[1])

    def tick(self, text):
        return self.across(next(mark for mark in self.marks("text mark") if mark.text == text))


def test_ratios_lie_on_a_log_axis_with_zero_and_infinity_beyond_it(con):
    picture = Picture(plot(con.sql("SELECT unnest([0, 0.5, 2, 8, 'inf'::DOUBLE, NULL]) AS rr")))
    zero, half, two, eight, infinity = map(picture.across, picture.marks("point"))
    assert two - half == pytest.approx(eight - two)
    assert (zero, two, infinity) == tuple(map(picture.tick, ("0", "2", "∞")))
    assert zero < half < eight < infinity
    assert "off the scale" in picture.text
    assert "undefined" in picture.text


@pytest.mark.parametrize("ratio", [1e-15, 1, 1e15, math.inf, None])
def test_any_single_ratio_can_be_drawn(con, ratio):
    picture = Picture(plot(con.sql("SELECT ?::DOUBLE AS rr", params=[ratio])))
    assert len(picture.marks("point")) == (ratio is not None)
    assert 0 < picture.tick("1") < 300


@pytest.mark.parametrize("convert", ["materialize", "df", "pl", "to_arrow_table"])
def test_crude_stands_beside_adjusted_for_each_group(con, convert):
    sql = f"SELECT sex, CONFIRM([qsmk], death = 1, adjust := [age]) FROM {NHEFS} GROUP BY sex"
    picture = Picture(plot(getattr(con.sql(sql), convert)()))
    assert len(picture.marks("point")) == 4
    for words in ("Risk ratio of death = 1", "sex = 0: qsmk = 1", "crude", "adjusted"):
        assert words in picture.text


def test_confounders_show_their_crude_ratio_once(con):
    sql = f"SELECT CONFOUNDERS(qsmk = 1, death = 1, [age, sex]) FROM {NHEFS}"
    picture = Picture(plot(con.sql(sql)))
    assert len(picture.marks("point")) == 3
    assert "adjusted for age" in picture.text


def test_a_long_forest_says_what_it_leaves_out(con):
    pairs = con.sql(f"SELECT CONFIRM(item, item, per := b) FROM {BASKETS} ORDER BY x, y")
    picture = Picture(plot(pairs, "forest", limit=5))
    assert len(picture.marks("point")) == 5
    assert "The first 5 of 870 rows." in picture.text
    assert "item 0 → item 1" in picture.text


def test_many_pairs_give_a_heat_map_of_the_commonest_events(con):
    picture = Picture(plot(con.sql(f"SELECT CONFIRM(item, item, per := b) FROM {BASKETS}")))
    assert len(picture.marks("square")) == 25 * 24
    assert "600 of 870 rows" in picture.text
    assert "item 0 " in picture.text
    assert "item 29" not in picture.text


def test_a_heat_map_has_a_panel_for_each_group(con):
    sql = f"""SELECT shop, CONFIRM(item, item, per := b, adjust_activity := true)
        FROM {BASKETS} GROUP BY shop"""
    picture = Picture(plot(con.sql(sql), limit=4))
    assert len(picture.marks("square")) == 2 * 4 * 3
    for words in ("shop = 0", "shop = 1", "Adjusted risk ratio"):
        assert words in picture.text


@pytest.mark.parametrize("kind", ["forest", "bars", "heatmap", "network", "matrix"])
def test_any_label_is_drawn_as_text(con, kind):
    labels = ["__proto__", "a.b[0]'\"", "<b>&", "\x1b"]
    columns = (
        "label AS x, 'y' || label AS y, 1 n11, 1 n10, 0 n01, 1 n00, 'inf'::DOUBLE rr, 2 rr_safe"
    )
    if kind == "matrix":
        columns = "label AS x_column, 'y' AS y_column, 0.5 AS cramers_v"
    rows = con.sql(f"SELECT {columns} FROM (SELECT unnest($1) AS label)", params=[labels])
    text = Picture(plot(rows, kind, x="\x07<i>", y="\x07")).text
    assert all(label.replace("\x1b", r"\u001b") in text for label in labels)


@pytest.mark.parametrize("kind", ["forest", "bars", "heatmap"])
def test_ranges_stay_in_order_whatever_the_order_of_rows(con, kind):
    sql = """SELECT CONFIRM(tenure, churn, bins := [2, 6, 12])
        FROM (SELECT i % 20 AS tenure, i % 7 = 0 AS churn FROM range(400) t(i))"""
    rows = con.sql(f"FROM ({sql}) ORDER BY x")
    text = Picture(plot(rows, kind)).text
    assert re.findall(r"\b\d+ to \d+\b(?![.)])", text) == [
        "0 to 1",
        "2 to 5",
        "6 to 11",
        "12 to 19",
    ]
    assert "tenure" in text
    assert "churn" in text


def test_bars_are_as_long_as_the_rates_and_give_the_counts(con):
    picture = Picture(plot(con.sql(f"SELECT CONFIRM(qsmk, death) FROM {NHEFS}"), "bars"))
    exposed, rest = (
        float(re.search(r"h([\d.]+)", bar.get("d"))[1]) for bar in picture.marks("bar")
    )
    assert exposed / rest == pytest.approx(102 / 428 / (216 / 1201), rel=1e-4)
    for words in ("death = 1", "qsmk = 1", "23.8% (102 of 428)", "18.0% (216 of 1,201)"):
        assert words in picture.text


def test_a_heat_map_colours_by_the_safe_ratio(con):
    rows = (
        "FROM (VALUES ('a', 'p', 30, 1), ('a', 'q', 1, 1), ('b', 'p', 3, 2)) t(x, y, rr, rr_safe)"
    )
    by_chance, neutral, real = (
        s.get("fill") for s in Picture(plot(con.sql(rows), "heatmap")).marks("square")
    )
    assert by_chance == neutral != real


def test_a_network_has_only_the_links_that_survive(con):
    sql = f"""SELECT CONFIRM(item, item, per := basket, adjust_activity := true)
        FROM '{EXAMPLE_DATA / "baskets.csv"}'"""
    picture = Picture(plot(con.sql(sql), "network"))
    assert {mark.text for mark in picture.marks("text mark")} == {"bread", "jam", "1.6"}
    assert len(picture.marks("rule mark")) == 1
    assert "values of item" in picture.text


@pytest.mark.parametrize(
    ("rows", "nodes", "arrows"),
    [
        (RULES, {"beer AND wine", "beer", "liquor"}, 2),
        (IN_ORDER, {"ad", "buy"}, 1),
        (BACKWARDS, {"ad", "buy"}, 1),
        (EXPLAINED, {"b", "rash", "c", "cough"}, 0),
    ],
)
def test_networks_of_rules_of_order_and_of_direct_links(rows, nodes, arrows):
    picture = Picture(plot(rows, "network"))
    assert {mark.text for mark in picture.marks("text mark") if mark.text[0].isalpha()} == nodes
    assert len(picture.marks("point")) == arrows


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (RULES, ["item = beer AND item = wine", "40.0% (20 of 50)"]),
        (IN_ORDER, ["after against before", "1.60 (1.20 to 2.10)"]),
        (EXPLAINED, ["a → rash", "adjusted for", "may explain", "1.00 (0.700 to 1.40)"]),
    ],
)
def test_forests_of_rules_of_order_and_of_explained_pairs(rows, words):
    text = Picture(plot(rows, x="drug" if rows is EXPLAINED else "item", y="item")).text
    assert all(each in text for each in words)


def test_no_two_boxes_of_a_network_overlap():
    links = [(0, leaf) for leaf in range(1, 20)] + [(1, 2), (2, 3), (20, 21), (22, 23), (23, 24)]
    centres = layout([(150, 36)] * 25, links, 900)
    assert all(abs(a - b)[0] >= 150 or abs(a - b)[1] >= 36 for a, b in combinations(centres, 2))


def test_dependence_gives_a_matrix(con):
    sql = """SELECT DEPENDENCE(COLUMNS(*), COLUMNS(*))
        FROM (SELECT i % 4 AS fine, i % 2 AS coarse, i % 5 AS other FROM range(4000) t(i))"""
    picture = Picture(plot(con.sql(sql)))
    texts = [mark.text for mark in picture.marks("text mark")]
    assert sorted(texts[:6]) == [".00"] * 4 + ["1.00"] * 2
    assert texts[6:] == ["coarse", "fine", "other"] * 2


TWINS = """(SELECT i % 3 = 0 AS a, i % 3 = 0 AS copy, i % 6 = 0 OR i % 5 = 0 AS c,
    nullif(i % 3, 1) = 0 AS partly FROM range(600) t(i))"""


@pytest.mark.parametrize("kind", ["heatmap", "network"])
def test_events_with_the_very_same_rows_are_drawn_once(con, kind):
    picture = Picture(plot(con.sql(f"SELECT CONFIRM(COLUMNS(*), COLUMNS(*)) FROM {TWINS}"), kind))
    drawn = {mark.text for mark in picture.marks("text mark")}
    assert drawn & {"a", "copy", "c", "partly"} == {"a", "c", "partly"}
    assert "a has the very same rows as copy." in picture.text


def test_equal_tables_of_one_outcome_are_drawn_once(con):
    picture = Picture(plot(con.sql(f"SELECT CONFIRM([a, copy], c) FROM {TWINS}")))
    assert len(picture.marks("point")) == 1
    assert "a has the same four counts as copy." in picture.text


def test_an_event_does_not_stand_for_an_outcome(con):
    sql = """SELECT CONFIRM(drug, reaction, per := id) FROM (VALUES
        (1, 'a', 'rash'), (1, 'b', 'rash'), (2, 'b', 'cough'), (2, 'b', NULL))
        t(id, drug, reaction)"""
    text = Picture(plot(con.sql(sql))).text
    assert "b → rash" in text
    assert "Drawn once" not in text


@pytest.mark.parametrize(
    ("sql", "options", "message"),
    [
        ("SELECT 1 AS rr WHERE false", {}, "no rows"),
        ("SELECT 1 AS rr", {"kind": "pie"}, "one of 'forest', 'bars'"),
        ("SELECT 1 AS rr", {"kind": "bars"}, "need the counts"),
        ("SELECT 1 AS rr", {"kind": "matrix"}, "needs a result of DEPENDENCE"),
        ("SELECT 1 AS cramers_v", {"kind": "forest"}, "has no ratios"),
        ("SELECT 1 AS rr", {"kind": "network"}, "needs the columns x, y"),
        ("SELECT 1 x, 2 y, 3 rr, 1 rr_safe", {"kind": "network"}, "No link survives"),
        ("SELECT 1 AS rr", {"kind": "heatmap"}, "needs the columns x and y"),
        ("SELECT 1 AS rr", {"limit": 0}, "1 or more"),
        ("SELECT 'a' AS rr", {}, "numeric column named rr"),
    ],
)
def test_refusals(con, sql, options, message):
    with pytest.raises(duckconfirm.Error, match=message):
        plot(con.sql(sql), **options)


def test_without_altair_the_error_names_the_extra(con, monkeypatch):
    monkeypatch.setitem(sys.modules, "altair", None)
    with pytest.raises(duckconfirm.Error, match=r"duckconfirm\[plot\]"):
        plot(con.sql("SELECT 1 AS rr"))
