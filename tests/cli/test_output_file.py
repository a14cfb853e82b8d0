import os
from pathlib import Path

import pytest

SALES = "a,b\n1,2\n"
ENDINGS = ("csv", "json", "md", "parquet")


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
        "FROM read_csv('sal' || 'es.csv')",
        "FROM read_csv('file://' || getvariable('here') || '/sal' || 'es.csv')",
        "FROM read_csv('~/sal' || 'es.csv')",
        "SELECT count(*) FROM read_text('sal' || '*')",
        "CREATE TABLE t AS FROM read_csv('sal' || 'es.csv'); SELECT CONFIRM(a, b) FROM t",
    ],
)
def test_an_input_is_not_replaced(run, sales, sql, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    Path("link.csv").symlink_to(sales)
    Path("hard.csv").hardlink_to(sales)
    status, _, err = run("query", f"SET VARIABLE here = '{os.getcwd()}'; {sql}", "-o", sales)
    assert (status, sales.read_text()) == (1, SALES)
    assert "an input of the query" in err


@pytest.fixture
def last_year():
    """The last file of a hive folder."""
    for year in range(2000, 2025):
        file = Path(f"data/year={year}/part.csv")
        file.parent.mkdir(parents=True)
        file.write_text(SALES)
    return file


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('data/')",
        "FROM read_csv('data/year=2024')",
        "FROM read_csv('da' || 'ta')",
        "FROM read_csv('data') LIMIT 1",
        "FROM read_csv('data/', hive_partitioning = true) WHERE year = 2000",
        "SET file_search_path = 'data/year=2024'; FROM 'part.csv'",
        "SET file_search_path = 'data'; FROM '*/part.csv' WHERE year = 2000",
        "CREATE VIEW v AS FROM read_csv('data/'); FROM v WHERE year = 2000",
    ],
)
def test_a_file_of_a_folder_that_is_read_is_not_replaced(run, last_year, sql):
    assert "an input of the query" in run("query", sql, "-o", last_year).err
    assert last_year.read_text() == SALES


def test_a_file_beside_the_input_is_replaced(run, sales):
    Path("out.csv").write_text("old")
    sql = "SELECT concat_ws('/', a, b, '.') AS c FROM 'sales.csv'"
    assert run("query", sql, "-o", "out.csv") == (0, "", "")
    assert Path("out.csv").read_text() == "c\n1/2/.\n"


@pytest.mark.parametrize(
    "script", ["CALL disable_logging(); {}", "{}; CALL truncate_duckdb_logs()"]
)
def test_a_script_that_hides_what_it_reads_replaces_nothing(run, sales, script):
    sql = script.format("CREATE TABLE t AS FROM read_csv('sal' || 'es.csv')")
    assert "changes DuckDB's log" in run("query", f"{sql}; SELECT a FROM t", "-o", sales).err
    assert sales.read_text() == SALES


def test_standard_input_is_not_replaced(start, sales):
    with sales.open() as rows:
        process = start("query", "SELECT a FROM read_csv('/dev/stdin')", "-o", sales, stdin=rows)
    assert (process.wait(), sales.read_text()) == (1, SALES)


@pytest.mark.parametrize(
    "arguments",
    [
        *(["query", "FROM range(100_000)", "-o", f"old.{end}"] for end in ENDINGS),
        ["install", "new.duckdb"],
    ],
    ids=lambda arguments: arguments[-1],
)
def test_a_full_disk_leaves_things_as_they_were(start, sales, arguments):
    resource = pytest.importorskip("resource")
    for end in ENDINGS:
        Path(f"old.{end}").write_text("old")
    before = {path: path.read_text() for path in Path().iterdir()}
    process = start(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    )
    err = process.communicate()[1].decode()
    assert (process.returncode, err[:13]) == (1, "duckconfirm: ")
    assert "File too large" in err
    assert {path: path.read_text() for path in Path().iterdir()} == before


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
