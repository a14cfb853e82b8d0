"""What `expand` prints can be read, and holds the user's own text as it was typed."""

import re
from functools import cache

import duckdb
import pytest

import duckconfirm
from tests.support.closeness import close
from tests.trust.events import ALL, CREATE_EVENTS, counts

MANY = f"[{', '.join(f'id % {k} = 0' for k in range(2, 12))}]"
UNITS = "item, item, per := basket"
CALLS = [
    "CONFIRM(a, b)",
    "CONFIRM(a, b, weight := id, level := 0.9, measures := ['chi2', 'odds_ratio', 'e_value'])",
    "CONFIRM(a, b, per := basket)",
    "CONFIRM(item, g)",
    "CONFIRM(item, b, versus := 'a', adjust := [g, id], method := 'strata')",
    "CONFIRM(id, id / 3, bins := 3)",
    "CONFIRM(COLUMNS(* EXCLUDE b), b)",
    f"CONFIRM({MANY}, {MANY})",
    f"CONFIRM({UNITS})",
    f"CONFIRM({UNITS}, min_count := 0)",
    f"CONFIRM({UNITS}, min_count := 2, versus := 'a')",
    f"CONFIRM({UNITS}, adjust := [basket % 2], measures := ['odds_ratio_adj'])",
    f"CONFIRM({UNITS}, adjust_activity := true)",
    f"CONFIRM({UNITS}, time := id, within := 2)",
    "CONFIRM(item = 'a', item, per := basket, adjust_activity := true)",
    "CONFIRM([item, g], item = 'a', per := [basket, a])",
    "CONFIRM(item, g, per := a, time := DATE '2020-01-01' + id::INT, within := INTERVAL 3 DAY)",
    "CONFIRM(item, b, per := basket, time := id, within := 2, ties := true, versus := 'a')",
    "CONFOUNDERS(a, b, [g, item, id], adjust := [basket % 2], method := 'strata')",
    "CONFOUNDERS(item, item || '!', [a], level := 0.01)",
    "CONFIRM(item, id, person_time := basket, adjust := [g])",
    "CONFOUNDERS(item = 'a', item = 'b', [item, basket % 2], per := basket)",
    "DEPENDENCE([item, g, id], [item, g, id], weight := id)",
]
QUERIES = [
    *(f"SELECT {call} FROM ev" for call in CALLS),
    *(f"SELECT id < 20 AS early, {call} FROM ev GROUP BY early LIMIT 5" for call in CALLS),
    f"SELECT CONFIRM({UNITS}) FROM ev HAVING phi > 0 ORDER BY lift DESC LIMIT 3",
    f"CREATE VIEW v AS SELECT CONFIRM({UNITS}) FROM ev",
    "FROM range(2) o(k), LATERAL (SELECT DEPENDENCE(item, g) FROM ev WHERE g > k)",
    "SELECT rr(a, b), rr_lower(a, b) FILTER (g = 1), confirm(a, b).n11 FROM ev",
    "SELECT rr_upper(a, b) OVER (PARTITION BY g), conviction(1, 2, 3, id) FROM ev",
]
CLUTTER = {
    "a filter that keeps all": r"\b(WHERE|HAVING|AND) true\b|\btrue AND\b",
    "a constant case": r"\bWHEN (false|true)\b",
    # A step may be named for a column that it adds, as with_n11 is.
    "a numbered step": r"\b(?!\w*with_[a-z])\w*\d AS (NOT )?(MATERIALIZED )?\(\n",
    "an empty line, or a space at the end": r"\n *\n| \n",
}


@cache
def expansions():
    with duckconfirm.connect().execute(CREATE_EVENTS) as con:
        return {query: con.expand(query) for query in QUERIES}


def test_no_line_is_over_160_characters():
    longest = {query: max(text.split("\n"), key=len) for query, text in expansions().items()}
    assert {query: line for query, line in longest.items() if len(line) > 160} == {}


@pytest.mark.parametrize("kind", CLUTTER)
def test_there_is_no_clutter(kind):
    found = {query: re.search(CLUTTER[kind], text) for query, text in expansions().items()}
    assert {query: match[0] for query, match in found.items() if match} == {}


def test_all_of_it_runs_on_plain_duckdb():
    with duckdb.connect().execute(CREATE_EVENTS) as plain:
        for query, text in expansions().items():
            assert plain.execute(text).fetchall() or query.startswith("CREATE"), query


LONG = "one, (two) AND [three] CASE WHEN " * 8
ODD = [
    "a\n  b",
    "it's",
    'say "hi"',
    "a, b",
    "{source} {}",
    "\\",
    "-- no",
    "/* (",
    "WHERE\n\n",
    LONG,
]


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def identifier(text):
    return '"' + text.replace('"', '""') + '"'


def on_plain_duckdb(con, query):
    """The printed query's columns and rows, which must be those of the query itself."""
    ours, printed = con.sql(query), con.native.sql(con.expand(query))
    rows = printed.fetchall()
    assert (printed.columns, rows) == (ours.columns, close(ours.fetchall()))
    return printed.columns, rows


@pytest.mark.parametrize("text", ODD, ids=range(len(ODD)))
def test_strings_come_through_unchanged(con, text):
    con.execute(CREATE_EVENTS)
    string = literal(text)
    query = (
        f"SELECT {string} AS tag, CONFIRM(if(a, 'other', {string}), b, versus := {string}) "
        f"FROM ev WHERE item <> {string} HAVING x <> {string} ORDER BY x = {string} LIMIT 9"
    )
    assert f"item <> {string}" in con.expand(query)
    _, rows = on_plain_duckdb(con, query)
    assert [row[:7] for row in rows] == [(text, "other", "b", *ALL)]


@pytest.mark.parametrize("name", ODD, ids=range(len(ODD)))
def test_column_names_come_through_unchanged(con, name):
    column, key = identifier(name), identifier(f"{name}!")
    con.execute(CREATE_EVENTS).execute(f"CREATE TABLE t AS SELECT a {column}, 1 {key}, b FROM ev")
    for x in (f"[{column}]", f"COLUMNS(* EXCLUDE (b, {key}))"):
        columns, rows = on_plain_duckdb(con, f"SELECT {key}, CONFIRM({x}, b) FROM t GROUP BY {key}")
        (row,) = (dict(zip(columns, row, strict=True)) for row in rows)
        assert (columns[0], row["x_column"], row["n11"]) == (f"{name}!", name, ALL[0])


@pytest.mark.parametrize("comment", [f"-- it's {LONG}\n", f"/* {LONG}\n\n  '{{x}}\" */"], ids="-*")
def test_comments_come_through_unchanged(con, comment):
    parts = [f"a {comment} AND id >= 0", f"id {comment} < 99", f"n11 {comment} > 0"]
    query = "SELECT CONFIRM({}, b) FROM ev WHERE {} HAVING {}".format(*parts)
    printed = con.execute(CREATE_EVENTS).expand(query)
    assert [part for part in parts if part not in printed] == []
    assert counts(con.native.sql(printed)) == [ALL]


def test_only_the_users_own_long_line_stays_long(con):
    condition = " OR ".join(f"id = {number}" for number in range(40))
    printed = con.execute(CREATE_EVENTS).expand(f"SELECT CONFIRM(a, b) FROM ev WHERE {condition}")
    (long,) = (line for line in printed.split("\n") if len(line) > 160)
    assert condition in long
