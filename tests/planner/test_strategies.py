"""Every strategy keeps one contract, can be forced, and is named by EXPLAIN."""

from dataclasses import replace

import pytest

import duckconfirm
from duckconfirm.engines.duckdb import strategies
from tests.support.closeness import close
from tests.support.strategies import KERNEL, NONE_CAN_COUNT, SQL
from tests.trust.events import CREATE_EVENTS, PAIRS, PAIRS_QUERY

TABULAR = ["sql_grouping_sets", "sql_unpivot"]
AGAINST_ONE = ["kernel_column_scan", *TABULAR]
AGAINST_MANY = ["kernel_crosstab", *TABULAR]
UNITS = ["kernel_cooccurrence", "sql_cooccurrence"]
# For each call, all the strategies that can count it.
CALLS = {
    "CONFIRM(a, b)": ["sql_one_table", *AGAINST_ONE],
    "CONFIRM([item, id, a], b, adjust := [basket % 2], weight := 1 + id % 2)": AGAINST_ONE,
    "CONFIRM([a, b, id < 9], [a, b, id < 9])": ["kernel_bit_matrix", *AGAINST_MANY],
    "CONFIRM([item, id, a], [item, basket], adjust := [b], weight := 1 + id % 2)": AGAINST_MANY,
    "CONFIRM(item, item, per := basket)": UNITS,
    "CONFIRM(item, item, per := basket, min_count := 0)": UNITS,
    "CONFIRM(item, item, per := basket, adjust_activity := true)": UNITS,
    "CONFIRM(item, item, per := a, time := id, within := 9)": ["kernel_followup", "sql_followup"],
    "CONFOUNDERS(a, b, [item, id])": AGAINST_ONE,
    "DEPENDENCE([item, a], b)": AGAINST_ONE,
    "DEPENDENCE([item, a, id], [item, a, id])": AGAINST_MANY,
    "RULES(item, item, per := basket, keep := 'all', min_count := 1)": ["kernel_search"],
    "CONFOUNDERS(item, item || '!', [a], level := 0.01)": ["sql_every_pair"],
}
PAIRS_SELECT = "SELECT CONFIRM(item, item, per := basket) FROM ev"


@pytest.fixture
def con(con):
    return con.execute(CREATE_EVENTS)


@pytest.fixture
def returned(monkeypatch):
    """The Counts that the strategies hand to scoring, in order."""
    found = []

    def recording(strategy):
        def count(plan, source):
            found.append(strategy.count(plan, source))
            return found[-1]

        return replace(strategy, count=count)

    monkeypatch.setattr(strategies, "STRATEGIES", tuple(map(recording, strategies.STRATEGIES)))
    return found


def test_the_calls_reach_every_strategy():
    assert {name for names in CALLS.values() for name in names} == {*KERNEL, *SQL}


@pytest.mark.parametrize("select", ["SELECT {} FROM ev", "SELECT g, {} FROM ev GROUP BY g"])
@pytest.mark.parametrize("call", CALLS)
def test_every_strategy_returns_the_same_columns_and_rows(con, returned, call, select):
    results = []
    for con.counting in CALLS[call]:
        relation = con.sql(f"FROM ({select.format(call)}) ORDER BY ALL")
        results.append([relation.columns, list(map(str, relation.types)), relation.fetchall()])
    assert len(returned) == len(CALLS[call])
    assert len({(counts.columns, counts.cells, counts.family is None) for counts in returned}) == 1
    assert results[0][2]
    assert results == close([results[0]] * len(results))


@pytest.mark.parametrize("call", CALLS)
def test_no_other_strategy_counts_for_those_that_are_forced(con, call):
    con.counting = [name for name in (*KERNEL, *SQL) if name not in CALLS[call]]
    with pytest.raises(duckconfirm.Error, match=NONE_CAN_COUNT):
        con.sql(f"SELECT {call} FROM ev")


@pytest.mark.parametrize("counting", ["sql_pivot", [], ["sql_unpivot", "auto"], None, 3], ids=str)
def test_an_unknown_strategy_is_refused_with_the_known_ones(con, counting):
    with pytest.raises(duckconfirm.Error, match="sql_unpivot, sql_cooccurrence"):
        con.counting = counting
    assert con.counting == "auto"


@pytest.mark.parametrize("verb", ["EXPLAIN", "EXPLAIN ANALYZE"])
@pytest.mark.parametrize("name", [*KERNEL, *SQL])
def test_explain_ends_with_the_strategy(con, verb, name):
    call = next(call for call, names in CALLS.items() if name in names)
    con.counting = name
    *plans, (key, value) = con.sql(f"{verb} SELECT {call} FROM ev").fetchall()
    assert plans
    assert key == "strategy"
    assert value.startswith(f"{call.split('(')[0]} is counted by {name}.")


def test_explain_has_a_line_for_each_call(con):
    query = "EXPLAIN FROM (SELECT CONFIRM(a, b) FROM ev), (SELECT DEPENDENCE(item, g) FROM ev)"
    assert sorted(con.sql(query).fetchall()[-1][1].splitlines()) == [
        "CONFIRM is counted by sql_one_table.",
        "DEPENDENCE is counted by sql_grouping_sets.",
    ]


def test_explain_names_the_kernel_without_counting(con, returned):
    con.counting = UNITS
    value = con.sql(f"EXPLAIN {PAIRS_SELECT}").fetchall()[-1][1]
    assert "counted by kernel_cooccurrence. That runs outside DuckDB" in value
    assert len(returned) == 1  # the SQL whose plan is shown


def test_explain_of_other_sql_is_left_alone(con):
    query = "EXPLAIN SELECT count(*) FROM ev"
    assert con.sql(query).fetchall() == con.native.sql(query).fetchall()


def test_a_view_is_counted_in_sql_whatever_is_forced(con):
    con.counting = KERNEL
    con.execute(f"CREATE VIEW pairs AS {PAIRS_QUERY}")
    assert con.native.sql("FROM pairs").fetchall() == PAIRS
