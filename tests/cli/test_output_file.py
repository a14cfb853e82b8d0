import os
from pathlib import Path

import pytest

SALES = "a,b\n1,2\n"


@pytest.fixture(autouse=True)
def sales(scratch_folder):
    Path("sales.csv").write_text(SALES)
    return Path("sales.csv")


@pytest.mark.parametrize(
    "sql",
    [
        "FROM 'sales.csv'",
        'FROM "sales.csv"',
        "FROM sales.csv",
        "FROM $$sales.csv$$",
        "FROM './s*.csv'",
        "FROM '**/*.csv'",
        "FROM '~/sales.csv'",
        "FROM read_csv(['link.csv'])",
        "FROM 'hard.csv'",
        "CREATE VIEW v AS FROM 'sales.csv'; FROM v",
        "SET VARIABLE f = 'sales.csv'; FROM read_csv(getvariable('f'))",
    ],
)
def test_an_input_is_not_replaced(run, sales, sql, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    Path("link.csv").symlink_to(sales)
    Path("hard.csv").hardlink_to(sales)
    status, _, err = run("query", sql, "-o", sales)
    assert (status, sales.read_text()) == (1, SALES)
    assert "an input of the query" in err


def test_an_input_behind_stored_views_and_macros_is_not_replaced(run, sales):
    stored = """CREATE VIEW raw AS FROM 'sales.csv'; CREATE MACRO m() AS TABLE FROM raw;
        CREATE VIEW "My View" AS FROM m()"""
    run("query", stored, "--db", "a.duckdb")
    assert "an input" in run("query", 'FROM "my view"', "--db", "a.duckdb", "-o", sales).err
    assert "an input" in run("query", "ATTACH 'a.duckdb'; FROM a.raw", "-o", sales).err
    assert sales.read_text() == SALES
    assert run("query", "SELECT 1", "--db", "a.duckdb", "-o", sales).status == 0


def test_the_script_and_the_database_are_not_replaced(run):
    Path("q.sql").write_text("SELECT 1")
    run("query", "CREATE TABLE t (a INT)", "--db", "a.duckdb")
    Path("link.csv").symlink_to("a.duckdb")
    assert "own file" in run("query", "q.sql", "--format", "csv", "-o", "q.sql").err
    assert "query's database" in run("query", "q.sql", "--db", "a.duckdb", "-o", "link.csv").err


def test_a_query_that_fails_midway_leaves_the_old_file(run, sales):
    sql = "SELECT if(i < 500_000, i, error('late')) FROM range(600_000) t(i)"
    assert "late" in run("query", sql, "-o", sales).err
    assert (os.listdir(), sales.read_text()) == (["sales.csv"], SALES)


def test_replacing_keeps_a_link_and_the_permissions(run, sales):
    sales.chmod(0o600)
    Path("link.csv").symlink_to(sales)
    assert run("query", "SELECT 1 AS one", "-o", "link.csv") == (0, "", "")
    assert (sales.read_text(), sales.stat().st_mode & 0o777) == ("one\n1\n", 0o600)
    assert Path("link.csv").is_symlink()


def test_only_a_regular_file_is_replaced(run):
    os.mkfifo("pipe.csv")
    assert "not a regular file" in run("query", "SELECT 1", "-o", "pipe.csv").err
