"""Transactions, threads, restricted databases, and what errors leave behind."""

import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import duckconfirm
from tests.trust.events import ALL, BY_G, CREATE_EVENTS, PAIRS, PAIRS_QUERY, counts

FISHER = "SELECT fisher_p(3, 0, 0, 3)"
FISHER_P = [(pytest.approx(2 / 20),)]  # two extreme tables among C(6, 3)
OBJECTS = """
    SELECT table_name FROM duckdb_tables() UNION ALL
    SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY ALL"""
LARGE = """
    SELECT CONFIRM(item, item, per := basket) FROM (
        SELECT hash(i) % 1000000 AS basket, hash(i + 1) % 50 AS item FROM range(8000000) AS t(i)
    )"""


def test_uncommitted_rows_are_counted_and_can_be_rolled_back(counter):
    counter.execute("BEGIN; INSERT INTO ev (basket, item) VALUES (99, 'y'), (99, 'z')")
    assert counter.sql(PAIRS_QUERY).fetchall() == [*PAIRS, ("y", "z", 1), ("z", "y", 1)]
    assert counter.cursor().sql(PAIRS_QUERY).fetchall() == PAIRS
    assert counter.rollback().sql(PAIRS_QUERY).fetchall() == PAIRS


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_python_measure_first_used_in_a_transaction(con, ending):
    con.execute("BEGIN; SELECT abs(1)").fetchall()
    assert con.execute(FISHER).fetchall() == FISHER_P
    assert con.cursor().execute(FISHER).fetchall() == FISHER_P
    assert con.execute(f"{ending}; {FISHER}").fetchall() == FISHER_P


def survives(con, method, query):
    con.execute("BEGIN")
    with pytest.raises(duckdb.Error):
        getattr(con, method)(query).fetchall()
    try:
        return con.execute("SELECT true").fetchall()[0][0]
    except duckdb.TransactionException:
        return False
    finally:
        con.rollback()


@pytest.mark.parametrize("method", ["sql", "execute"])
@pytest.mark.parametrize(
    ("ours", "alike"),
    [
        ("CONFIRM(nope, b)", "nope"),
        ("CONFIRM(a, b, nope := 1)", "abs(nope := 1, 2)"),
        ("CONFIRM(item::INT, item, per := basket)", "item::INT"),
    ],
)
def test_an_error_leaves_the_transaction_as_duckdb_would(counter, method, ours, alike):
    expected = survives(counter.native, method, f"SELECT {alike} FROM ev WHERE id > 0")
    assert survives(counter, method, f"SELECT {ours} FROM ev") == expected
    assert counter.sql(OBJECTS).fetchall() == [("ev",)]
    assert counter.sql(PAIRS_QUERY).fetchall() == PAIRS


def test_cursors_in_threads(counter):
    def work(g):
        with counter.cursor() as cursor:
            table = counts(cursor.sql("SELECT CONFIRM(a, b) FROM ev WHERE g = ?", params=[g]))
            return table, cursor.sql(PAIRS_QUERY).fetchall(), cursor.sql(FISHER).fetchall()

    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(work, [0, 1, 2] * 2))
    assert results == [([table], PAIRS, FISHER_P) for table in BY_G] * 2


@pytest.mark.parametrize("counting", ["sql", "kernel"])
@pytest.mark.parametrize("read_only", [True, False])
def test_two_connections_write_nothing_into_the_file(tmp_path, counting, read_only):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as native:
        native.execute(CREATE_EVENTS)
    before = path.read_bytes()
    for con in [duckconfirm.connect(path, read_only=read_only) for _ in range(2)]:
        con.counting = counting
        assert con.sql(PAIRS_QUERY).fetchall() == PAIRS
        assert con.sql(FISHER).fetchall() == FISHER_P
        con.close()
        gc.collect()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_no_file_is_read_without_external_access(counter, tmp_path):
    (tmp_path / "sales.csv").write_text("secret,header\n1,2\n")
    counter.execute("SET enable_external_access = false; SET lock_configuration = true")
    assert counter.sql(PAIRS_QUERY).fetchall() == PAIRS
    assert counter.sql(FISHER).fetchall() == FISHER_P
    with pytest.raises(duckdb.PermissionException):
        counter.sql(f"SELECT CONFIRM(a, b) FROM read_csv('{tmp_path / 'sales.csv'}')")


def test_no_extension_is_loaded(counter):
    loaded = "SELECT extension_name FROM duckdb_extensions() WHERE loaded ORDER BY ALL"
    counter.execute("SET autoinstall_known_extensions = false")
    before = counter.sql(loaded).fetchall()
    counter.sql(
        "SELECT CONFIRM(COLUMNS(*), COLUMNS(*), measures := ['q_value']) FROM ev"
    ).fetchall()
    assert counter.sql(PAIRS_QUERY).fetchall() == PAIRS
    assert counter.sql(loaded).fetchall() == before


@pytest.mark.parametrize("spill", ["''", "'{}/file/spill'"], ids=["no disk", "unusable disk"])
def test_running_out_of_room(counter, tmp_path, spill):
    (tmp_path / "file").touch()
    counter.execute(f"SET temp_directory = {spill.format(tmp_path)}; SET memory_limit = '40MB'")
    with pytest.raises(duckdb.Error, match=r"(?i)memory|directory"):
        counter.sql(LARGE).fetchall()
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    assert counter.sql(OBJECTS).fetchall() == [("ev",)]
    assert counter.execute("SET memory_limit = '1GB'").sql(PAIRS_QUERY).fetchall() == PAIRS


def test_a_thousand_queries_keep_no_memory(con):
    def run(times):
        for number in range(times):
            con.counting = ("auto", "kernel")[number // 50 % 2]
            if number % 50 == 0:
                assert con.execute(PAIRS_QUERY).fetchall() == PAIRS
            else:
                query = f"SELECT support(n, n, n, n + {number}) FROM (SELECT 1 AS n)"
                assert con.sql(query).fetchall() == [(pytest.approx(1 / (4 + number)),)]
        assert counts(con.sql("SELECT CONFIRM(a, b) FROM ev")) == [ALL]
        gc.collect()
        in_duckdb = con.sql("SELECT sum(memory_usage_bytes) FROM duckdb_memory()").fetchall()[0][0]
        return in_duckdb + tracemalloc.get_traced_memory()[0]

    con.execute(CREATE_EVENTS)
    before = run(51)
    tracemalloc.start()
    try:
        assert run(1000) - before < 100_000
    finally:
        tracemalloc.stop()
