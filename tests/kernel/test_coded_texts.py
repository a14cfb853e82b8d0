"""A large Parquet file's text reaches the kernel as ENUM codes where Arrow cannot read it."""

import duckdb
import pytest

import duckconfirm
from duckconfirm.engines.duckdb.kernel.coded_texts import CodedTexts

ROWS = 1_000_000
# Each has a value that the first rows do not show, or one that is hard to write in an ENUM.
COLUMNS = {
    "a": "if(i % 99991 = 99990, 'late ' || i % 3, 'v' || nullif(hash(i, 1) % 5, 0))",
    "b": "['it''s', '', 'A', 'a', '$1 {x} \\', '\u00e9', ')); --'][(1 + hash(i, 2) % 7)::INT]",
    "c": "CASE WHEN i > 900000 THEN NULL ELSE 'w' || hash(i, 3) % 256 END",
    "d": "'nul' || chr(0) || hash(i, 4) % 2",
    "e": "CASE WHEN i > 500000 THEN 'only later' || hash(i, 5) % 2 END",
    "y": "hash(i, 6) % 3 = 0",
    "g": "CAST(hash(i, 7) % 2 AS INT)",
    "unit": "CAST(hash(i, 8) % 400000 AS INT)",
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """A glob, which only DuckDB reads."""
    path = tmp_path_factory.mktemp("coded") / "rows.parquet"
    columns = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
    duckdb.connect().execute(f"COPY (SELECT {columns} FROM range({ROWS}) t(i)) TO '{path}'")
    return path.with_name("*.parquet")


@pytest.fixture
def coded(monkeypatch):
    """How many columns each scan fetched as codes."""
    counts, decoded = [], CodedTexts.decoded

    def noting(self, batches):
        counts.append(len(self.values))
        return decoded(self, batches)

    monkeypatch.setattr(CodedTexts, "decoded", noting)
    return counts


def counts(call, source, counting, settings="SET threads = 2"):
    with duckconfirm.connect() as con:
        con.counting = counting
        con.execute(settings)
        rows = f"SELECT g, {call} FROM {source} GROUP BY g"
        return con.sql(f"SELECT g, x, y, n11, n10, n01, n00 FROM ({rows}) ORDER BY ALL").fetchall()


@pytest.mark.parametrize(
    ("call", "strategy", "columns"),
    [
        ("CONFIRM([a, b, c, d, e], y)", "kernel_column_scan", 3),
        ("CONFIRM([a, b, d, e], [a, b, d, e])", "kernel_crosstab", 2),
        ("CONFIRM(a, b, per := unit)", "kernel_cooccurrence", 2),
    ],
)
def test_codes_give_the_counts_of_sql(file, coded, call, strategy, columns):
    assert counts(call, f"'{file}'", strategy) == counts(call, f"'{file}'", "sql") != []
    assert coded == [columns]


def test_rules_from_codes_equal_those_from_text(file, coded):
    call = "RULES([a, b, e], y, keep := 'all', min_count := 1)"
    filtered = f"(FROM '{file}' WHERE hash(unit) <> 1)"
    assert counts(call, f"'{file}'", "auto") == counts(call, filtered, "auto") != []
    assert coded == [2, 0]


@pytest.mark.parametrize(
    "settings",
    [
        "SET arrow_large_buffer_size = true",
        "SET arrow_output_version = '1.4'; SET produce_arrow_string_view = true; "
        "SET arrow_output_list_view = true",
        "SET arrow_lossless_conversion = true; SET preserve_insertion_order = false",
    ],
)
def test_arrow_settings_change_no_count(file, coded, settings):
    call = "CONFIRM([a, b], y)"
    found = counts(call, f"'{file}'", "kernel_column_scan", settings)
    assert found == counts(call, f"'{file}'", "sql")
    assert coded == [2]
