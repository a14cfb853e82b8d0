"""A few rows are scored by a kept plan. They must get just what the plain query gives."""

import pytest

import duckconfirm
from tests.trust.events import CREATE_EVENTS


@pytest.fixture
def con(con):
    return con.execute(CREATE_EVENTS)


def kept_plans(con):
    return con.sql("SELECT count(*) FROM duckdb_prepared_statements()").fetchall()[0][0]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT CONFIRM(a, b) FROM ev",
        "SELECT CONFIRM(a, b) FROM ev WHERE false",
        "SELECT g, CONFIRM(a::INT, b::TINYINT, weight := id % 3) FROM ev GROUP BY g",
        "SELECT CONFIRM(nullif(a::INT, 0), b, min_count := 1) FROM ev",
        "SELECT CONFIRM(item, a, adjust := [g], measures := ['e_value', 'phi']) FROM ev",
        "SELECT CONFIRM(item, item, per := basket) FROM ev LIMIT 5",
        "SELECT CONFOUNDERS(a, b, [item, g]) FROM ev",
        "SELECT DEPENDENCE([item, g], a) FROM ev",
    ],
)
def test_the_rows_and_types_are_those_of_the_expansion(con, query):
    ours, plain = con.sql(query), con.sql(con.expand(query))
    assert kept_plans(con) == 1
    assert (ours.types, ours.fetchall()) == (plain.types, plain.fetchall())


def test_too_many_rows_are_scored_by_the_statement():
    con = duckconfirm.connect(config={"memory_limit": "200MB"})
    query = "SELECT CONFIRM((i % 3000)::TEXT, i % 7 = 0) FROM range(9000) AS t(i) LIMIT 5"
    assert con.sql(query).fetchall() == con.sql(con.expand(query)).fetchall()
    assert kept_plans(con) == 0


def test_other_columns_share_a_plan_and_few_plans_are_kept(con):
    for x in ("a", "NOT a", "id > 3"):
        con.sql(f"SELECT CONFIRM({x}, b) FROM ev")
    assert kept_plans(con) == 1
    query = "SELECT rr_lower FROM (SELECT CONFIRM(a, b, level := ?) FROM ev)"
    limits = [con.execute(query, [level / 100]).fetchall() for level in range(50, 86)]
    assert limits == sorted(limits, reverse=True)
    assert 0 < kept_plans(con) <= 32


def test_two_wrappers_of_one_connection_keep_their_own_plans(con):
    query = "SELECT CONFIRM(a, b, level := {}) FROM ev".format
    first = con.sql(query(0.5)).fetchall()
    assert duckconfirm.wrap(con.native).sql(query(0.9)).fetchall() != first
    assert con.sql(query(0.5)).fetchall() == first
