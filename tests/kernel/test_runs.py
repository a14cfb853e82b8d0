"""A log in which a unit's rows come together is counted as a shuffled one is."""

import pytest

import duckconfirm
from duckconfirm.counting.kernel.resources import Resources

# The middle batches are shuffled, and each unit comes back in the last ones.
LOG = """
CREATE TABLE log AS
SELECT if(i BETWEEN 40000 AND 60000, hash(i) % 4000, i // 11 % 4000 * sign(i % 977)) AS number,
  {unit} AS unit, CAST(hash(i, 1) % {events} AS INT) AS event, CAST(hash(i, 2) % 9 AS INT) AS other,
  CAST(hash(i, 3) % 300 AS INT) AS time, CAST(number % 3 AS INT) AS band
FROM range(100000) AS t(i)
"""
UNITS = [
    "CAST(number AS BIGINT) - 1",
    "CAST(number AS BIGINT) + [0, 3 * 2 ** 16, 3 * 2 ** 32][1 + i // 40000]::BIGINT",  # ever wider
    "repeat('u', CAST(number % 20 AS INT)) || number // 20",
    "md5(CAST(number AS TEXT))::UUID",
]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    ("call", "events"),
    [
        ("CONFIRM(event, event, per := unit)", 40),
        ("CONFIRM(event, other, per := unit)", 3000),
        ("CONFIRM(event, event, per := unit, adjust := [band])", 40),
        ("CONFIRM(event, event, per := unit, time := time, within := 20)", 12),
    ],
)
def test_runs_give_the_counts_of_sql(both_ways, monkeypatch, unit, call, events):
    monkeypatch.setattr(Resources, "batch_rows", lambda *_: 8192)
    with duckconfirm.connect() as con:
        con.execute(LOG.format(unit=unit, events=events))
        query = f"SELECT x, y, n11, n10, n01, n00 FROM (SELECT {call} FROM log)"
        kernel, sql = both_ways(con, query)
    assert kernel == sql != []
