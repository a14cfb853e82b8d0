"""Which events an argument gives, and which pairs appear."""

from decimal import Decimal

import pytest
from pytest import approx

from tests.support.brute_force import cells
from tests.support.logs import baskets, rows_of_table

PEOPLE = {
    "plan": ["free", "free", "gold", "gold", "team", None],
    "age": [20, 30, 40, 50, 60, 70],
    "never": [0] * 6,
    "coded": [1, 2, 1, 2, 1, 2],
    "gone": [True, False, True, True, False, False],
}


@pytest.fixture
def pairs(engine):
    engine.load("people", PEOPLE)
    return lambda query, *names: [
        (*(row[name] for name in names or ("x", "y")), cells(row)) for row in engine.rows(query)
    ]


def test_a_condition_is_named_by_its_text(pairs):
    assert pairs("SELECT CONFIRM(age >= 40, gone) FROM people") == [
        ("age >= 40", "gone", (2, 2, 1, 1))
    ]


def test_each_value_is_compared_with_the_rest(pairs):
    assert pairs("SELECT CONFIRM(plan, gone) FROM people ORDER BY x", "x") == [
        ("free", (1, 1, 2, 1)),
        ("gold", (2, 0, 1, 2)),
        ("team", (0, 1, 3, 1)),
    ]


def test_a_column_coded_one_and_two_gives_two_events(pairs):
    assert pairs("SELECT CONFIRM(coded, gone) FROM people ORDER BY x", "x") == [
        (1, (2, 1, 1, 2)),
        (2, (1, 2, 2, 1)),
    ]


def test_an_indicator_that_never_holds_still_has_its_event(pairs):
    assert pairs("SELECT CONFIRM(plan, never) FROM people HAVING x = 'gold'") == [
        ("gold", 1, (0, 2, 0, 3))
    ]


def test_columns_gives_the_events_of_each_column(pairs):
    query = "SELECT CONFIRM(COLUMNS(* EXCLUDE (age, plan)), gone) FROM people ORDER BY x_column, x"
    assert pairs(query, "x_column", "x") == [
        ("coded", "1", (2, 1, 1, 2)),
        ("coded", "2", (1, 2, 2, 1)),
        ("never", "1", (0, 0, 3, 3)),
    ]


@pytest.mark.not_on_spark("Spark has no way to pick columns by a pattern")
def test_columns_by_pattern(pairs):
    assert pairs("SELECT CONFIRM(COLUMNS('^a') > 45, gone) FROM people", "x") == [
        ("age > 45", (1, 2, 2, 1))
    ]


@pytest.mark.not_in_kernel("a source without rows is left to SQL")
def test_no_rows_make_one_empty_table(engine, pairs):
    for options in ("", ", adjust := [plan]"):
        (row,) = engine.rows(f"SELECT CONFIRM(age > 1, gone{options}) FROM people WHERE false")
        assert (cells(row), row["rr"], row["flags"]) == ((0, 0, 0, 0), None, "empty")


@pytest.mark.not_in_kernel("a source without rows is left to SQL")
def test_no_rows_make_no_pairs_of_values(pairs):
    assert pairs("SELECT CONFIRM(plan, plan, per := age) FROM people WHERE age < 0") == []


def test_zero_and_one_on_both_sides_are_two_events(engine):
    engine.load("t", {"u": [1, 1, 2], "e": [0, 1, 0]})
    rows = engine.rows("SELECT CONFIRM(e, t.E, per := u) FROM t ORDER BY x")
    assert [(row["x"], row["y"], cells(row)) for row in rows] == [
        (0, 1, (1, 1, 0, 0)),
        (1, 0, (1, 0, 1, 0)),
    ]


def test_an_event_is_not_paired_with_a_test_for_it(engine):
    engine.load("t", baskets("view buy", "view", "ask", "buy"))
    rows = engine.rows("SELECT CONFIRM(item, item = 'buy', per := basket) FROM t ORDER BY x")
    assert [(row["x"], cells(row)) for row in rows] == [
        ("ask", (0, 1, 2, 1)),
        ("view", (1, 1, 1, 1)),
    ]


def test_equal_labels_in_different_columns_are_different_events(engine):
    engine.load("t", {"u": [1, 2], "a": ["k", "m"], "b": ["k", None]})
    (row,) = engine.rows("SELECT CONFIRM(a, b, per := u) FROM t")
    assert (row["x"], row["y"], cells(row)) == ("k", "k", (1, 0, 0, 1))


def test_a_null_event_keeps_its_unit(engine):
    engine.load("users", {"id": [0, 1, 2, 3]})
    engine.load("log", baskets("a b", "a"))
    (row,) = engine.rows(
        "SELECT CONFIRM(item = 'a', item = 'b', per := id) FROM users LEFT JOIN log ON id = basket"
    )
    assert cells(row) == (1, 1, 0, 2)


def test_values_are_equal_when_group_by_says_so(engine):
    engine.load("t", {"u": [1, 2, 3, 4], "e": [0.0, -0.0, 2.0, 2.0], "f": list("kkkm")})
    for x, per in [("e", ", per := u"), ("[e]", ""), ("[e]", ", per := u")]:
        rows = engine.rows(f"SELECT CONFIRM({x}, f{per}) FROM t HAVING y = 'k'")
        assert sorted(map(cells, rows)) == [(1, 1, 2, 0), (2, 0, 1, 1)]


def test_values_keep_their_type(engine):
    engine.load("t", {"u": [1, 1], "e": [Decimal("1.50"), Decimal("2.25")]})
    rows = engine.rows("SELECT CONFIRM(e, e, per := u) FROM t ORDER BY x")
    assert [row["x"] for row in rows] == [Decimal("1.50"), Decimal("2.25")]


def test_labels_that_look_alike_are_flagged_and_kept_apart(engine):
    items = ["caf\u00e9", "cafe\u0301", "jam", "Jam ", "cafe", "tea"]
    engine.load("t", {"u": [1] * 6, "e": items})
    rows = engine.rows("SELECT CONFIRM(e, e, per := u) FROM t HAVING y = 'tea'")
    assert {row["x"]: "lookalike_label" in row["flags"] for row in rows} == dict(
        zip(items, [True, True, True, True, False], strict=False)
    )


def test_a_sample_is_read_once(engine):
    engine.load("t", {"u": [n // 4 for n in range(4000)], "e": [n % 4 for n in range(4000)]})
    rows = engine.rows("SELECT CONFIRM(e, e, per := u) FROM (SELECT * FROM t WHERE random() < 0.5)")
    assert len({sum(cells(row)) for row in rows}) == 1
    assert (
        len(
            {(row["x"], row["n11"] + row["n10"]) for row in rows}
            | {(row["y"], row["n11"] + row["n01"]) for row in rows}
        )
        == 4
    )


def test_the_aggregates_and_their_clauses(engine):
    engine.load("t", rows_of_table(30, 70, 10, 90, g=1) + rows_of_table(5, 10, 0, 20, g=2))
    (row,) = engine.rows(
        "SELECT rr(x, y) FILTER (WHERE g = 1) AS first, rr(x, y, g) AS weighted, "
        "confirm(x, y).n01 AS n01, rr(5, 10, 0, 20) AS scalar, kemenyze(3) AS f, "
        "chi2_p(x, y) FILTER (WHERE g = 1) AS p FROM t"
    )
    weighted = (40 / 130) / (10 / 140)
    assert list(row.values()) == approx([3, weighted, 10, float("inf"), 0.5, 0.000406952017444959])
    windows = engine.rows(
        "SELECT DISTINCT g, rr(x, y) OVER (PARTITION BY g) AS r FROM t ORDER BY g"
    )
    assert [row["r"] for row in windows] == [3, float("inf")]


def test_pivot(engine):
    engine.load("t", rows_of_table(30, 70, 10, 90, g=1) + rows_of_table(1, 1, 1, 3, g=2))
    (row,) = engine.rows("SELECT * FROM t PIVOT (rr(x, y) FOR g IN (1, 2))")
    assert row == {"1": 3, "2": 2}


def test_a_value_that_is_no_condition_is_shown(engine, pairs):
    engine.refuses("SELECT rr(coded, gone) FROM people", "2 is not a condition")


def test_the_outer_select(engine, pairs):
    rows = engine.rows(
        "WITH kept AS (SELECT * FROM people WHERE age > ?) "
        "SELECT CONFIRM(plan, gone, min_count := ?), coded - 1 AS side FROM kept GROUP BY side "
        "HAVING side >= 0 QUALIFY row_number() OVER (PARTITION BY side ORDER BY x DESC) = 1 "
        "ORDER BY side DESC LIMIT 5",
        [10, 1],
    )
    assert [(row["side"], row["x"], cells(row)) for row in rows] == [
        (1, "gold", (1, 0, 0, 1)),
        (0, "gold", (1, 0, 1, 1)),
    ]
    assert list(rows[0])[-1] == "side"
