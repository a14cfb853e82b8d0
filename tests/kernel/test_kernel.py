"""What only the kernel meets: odd units, spilling, and the choice of it."""

import numpy as np
import pyarrow as pa
import pytest

import duckconfirm
from tests.support import brute_force as brute
from tests.support.logs import random_log
from tests.support.processes import python
from tests.support.strategies import KERNEL


@pytest.mark.parametrize("way", ["kernel_cooccurrence", "sql_cooccurrence"])
@pytest.mark.parametrize(
    "unit",
    [
        "CAST(md5(CAST(unit AS TEXT)) AS UUID)",
        "CAST(unit AS HUGEINT) * 18446744073709551616",
        "DATE '2020-01-01' + CAST(unit AS INT)",
        "CASE WHEN unit IS NOT NULL THEN {a: unit // 3, b: CAST(unit % 3 AS TEXT)} END",
        "repeat('k', 300) || unit",
        "(CASE WHEN time % 2 = 0 THEN 'U' ELSE 'u' END || unit) COLLATE nocase",
        "CASE WHEN time % 2 = 0 AND unit = -50 THEN -0e0 ELSE unit + 50e0 END",
    ],
)
def test_units_of_any_type(con, way, unit):
    log = random_log(5)
    con.from_arrow(pa.Table.from_pylist(log)).create("t")
    con.counting = way
    rows = con.sql(f"SELECT CONFIRM(item, item, per := {unit}) FROM t").fetchall()
    tables = {
        pair: brute.total(strata)
        for pair, strata in brute.unit_strata(log, "item", "item", ["unit"]).items()
    }
    assert {row[:2]: row[2:6] for row in rows} == {
        pair: table for pair, table in tables.items() if table[0]
    }


@pytest.mark.parametrize(("options", "spills"), [("", 1), (", adjust := [unit < 0]", 3)])
def test_rows_past_the_memory_limit_spill_and_leave_nothing(tmp_path, monkeypatch, options, spills):
    from duckconfirm.counting.kernel.runtime.memory import Memory

    files, real = [], Memory._temporary_file
    monkeypatch.setattr(
        Memory, "_temporary_file", lambda self: files.append(real(self)) or files[-1]
    )
    con = duckconfirm.connect(
        config={"memory_limit": "48MB", "temp_directory": str(tmp_path / "spill"), "threads": 2}
    )
    con.counting = KERNEL
    # Unit u holds events u % 5 and 5 + u % 2, three times each.
    rows = con.sql(
        f"SELECT CONFIRM(event, event, per := unit{options}) FROM (SELECT i % 500000 AS unit, "
        "CASE WHEN i < 1500000 THEN unit % 5 ELSE 5 + unit % 2 END AS event "
        "FROM range(3000000) AS t(i)) HAVING x < y"
    ).fetchall()
    assert [row[2:6] for row in rows] == [(50_000, 50_000, 200_000, 200_000)] * 10
    assert len(files) == spills
    assert all(file.closed for file in files)
    con.close()  # DuckDB keeps a file of its own there until then
    assert list(tmp_path.rglob("*")) == []


CRAWLER = (
    "(SELECT i // 2 AS unit, i % 4 AS event FROM range(40) t(i) UNION ALL SELECT -1, * "
    "FROM range(50000))"
)


def test_a_crawler_is_counted_once_its_rare_events_are_pruned(con):
    rows = con.sql(
        f"SELECT CONFIRM(event, event, per := unit, min_count := 2) FROM {CRAWLER} ORDER BY x"
    ).fetchall()
    assert [row[:6] for row in rows] == [(x, x ^ 1, 11, 0, 0, 10) for x in range(4)]


@pytest.mark.parametrize(
    ("options", "source", "cause"),
    [
        ("", CRAWLER, "the unit -1 alone holds 50,?000 distinct events"),
        (
            ", min_count := 0",
            "(SELECT i AS unit, i AS event FROM range(50000) t(i))",
            "every event against",
        ),
        (", min_count := 2", "(FROM range(2) a(unit), range(9000) b(event))", "at least"),
    ],
)
def test_a_result_that_cannot_fit_is_refused(con, options, source, cause):
    con.execute("SET memory_limit = '500MB'")
    with pytest.raises(duckconfirm.Error, match=f"{cause}.*Raise `min_count`"):
        con.sql(f"SELECT CONFIRM(event, event, per := unit{options}) FROM {source}")


def test_the_kernel_is_chosen_by_the_data():
    code = """
import sys, duckconfirm
for rows in (5_000, 2_000_000):
    query = f"SELECT CONFIRM(i % 9, i % 9, per := i // 4) FROM range({rows}) t(i)"
    duckconfirm.sql(query).fetchall()
    print([name for name in ("numba", "numpy", "pyarrow", "pandas") if name in sys.modules])
"""
    small, large = python(code).splitlines()
    assert small == "[]"
    assert "numba" in large


def test_middling_queries_load_the_kernel_in_the_end_and_small_ones_never():
    code = """
import sys, duckconfirm
for rows, times in ((150_000, 9), (500_000, 1), (500_000, 2)):
    for _ in range(times):
        duckconfirm.sql(f"SELECT CONFIRM(i % 9, i % 9, per := i // 4) FROM range({rows}) t(i)")
    print("numba" in sys.modules)
"""
    assert python(code).split() == ["False", "False", "True"]


def test_text_is_numbered_exactly_whatever_its_length():
    from duckconfirm.counting.kernel.ingest.dictionary import Factorized

    # Enough to outgrow the first table, with labels that differ only far from their start.
    labels = [None, "", *("k" * (n % 41) + str(n // 41) + "\0" * (n % 2) for n in range(40_000))]
    column = pa.array(["skipped", *labels, *reversed(labels)])[1:]
    numbered = Factorized.of({"label": column}, len(column))
    assert numbered.count == len(set(labels))
    assert numbered.values["label"].take(pa.array(numbered.codes)).equals(column)


@pytest.mark.parametrize("type_", [pa.int64(), pa.large_string(), pa.decimal128(20, 0)])
def test_a_dictionary_keeps_its_numbers_across_batches_and_contexts(type_):
    from duckconfirm.counting.kernel.ingest.dictionary import Dictionary

    rng, dictionary, number_of = np.random.default_rng(3), Dictionary(), {}
    for _ in range(4):
        values, contexts = rng.integers(-9000, 9000, 50_000), rng.integers(0, 5, 50_000, np.int32)
        column = pa.array(values << 48, mask=values % 97 == 0).cast(type_)
        codes, _ = dictionary.encode(column, contexts)
        keys = zip(column.to_pylist(), contexts.tolist(), strict=True)
        assert codes.tolist() == [number_of.setdefault(key, len(number_of)) for key in keys]
