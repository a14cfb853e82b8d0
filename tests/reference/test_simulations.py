"""Error rates on seeded samples whose truth is known."""

import numpy as np
import pyarrow as pa
import pytest

SAMPLES = 400


def wrongly_cleared(con, sample, c, x, y):
    """The share of samples in which the whole cause is said not to explain the association."""
    con.register("samples", pa.table({"sample": sample, "c": c, "x": x, "y": y}))
    ((share, count),) = con.sql(
        "SELECT avg(CAST(verdict IN ('remains', 'reverses') AS INT)), count(*) "
        "FROM (SELECT CONFOUNDERS(x, y, [c]) FROM samples GROUP BY sample)"
    ).fetchall()
    assert count == len(np.unique(sample))
    return share


@pytest.mark.parametrize("rows", [200, 5000])
@pytest.mark.parametrize(
    ("p_c", "p_x", "p_y"),
    [
        (0.5, (0.8, 0.2), (0.5, 0.1)),
        (0.5, (0.8, 0.2), (0.3, 0.01)),
        (0.2, (0.9, 0.02), (0.5, 0.01)),
    ],
)
def test_a_binary_whole_cause_is_seldom_cleared(con, rows, p_c, p_x, p_y):
    rng, size = np.random.default_rng(1), 1000 * rows
    c = rng.random(size) < p_c
    x, y = (rng.random(size) < np.where(c, *chances) for chances in (p_x, p_y))
    assert wrongly_cleared(con, np.arange(size) // rows, c, x, y) <= 0.07


@pytest.mark.parametrize(("rows", "samples"), [(200, 300), (5000, 300), (100_000, 400)])
def test_a_continuous_whole_cause_is_seldom_cleared(con, rows, samples):
    """One query for each sample, since the number of strata follows the size of the whole."""
    rng, cleared = np.random.default_rng(2), []
    con.register(
        "one", pa.table({"c": rng.normal(size=rows), "x": [True] * rows, "y": [True] * rows})
    )
    query = con.expand("SELECT verdict FROM (SELECT CONFOUNDERS(x, y, [c]) FROM one)")
    for _ in range(samples):
        c = rng.normal(size=rows)
        x, y = (rng.random(rows) < 1 / (1 + np.exp(shift - c)) for shift in (0, 1))
        con.register("one", pa.table({"c": c, "x": x, "y": y}))
        cleared.append(con.native.execute(query).fetchall()[0][0] in ("remains", "reverses"))
    assert np.mean(cleared) <= 0.07


def missed(con, rng, rates, *, y_ends_the_log):
    """The share of samples whose interval for x -> y leaves out 1, when x has no effect."""
    units = np.arange(rates.shape[1])
    counts = rng.poisson(rates * 100)
    unit = np.concatenate([np.repeat(units, count) for count in counts])
    event = np.repeat(["x", "y", "other"], counts.sum(axis=1))
    con.register(
        "log", pa.table({"unit": unit, "event": event, "t": rng.uniform(0, 100, len(unit))})
    )
    ending = "QUALIFY t <= coalesce(min(t) FILTER (event = 'y') OVER (PARTITION BY unit), 100)"
    ((share, count),) = con.sql(
        "SELECT avg(CAST(1 NOT BETWEEN rr_lower AND rr_upper AS INT)), count(*) FROM ("
        "SELECT CONFIRM(event, event, per := unit, time := t, within := 10) "
        f"FROM (FROM log {ending * y_ends_the_log}) GROUP BY unit % {SAMPLES} HAVING x = 'x' "
        "AND y = 'y')"
    ).fetchall()
    assert count == SAMPLES
    return share


def test_the_interval_holds_when_units_differ_widely(con):
    rng = np.random.default_rng(3)
    rates = rng.gamma(1, 1, (3, 200 * SAMPLES)) * [[0.06], [0.03], [0.08]]
    assert missed(con, rng, rates, y_ends_the_log=False) <= 0.08


def test_the_interval_holds_when_y_ends_a_log(con):
    rng = np.random.default_rng(4)
    rates = np.ones((3, 200 * SAMPLES)) * [[0.05], [0.02], [0.08]]
    assert missed(con, rng, rates, y_ends_the_log=True) <= 0.08
