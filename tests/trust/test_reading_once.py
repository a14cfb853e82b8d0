"""Any source gives one set of rows to the whole statement."""

import os
import subprocess
import sys
from threading import Thread

import pyarrow as pa
import pytest

import duckconfirm

BASKETS = 60_000
LOG = "basket,item,store\n" + "".join(
    f"{n},tea,{n % 3}\n{n},{'jam' if n % 4 else 'oats'},{n % 3}\n" for n in range(BASKETS)
)
JAM = "SELECT x, y, n11, n10, n01, n00 FROM ({}) WHERE x = 'jam'"
TABLE = (45_000, 0, 15_000, 0)


@pytest.fixture
def pipe(tmp_path):
    path = tmp_path / "pipe.csv"
    os.mkfifo(path)
    Thread(target=path.write_text, args=(LOG,), daemon=True).start()
    return str(path)


@pytest.mark.parametrize("options", ["", ", adjust := [store]"])
def test_standard_input_is_counted_whole(options):
    query = f"SELECT CONFIRM(item, item, per := basket{options}) FROM read_csv('/dev/stdin')"
    command = [sys.executable, "-m", "duckconfirm", "query", JAM.format(query), "--format", "csv"]
    out = subprocess.run(command, input=LOG, capture_output=True, text=True, check=True).stdout
    assert out.splitlines()[1] == "jam,tea,45000,0,15000,0"


@pytest.mark.parametrize(
    ("setup", "table"),
    [
        ("", "'PIPE'"),
        ("", "read_csv(['PIPE']) AS sales"),
        ("", "(FROM read_csv($path))"),
        ("SET VARIABLE path = 'PIPE'", "read_csv(getvariable('path'))"),
        (
            "CREATE VIEW sales AS FROM read_csv('PIPE', auto_detect = false, header = true, "
            "columns = {basket: 'INT', item: 'TEXT', store: 'INT'})",
            "sales",
        ),
        ("CREATE MACRO sales(a) AS TABLE FROM read_csv('PIPE', header = a)", "sales(true)"),
    ],
)
def test_a_named_pipe_is_counted_whole(con, pipe, setup, table):
    con.execute(setup.replace("PIPE", pipe))
    query = JAM.format(f"SELECT CONFIRM(item, item, per := basket) FROM {table}")
    params = {"path": pipe} if "$path" in table else None
    assert con.execute(query.replace("PIPE", pipe), params).fetchall()[0][2:] == TABLE
    assert con.sql("SELECT count(*) FROM duckdb_tables()").fetchall() == [(0,)]


def test_a_view_cannot_be_made_over_a_pipe(con, tmp_path):
    os.mkfifo(path := tmp_path / "pipe.csv")
    with pytest.raises(duckconfirm.Error, match="Read the pipe into a table"):
        con.execute(f"CREATE VIEW v AS SELECT CONFIRM(a, b) FROM '{path}'")


@pytest.mark.parametrize(
    "train",
    [
        "AS (SELECT id FROM people USING SAMPLE 1000 ROWS)",
        "AS MATERIALIZED (SELECT id FROM people WHERE random() < 0.3)",
        "(id) AS (FROM hidden)",
        "AS (FROM drawn)",
    ],
)
def test_the_halves_of_a_split_do_not_overlap(counter, train):
    counter.execute("CREATE TABLE people AS SELECT i AS id, 'p' || i AS name FROM range(3000) t(i)")
    counter.execute("CREATE VIEW hidden AS SELECT id FROM people ORDER BY random() LIMIT 900")
    half = (
        "SELECT x FROM (SELECT CONFIRM(name, id % 2 = 0) FROM people WHERE id {} (FROM train))"
    ).format
    rows = counter.sql(
        f"WITH drawn AS (FROM hidden), train {train} {half('IN')} UNION ALL {half('NOT IN')}"
    ).fetchall()
    assert sorted(rows) == sorted((f"p{n}",) for n in range(3000))


def test_a_sample_is_the_same_inside_and_outside_the_call(counter):
    ((counted, direct),) = counter.sql(
        "WITH s AS (FROM range(3000) t(i) WHERE random() < 0.5) "
        "SELECT (SELECT sum(x) FROM (SELECT CONFIRM(i, i > 9) FROM s)), (SELECT sum(i) FROM s)"
    ).fetchall()
    assert counted == direct


def test_a_stream_read_by_two_calls(counter):
    once = pa.table({"u": [1, 1, 2], "e": ["a", "b", "a"]}).to_reader()  # noqa: F841
    call = "SELECT CONFIRM(e, e, per := u) FROM log"
    rows = counter.sql(f"WITH log AS (FROM once) {call} UNION ALL {call}").fetchall()
    assert sorted(row[2:6] for row in rows) == [(1, 0, 1, 0)] * 2 + [(1, 1, 0, 0)] * 2


@pytest.mark.parametrize("rows", [100, 300_000])
def test_a_sequence_is_drawn_from_once_for_each_row(counter, rows):
    counter.execute("CREATE SEQUENCE ids")
    source = f"(SELECT nextval('ids') AS id FROM range({rows}))"
    counter.sql(
        f"SELECT CONFIRM(id % 3, id % 3, per := id // 2, adjust := [id // 2 % 30]) FROM {source}"
    )
    assert counter.sql("SELECT currval('ids')").fetchall() == [(rows,)]


def test_nothing_is_left_of_a_held_source_after_an_error_in_a_transaction(con):
    con.begin()
    with pytest.raises(duckconfirm.Error, match="not a count"):
        con.execute(
            "SELECT CONFIRM([random()], i > 1, weight := -1 + i) FROM range(9) t(i)"
        ).fetchall()
    con.rollback()
    assert con.sql("SELECT count(*) FROM duckdb_tables()").fetchall() == [(0,)]
