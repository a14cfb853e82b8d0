"""Arrow reads a Parquet file's text only where that gives just what DuckDB would."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import duckconfirm
from duckconfirm.engines.duckdb.kernel import parquet_columns, scan
from duckconfirm.engines.duckdb.kernel.parquet_columns import ParquetColumns
from tests.support.strategies import KERNEL, NONE_CAN_COUNT

# `a` has NULLs and values that come late, and `c` has row groups of nothing but NULL.
ROWS = """
SELECT i // 9 AS unit, CAST(hash(i, 8) % 2000 AS INT) AS shuffled,
  if(i % 7001 = 7000, 'late ' || i % 3, 'v' || nullif(hash(i, 1) % 5, 0)) AS a,
  ['it''s', '', 'A', 'a', '\u00e9', 'a rather long label'][(1 + hash(i, 2) % 6)::INT] AS b,
  if(i > 9000, NULL, 'w' || hash(i, 3) % 300) AS c, hash(i, 6) % 3 = 0 AS y,
  CAST(hash(i, 7) % 2 AS INT) AS g, CAST(hash(i, 9) % 4 AS INT) AS k
FROM range(20000) AS t(i)
"""
PAIRS = "CONFIRM(a, b, per := unit)"


def by_duckdb(rows, path):
    duckdb.from_arrow(rows).write_parquet(str(path), row_group_size=4096)


def by_arrow(rows, path, **options):
    pq.write_table(rows, path, row_group_size=3000, **options)


def with_unused_categories(rows, path):
    frame = rows.to_pandas()
    frame["b"] = pd.Categorical(frame["b"], ["never", *set(frame["b"])])
    frame.to_parquet(path, row_group_size=7000)


WRITERS = {
    "duckdb": by_duckdb,
    "arrow": by_arrow,
    "dictionaries that overflow": lambda *to: by_arrow(
        *to, dictionary_pagesize_limit=64, write_batch_size=100
    ),
    "no dictionaries": lambda *to: by_arrow(*to, use_dictionary=False),
    "pandas": with_unused_categories,
    "polars": lambda rows, path: pl.from_arrow(rows).write_parquet(path, row_group_size=5000),
}


@pytest.fixture(scope="module")
def rows():
    return duckdb.connect().sql(ROWS).to_arrow_table()


@pytest.fixture
def file(rows, tmp_path):
    by_arrow(rows, tmp_path / "rows.parquet")
    return tmp_path / "rows.parquet"


@pytest.fixture(autouse=True)
def read(monkeypatch):
    """The file's columns that Arrow has read."""
    fields, batches = [], ParquetColumns.batches

    def noting(self, *arguments):
        fields.extend(self.fields.values())
        return batches(self, *arguments)

    monkeypatch.setattr(scan, "_ROWS_WORTH_CODING", 1)
    monkeypatch.setattr("duckconfirm.binder.source._SMALL", 1)
    monkeypatch.setattr(ParquetColumns, "batches", noting)
    return fields


def counts(call, source, counting=KERNEL, settings="SET threads = 2"):
    with duckconfirm.connect() as con:
        con.counting = counting
        con.execute(settings)
        query = f"SELECT x, y, n11, n10, n01, n00 FROM (SELECT {call} FROM {source}) ORDER BY ALL"
        return con.sql(query).fetchall()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("call", "rest", "fields"),
    [
        (PAIRS, "", {"a", "b"}),
        ("CONFIRM(c, c, per := shuffled)", "", {"c"}),
        ("g, CONFIRM(t.b, t.b, per := t.unit)", "AS t GROUP BY g", {"b"}),
        ("CONFIRM([c, a, k, b], y)", "", {"a", "b", "c"}),
        ("CONFIRM([a, upper(b)], y, weight := g + 1)", "", set()),
        ("g, CONFIRM([a, b], [b, c])", "GROUP BY g", {"a", "b", "c"}),
    ],
)
def test_any_writers_file_gives_the_counts_of_sql(rows, tmp_path, read, writer, call, rest, fields):
    WRITERS[writer](rows, path := tmp_path / "rows.parquet")
    source = f"'{path}' {rest}"
    assert counts(call, source) == counts(call, source, "sql") != []
    assert set(read) - {"unit"} == fields


def test_rules_equal_those_of_duckdbs_reading(file, read):
    call = "RULES([a, b], y, keep := 'all', min_count := 1)"
    assert counts(call, f"read_parquet('{file}')") == counts(call, f"(FROM '{file}')") != []
    assert read == ["a", "b"]


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        ("'{}' WHERE g = 1", "RESET threads"),
        ("'{}' AS t(unit, shuffled, b, a)", "RESET threads"),
        ("read_parquet('{}', binary_as_string = true)", "RESET threads"),
        ("'{}'", "SET preserve_insertion_order = false"),
        ("'{}'", "SET default_collation = 'nocase'"),
        ('"{}"', "CREATE VIEW \"{0}\" AS SELECT unit, a, b FROM read_parquet('{0}.other')"),
    ],
)
def test_anything_but_the_file_as_it_is_stays_with_duckdb(rows, file, read, source, settings):
    by_arrow(rows.set_column(2, "a", rows["c"]), f"{file}.other")
    source, settings = source.format(file), settings.format(file)
    kernel, sql = (
        sorted(row[2:] for row in counts(PAIRS, source, way, settings)) for way in ("kernel", "sql")
    )
    assert kernel == sql != []
    assert read == []


def test_a_row_group_that_is_large_for_the_memory_limit_stays_with_duckdb(rows, tmp_path, read):
    pq.write_table(rows, path := tmp_path / "rows.parquet")
    assert counts(PAIRS, f"'{path}'", KERNEL, "SET threads = 32; SET memory_limit = '40MB'")
    assert read == []


def test_interrupt_stops_a_query_that_duckdb_has_no_part_in(file, monkeypatch):
    query, plain = f"SELECT {PAIRS} FROM '{file}'", parquet_columns._plain
    with duckconfirm.connect() as con:
        con.counting = KERNEL
        with monkeypatch.context() as patch:
            patch.setattr(
                parquet_columns, "_plain", lambda column: con.interrupt() or plain(column)
            )
            with pytest.raises(duckdb.InterruptException):
                con.sql(query)
        assert con.sql(query).fetchall()


def test_a_hive_partition_hides_the_files_column(rows, tmp_path, read):
    (tmp_path / "a=only").mkdir()
    by_arrow(rows, path := tmp_path / "a=only" / "rows.parquet")
    assert {x for x, *_ in counts(PAIRS, f"'{path}'")} == {"only"}


def test_rows_with_no_unit_are_left_out(rows, tmp_path):
    units = pa.array(None if unit % 5 == 0 else unit for unit in rows["unit"].to_pylist())
    by_arrow(rows.set_column(0, "unit", units), path := tmp_path / "rows.parquet")
    assert counts(PAIRS, f"'{path}'") == counts(PAIRS, f"'{path}' WHERE unit % 5 <> 0", "sql")


def test_text_that_is_not_utf8_gets_duckdbs_error(rows, tmp_path, read):
    texts = [*rows["b"].cast(pa.binary()).to_pylist()[:-1], b"\xff"]
    damaged = rows.set_column(3, "b", pa.array(texts).view(pa.string()))
    by_arrow(pa.concat_tables([rows] * 12 + [damaged]), path := tmp_path / "rows.parquet")
    with pytest.raises(duckdb.Error, match="UTF8"):
        counts(PAIRS, f"'{path}'", "kernel", "SET threads = 1")
    assert read == ["unit", "a", "b"]


def test_an_index_past_the_dictionary_gets_duckdbs_error(tmp_path, read):
    """Three values take two bits each, so a byte of ones points past them."""
    rows = pa.table({"unit": range(90_000), "a": ["p", "q", "r"] * 30_000})
    by_arrow(rows, path := tmp_path / "rows.parquet", compression="none")
    chunk, data = pq.read_metadata(path).row_group(29).column(1), bytearray(path.read_bytes())
    data[chunk.dictionary_page_offset + chunk.total_compressed_size - 20] = 255
    path.write_bytes(data)
    with pytest.raises(duckdb.Error, match=r"corrupt|out of range"):
        counts(
            "CONFIRM(a, a, per := unit, min_count := 0)", f"'{path}'", "kernel", "SET threads = 1"
        )
    assert read == ["unit", "a"]


def test_a_file_that_is_replaced_meanwhile_is_not_counted(rows, file, monkeypatch):
    fields = parquet_columns._fields

    def replacing(*arguments):
        by_arrow(rows, new := file.with_suffix(".new"))
        new.replace(file)
        return fields(*arguments)

    monkeypatch.setattr(parquet_columns, "_fields", replacing)
    with pytest.raises(duckconfirm.Error, match=NONE_CAN_COUNT):
        counts(PAIRS, f"'{file}'")
