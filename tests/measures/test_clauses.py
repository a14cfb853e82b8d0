"""FILTER, OVER and PIVOT, which DuckDB refuses on a macro."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

import duckconfirm
from tests.measures.running import connection, evaluate

_rng = random.Random(6)
ROWS = [
    {
        "day": date(2024, 1, 1) + timedelta(_rng.randrange(70)),
        "site": _rng.choice("ab"),
        "w": _rng.choice([0, 1, 5, None]),
        **{event: _rng.choice([True, True, False, False, False, None]) for event in "xyc"},
    }
    for _ in range(200)
]
visits = pa.Table.from_pylist(ROWS)

calls = pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("rr", "x, y"),
        ("rr_lower", "x, y, w"),
        ("fisher_p", "x, y"),
        ("flags", "x, y"),
        ("confounder_boost", "x, y, c, w"),
    ],
)


def expected(name, arguments, groups):
    """The scalar form, on each group's table as counted in Python."""
    sides = (True, False)
    cells = [{"x": x, "y": y} for x in sides for y in sides]
    if "c" in arguments:
        cells = [cell | {"c": c} for c in sides for cell in cells]

    def count(rows, cell):
        matching = (row for row in rows if cell.items() <= row.items())
        return sum((row["w"] or 0) if "w" in arguments else 1 for row in matching)

    return evaluate([name], [[count(rows, cell) for cell in cells] for rows in groups])[name]


def at(site):
    return [row for row in ROWS if row["site"] == site]


@calls
def test_filter(name, arguments):
    filtered = (f"{name}({arguments}) FILTER (WHERE site = '{site}')" for site in "abz")
    (got,) = connection().sql(f"SELECT {', '.join(filtered)} FROM visits").fetchall()
    assert list(got) == expected(name, arguments, map(at, "abz"))


@calls
def test_a_rolling_window_of_28_days(name, arguments):
    window = "OVER (ORDER BY day RANGE INTERVAL 27 DAYS PRECEDING)"
    got = connection().sql(f"SELECT day, {name}({arguments}) {window} FROM visits").fetchall()
    frames = ([row for row in ROWS if 0 <= (day - row["day"]).days < 28] for day, _ in got)
    assert [value for _, value in got] == expected(name, arguments, frames)


@calls
def test_a_named_window_with_a_filter(name, arguments):
    query = f"""SELECT DISTINCT site, {name}({arguments}) FILTER (month(day) = 1) OVER same_site
                FROM visits WINDOW same_site AS (PARTITION BY site) ORDER BY site"""
    january = ([row for row in at(site) if row["day"].month == 1] for site in "ab")
    got = [value for _, value in connection().sql(query).fetchall()]
    assert got == expected(name, arguments, january)


@calls
def test_pivot(name, arguments):
    query = f"""PIVOT (SELECT *, month(day) AS month FROM visits) ON site
                USING {name}({arguments}) GROUP BY month ORDER BY month"""
    got = [value for _, *values in connection().sql(query).fetchall() for value in values]
    groups = ([r for r in at(site) if r["day"].month == m] for m in (1, 2, 3) for site in "ab")
    assert got == expected(name, arguments, groups)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT rr(x::INT + 1, y) OVER () FROM visits", "2 is not a condition"),
        ("SELECT rr(x, y, -w) FILTER (w = 5) FROM visits", "-5 is not a count"),
        ("PIVOT visits ON site USING rr(x::INT + 1, y) GROUP BY day", "2 is not a condition"),
        ("SELECT rr(1, 2, 3, 4) OVER () FROM visits", "is a scalar"),
        ("SELECT rr(x) OVER () FROM visits", r"Call it as rr\(x, y\)"),
    ],
)
def test_misuse_is_refused(query, message):
    with pytest.raises(duckconfirm.Error, match=message):
        connection().execute(query).fetchall()


def test_a_filter_hides_bad_values_from_the_check():
    query = """SELECT confidence(x, y) FILTER (x < 2)
               FROM (VALUES (1, 1), (1, 0), (2, 1), (0, 0)) t(x, y)"""
    assert connection().sql(query).fetchall() == [(0.5,)]
