import io
import json
import os
import re
from pathlib import Path

import duckdb
import pytest

from duckconfirm.cli.arguments import parser
from duckconfirm.measures.catalogue import BUILT_IN
from tests.support.data import EXAMPLE_DATA, ROOT

SMOKING = f"SELECT CONFIRM(qsmk = 1, death = 1) FROM '{EXAMPLE_DATA / 'nhefs.csv'}'"


@pytest.fixture
def shop():
    with duckdb.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE t AS SELECT i % 2 = 0 AS a, i % 4 < 3 AS b FROM range(40) r(i)")
    return Path("shop.duckdb")


def test_the_demo_shows_the_crude_and_adjusted_ratio(run, monkeypatch):
    monkeypatch.chdir(ROOT)
    status, out, err = run("query", "examples/smoking_and_death.sql", "--format", "json")
    (row,) = json.loads(out)
    assert (status, err) == (0, "")
    assert row["rr"] == pytest.approx((102 / 428) / (216 / 1201))
    assert row["rr_adj_lower"] < 1 < row["rr_adj_upper"]


def test_sql_comes_from_a_file_or_standard_input(run, monkeypatch):
    data = "SELECT 1;\r\nSELECT 'é' AS a".encode("utf-8-sig")
    Path("my query.sql").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    for source in ("my query.sql", "-"):
        assert run("query", source, "--format", "csv").out == "a\né\n"


def test_a_query_may_end_like_a_file_name(run):
    assert run("query", "SELECT 1 AS a -- see a.sql", "--format", "csv").out == "a\n1\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "SELEC 1"], "syntax error"),
        (["query", " "], "is empty"),
        (["query", "absent.sql"], "absent.sql: No such file"),
        (["query", "FROM script"], "script does not exist"),
        (["query", "SELECT rr(a, true) FROM range(3) t(a)"], "2"),
        (["query", "SELECT CONFIRM(true, true, levle := 0.9)"], "Did you mean level?"),
        (["query", "SELECT 1", "-o", "out.xlsx"], "does not say which format"),
        (["query", "SELECT 1", "-o", "out.csv", "--format", "json"], "contradicts"),
        (["query", "SELECT 1", "-o", "absent/out.csv"], "Cannot write in"),
        (["query", "CREATE TABLE t (a INT)", "-o", "out.csv"], "no rows to write"),
        (["query", "SELECT 1", "--db", "typo.duckdb"], "no database at typo.duckdb"),
        (["query", "CREATE TEMP TABLE t (a INT)", "--db", "typo.duckdb"], "no database"),
        (["query", "INSERT INTO t VALUES (1)", "--db", "typo.duckdb"], "no database"),
        (["expand", "CREATE VIEW v AS SELECT 1", "--db", "typo.duckdb"], "no database"),
        (["uninstall", "typo.duckdb"], "no database"),
        (["measures", "kemeny_g"], "Did you mean"),
    ],
)
def test_a_failure_is_one_message_and_leaves_no_file(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out, os.listdir()) == (1, "", [])
    assert message in err
    assert err.count("duckconfirm: ") == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT CONFIRM(a, b) FROM t",
        "CREATE OR REPLACE TEMP TABLE u AS FROM t; SET threads = 1; FROM u",
        "PIVOT t ON a USING count(*)",
        "COPY (FROM t) TO 'copy.csv'",
    ],
)
def test_reading_works_beside_another_reader(shop, start, sql):
    before = shop.read_bytes()
    with duckdb.connect(shop, read_only=True):
        process = start("query", sql, "--db", shop)
        assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert shop.read_bytes() == before


def test_writing_beside_a_reader_says_that_the_file_is_in_use(shop, start):
    with duckdb.connect(shop, read_only=True):
        assert b"is in use" in start("query", "DELETE FROM t", "--db", shop).communicate()[1]


def test_statements_can_create_and_change_a_database(run):
    Path("more.csv").write_text("a\n5\n")
    for sql in ("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (2)", "COPY t FROM 'more.csv'"):
        assert run("query", sql, "--db", "new.duckdb").status == 0
    assert run("query", "FROM t", "--db", "new.duckdb", "--format", "csv").out == "a\n2\n5\n"


def test_a_statement_with_no_table_to_show_prints_nothing(run):
    assert run("query", "CREATE VIEW v AS SELECT 1") == (0, "", "")


def test_the_expansion_runs_on_plain_duckdb(run):
    assert duckdb.connect().sql(run("expand", SMOKING).out).fetchall()[0][2:4] == (102, 326)


def test_the_expansion_for_spark_reads_types_from_the_database(run, shop):
    status, out, _ = run(
        "expand", "SELECT CONFIRM(a, b) FROM t", "--db", shop, "--dialect", "spark"
    )
    assert status == 0
    assert "`rr_lower`" in out


def test_install_names_what_it_skipped_and_uninstall_leaves_it(run, shop):
    run("query", "CREATE MACRO lift(a) AS a + 1", "--db", shop)
    status, out, err = run("install", shop)
    assert (status, err) == (0, "Skipped, as you have macros of these names: lift.\n")
    assert re.fullmatch(r"Stored \d+ functions in shop.duckdb.\n", out)
    with duckdb.connect(shop) as con:
        assert con.sql("SELECT rr(a, b), lift(1) FROM t").fetchall() == [(2, 2)]
    assert run("uninstall", shop).out.startswith("Removed")
    with duckdb.connect(shop) as con:
        ours = "SELECT function_name FROM duckdb_functions() WHERE NOT internal"
        assert con.sql(ours).fetchall() == [("lift",)]


def test_measures_lists_them_all_within_the_screen(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    out = run("measures").out
    assert re.findall(r"^  (\w+)", out, re.MULTILINE) == [measure.name for measure in BUILT_IN]
    assert max(map(len, out.splitlines())) <= 80


def test_measures_describes_one(run):
    assert BUILT_IN["kemeny_f"].question in run("measures", "KEMENY_F").out


def test_every_command_and_option_is_documented(run, capfd):
    page = (ROOT / "docs" / "command-line.md").read_text()
    commands = re.findall(r"^    (\w+)", parser().format_help(), re.MULTILINE)
    assert "query" in commands
    for command in commands:
        assert f"duckconfirm {command} " in page
        with pytest.raises(SystemExit):
            run(command, "--help")
        for option in set(re.findall(r"--\w+", capfd.readouterr().out)):
            assert option in page
