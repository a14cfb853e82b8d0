"""Many columns against one: the kernel must cut and tally as SQL does."""

import pytest

import duckconfirm
from tests.support.closeness import close
from tests.support.strategies import KERNEL, counted_by

# Each h is a hash of the row that differs from column to column.
COLUMNS = {
    "small": "CAST(h % 4 AS INT)",
    "coded": "CAST([-1, 2, 127, 128, 999][CAST(1 + h % 5 AS INT)] AS SMALLINT)",
    "late": "CASE WHEN i > 30000 THEN nullif(h % 3, 0) * 100 ELSE 100 END::BIGINT",
    "huge": "CAST(h % 3 AS HUGEINT) << 100",
    "bit": "CAST(nullif(h % 3, 2) AS DOUBLE)",
    "flag": "nullif(h % 3, 2) = 1",
    "tenths": "CAST(h % 7 / 10 AS FLOAT)",
    "odd": "[0e0, -0e0, 'nan', '-nan', 'inf', NULL][CAST(1 + h % 6 AS INT)]::DOUBLE",
    "price": "CAST(h % 9 / 4 AS DECIMAL(30, 2))",
    "word": "'w' || nullif(h % 6, 0)",
    "day": "DATE '2020-01-01' + CAST(h % 3 AS INT)",
    "nothing": "CAST(NULL AS INT)",
    "age": "CAST(h % 70 AS TINYINT)",
    "income": "CASE h % 9 WHEN 0 THEN NULL WHEN 1 THEN 'nan' WHEN 2 THEN 'inf' ELSE h / 1e15 END",
    "mostly_zero": "CASE WHEN h % 5 > 1 THEN round((h % 3 - 1e0) / 99) ELSE h % 999 - 3e0 END",
    "height": "CAST(h % 5000 / 7 AS FLOAT)",
    "debt": "CAST(h % 50000 / 100 AS DECIMAL(9, 2))",
}
LISTED = f"[{', '.join(COLUMNS)}]"


def fill(con, rows):
    listed = ", ".join(
        f"(SELECT {sql} FROM (SELECT hash(i, '{name}') AS h)) AS {name}"
        for name, sql in COLUMNS.items()
    )
    con.execute(
        "CREATE TABLE t AS SELECT nullif(hash(i, 1) % 5, 0) > 2 AS x, hash(i, 2) % 3 = 0 AS y, "
        f"nullif(i // 700, 3) AS g, hash(i, 3) % 4 AS w, {listed} FROM range({rows}) AS r(i)"
    )


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT CONFOUNDERS(x, y, {LISTED}) FROM t",
        f"SELECT CONFOUNDERS(x, y, {LISTED}, weight := w, bins := 3) FROM t",
        f"SELECT g, CONFOUNDERS(x AND g > 1 OR NULL, y, {LISTED}) FROM t GROUP BY g",
        f"SELECT CONFIRM({LISTED}, x, weight := w, adjust := [age % 30, y]) FROM t",
        f"SELECT g, CONFIRM({LISTED}, word) FROM t GROUP BY g",
        f"SELECT CONFIRM({LISTED}, height, bins := 4) FROM t",
        "SELECT CONFIRM(income, y, bins := 300, weight := w) FROM t",
        f"SELECT DEPENDENCE({LISTED}, small) FROM t",
    ],
    ids=["plain", "weights", "groups", "strata", "text outcome", "cut outcome", "one", "whole"],
)
def test_columns_of_every_kind_give_what_sql_gives(monkeypatch, con, both_ways, query):
    monkeypatch.setattr("duckconfirm.counting.kernel.resources._BATCH_ROWS", 4096)
    fill(con, 40_000)
    kernel, sql = both_ways(con, query)
    assert len(kernel) >= len(COLUMNS) - 1
    assert kernel == close(sql)


@pytest.mark.parametrize(
    ("columns", "rows", "by_kernel"), [(24, 1_000_000, True), (1, 4_000_000, False)]
)
def test_numbers_past_the_memory_limit_spill_or_are_left_to_sql(tmp_path, columns, rows, by_kernel):
    numbers = ", ".join(f"(i + {c}) % 100" for c in range(columns))
    query = f"SELECT CONFIRM([{numbers}], i % 100 < 10) FROM range({rows}) AS t(i)"
    config = {"memory_limit": "400MB", "threads": 2, "temp_directory": str(tmp_path / "spill")}
    with duckconfirm.connect(config=config) as con:
        con.counting = KERNEL if by_kernel else "kernel"
        found = con.sql(f"SELECT x, n11, n10 FROM ({query}) WHERE n11 > 0 AND x = '0 to 19'")
        assert (("0 to 19", rows // 10, rows // 10)) in found.fetchall()
        assert by_kernel or counted_by(con, query) not in KERNEL
    assert not list(tmp_path.iterdir())


def test_weights_past_a_bigint_do_not_wrap_around(con):
    con.counting = "kernel"  # which must hand over, for SQL to refuse
    with pytest.raises(Exception, match="out of range"):
        con.sql(
            "SELECT CONFIRM([i < 0, i < -1], i < -2, weight := 9e15) FROM range(3000) AS t(i)"
        ).fetchall()


@pytest.mark.parametrize(("labels", "by_kernel"), [(10, True), (30_000, False)])
def test_long_texts_count_against_the_memory_limit(monkeypatch, labels, by_kernel):
    from duckconfirm.counting.kernel.column_scan import _Scan

    sizes, add = [], _Scan.add
    monkeypatch.setattr(
        _Scan, "add", lambda self, batch: (sizes.append(batch.columns.nbytes), add(self, batch))
    )
    texts = f"SELECT repeat('x', 3000) || i % {labels} AS text, i FROM range(150000) AS t(i)"
    with duckconfirm.connect(config={"memory_limit": "400MB", "threads": 1}) as con:
        con.counting = "kernel"
        strategy = counted_by(con, f"SELECT CONFIRM([text], i < 9) FROM ({texts})")
    assert max(sizes) < 60e6
    assert (strategy in KERNEL) == by_kernel
