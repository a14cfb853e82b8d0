"""A connection's settings change no answer, and a failing source fails as it does in SQL."""

import duckdb
import pytest

import duckconfirm
from tests.support.closeness import close
from tests.support.strategies import KERNEL

BITS = f"[{', '.join(f'age % {k} = 0' for k in range(2, 10))}]"
QUERIES = {
    "screening": "SELECT g, CONFIRM([age, word], y, adjust := [word IS NULL]) FROM t GROUP BY g",
    "units": "SELECT g, CONFIRM(word, word, per := [age, y]) FROM t GROUP BY g",
    "bits": f"SELECT g, CONFIRM({BITS}, {BITS}) FROM t GROUP BY g",
    "measures": "SELECT CONFIRM([word, age, g AND NULL], if(g, y, NULL), "
    "measures := ['q_value', 'conv2', 'j_measure']) FROM t",
    "conv2": "SELECT conv2(99, 1, 1, 99), conv2(1, 0, 0, 1)",
}


@pytest.fixture
def con(con):
    con.execute(
        "CREATE TABLE t AS SELECT nullif(i % 3, 2) = 1 AS g, hash(i) % 4 = 0 AS y, "
        "CAST(hash(i, 1) % 70 AS INT) AS age, "
        "repeat('word', CAST(nullif(hash(i, 2) % 6, 0) AS INT)) AS word FROM range(400) AS r(i)"
    )
    return con


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.parametrize(
    "setting",
    [
        "arrow_large_buffer_size = true",
        "arrow_lossless_conversion = true",
        "arrow_output_version = '1.4'; SET produce_arrow_string_view = true",
        "default_order = 'DESC'",
        "default_null_order = 'NULLS_FIRST'",
        "integer_division = true",
    ],
)
def test_a_setting_changes_no_answer(con, both_ways, setting, name):
    expected = sorted(both_ways(con, QUERIES[name])[1], key=_labels)
    con.execute(f"SET {setting}")
    for rows in both_ways(con, QUERIES[name]):
        assert sorted(rows, key=_labels) == close(expected)


def _labels(row):
    return repr(row[:5])


@pytest.mark.parametrize("call", ["[{0}, age], y", "[age, y], {0}", "{0}, {0}, per := age"])
def test_json_is_counted_as_its_text(con, both_ways, call):
    as_json = both_ways(
        con, f"SELECT CONFIRM({call.format('j')}) FROM (SELECT *, to_json(g) j FROM t)"
    )
    assert as_json[0]
    assert as_json[0] == close(as_json[1])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("[i > 1, i > 2], i > 3, weight := 999998 - i", duckconfirm.Error, "^-1 is not a count"),
        ("[i > 1, CAST(i AS INT) * 2148 > 2], i > 3", duckdb.OutOfRangeException, "Overflow"),
        (
            "i % 3, i % 3, per := CAST(if(i < 999999, '1', 'x') AS INT)",
            duckdb.ConversionException,
            "Could not convert",
        ),
    ],
)
def test_an_error_late_in_the_rows_keeps_its_kind(con, call, kind, message):
    con.counting = KERNEL
    with pytest.raises(kind, match=message):
        con.execute(f"SELECT CONFIRM({call}) FROM range(1000000) AS r(i)")
