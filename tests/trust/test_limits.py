"""Large input works, and input past a limit is refused, under caps on memory and CPU time."""

import subprocess
import sys

import pytest

pytest.importorskip("resource")

CHILD = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
import duckconfirm

con = duckconfirm.connect(config={"threads": 2, "memory_limit": "1GB"})
con.execute("SET enable_progress_bar = false")
try:
    print(len(con.sql(sys.stdin.read()).fetchall()), "rows")
except duckconfirm.Error as error:
    print(error)
"""


def outcome(query):
    command = [sys.executable, "-c", CHILD]
    return subprocess.run(command, input=query, text=True, capture_output=True, check=True).stdout


def wide(count, type_, arguments="COLUMNS(* EXCLUDE o), o"):
    columns = ", ".join(f"c{number} {type_} DEFAULT 1" for number in range(count))
    return (
        f"CREATE TABLE t(o BOOLEAN, {columns}); INSERT INTO t(o) VALUES (true), (false);"
        f"SELECT CONFIRM({arguments}) FROM t"
    )


def nested(depth):
    return f"SELECT CONFIRM({'(' * (depth - 1)}true{')' * (depth - 1)}, false)"


def binned(bins):
    return f"SELECT CONFIRM(i, i % 2 = 0, bins := {bins}) FROM range({2 * bins}) AS t(i)"


AT_THE_LIMIT = {
    "conditions": (wide(2_000, "BOOLEAN"), 2_000),
    "numbers": (wide(1_000, "INTEGER"), 1_000),
    "nesting": (nested(200), 1),
    "bins": (binned(4096), 4096),
}
PAST_THE_LIMIT = {
    "columns": (wide(10_001, "BOOLEAN"), "may hold 10,000 columns"),
    "column pairs": (wide(1_000, "BOOLEAN", "COLUMNS(*), COLUMNS(*)"), "1,000,000 pairs"),
    "nesting": (nested(201), "more than 200 brackets"),
    "bins": (binned(4097), "from 2 to 4096"),
    "count": ("SELECT CONFIRM(true, false, weight := 1e30)", "whole number"),
    "pairs in one unit": ("SELECT CONFIRM(i, i, per := 1) FROM range(100000) t(i)", "min_count"),
    "unseen pairs": (
        "SELECT CONFIRM(i, i, per := i, min_count := 0) FROM range(100000) t(i)",
        "min_count",
    ),
}


@pytest.mark.parametrize("name", AT_THE_LIMIT)
def test_large_input_works(name):
    query, rows = AT_THE_LIMIT[name]
    assert outcome(query) == f"{rows} rows\n"


@pytest.mark.parametrize("name", PAST_THE_LIMIT)
def test_larger_input_is_refused(name):
    query, message = PAST_THE_LIMIT[name]
    assert message in outcome(query)
