"""A file that version 0.1.0 filled stays whole when this version is installed over it."""

import subprocess
import sys

import duckdb
import pytest

from duckconfirm.cli import main
from tests.bi.clients import DUCKDB_1_4, answers_of
from tests.support.data import release

FILL = """
import duckconfirm
duckconfirm.install("shop.duckdb")
duckconfirm.connect("shop.duckdb").execute('''
    CREATE TABLE sales AS SELECT i // 3 AS basket, i * i % 7 AS item FROM range(99) AS t(i);
    CREATE VIEW plain AS SELECT CONFIRM(item, item, per := basket) FROM sales;
    CREATE VIEW busy AS SELECT CONFIRM(item, item, per := basket, adjust_activity := true)
        FROM sales;
    CREATE VIEW by_macro AS FROM confirm_pairs('sales', basket, item);
    CREATE VIEW by_position AS FROM confirm_pairs('sales', basket, item, 2);
    CREATE MACRO common(few) AS TABLE FROM confirm_pairs('sales', basket, item, min_count := few);
    CREATE MACRO against(name) AS TABLE FROM confirm('sales', name, basket % 2);
    CREATE SCHEMA board;
    CREATE VIEW board."on top" AS FROM by_macro WHERE n11 > 0;
    COMMENT ON VIEW by_macro IS 'Mine';
    COMMENT ON COLUMN by_macro.rr IS 'Mine too';
''').close()
"""
VIEWS = ("plain", "busy", "by_macro", 'board."on top"', "by_position", "common(2)", "against(item)")


@pytest.fixture
def shop(tmp_path):
    subprocess.run([sys.executable, "-c", FILL], cwd=release("22aa07c", tmp_path), check=True)
    return tmp_path / "shop.duckdb"


def test_views_keep_their_rows_and_the_outdated_one_is_named(shop, capfd):
    queries = {view: f"SELECT x, y, n11, rr FROM {view} ORDER BY ALL" for view in VIEWS}
    before = answers_of(DUCKDB_1_4, shop, queries)
    assert main(["install", str(shop)]) == 0
    assert capfd.readouterr().err.endswith("Create them again: busy.\n")
    assert answers_of(DUCKDB_1_4, shop, queries) == before
    assert all(isinstance(rows, list) and rows for rows in before.values())
    with duckdb.connect(shop) as con:
        comments = "SELECT comment FROM duckdb_views() UNION SELECT comment FROM duckdb_columns()"
        assert {("Mine",), ("Mine too",)} <= set(con.sql(comments).fetchall())
