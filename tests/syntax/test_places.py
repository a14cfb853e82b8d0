"""Where CONFIRM may stand."""

import duckdb
import pytest

import duckconfirm
from tests.trust.events import ALL, BY_G, COUNTS, CREATE_EVENTS, PAIRS, cells, counts

ONE = "SELECT CONFIRM(a, b) FROM ev"
KEYS = "(VALUES (0), (1), (2)) AS o(k)"

SELECTS = [
    ONE,
    "from EV select confirm(A, B);",
    'SELECT "confirm"(a, b) FROM ev',
    "SELECT CONFIRM /* ( */ (a -- )\n, b) -- CONFIRM(\r FROM ev -- end",
    "SELECT /*+ a hint */ CONFIRM(a, b), FROM ev WHERE item <> 'CONFIRM(' AND item <> $$é🦆'$$",
    "\ufeffSELECT\u00a0CONFIRM(a,\u200bb) FROM ev",
    f"(({ONE}))",
    f"WITH c AS ({ONE}) FROM c",
    "WITH c AS (FROM ev), d AS MATERIALIZED (FROM c) SELECT CONFIRM(a, b) FROM d",
    "WITH c AS (FROM ev LIMIT 1) FROM (WITH c AS (FROM ev) SELECT CONFIRM(a, b) FROM c)",
    "WITH c AS (FROM ev) SELECT CONFIRM(a, b) FROM query_table('c')",
    "WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 39) "
    "SELECT CONFIRM(i % 2 = 0, i % 4 = 0 OR i % 5 = 0) FROM r",
    f"{ONE} UNION {ONE}",
    f"{ONE} INTERSECT ({ONE} LIMIT 1)",
    f"{ONE} WHERE id < 9 UNION ALL {ONE} ORDER BY n11 DESC LIMIT 1",
    "SELECT CONFIRM(first_value(a) OVER w, b) FROM ev WINDOW w AS (PARTITION BY id)",
    "SELECT CONFIRM(ev.a, o.b) FROM ev JOIN ev AS o USING (id)",
    "SELECT CONFIRM(s.a, a) FROM (SELECT {'a': a} AS s, b AS a FROM ev)",
    'SELECT CONFIRM("É", "é") FROM (SELECT a AS "É", b AS "é" FROM ev)',
    "SELECT CONFIRM(coalesce(*COLUMNS('^a$')), b) FROM ev",
]


@pytest.mark.parametrize("query", SELECTS)
def test_in_a_select(con, query):
    assert counts(con.sql(query)) == [ALL]


@pytest.mark.parametrize("query", SELECTS)
def test_the_expansion_runs_without_us(con, query):
    with duckdb.connect() as plain:
        assert counts(plain.execute(CREATE_EVENTS).sql(con.expand(query))) == [ALL]


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE TABLE r AS {ONE}",
        f"CREATE TEMP TABLE r AS ({ONE}) WITH DATA",
        f"CREATE VIEW r AS {ONE}",
        f"CREATE TABLE r AS {ONE} WITH NO DATA; INSERT INTO r {ONE} RETURNING n11",
        f"CREATE TABLE r AS {ONE} LIMIT 0; "
        "WITH c AS (FROM ev) INSERT INTO r BY NAME FROM c SELECT CONFIRM(a, b)",
        f"COPY ({ONE}) TO 'r.parquet'; CREATE VIEW r AS FROM 'r.parquet'",
        "CREATE TABLE new AS FROM ev;; CREATE TABLE r AS SELECT CONFIRM(a, b) FROM new; -- end",
    ],
)
def test_in_a_statement(con, script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert counts(con.execute(script).sql("FROM r")) == [ALL]


def test_a_view_stays_current(con):
    con.execute(f"CREATE VIEW r AS {ONE}; DELETE FROM ev WHERE g > 0")
    assert counts(con.sql("FROM r")) == BY_G[:1]


def test_earlier_queries_of_a_script_run_to_their_end(con):
    script = f"CREATE SEQUENCE s; SELECT nextval('s') FROM range(500000); {ONE}"
    con.execute(script).fetchall()
    assert con.sql("SELECT currval('s')").fetchall() == [(500000,)]


def test_explain_and_describe(con):
    assert "n11" in con.sql(f"EXPLAIN {ONE}").fetchall()[0][1]
    assert [row[0] for row in con.sql(f"DESCRIBE {ONE}").fetchall()][:3] == ["x", "y", "n11"]


@pytest.mark.parametrize(
    "query",
    [
        f"FROM {KEYS}, LATERAL ({ONE} WHERE g = k) ORDER BY k",
        f"FROM {KEYS} LEFT JOIN LATERAL ({ONE} WHERE ev.g = o.k) ON true ORDER BY k",
        f"FROM {KEYS} CROSS JOIN (SELECT CONFIRM(a, b) FROM (FROM ev WHERE g = k)) ORDER BY k",
        f"FROM {KEYS}, (SELECT CONFIRM(CASE WHEN g = k THEN a END, b) FROM ev) ORDER BY k",
        f"WITH c AS (FROM {KEYS}) FROM c, (SELECT CONFIRM(if(g = k, a, NULL), b) FROM ev) "
        "ORDER BY k",
        f"SELECT s.* FROM (SELECT k, (SELECT r FROM ({ONE} WHERE g = k) AS r) AS s FROM {KEYS}) "
        "ORDER BY k",
        f"CREATE MACRO m(k) AS TABLE {ONE} WHERE g = k; "
        "FROM m(0) UNION ALL FROM m(1) UNION ALL FROM m(2)",
    ],
)
def test_correlated(con, query):
    assert counts(con.sql(query)) == BY_G


def test_correlated_with_an_update(con):
    con.execute(f"CREATE TABLE r AS SELECT k, 0 AS n FROM {KEYS}")
    con.execute(f"UPDATE r SET n = (SELECT n11 FROM ({ONE} WHERE g = r.k))")
    assert con.sql("SELECT n FROM r ORDER BY k").fetchall() == [row[:1] for row in BY_G]


@pytest.mark.parametrize("counting", ["sql", "kernel"])
def test_confirm_of_confirm(con, counting):
    con.counting = counting
    query = """
        WITH pairs AS (SELECT CONFIRM(item, item, per := basket) FROM ev)
        SELECT CONFIRM(x < y, n11 > 6) FROM pairs"""
    rows = [(x < y, n11 > 6) for x, y, n11 in PAIRS]
    expected = tuple(rows.count((x, y)) for x in (True, False) for y in (True, False))
    assert counts(con.sql(query)) == [expected]


@pytest.mark.parametrize(
    ("query", "params"),
    [
        (
            "SELECT CONFIRM(g = ?, b, level := ?) FROM ev WHERE id > ? OFFSET ? LIMIT ?",
            [1, 0.9, 7, 0, 5],
        ),
        ("SELECT CONFIRM(g = $2, b) FROM ev WHERE id > ? 1 AND $ 2 = 1", (7, 1)),
        ("SELECT CONFIRM(g = $G, b) FROM ev WHERE id>$low+$g-$g", {"g": 1, "LOW": 7}),
        ("FROM (FROM ev WHERE id > ?) SELECT CONFIRM(g = ?, b, measures := ?)", [7, 1, ["phi"]]),
    ],
)
def test_parameters(con, query, params):
    expected = cells(lambda i: i > 7, x=lambda i: i % 3 == 1)
    assert counts(con.sql(query, params=params)) == [expected]
    assert con.execute(query, params).fetchone()[2:6] == expected


def test_missing_parameters_are_named(con):
    with pytest.raises(duckconfirm.Error, match=r"parameters are \$1, \$2, but .* for \$1\."):
        con.execute("SELECT CONFIRM(g = ?, b) FROM ev WHERE id > ?", [1])


def test_executemany(con):
    con.execute(f"CREATE TABLE r AS SELECT {COUNTS} FROM ({ONE}) LIMIT 0")
    con.executemany(f"INSERT INTO r SELECT {COUNTS} FROM ({ONE} WHERE g = ?)", [[0], [1], [2]])
    assert con.sql("FROM r").fetchall() == BY_G


def test_prepare(con):
    con.execute(f"PREPARE p AS {ONE} WHERE g = ?")
    assert [con.execute(f"EXECUTE p({g})").fetchone()[2:6] for g in range(3)] == BY_G


def test_prepare_bins_as_a_query_with_values_does(con):
    con.execute("PREPARE p AS SELECT CONFIRM([id], b) FROM ev WHERE id >= ?")
    assert len(con.execute("EXECUTE p(0)").fetchall()) == 5


def test_execute_drops_an_unread_result(con):
    con.execute("CREATE SEQUENCE s; BEGIN")
    con.execute("SELECT nextval('s') FROM range(1000000)").fetchone()
    assert con.execute(ONE).fetchone()[2:6] == ALL
    assert con.execute("SELECT confirm(a, b).n11 FROM ev").fetchone() == ALL[:1]
