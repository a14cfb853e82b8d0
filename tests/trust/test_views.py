"""A view gives the direct query's answer or an error, whatever has happened to its table since."""

import duckdb
import pytest

from tests.support.closeness import close

FILLS = {
    "empty": "WHERE false",
    "few": "WHERE i < 12",
    "many": "",
}
ROWS = """
SELECT i // 2 AS unit, CAST(hash(i // 2) % 400 AS INT) AS age,
       CAST(hash(i, 1) % 999 AS DOUBLE) / 8 AS amount,
       'w' || hash(i, 2) % 3 AS word, hash(i, 3) % 2 = 0 AS x, hash(i, 4) % 3 = 0 AS y,
       CAST(i % 2 AS INT) AS side, i AS id
FROM range(300) t(i)"""
CALLS = [
    "CONFIRM(amount, y, bins := 4)",
    "CONFIRM(amount, y)",
    "CONFIRM(x, y, adjust := [id])",
    "CONFIRM(x, y, adjust := [age])",
    "CONFIRM([amount, id, side, word], y)",
    "CONFOUNDERS(x, y, [id, word])",
    "CONFOUNDERS(x, y, [age, word], per := unit)",
]


def both(con, query):
    direct = con.sql(f"FROM ({query}) ORDER BY ALL").fetchall()
    return con.sql("FROM v ORDER BY ALL").fetchall(), direct


@pytest.mark.parametrize("call", CALLS[:-1])
def test_a_view_made_on_an_empty_table_gives_the_direct_rows(con, call):
    con.execute(f"CREATE TABLE t AS {ROWS} WHERE false; CREATE VIEW v AS SELECT {call} FROM t")
    con.execute(f"INSERT INTO t {ROWS}")
    stored, direct = both(con, f"SELECT {call} FROM t")
    assert direct
    assert stored == close(direct)


@pytest.mark.parametrize(("before", "after"), [("few", "many"), ("many", "few"), ("empty", "few")])
@pytest.mark.parametrize("call", CALLS)
def test_a_table_that_grows_or_shrinks_gives_the_direct_rows_or_an_error(con, call, before, after):
    con.execute(f"CREATE TABLE t AS {ROWS} {FILLS[before]}; CREATE VIEW v AS SELECT {call} FROM t")
    con.execute(f"DELETE FROM t; INSERT INTO t {ROWS} {FILLS[after]}")
    try:
        stored, direct = both(con, f"SELECT {call} FROM t")
    except duckdb.InvalidInputException as error:
        assert "Create the view or macro again" in str(error)
        con.execute(f"CREATE OR REPLACE VIEW v AS SELECT {call} FROM t")
        stored, direct = both(con, f"SELECT {call} FROM t")
    assert stored == close(direct)


@pytest.mark.parametrize(
    ("call", "change", "column"),
    [
        ("CONFIRM(x, y)", "CAST(x AS INT) + 1 AS x", "x"),
        ("CONFIRM(word, y)", "if(word = 'w0', 'Yes', 'No') AS word", "word"),
        ("CONFIRM(word, y)", "if(id = 0, 'NA', CAST(amount AS TEXT)) AS word", "word"),
        ("CONFIRM(amount, y)", "round(amount / 99) AS amount", "amount"),
        ("CONFOUNDERS(x, y, [age], per := unit)", "CAST(id AS INT) AS age", "age"),
        ("CONFIRM(age <> 5, y, per := unit)", "CAST(id AS INT) AS age", "age <> 5"),
    ],
)
@pytest.mark.parametrize("stored", ["VIEW v AS", "MACRO v() AS TABLE"])
def test_a_column_that_would_now_be_read_another_way_is_named(con, call, change, column, stored):
    con.execute(f"CREATE TABLE t AS {ROWS}; CREATE {stored} SELECT {call} FROM t")
    read = "FROM v()" if "MACRO" in stored else "FROM v"
    assert con.sql(read).fetchall()
    con.execute(f"CREATE OR REPLACE TABLE t AS SELECT * REPLACE ({change}) FROM t")
    with pytest.raises(duckdb.Error, match=f"The column {column} has changed"):
        con.sql(read).fetchall()


def test_a_yes_no_column_that_gains_a_third_value(con):
    con.execute("CREATE TABLE t AS SELECT unnest(['Y', 'N']) AS x, true AS y")
    con.execute(
        "CREATE VIEW v AS SELECT CONFIRM(x, y) FROM t; INSERT INTO t VALUES ('Maybe', true)"
    )
    with pytest.raises(duckdb.Error, match="x now holds Maybe"):
        con.sql("FROM v").fetchall()
