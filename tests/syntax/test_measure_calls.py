"""Measure calls that are written out in full, and SQL that is left alone."""

import pytest

import duckconfirm
from tests.trust.events import ALL, BY_G, risk_ratio

RISK_RATIOS = [pytest.approx(risk_ratio(*table)) for table in BY_G]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT rr(a, b) FILTER (g = 0), a.rr(b) FILTER (WHERE g = 1), "
        "rr(y := b, x := a) FILTER (g = 2) FROM ev",
        "SELECT unnest(r) FROM (SELECT {a: min(r) FILTER (g = 0), b: min(r) FILTER (g = 1), "
        "c: min(r) FILTER (g = 2)} AS r FROM (SELECT g, rr(a, b) OVER (PARTITION BY g) r FROM ev))",
        "PIVOT (SELECT g, a, b FROM ev) ON g USING rr(a, b)",
        "FROM (SELECT g, a, b FROM ev) PIVOT (rr(a, b) FOR g IN (0, 1, 2))",
    ],
)
def test_what_duckdb_refuses_on_a_macro(con, query):
    assert list(con.sql(query).fetchall()[0]) == RISK_RATIOS


def test_columns_are_named_as_duckdb_names_a_call(con):
    items = "{0}(a,b) FILTER (g=1), 1+{0}(a,b) FILTER (g=1), {0}(a,b) FILTER (g=1) named"
    native = con.native.sql(f"SELECT {items.format('arg_max')} FROM (SELECT 1 a, 1 b, 1 g)")
    ours = con.sql(f"SELECT {items.format('rr')} FROM ev")
    assert ours.columns == [name.replace("arg_max", "rr") for name in native.columns]


def test_expanding_keeps_names_and_values(con):
    query = "SELECT rr(a, b), confirm(a, b).n11, len('ab'), 2 ** 2 FROM ev"
    expanded = con.native.cursor().sql(con.expand(query))
    assert expanded.columns == con.sql(query).columns
    assert expanded.fetchall() == [(pytest.approx(risk_ratio(*ALL)), ALL[0], 2, 4)]


class Recorder:
    """Stands for a DuckDB connection, and keeps the SQL that it is given."""

    def __init__(self, native):
        self.native, self.seen = native, []

    def sql(self, query, **options):
        self.seen.append(query)
        return self.native.sql(query, **options)

    def __getattr__(self, name):
        return getattr(self.native, name)


@pytest.mark.parametrize(
    "script",
    [
        "select   1 ;\r\n-- nothing\n select 'é🦆' ;; ",
        "SELECT 'CONFIRM(a, b)' /* rr(a, b) */; SELECT $$ lift(a, b) $$ -- CONFIRM(a, b)",
        "SELECT 1 AS rr, 2 AS confirm; SELECT 'use this schema to drop a macro'",
        "SELECT " + "(" * 210 + "'function'" + ")" * 210,
    ],
)
def test_other_sql_reaches_duckdb_byte_for_byte(con, script):
    recorder = Recorder(con.native)
    duckconfirm.Connection(recorder).sql(script)
    assert recorder.seen == [script]
    assert con.expand(script) == script
