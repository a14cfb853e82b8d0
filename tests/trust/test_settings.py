"""No setting of DuckDB's changes an answer. With DUCKCONFIRM_FUZZ, every query runs on each."""

import os
import random
from functools import cache

import duckdb
import pytest

import duckconfirm
from tests.support.closeness import close
from tests.trust.settings import FAR_REACHING, FIRST, OTHERS, SKIPPED

# Labels that no collation merges, and times that are stored, so that no setting changes the input.
TABLE = """
    CREATE SCHEMA other;
    CREATE TYPE size AS ENUM ('small', 'medium', 'Large');
    CREATE TEMP TABLE t AS SELECT
      i // 4 AS unit, nullif(i % 3, 2) = 1 AS g, hash(i) % 4 = 0 AS y,
      CAST(hash(i, 1) % 70 AS INT) AS age, hash(i, 3) % 1000 / 8 AS amount,
      repeat('Word', CAST(nullif(hash(i, 2) % 6, 0) AS INT)) AS word,
      CAST(['small', 'medium', 'Large'][CAST(1 + hash(i, 4) % 3 AS INT)] AS size) AS size,
      DATE '2024-03-09' + CAST(hash(i, 5) % 3 AS INT) AS day,
      to_timestamp(1710000000 + hash(i, 6) % 3 * 40000) AS moment
    FROM range(400) AS r(i)
"""
BITS = f"[{', '.join(f'age % {k} = 0' for k in range(2, 10))}]"
QUERIES = {
    "pair": "SELECT g, CONFIRM(age > 30, y, measures := ['fisher_p', 'conv2']) FROM t GROUP BY g",
    "screening": "SELECT g, CONFIRM([age, word, size], y, adjust := [day]) FROM t GROUP BY g",
    "bins": "SELECT CONFIRM(amount, y, bins := 4, weight := age) FROM t",
    "bits": f"SELECT CONFIRM({BITS}, {BITS}) FROM t",
    "units": "SELECT day, CONFIRM(word, word, per := [unit, y]) FROM t GROUP BY day",
    "times": "SELECT epoch(x), epoch(y), n11 "
    "FROM (SELECT CONFIRM(moment, moment, per := unit) FROM t)",
    "top": "SELECT CONFIRM(word, word, per := unit, adjust_activity := true) FROM t "
    "ORDER BY n11 DESC, x ASC, y ASC LIMIT 5",
    "order": "SELECT CONFIRM(word, size, per := unit, time := moment, within := INTERVAL 20 HOUR) "
    "FROM t",
    "confounders": "SELECT CONFOUNDERS(age > 30, y, [word, amount]) FROM t",
    "dependence": "SELECT DEPENDENCE([word, size], y) FROM t",
    "functions": "SELECT g, rr(age > 30, y), lift(age > 30, y) FILTER (unit > 9), "
    "confirm(age > 30, y).n11, rr(1, 0, 0, 1) FROM t GROUP BY g",
    "macros": "FROM confirm('t', word, y) UNION ALL BY NAME FROM confirm_pairs('t', unit, word)",
    "volatile": "SELECT CONFIRM(word, word, per := unit) FROM t WHERE random() < 2",
    "explain": "EXPLAIN SELECT CONFIRM(word, word, per := unit) FROM t",
    "view": "CREATE OR REPLACE TEMP VIEW v AS SELECT CONFIRM(size, y) FROM t; FROM v",
}
WAYS = [(name, counting) for name in QUERIES for counting in ("sql", "kernel")]
CASES = [(name, value) for name, values in (FAR_REACHING | OTHERS).items() for value in values]


def answer(con, name, counting):
    con.counting = counting
    rows = con.execute(QUERIES[name]).fetchall()
    return [rows[-1][:1]] if name == "explain" else sorted(rows, key=_labels)


def _labels(row):
    return [f"{value:.6f}" if isinstance(value, float) else repr(value) for value in row]


@cache
def by_default(name):
    with duckconfirm.connect() as con:
        rows = answer(con.execute(TABLE), name, "sql")
    assert rows
    return rows


def test_every_setting_has_a_value_or_a_reason():
    names = duckdb.connect().sql("SELECT lower(name) FROM duckdb_settings()").fetchall()
    assert {name for (name,) in names} <= {*FAR_REACHING, *OTHERS, *SKIPPED}


@pytest.mark.parametrize(("setting", "value"), CASES)
def test_a_setting_changes_no_answer(con, tmp_path, monkeypatch, setting, value):
    monkeypatch.chdir(tmp_path)
    con.execute(TABLE).execute("SET autoinstall_known_extensions = false")
    if setting in FIRST:
        con.execute(f"SET {FIRST[setting]}")
    con.execute(f"SET {setting} = {value.format(folder=tmp_path)}")
    is_sampled = setting in OTHERS and "DUCKCONFIRM_FUZZ" not in os.environ
    for name, counting in random.Random(setting).sample(WAYS, 2) if is_sampled else WAYS:
        assert answer(con, name, counting) == close(by_default(name)), (name, counting)
    with pytest.raises(duckconfirm.Error, match=r"^2 is not a condition\. [^\n{]*`\.$"):
        con.execute("SELECT rr(n, true) FROM (SELECT 2 AS n)").fetchall()
