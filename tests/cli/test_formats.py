import csv
import io
import json

import duckdb
import pytest
from markdown_it import MarkdownIt

from duckconfirm.sqlgen.dialects import DUCKDB
from tests.support.data import ROOT

MILK = "(VALUES (1, 'Milk'), (1, 'tea'), (2, 'milk '), (3, 'café'), (3, 'cafe\u0301')) t(b, item)"


def csv_rows(run, sql):
    return list(csv.reader(io.StringIO(run("query", sql, "--format", "csv").out, newline="")))


def strict_json(run, sql):
    return json.loads(run("query", sql, "--format", "json").out, parse_constant=pytest.fail)


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", "\r1", " =1", "-"])
def test_csv_keeps_a_formula_as_text_in_cells_and_headers(run, label):
    sql = f"SELECT {DUCKDB.text(label)} AS {DUCKDB.identifier(label)}"
    assert csv_rows(run, sql) == [[f"'{label}"]] * 2


def test_csv_guards_an_enum_too(run):
    assert csv_rows(run, "SELECT '=A1'::ENUM('=A1')")[1] == ["'=A1"]


def test_csv_leaves_numbers_and_other_text_alone(run):
    sql = "SELECT -1, -1e-9, -2.50, '-3.5', 'a=b', '', NULL, 'inf'::DOUBLE, 1 / 3"
    expected = ["-1", "-1e-09", "-2.50", "-3.5", "a=b", "", "", "inf", repr(1 / 3)]
    assert csv_rows(run, sql)[1] == expected


def test_json_is_valid_with_infinities_at_any_depth(run):
    sql = r"""SELECT rr(1, 0, 0, 1) AS rr, {'a': ['-inf'::DOUBLE, 'nan', 1.5]} AS "NaN",
        'Infinity, "NaN" \' || chr(10) AS label, NULL AS nothing"""
    assert strict_json(run, sql) == [
        {
            "rr": "Infinity",
            "NaN": {"a": ["-Infinity", "NaN", 1.5]},
            "label": 'Infinity, "NaN" \\\n',
            "nothing": None,
        }
    ]


@pytest.mark.parametrize("count", [0, 1, 300_000])
def test_json_has_every_row_in_order(run, count):
    rows = strict_json(run, f"FROM range({count}) t(i) ORDER BY i DESC")
    assert [row["i"] for row in rows] == list(reversed(range(count)))


def test_markdown_shows_a_label_as_text(run):
    out = run("query", "SELECT '<b>a|*b*</b> _c_ [d](e)' AS n_1", "--format", "markdown").out
    assert out.startswith("| n_1 |")
    html = MarkdownIt().enable("table").render(out)
    assert "<td>&lt;b&gt;a|*b*&lt;/b&gt; _c_ [d](e)</td>" in html


def test_parquet_keeps_types_and_labels_exactly(run):
    run("query", "SELECT '=1+1', [1.5::DOUBLE], rr(1, 0, 0, 1)", "-o", "out.parquet")
    assert duckdb.connect().sql("FROM 'out.parquet'").fetchall() == [("=1+1", [1.5], float("inf"))]


def test_a_table_in_a_pipe_has_every_row_whole_on_one_line(run):
    lines = run("query", "SELECT i, repeat('a', 200) FROM range(500) t(i)").out.splitlines()
    assert [line.split() for line in lines[2:]] == [[str(i), "a" * 200] for i in range(500)]


def test_a_plan_keeps_its_lines(run):
    out = run("query", "EXPLAIN SELECT 1").out
    assert len(out.splitlines()) > 2
    assert "\\n" not in out


@pytest.mark.parametrize("sql", ['SELECT {0} AS "\x1b[2J"', "SELECT CAST({0} AS INT)"])
def test_control_characters_are_spelled_out_in_tables_and_errors(run, sql):
    _, out, err = run("query", sql.format("'a' || chr(27) || '[2J' || chr(155) || chr(13) || 'b'"))
    assert r"a\u001b[2J\u009b\rb" in out + err
    assert "\x1b" not in out + err


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.json", "a.md", "a.html"])
def test_the_query_runs_once(run, name):
    run("query", "CREATE SEQUENCE s", "--db", "a.duckdb")
    sql = "SELECT nextval('s') / 1 AS rr, 'lookalike_label' AS flags, 'a' AS x"
    assert run("query", sql, "--db", "a.duckdb", "-o", name).status == 0
    assert run("query", "SELECT nextval('s')", "--db", "a.duckdb").out.split()[-1] == "2"


def test_lookalike_labels_are_named_with_a_remedy_that_works(run):
    _, out, err = run("query", f"SELECT CONFIRM(item, item, per := b) FROM {MILK}")
    assert "lookalike_label" in out
    assert "'café'" in err
    assert r"'cafe\u0301'" in err
    assert "tea" not in err
    merged = err.splitlines()[-1].strip().replace("col", "item")
    assert merged in (ROOT / "docs" / "files.md").read_text(encoding="utf-8")
    labels = f"(FROM {MILK} UNION ALL VALUES (4, 'green  tea'), (4, 'tea'), (5, 'green\u00a0tea'))"
    sql = f"SELECT CONFIRM(item, item, per := b, min_count := 0) FROM {labels}"
    assert "'green  tea'" in run("query", sql).err
    sql = f"SELECT DISTINCT x FROM (SELECT CONFIRM({merged}, {merged}, per := b, min_count := 0)"
    rows = csv_rows(run, f"{sql} FROM {labels}) WHERE 'lookalike' NOT IN flags ORDER BY x")
    assert rows[1:] == [["café"], ["green tea"], ["milk"], ["tea"]]


def test_a_lookalike_is_named_when_its_twin_is_not_in_the_result(run):
    sql = f"SELECT CONFIRM(item, item, per := b) FROM {MILK} HAVING x = 'Milk'"
    assert "'Milk'" in run("query", sql).err


def test_a_warning_cannot_steer_the_terminal(run):
    labels = "(VALUES ('\x1b[2Ja', true), ('\x1b[2JA', false)) t(label, y)"
    err = run("query", f"SELECT CONFIRM(label, y) FROM {labels}").err
    assert r"'\x1b[2JA', '\x1b[2Ja'" in err


def test_no_pairs_is_one_plain_line(run):
    status, _, err = run("query", "SELECT CONFIRM(i, i, per := i) FROM range(9) t(i)")
    assert status == 0
    assert err.startswith("Warning: CONFIRM has no pairs: no unit has two values of i.")
    assert err.count("\n") == 1


@pytest.mark.parametrize(
    ("last", "prints"),
    [
        ("", False),
        ("WITH s AS (SELECT 2) INSERT INTO t FROM s", False),
        ("COPY t TO 'a.csv'; -- done", False),
        ("INSERT INTO t VALUES (2) RETURNING a AS Count", True),
        ("SELECT count(*) AS Count FROM t", True),
    ],
)
def test_a_script_that_only_writes_prints_no_count(run, last, prints):
    status, out, _ = run("query", f"CREATE TABLE t AS SELECT 1 AS a; {last}")
    assert (status, bool(out)) == (0, prints)
