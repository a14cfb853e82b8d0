"""Our connection behaves as DuckDB's own, for the programs and libraries that take one."""

import asyncio
import os
import signal
import sys

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.trust.events import cells, counts

LATE_VALUES = """
    SELECT if(i < 200, NULL, {}) AS ratio, CAST(i AS SMALLINT) AS small FROM range(300) AS t(i)"""


def test_polars_reads_through_arrow(con):
    expected = pl.read_database(LATE_VALUES.format("CAST(3 AS DOUBLE)"), duckdb.connect())
    query = LATE_VALUES.format("rr(30, 70, 10, 90)")
    assert_frame_equal(pl.read_database(query, con), expected)
    batches = pl.read_database(query, con, iter_batches=True, batch_size=100)
    assert_frame_equal(pl.concat(batches), expected)


@pytest.mark.skipif(sys.platform == "win32", reason="asyncio handles no signals on Windows")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_a_query_reaches_asyncio_and_the_query_goes_on(con, number):
    def send(i):
        os.kill(os.getpid(), number)
        return True

    con.create_function("send", send, ["BIGINT"], "BOOLEAN", side_effects=True)
    rows = "SELECT i % 2 AS a, if(i = 0, send(i), true) AS b FROM range(3_000_000) AS t(i)"

    async def serve():
        handled = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(number, handled.set)
        found = con.execute(f"SELECT confirm(a, b).n11 FROM ({rows})").fetchall()
        await asyncio.wait_for(handled.wait(), 30)
        return found

    assert asyncio.run(serve()) == [(1_500_000,)]


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO t VALUES ({0}); INSERT INTO t VALUES (? * {0})",
        "INSERT INTO t VALUES ({0}); INSERT INTO t VALUES (?); -- the end",
        "INSERT INTO t VALUES (0); SELECT ? * {0}",
    ],
)
@pytest.mark.parametrize(
    "sets",
    [lambda: [[1], [2], [3]], lambda: iter([[1], [2]]), list, lambda: None, lambda: {"a": 1}],
    ids=["list", "iterator", "empty", "none", "dict"],
)
def test_executemany(con, script, sets):
    def outcome(connection, three):
        connection.execute("CREATE TABLE t (v DOUBLE); SELECT 'an earlier result'")
        try:
            connection.executemany(script.format(three), sets())
            result = connection.rowcount, connection.fetchall()
        except duckdb.Error as error:
            result = repr(error)
        return result, connection.execute("FROM t").fetchall(), connection.rowcount

    assert outcome(con, "rr(30, 70, 10, 90)") == outcome(duckdb.connect(), "CAST(3 AS DOUBLE)")


def test_a_list_of_numbered_parameters(counter):
    """This needs sqlglot 30.36."""
    found = counter.sql("SELECT CONFIRM(a, b) FROM ev WHERE g IN ($1,$2)", params=[0, 1])
    assert counts(found) == [cells(lambda i: i % 3 < 2)]
