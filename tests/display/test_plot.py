"""Charts are checked as drawn: by the marks and text in their SVG."""

import math
import re
import sys
from xml.etree import ElementTree

import pytest
from vl_convert import vegalite_to_svg

import duckconfirm
from duckconfirm import plot
from tests.support.data import EXAMPLE_DATA

NHEFS = f"'{EXAMPLE_DATA / 'nhefs.csv'}'"
BASKETS = """(SELECT b, b % 2 AS shop, 'item ' || i AS item FROM range(400) s(b), range(30) t(i)
    WHERE hash(b, i) % 100 < 60 - i)"""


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
    assert 0 < picture.tick("1") < 400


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


@pytest.mark.parametrize("kind", ["forest", "heatmap"])
@pytest.mark.parametrize("label", ["__proto__", "a.b[0]'\"", "<b>&", "\x1b"])
def test_any_label_is_drawn_as_text(con, kind, label):
    rows = con.sql("SELECT $1 AS x, $1 AS y, 'inf'::DOUBLE AS rr", params=[label])
    text = Picture(plot(rows, kind)).text
    assert label.replace("\x1b", r"\u001b") in text
    assert "∞" in text


@pytest.mark.parametrize(
    ("sql", "options", "message"),
    [
        ("SELECT 1 AS rr WHERE false", {}, "no rows"),
        ("SELECT 1 AS rr", {"kind": "pie"}, "'forest' or 'heatmap'"),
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
