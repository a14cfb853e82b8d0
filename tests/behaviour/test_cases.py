"""Small inputs that other tools have got wrong."""

from datetime import date, datetime, timedelta
from math import inf

import pyarrow as pa
import pytest
from pytest import approx

from tests.support.brute_force import cells
from tests.support.logs import baskets, rows_of_table

COLUMNS = (
    "x y n11 n10 n01 n00 confidence baseline_risk rr rr_lower rr_upper lift conviction kemeny_f "
    "flags rr_safe"
)


def confirm(engine, rows, options=""):
    engine.load("t", rows)
    (row,) = engine.rows(f"SELECT CONFIRM(x, y{options}) FROM t")
    return row


def test_many_distinct_events(engine):
    items = range(100_000)
    engine.load("t", {"basket": [item // 2 for item in items], "item": list(items)})
    tables = engine.rows(
        "SELECT n11, n10, n01, n00, count(*) AS pairs "
        "FROM (SELECT CONFIRM(item, item, per := basket) FROM t) GROUP BY ALL"
    )
    assert [(cells(row), row["pairs"]) for row in tables] == [((1, 0, 0, 49_999), 100_000)]


def test_repeats_in_a_unit_count_once(engine):
    engine.load("t", baskets("tea tea jam", "tea", "jam oats", "oats", "tea jam"))
    (row,) = engine.rows("SELECT CONFIRM(item, item, per := basket) FROM t HAVING x = 'tea'")
    assert list(row) == COLUMNS.split()
    assert (row["y"], cells(row), row["lift"]) == ("jam", (2, 1, 1, 1), approx(10 / 9))


def test_unknown_is_not_absent(engine):
    unknown = [{"x": True, "y": None}, {"x": None, "y": True}]
    assert confirm(engine, rows_of_table(2, 1, 1, 3) + unknown)["rr"] == approx(8 / 3)


def test_zero_cell(engine):
    row = confirm(engine, rows_of_table(5, 10, 0, 20))
    assert (cells(row), row["rr"], row["rr_upper"]) == ((5, 10, 0, 20), inf, inf)
    assert 1 < row["rr_lower"] < inf


def test_perfect_rule(engine):
    row = confirm(engine, rows_of_table(3, 0, 1, 4))
    assert (row["conviction"], row["rr"], row["lift"]) == (inf, 5, 2)
    assert row["flags"] == "x_implies_y,tiny_counts"


def test_everyone_exposed(engine):
    row = confirm(engine, rows_of_table(4, 6, 0, 0))
    assert (row["rr"], row["rr_lower"], row["rr_upper"], row["flags"]) == (1, 0, inf, "constant_x")


def test_overflow(engine):
    counts = zip(rows_of_table(1, 1, 1, 1), (60_000, 40_000, 50_000, 50_000), strict=True)
    row = confirm(engine, [r | {"k": k} for r, k in counts], ", weight := k, measures := ['chi2']")
    assert (row["chi2"], row["rr"]) == approx((200_000 / 99, 1.2))


def test_tiny_p(engine):
    row = confirm(engine, rows_of_table(40, 2, 200, 400), ", measures := ['fisher_p']")
    assert row["fisher_p"] == approx(3.502332362808594e-16, rel=1e-9, abs=0)


def test_zero_one_columns_are_the_event_for_one(engine):
    rows = [{"x": int(row["x"]), "y": float(row["y"])} for row in rows_of_table(30, 70, 10, 90)]
    row = confirm(engine, rows)
    assert (row["x"], row["y"], row["rr"]) == (1, 1, 3)


def test_counts_are_not_rebuilt_from_rates(engine):
    engine.load("t", baskets(*["x y"] * 3, *["x"] * 2, *["z"] * 44))
    (row,) = engine.rows(
        "SELECT CONFIRM(item, item, per := basket, measures := ['odds_ratio']) FROM t "
        "HAVING x = 'x'"
    )
    assert (cells(row), row["odds_ratio"]) == ((3, 2, 0, 44), inf)


def test_no_pairs(engine):
    engine.load("t", baskets("a", "b", "c"))
    query = "SELECT CONFIRM(item, item, per := basket) FROM t"
    assert engine.rows(query) == []
    (nulls,) = engine.rows(f"SELECT p.* FROM (SELECT 1) LEFT JOIN ({query}) p ON true")
    assert list(nulls) == COLUMNS.split()


def test_sparse_strata(engine):
    strata = [(4, 6, 2, 8), (3, 2, 0, 5), (0, 0, 3, 4), (0, 5, 0, 5), (1, 0, 0, 0)]
    rows = [row for s, table in enumerate(strata) for row in rows_of_table(*table, s=s)]
    row = confirm(engine, rows, ", adjust := [s], measures := ['odds_ratio_adj', 'cmh_p']")
    assert (row["rr_adj"], row["odds_ratio_adj"]) == approx((3.5, 31 / 6))
    assert row["cmh_p"] == approx(0.0543701, abs=5e-8)


@pytest.mark.parametrize(("ties", "n11"), [("false", 2), ("true", 3)])
@pytest.mark.parametrize(
    ("clock", "within"),
    [
        (lambda day: day, "7"),
        (lambda day: day / 8 - 1, "0.875"),
        (lambda day: date(2024, 2, 25) + timedelta(day), "INTERVAL 7 DAY"),
        (lambda day: datetime(1969, 12, 29, 6) + timedelta(day), "INTERVAL 168 HOUR"),
    ],
    ids=["integer", "double", "date", "timestamp"],
)
def test_equal_times(engine, clock, within, ties, n11):
    days = [(0, 3), (0, 0), (0, 7), (0, 8), (5, 2), (0, None)]
    log = [
        (u, e, day)
        for u, both in enumerate(days)
        for e, day in zip("xy", both, strict=True)
        if day is not None
    ]
    units, events, times = zip(*log, (6, "z", 13), strict=True)
    engine.load("t", pa.table({"u": units, "e": events, "ts": list(map(clock, times))}))
    (row,) = engine.rows(
        f"SELECT CONFIRM(e, e, per := u, time := ts, within := {within}, ties := {ties}) FROM t "
        "HAVING x = 'x' AND y = 'y'"
    )
    assert (row["n11"], row["n10"]) == (n11, 6 - n11)
