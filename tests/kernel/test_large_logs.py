"""Over many batches and partitions, the kernel equals a count by SciPy or by hand-written SQL."""

from itertools import permutations

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.support.brute_force import cells
from tests.support.closeness import close
from tests.support.strategies import KERNEL

LOG = """
CREATE TABLE log AS
SELECT hash(i) % 90000 AS unit, CAST(hash(i, 1) % 3 AS INT) AS region,
       CAST(hash(i, 2) % 500 AS INT) AS time,
       CAST(floor(power({events}, hash(i, 3) % 100000 / 100000)) AS INT) AS event
FROM range(600000) AS t(i)
"""
# A moment of y is in neither arm, unless y is x.
TABLES_IN_TIME = """
WITH seen AS (SELECT DISTINCT {per} AS u, time, event FROM log WHERE {kept}),
moments AS (FROM seen WHERE time + {within} <= (SELECT max(time) FROM seen)),
followed AS (
  SELECT x, y, count(*) AS k
  FROM (
    SELECT DISTINCT m.u, m.time, m.event AS x, s.event AS y
    FROM moments m JOIN seen s ON s.u = m.u AND s.time BETWEEN m.time AND m.time + {within}
    WHERE s.time > m.time OR {ties} AND s.event <> m.event
  )
  GROUP BY x, y
),
sizes AS (SELECT event, count(*) AS k FROM moments GROUP BY event)
SELECT f.x, f.y, f.k AS n11, xs.k - f.k AS n10,
  sum(f.k) OVER (PARTITION BY f.y) - f.k - if(f.x = f.y, 0, coalesce(yy.k, 0)) AS n01,
  (SELECT count(*) FROM moments) - xs.k - if(f.x = f.y, 0, coalesce(ys.k, 0)) - n01 AS n00
FROM followed f
JOIN sizes xs ON xs.event = f.x
LEFT JOIN sizes ys ON ys.event = f.y
LEFT JOIN followed yy ON yy.x = f.y AND yy.y = f.y
"""


def by_kernel(con, query):
    """The kernel's rows. Their measures must also be those that follow from SQL's count."""
    results = []
    for con.counting in (KERNEL, "sql"):
        results.append(con.sql(f"FROM ({query}) ORDER BY ALL").to_arrow_table())
    kernel, sql = results
    assert len(kernel) > 100
    for name in kernel.column_names:
        ours, theirs = kernel[name].to_pylist(), sql[name].to_pylist()
        assert ours == theirs or ours == close(theirs), name
    return kernel.to_pylist()


def incidence(con, per, event, least, kept="true"):
    """The events that at least so many units hold, and a 0/1 matrix of units by those events."""
    rows = con.sql(f"SELECT dense_rank() OVER (ORDER BY {per}) - 1, {event} FROM log WHERE {kept}")
    rows = rows.fetchall()
    held = {row for row in rows if row[1] is not None}
    units, values = zip(*held, strict=True)
    events, columns, counts = np.unique(values, return_inverse=True, return_counts=True)
    shape = (max(unit for unit, _ in rows) + 1, len(events))
    matrix = csr_array((np.ones(len(held), np.int64), (units, columns)), shape)
    return events[counts >= least].tolist(), matrix[:, counts >= least]


def four_cells(x, y):
    """For two 0/1 matrices, an array of cell by column of x by column of y."""
    n11, x1, y1 = (x.T @ y).toarray(), x.sum(0)[:, None], y.sum(0)[None, :]
    return np.stack([n11, x1 - n11, y1 - n11, x.shape[0] - x1 - y1 + n11])


def tables_of_units(con, y, per, least, kept="true"):
    xs, x_matrix = incidence(con, per, "event", least, kept)
    ys, y_matrix = (xs, x_matrix) if y == "event" else incidence(con, per, y, least, kept)
    tables = four_cells(x_matrix, y_matrix)
    return {
        (xs[i], ys[j]): tuple(tables[:, i, j].tolist())
        for i, j in np.argwhere(tables[0] >= least)
        if y != "event" or i != j
    }


def tables_in(rows):
    return {(row["x"], row["y"]): cells(row) for row in rows}


@pytest.mark.parametrize(
    ("events", "y", "per", "least"),
    [
        pytest.param(900, "event", "unit", 20, id="whole matrix"),
        pytest.param(900, "'t' || time", "unit", 20, id="two columns"),
        pytest.param(30, "nullif(time % 9, 4)", "unit % 20000", 1, id="two columns as bits"),
        pytest.param(50_000, "event", "'user ' || unit", 30, id="sparse"),
    ],
)
def test_units(con, events, y, per, least):
    con.execute(LOG.format(events=events))
    rows = by_kernel(
        con, f"SELECT CONFIRM(event, {y}, per := {per}, min_count := {least}) FROM log"
    )
    assert tables_in(rows) == tables_of_units(con, y, per, least)


def test_groups(con):
    con.execute(LOG.format(events=40))
    rows = by_kernel(con, "SELECT region, CONFIRM(event, event, per := unit) FROM log GROUP BY 1")
    for region in range(3):
        found = tables_in(row for row in rows if row["region"] == region)
        assert found == tables_of_units(con, "event", "unit", 1, f"region = {region}")


def assert_pooled(rows, xs, ys, strata):
    """`strata` is an array of stratum by cell by x by y."""
    a, b, c, d = strata.swapaxes(0, 1)
    size = np.maximum(a + b + c + d, 1)
    top, bottom = (a * (c + d) / size).sum(0), (c * (a + b) / size).sum(0)
    tables = strata.sum(0)
    for row in rows:
        i, j = xs.index(row["x"]), ys.index(row["y"])
        assert cells(row) == tuple(tables[:, i, j])
        assert row["rr_adj"] == pytest.approx(top[i, j] / bottom[i, j], rel=1e-9)


def test_strata(con):
    con.execute(LOG.format(events=20))
    rows = by_kernel(
        con,
        "SELECT CONFIRM(event, time % 7, per := [unit, region], adjust := [region], "
        "min_count := 1) FROM log",
    )
    strata = []
    for region in range(3):
        (xs, x), (ys, y) = (
            incidence(con, "unit", event, 1, f"region = {region}")
            for event in ("event", "time % 7")
        )
        strata.append(four_cells(x, y))
    assert len(rows) == len(xs) * len(ys)
    assert_pooled(rows, xs, ys, np.stack(strata))


def test_activity(con):
    con.execute(LOG.format(events=25))
    rows = by_kernel(
        con,
        "SELECT CONFIRM(event, event, per := unit, adjust_activity := true, "
        "measures := ['homogeneity_p', 'cmh_p']) FROM log",
    )
    events, matrix = incidence(con, "unit", "event", 1)
    sizes = matrix.sum(1)
    by_size = np.stack([four_cells(*[matrix[sizes == size]] * 2) for size in range(26)])
    # x itself is no part of the activity, so those who hold it meet units with one event less.
    strata = np.concatenate([by_size[1:, :2], by_size[:-1, 2:]], axis=1)
    assert len(rows) == len(events) * (len(events) - 1)
    assert_pooled(rows, events, events, strata)


@pytest.mark.parametrize(
    ("events", "per", "within", "ties", "kept"),
    [
        pytest.param(15, "unit", 40, False, "true", id="dense"),
        pytest.param(9000, "unit", 90, False, "unit < 3000", id="sparse"),
        pytest.param(30, "unit", 9, True, "unit < 30000", id="ties"),
        pytest.param(30, "unit % 40", 3, False, "unit < 3000", id="long units"),
    ],
)
def test_order_in_time(con, events, per, within, ties, kept):
    con.execute(LOG.format(events=events))
    rows = by_kernel(
        con,
        f"SELECT CONFIRM(event, event, per := {per}, time := time, within := {within}, "
        f"ties := {ties}) FROM log WHERE {kept}",
    )
    expected = con.native.sql(TABLES_IN_TIME.format(per=per, within=within, ties=ties, kept=kept))
    assert tables_in(rows) == {row[:2]: row[2:] for row in expected.fetchall()}


def test_many_bit_columns(con):
    kinds = ["{} = 0", "CAST({} = 0 AS INT)", "CAST({} = 0 AS DOUBLE)", "nullif({}, 2) = 0"]
    columns = ", ".join(kinds[c % 4].format(f"hash(i, {c}) % 3") + f" AS c{c}" for c in range(9))
    con.execute(f"CREATE TABLE t AS SELECT i % 5 AS g, {columns} FROM range(300007) AS r(i)")
    rows = by_kernel(con, "SELECT g, CONFIRM(COLUMNS('c'), COLUMNS('c')) FROM t GROUP BY g")
    t = con.sql("SELECT g, coalesce(CAST(COLUMNS('c') AS INT), -1) FROM t").fetchnumpy()
    expected = {}
    for g in range(5):
        bits = {f"c{c}": column[t["g"] == g] for c, column in enumerate([*t.values()][1:])}
        for x, y in permutations(bits, 2):
            expected[g, x, y] = tuple(
                np.sum((bits[x] == a) & (bits[y] == b)) for a in (1, 0) for b in (1, 0)
            )
    known = [row for row in rows if "is NULL" not in (row["x"], row["y"])]
    assert {(row["g"], row["x_column"], row["y_column"]): cells(row) for row in known} == expected
