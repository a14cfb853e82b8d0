"""Under a memory limit, a query is answered or refused by name, whatever ran before it."""

import pytest

import duckconfirm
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
