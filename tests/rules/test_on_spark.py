"""Spark gives what DuckDB does, which the other tests check against brute force."""

import pytest

from tests.rules.asking import rows_of
from tests.rules.random_inputs import random_log, random_table
from tests.support.engines import SparkEngine

pytestmark = pytest.mark.spark
LOG, TABLE = random_log(3, two_columns=False)[0], random_table(0)[0]


@pytest.mark.parametrize(
    ("call", "rows"),
    [
        ("RULES(x, x, per := unit, adjust := [stratum])", LOG),
        ("RULES([a, n, b = 'up'], y = 'bad', weight := weight, keep := 'improving')", TABLE),
        ("CONFOUNDERS(x, x, [x, stratum], per := unit, top := 2)", LOG),
    ],
)
def test_searches(tmp_path, call, rows):
    spark, query = SparkEngine(tmp_path), f"SELECT key, {call} FROM t GROUP BY key"
    spark.load("t", rows)

    def in_order(found):
        found = [row | {"x_events": str(row.get("x_events"))} for row in found]
        return sorted(found, key=lambda row: [str(row.get(c)) for c in ("key", "x", "y", "value")])

    expected = in_order(rows_of(query, rows))
    assert expected and in_order(spark.rows(query)) == list(map(pytest.approx, expected))
