"""Under a memory limit, a query is answered or refused by name, whatever ran before it."""

import pytest

import duckconfirm
from duckconfirm.engines.duckdb.session import Session
from tests.support.processes import python
from tests.support.strategies import NONE_CAN_COUNT, counted_by

TABLES = "SELECT n11, n10, n01, n00, count(*) FROM ({}) GROUP BY ALL ORDER BY ALL"
ONE_UNIT = "SELECT CONFIRM(i, i, per := 1) FROM range({}) AS t(i)"


def connect(memory_limit):
    return duckconfirm.connect(config={"memory_limit": memory_limit, "threads": 2})


def test_a_strategy_that_runs_out_of_room_hands_over():
    """The kernel keeps 2 million pairs in 200 MB, and 1,500 events make more."""
    with connect("200MB") as con:
        con.counting = "kernel_cooccurrence"
        with pytest.raises(duckconfirm.Error, match=NONE_CAN_COUNT):
            con.sql(ONE_UNIT.format(1500))
        con.counting = ["kernel_cooccurrence", "sql_cooccurrence"]
        assert counted_by(con, TABLES.format(ONE_UNIT.format(300))) == "kernel_cooccurrence"
        assert counted_by(con, TABLES.format(ONE_UNIT.format(1500))) == "sql_cooccurrence"


@pytest.mark.parametrize("before", ["sql", "kernel"])
def test_success_never_depends_on_what_ran_before(before):
    code = """
import sys, duckconfirm
earlier = duckconfirm.connect()
earlier.counting = sys.argv[1]
earlier.sql("SELECT CONFIRM(i % 3, i % 3, per := i // 2) FROM range(9) AS t(i)").fetchall()
print("numba" in sys.modules)
con = duckconfirm.connect(config={"memory_limit": "200MB", "threads": 2})
con.execute("SET enable_progress_bar = false")
print(con.sql(sys.argv[2]).fetchall())
"""
    is_loaded, rows = python(code, before, TABLES.format(ONE_UNIT.format(1500))).splitlines()
    assert is_loaded == str(before == "kernel")
    assert rows == str([(1, 0, 0, 0, 1500 * 1499)])


def test_many_groups_with_strata_of_their_own_are_answered():
    """In each of 1,500 stores, each of two cashiers sells one basket of all 30 items."""
    query = (
        "SELECT store, CONFIRM(item, item, per := basket, adjust := [cashier]) FROM sales "
        "GROUP BY store"
    )
    with connect("1GB") as con:
        con.execute(
            "CREATE TABLE sales AS SELECT i // 60 AS store, i // 30 AS cashier, "
            "i // 30 AS basket, i % 30 AS item FROM range(1500 * 2 * 30) AS t(i)"
        )
        assert con.sql(TABLES.format(query)).fetchall() == [(2, 0, 0, 0, 1500 * 30 * 29)]


@pytest.mark.parametrize("counting", ["auto", "kernel", "sql"])
@pytest.mark.parametrize("script", ["{}", "CREATE VIEW pairs AS {}; FROM pairs"])
def test_an_outsized_unit_is_refused_by_name_before_its_pairs_are_listed(counting, script):
    """With no folder to spill to, listing even a thousandth of them would exhaust the memory."""
    query = "SELECT CONFIRM(i, i, per := if(i < 9, 'ann', 'crawler')) FROM range(100009) AS t(i)"
    with connect("200MB") as con:
        con.execute("SET temp_directory = ''")
        con.counting = counting
        with pytest.raises(Exception, match=r"the unit crawler alone holds 100,?000 distinct"):
            con.sql(script.format(query)).fetchall()


@pytest.mark.parametrize("rest", ["", "WHERE c0 <> 9"])
def test_a_source_is_sized_without_holding_it(tmp_path, monkeypatch, rest):
    """With 60 columns the choice turns at about a million rows."""
    path, held, hold_first = tmp_path / "wide.parquet", [0], Session.hold_first
    columns = ", ".join(f"i % 3 AS c{at}" for at in range(60))

    def noting(session, query, most):
        held.append(most)
        return hold_first(session, query, most)

    monkeypatch.setattr(Session, "hold_first", noting)
    monkeypatch.setattr(Session, "startup", 8_000_000)
    with connect("1GB") as con:
        con.execute(f"COPY (SELECT {columns}, i < 9 AS y FROM range(1200000) t(i)) TO '{path}'")
        query = f"SELECT CONFIRM(COLUMNS('c'), y) FROM '{path}' {rest}"
        assert counted_by(con, query) == "kernel_column_scan"
    assert max(held) < 100_000
