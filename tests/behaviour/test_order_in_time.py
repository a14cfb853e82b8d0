"""order_ratio against an oracle that needs no grid, and `adjust` with `time`."""

from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx
from scipy.stats import beta

from tests.simulation import order_designs
from tests.simulation.order_designs import WITHIN
from tests.support import brute_force as brute
from tests.support.closeness import close
from tests.support.engines import DuckEngine, KernelEngine, not_in_kernel
from tests.support.logs import random_log
from tests.support.order_oracle import order

LIMITS = ("order_ratio_lower", "order_ratio_upper")


def x_then_y(engine, sides="event, event", time="t", within=WITHIN):
    (row,) = engine.rows(
        f"SELECT CONFIRM({sides}, per := unit, time := {time}, within := {within}) FROM log "
        "HAVING x LIKE '%x%' AND y LIKE '%y%'"
    )
    return row


@pytest.mark.parametrize("draw", [order_designs.ties, order_designs.come_and_go])
def test_the_oracle_follows_the_definition(draw):
    log = draw(np.random.default_rng(0), 150)
    times = defaultdict(set)
    for row in log.to_pylist():
        times[row["unit"], row["event"]].add(row["t"])
        times[row["unit"], "any"].add(row["t"])
    spans = {unit: (min(ts), max(ts)) for (unit, event), ts in times.items() if event == "any"}
    observed, expected = {1: Counter(), -1: Counter()}, Counter()
    for unit in spans:
        for t in times[unit, "x"]:
            present = [u for u, (a, b) in spans.items() if a < t - WITHIN and t + WITHIN < b]
            for side in (1, -1) * (unit in present):
                has = {u: any(0 < side * (s - t) <= WITHIN for s in times[u, "y"]) for u in present}
                observed[side][unit] += has[unit]
                expected[side] += sum(has.values()) / len(present)
    after, before = observed.values()
    variance = sum((after[u] / after.total() - before[u] / before.total()) ** 2 for u in spans)
    wanted = after.total(), before.total(), expected[1], expected[-1], variance
    assert order(log, WITHIN) == approx(wanted)


@pytest.mark.parametrize(
    ("draw", "sides"),
    [
        (order_designs.trend, "event, event"),
        (order_designs.season, "event, event"),
        (order_designs.ties, "event, event"),
        (order_designs.come_and_go, "event, event"),
        not_in_kernel(order_designs.planted, "event = 'x', event = 'y'", reason="two conditions"),
    ],
)
def test_the_grid_comes_close_to_the_oracle(engine, draw, sides):
    engine.load("log", log := draw(np.random.default_rng(0), 1500))
    row, exact = x_then_y(engine, sides), order(log, WITHIN)
    assert row["order_ratio"] == approx(exact.ratio, rel=0.005)
    reach = np.log(row["order_ratio_upper"] / row["order_ratio_lower"]) / 2
    assert reach == approx(brute.Z * exact.variance**0.5, rel=0.03)


def test_a_daily_cycle_is_allowed_for_in_a_log_longer_than_the_grid(engine):
    """For 60 days, x comes at about 9 and y at about 10."""
    rng, rows = np.random.default_rng(0), 30_000
    is_x = rng.random(rows) < 0.5
    hours = 24 * rng.integers(0, 60, rows) + rng.normal(10 - is_x, 1)
    log = pa.table(
        {"unit": rng.integers(0, 100, rows), "event": np.where(is_x, "x", "y"), "t": hours}
    )
    microseconds = pa.array((hours * 3.6e9).astype(int), pa.timestamp("us", "UTC"))
    engine.load("log", log.append_column("ts", microseconds))
    row, exact = x_then_y(engine, time="ts", within="INTERVAL 1 HOUR"), order(log, 1)
    assert exact.observed_after > 1.4 * exact.observed_before
    assert row["order_ratio"] == approx(exact.ratio, rel=0.02)
    assert row["order_ratio_lower"] < 1 < row["order_ratio_upper"]


def meetings(after, before):
    """Units that have y just after x, or just before it, at times of their own."""
    rows = [
        {"unit": unit, "event": event, "t": t}
        for unit, lag in enumerate([1] * after + [-1] * before)
        for event, t in (("o", 0), ("x", 50 + 20 * unit), ("y", 50 + 20 * unit + lag), ("o", 9000))
    ]
    return pa.Table.from_pylist(rows)


def test_the_limits_of_small_counts_are_no_narrower_than_exact_ones(engine):
    engine.load("log", meetings(9, 3))
    row = x_then_y(engine)
    low, high = (p / (1 - p) / 3 for p in (beta.ppf(0.025, 9, 4), beta.ppf(0.975, 10, 3)))
    assert 0.8 * low < row["order_ratio_lower"] / row["order_ratio"] < low
    assert high < row["order_ratio_upper"] / row["order_ratio"] < 1.5 * high


def test_the_order_is_unknown_where_y_never_comes_first(engine):
    engine.load("log", meetings(9, 0))
    row = x_then_y(engine)
    assert [row[name] for name in ("order_ratio", *LIMITS)] == [None] * 3
    assert "order_unknown" in row["flags"]


def test_flags_of_order(engine):
    engine.load("log", order_designs.trend(np.random.default_rng(0), 1500))
    rows = engine.rows(
        "SELECT CONFIRM(event, event, per := unit, time := t, within := 7) FROM log "
        "WHERE event <> 'other' OR t < 40 HAVING x = 'x'"
    )
    found = {row["y"]: (row["order_ratio"] is None, row["flags"]) for row in rows}
    assert (found["x"], found["y"]) == ((True, "order_unknown"), (False, "either_order"))


@pytest.mark.parametrize(
    ("time", "within"),
    [
        ("n", "3, ties := true"),
        ("CAST(n / 7 - 900 AS DOUBLE)", "0.75"),
        ("CAST(n % 50 AS DOUBLE)", "12"),
        ("DATE '1965-01-01' + n", "INTERVAL 20 DAY"),
        ("CAST(TIMESTAMP '2024-01-01' + to_minutes(n) AS TIMESTAMPTZ)", "INTERVAL 9 MINUTE"),
        ("CAST(TIMESTAMP '2024-01-01' + to_seconds(n) AS TIMESTAMP_NS)", "INTERVAL 9 SECOND"),
    ],
)
def test_the_kernel_and_sql_give_one_answer(time, within):
    query = f"""
        SELECT g, CONFIRM(e, e, per := u, time := {time}, within := {within})
        FROM (
          SELECT i % 3 AS g, hash(i) % 30 AS u, nullif(chr(97 + (hash(i, 1) % 5)::INT), 'e') AS e,
            CASE WHEN i % 37 > 0 THEN (hash(i, 2) % 900 + 70 * u)::INT END AS n
          FROM range(4000) AS t(i)
        )
        GROUP BY g ORDER BY g, x, y
    """
    rows = DuckEngine("sql").rows(query)
    assert sum(row["order_ratio"] is not None for row in rows) == 36
    assert KernelEngine().rows(query) == close(rows)


@pytest.mark.not_in_kernel("time order takes no strata")
@pytest.mark.parametrize(("y", "stratum"), [("item", "late"), ("code", "late"), ("item", "band")])
def test_moments_are_pooled_over_their_strata(engine, y, stratum):
    log = [row | {"late": (row["time"] or 0) > 8} for row in random_log(0, rows=300)]
    engine.load("log", log)
    rows = engine.rows(
        f"SELECT CONFIRM(item, {y}, per := unit, time := time, within := 3, adjust := [{stratum}]) "
        "FROM log"
    )
    log = [row for row in log if None not in (row["unit"], row["time"])]
    last = max(row["time"] for row in log)
    moments = {(r["unit"], r["time"], r["item"], r[stratum]) for r in log if r["item"]}
    assert len(rows) > 10
    for row in rows:
        ys = {(r["unit"], r["time"], r["item"]) for r in log if r[y] == row["y"]}
        strata = defaultdict(list)
        for unit, time, item, value in moments:
            if time + 3 <= last and (item == row["x"] or (unit, time, item) not in ys):
                followed = any(u == unit and time < t <= time + 3 for u, t, _ in ys)
                strata[value].append((item == row["x"], followed))
        tables = list(map(brute.table_of, strata.values()))
        above = sum(Fraction(a * (c + d), a + b + c + d) for a, b, c, d in tables)
        below = sum(Fraction(c * (a + b), a + b + c + d) for a, b, c, d in tables)
        assert row["rr_adj"] == approx(float(above / below))


def test_repeating_each_moment_at_once_narrows_no_adjusted_limit():
    engine, log = DuckEngine("sql"), order_designs.planted(np.random.default_rng(0), 1500)
    engine.load("log", log)
    once, often = (
        engine.rows(
            "SELECT CONFIRM(event, event, per := unit, time := t + copy * 1e-9, within := 7, "
            f"adjust := [t > 60]) FROM log, range({copies}) AS r(copy) HAVING x = 'x' AND y = 'y'"
        )[0]
        for copies in (1, 6)
    )
    assert once["rr_safe"] > 1.1
    for name in ("rr_adj_lower", "rr_adj_upper", "rr_safe"):
        assert often[name] == approx(once[name], rel=0.01)


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("measures := ['cmh_p']", "independent"),
        ("measures := ['risk_diff_adj_lower']", "independent"),
        ("measures := ['q_value']", "independent"),
        ("versus := 'a'", "cannot go with `versus`"),
    ],
)
def test_what_cannot_allow_for_the_units_is_refused(option, reason):
    engine = DuckEngine("sql")
    engine.load("log", random_log(0))
    call = f"item, item, per := unit, time := time, within := 3, adjust := [band], {option}"
    engine.refuses(f"SELECT CONFIRM({call}) FROM log", reason)


@pytest.mark.parametrize("option", ["", ", adjust := [band]", ", min_support := 0.05"])
def test_the_commonest_pairs_are_the_first_of_all_the_pairs(option):
    engine = DuckEngine("sql")
    engine.load("log", random_log(0, rows=600))
    query = (
        f"SELECT region, CONFIRM(item, item, per := unit, time := time, within := 3{option}) "
        "FROM log GROUP BY region ORDER BY n11 DESC, region, x, y"
    )
    assert engine.rows(f"{query} LIMIT 9") == close(engine.rows(query)[:9])
    assert ("commonest AS" in engine.con.expand(f"{query} LIMIT 9")) == ("support" not in option)
