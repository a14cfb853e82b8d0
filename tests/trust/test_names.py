"""What the user has named as we name something keeps working."""

import duckdb
import pytest

import duckconfirm
from tests.trust.events import ALL, CREATE_EVENTS, PAIRS, counts

OURS = "SELECT rr(30, 70, 10, 90)"
THEIRS = "CREATE MACRO rr(a, b, c, d) AS 'theirs'"


def value(con, query=OURS):
    return con.execute(query).fetchall()[0][0]


@pytest.fixture(params=["before ours", "after ours"])
def con(con, request):
    if request.param == "after ours":
        assert value(con) == pytest.approx(3)
        assert value(con, "SELECT confirm(true, true).n11") == 1
    return con


@pytest.mark.parametrize("create", [THEIRS, THEIRS.replace("MACRO", "TEMP FUNCTION")])
def test_a_macro(con, create):
    assert value(con.execute(create)) == "theirs"
    assert con.expand(OURS) == OURS
    assert value(con.execute("DROP MACRO rr")) == pytest.approx(3)


def test_a_macro_named_confirm(con):
    con.execute("CREATE MACRO confirm(a, b) AS a + b")
    assert con.sql("SELECT CONFIRM(1, 2)").fetchall() == [(3,)]


def test_a_python_function(con):
    con.create_function("rr", lambda a, b, c, d: "theirs", ["INT"] * 4, "VARCHAR")
    assert value(con) == "theirs"


def test_a_macro_made_on_the_bare_connection(con):
    con.native.execute(THEIRS)
    duckconfirm.register(con.native)
    assert value(con.native) == "theirs"


def test_a_macro_made_on_a_wrapped_connection_wins_at_once():
    with duckdb.connect() as native:
        con = duckconfirm.wrap(native)
        assert value(con) == pytest.approx(3)
        native.execute(THEIRS)
        assert value(con) == value(native) == "theirs"


def test_a_temporary_macro_made_behind_our_back_is_not_replaced():
    with duckconfirm.connect() as con:
        con.sql("SELECT lift(1, 2, 3, 4)").fetchall()
        con.native.execute(THEIRS.replace("MACRO", "TEMP MACRO"))
        assert value(con) == "theirs"


def test_a_macro_made_on_a_cursor(con):
    cursor = con.cursor().execute(f"BEGIN; {THEIRS}")
    assert value(con) == pytest.approx(3)
    cursor.commit()
    assert value(con) == "theirs"


def test_a_macro_in_another_database(con):
    con.execute(f"ATTACH ':memory:' AS other; {THEIRS.replace('rr', 'other.rr')}")
    assert value(con, OURS.replace("rr", "other.rr")) == "theirs"
    assert value(con) == pytest.approx(3)
    assert value(con.execute("USE other")) == "theirs"


@pytest.mark.parametrize("rollback", [lambda c: c.rollback(), lambda c: c.execute("ROLLBACK")])
def test_rolling_back(con, rollback):
    assert value(con.begin().execute(THEIRS)) == "theirs"
    assert value(rollback(con)) == pytest.approx(3)
    assert value(con.execute(f"{THEIRS}; BEGIN; DROP MACRO rr")) == pytest.approx(3)
    assert value(rollback(con)) == "theirs"


def test_our_macro_made_in_a_transaction_that_is_rolled_back(con):
    assert value(con.begin(), "SELECT lift(1, 1, 1, 1)") == 1
    assert value(con.rollback(), "SELECT lift(1, 1, 1, 1)") == 1


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE rr(lift INT); INSERT INTO rr(lift) VALUES (7); SELECT lift FROM rr",
        "CREATE VIEW confirm(rr) AS SELECT 7; FROM confirm",
        "CREATE TABLE confounders(a INT); INSERT INTO main.confounders(a) VALUES (7) RETURNING a",
        "WITH lift(a) AS (SELECT 1), dependence(a) AS (SELECT 7) FROM dependence",
        "SELECT a FROM (SELECT 7) AS confounders(a), (SELECT 1) dependence(b)",
        "CREATE MACRO rr(a) AS TABLE SELECT a; FROM rr(7) WHERE rr(1, 1, 1, 1) = 1",
        "CREATE MACRO dependence(a) AS TABLE SELECT a; FROM range(0) FULL JOIN dependence(7) "
        "ON true SELECT #2",
        "CREATE MACRO confirm(a) AS TABLE SELECT a; FROM confirm(7)",
        "PREPARE dependence AS SELECT ?::INT; EXECUTE dependence(7)",
    ],
)
def test_a_table_or_the_like(con, script):
    assert value(con, script) == 7


@pytest.mark.parametrize("name", ["records", "pairs", "duckconfirm_source", "duckconfirm_result"])
def test_a_table_named_like_one_of_our_steps(counter, name):
    counter.execute(f"CREATE VIEW {name} AS SELECT item AS v0, basket AS unit0 FROM ev")
    query = f"""
        SELECT CONFIRM(v0, v0, per := unit0) FROM {name}
        HAVING (SELECT count(*) FROM {name}) = 40 ORDER BY x, y"""
    assert [row[:3] for row in counter.sql(query).fetchall()] == PAIRS


def test_column_names_stay_text(con):
    name = "a\"'); DROP TABLE ev; -- {} $1 ?"
    quoted = name.replace('"', '""')
    con.execute(f'{CREATE_EVENTS}; ALTER TABLE ev RENAME a TO "{quoted}"')
    result = con.sql("SELECT CONFIRM(COLUMNS('DROP'), b) FROM ev WHERE id >= ?", params=[0])
    assert result.fetchall()[0][:2] == (name, name)
    assert counts(result) == [ALL]
