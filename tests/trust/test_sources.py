"""DataFrames, streams and sources that change from one reading to the next."""

import gc

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import duckconfirm

BASKETS = {"basket": [1, 1, 2, 2, 3], "item": ["a", "b", "a", "b", "c"]}
QUERY = "SELECT CONFIRM(item, item, per := basket) FROM sales ORDER BY x"
EXPECTED = [("a", "b", 2, 0, 0, 1), ("b", "a", 2, 0, 0, 1)]


def heads(result):
    return [row[:6] for row in result.fetchall()]


def from_a_local(run, make):
    sales = make(BASKETS)  # noqa: F841
    return run(QUERY)


def stream(columns):
    return pa.table(columns).to_reader(max_chunksize=2)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, stream])
def test_a_frame_is_seen_even_after_its_function_has_returned(counter, make):
    cursor = counter.cursor()
    for run in (counter.sql, counter.execute, cursor.sql, cursor.execute, duckconfirm.sql):
        result = from_a_local(run, make)
        gc.collect()
        assert heads(result) == EXPECTED


def test_a_relation_can_be_built_on(counter):
    pairs = from_a_local(counter.sql, pa.table)
    gc.collect()
    assert heads(pairs.filter("x = 'b'")) == EXPECTED[1:]
    assert counter.sql("SELECT sum(n11) FROM pairs").fetchall() == [(4,)]


@pytest.mark.parametrize(
    "call", ["CONFIRM(COLUMNS(*), COLUMNS(*))", "CONFIRM(basket, item, bins := 2)"]
)
def test_a_stream_survives_being_surveyed(counter, call):
    once, whole = stream(BASKETS), pa.table(BASKETS)  # noqa: F841
    rows = counter.sql(f"SELECT {call} FROM once ORDER BY ALL").fetchall()
    assert rows
    assert rows == counter.sql(f"SELECT {call} FROM whole ORDER BY ALL").fetchall()


def test_expanding_does_not_use_up_a_stream(con):
    once = stream(BASKETS)
    with pytest.raises(duckconfirm.Error, match="Read the stream into a table"):
        con.expand("SELECT CONFIRM([basket], item) FROM once")
    assert once.read_all().num_rows == 5


@pytest.mark.parametrize("per", ["", ", per := i"])
@pytest.mark.parametrize("counting", ["sql", "kernel", "auto"])
@pytest.mark.parametrize(
    "source",
    [
        "(SELECT i, i % 3 AS a, i % 4 AS b FROM range(3000) t(i)) USING SAMPLE 500",
        "(SELECT i, i % 3 AS a, i % 4 AS b FROM range(3000) t(i)) WHERE random() < 0.3",
        "(SELECT i, floor(3 * random()) AS a, floor(4 * random()) AS b FROM range(3000) t(i))",
    ],
)
def test_a_random_source_is_read_as_one_set_of_rows(con, source, counting, per):
    con.counting = counting
    # With a unit for each row, the joint counts must add up to the margins.
    call = f"CONFIRM(a, b, min_count := 0{per})"
    rows = heads(con.sql(f"SELECT {call} FROM {source}"))
    assert len(rows) == 12
    for x, y, n11, n10, n01, n00 in rows:
        assert n11 + n10 == sum(row[2] for row in rows if row[0] == x)
        assert n11 + n01 == sum(row[2] for row in rows if row[1] == y)
        assert n11 + n10 + n01 + n00 == sum(row[2] for row in rows)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT unnest(confirm(x, i < 9)) FROM (SELECT i, random() < .5 x FROM range(9999) t(i))",
        "SELECT CONFIRM(random() < 0.5, i < 9) FROM range(9999) t(i)",
    ],
)
def test_a_random_condition_puts_each_row_in_one_cell(con, query):
    cells = con.sql(f"SELECT n11 + n01, n10 + n00 FROM ({query})").fetchall()
    assert cells == [(9, 9990)]
