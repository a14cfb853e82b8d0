"""The kernel obeys what DuckDB has been told about memory, disk and encryption."""

import json
import subprocess
import sys

import duckdb
import pytest

import duckconfirm

CHILD = """
import json, re, resource, signal, sys
import duckconfirm, duckdb

settings, query, file_limit = json.load(sys.stdin)
con = duckconfirm.connect(config={"threads": 2, **settings})
con.execute("SET enable_progress_bar = false")
con.counting = "kernel"
con.sql("SELECT CONFIRM(i % 3, i % 3, per := i // 2) FROM range(9) t(i)")
if file_limit:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
before = peak()
try:
    rows = con.sql(query).fetchall()
except duckdb.Error as error:
    rows = str(error)
print(json.dumps([rows, peak() - before]))
"""
# Unit u holds events u % 5 and 5 + u % 2, three times each.
SPILLING = (
    "SELECT DISTINCT n11, n10, n01, n00 FROM ("
    "SELECT CONFIRM(event, event, per := 'secret' || unit) "
    "FROM (SELECT i % 300000 AS unit, if(i < 900000, unit % 5, 5 + unit % 2) AS event "
    "FROM range(1800000) AS t(i)) HAVING x < y)"
)
SPILLING_ROWS = [(30_000, 30_000, 120_000, 120_000)]
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


def in_child(query, file_limit=None, **settings):
    """The rows or the error, and how many megabytes the query added to the process's peak."""
    given = json.dumps([settings, query, file_limit])
    command = [sys.executable, "-c", CHILD]
    return json.loads(
        subprocess.run(command, input=given, text=True, capture_output=True, check=True).stdout
    )


@pytest.fixture
def spilled(monkeypatch):
    """The sizes of the files that the kernel wrote."""
    from duckconfirm.counting.kernel.runtime import memory

    sizes, discard = [], memory._discard
    monkeypatch.setattr(
        memory, "_discard", lambda file: (sizes.append(file.seek(0, 2)), discard(file))
    )
    return sizes


@pytest.mark.parametrize(
    ("setting", "least", "most"),
    [
        ("preserve_insertion_order = true", 10e6, 1e9),
        ("temp_file_encryption = true", 0, 0),
        ("max_temp_directory_size = '1MB'", 0, 1e6),
    ],
)
def test_what_the_kernel_spills(tmp_path, spilled, setting, least, most):
    config = {"memory_limit": "120MB", "threads": 1, "temp_directory": str(tmp_path)}
    with duckconfirm.connect(config=config) as con:
        con.execute(f"SET {setting}")
        con.counting = "kernel_cooccurrence"
        if least:
            assert con.sql(SPILLING).fetchall() == SPILLING_ROWS
        else:
            with pytest.raises(duckconfirm.Error, match="None of the strategies"):
                con.sql(SPILLING)
    assert least <= sum(spilled) <= most


def test_encrypted_spilling_is_left_to_duckdb(tmp_path):
    config = {"memory_limit": "120MB", "threads": 1, "temp_directory": str(tmp_path)}
    with duckconfirm.connect(config=config) as con:
        con.execute("SET temp_file_encryption = true")
        try:
            assert con.sql(SPILLING).fetchall() == SPILLING_ROWS
        except duckdb.Error as error:  # without its extension httpfs, DuckDB refuses to encrypt
            assert "crypto module" in str(error)


@needs_proc
def test_a_full_disk_gives_the_answer_or_names_the_file(tmp_path):
    folder = tmp_path / "spill"
    rows, _ = in_child(SPILLING, 1 << 20, memory_limit="120MB", temp_directory=str(folder))
    assert rows == list(map(list, SPILLING_ROWS)) or str(folder) in rows
    assert not list(folder.glob("*"))


@needs_proc
def test_distinct_labels_count_against_the_memory_limit(tmp_path):
    url = "if(i % 2 = 0, 'home' || i // 2 % 2, 'https://shop.example/products/item?id=' || i)"
    query = (
        "SELECT count(*) FROM (SELECT CONFIRM(url, url, per := unit, min_count := 2) "
        f"FROM (SELECT i // 4 AS unit, {url} AS url FROM range(3000000) t(i)))"
    )
    rows, megabytes = in_child(query, memory_limit="200MB", temp_directory=str(tmp_path))
    assert rows == [[2]]
    assert megabytes < 400


@needs_proc
@pytest.mark.parametrize("counting", ["CREATE VIEW v AS", "CREATE TABLE v AS"])
def test_many_columns_to_cut_take_little_memory(counting):
    columns = ", ".join(f"hash(i, {c}) / 7 AS c{c}" for c in range(500))
    rows, megabytes = in_child(
        f"CREATE TABLE t AS SELECT i % 2 = 0 AS label, {columns} FROM range(200) t(i); "
        f"{counting} SELECT CONFIRM(COLUMNS(* EXCLUDE label), label) FROM t; SELECT count(*) FROM v"
    )
    assert rows == [[2500]]
    assert megabytes < 700


@pytest.mark.parametrize("counting", ["sql_followup", "kernel_followup"])
def test_a_window_on_nanoseconds_is_exact(con, counting):
    con.counting = counting
    # Each b comes 1,001 after its a in odd units, and 1,000 in even ones.
    rows = (
        "SELECT i AS u, unnest(['a', 'b', 'end']) AS e, "
        "1700000000000000000 + 37 * i + unnest([0, 1000 + i % 2, 99999]) AS t FROM range(40) t(i)"
    )
    (row,) = con.sql(
        f"SELECT CONFIRM(e, e, per := u, time := t, within := 1e3) FROM ({rows})"
    ).fetchall()
    assert row[:4] == ("a", "b", 20, 20)


@pytest.mark.parametrize("call", ["ts, ts, per := u", "ts, u = 1", "e, u = 1, adjust := [ts]"])
def test_times_keep_their_value_under_another_calendar(counter, call):
    counter.execute(
        "CREATE TABLE t AS SELECT i // 3 AS u, 'e' || i % 2 AS e, "
        "TIMESTAMPTZ '2024-03-01 00:00:00+00' + to_days(CAST(20 * (i % 4) AS INT)) AS ts "
        "FROM range(24) t(i)"
    )
    query = f"SELECT CONFIRM({call}) FROM t ORDER BY ALL"
    expected = counter.sql(query).to_arrow_table().to_pylist()
    counter.execute("SET calendar = 'hebrew'")
    assert counter.sql(query).to_arrow_table().to_pylist() == expected


@pytest.mark.parametrize("per", ["", ", per := i"])
def test_enum_labels_stay_apart_under_a_default_collation(counter, per):
    counter.execute(
        "CREATE TABLE t AS SELECT i, CAST(['a', 'A', 'b'][1 + i % 3] AS ENUM('a', 'A', 'b')) AS e "
        "FROM range(9) t(i); SET default_collation = 'nocase'"
    )
    rows = counter.sql(f"SELECT CONFIRM([i % 2 + 2, e], i < 3{per}) FROM t").fetchall()
    assert sorted((r[1], *r[3:5]) for r in rows if r[0] == "e") == [(x, 1, 2) for x in "Aab"]
