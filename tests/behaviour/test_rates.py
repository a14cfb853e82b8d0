"""`person_time`, against the British doctors' study (Doll and Hill, 1966)."""

from math import exp, sqrt

import pytest
from pytest import approx

from tests.fitting.running import Z

DOCTORS = {
    "age": [*range(5)] * 2,
    "smokes": [True] * 5 + [False] * 5,
    "deaths": [32, 104, 206, 186, 102, 2, 12, 28, 28, 31],
    "years": [52407, 43248, 28612, 12663, 5317, 18790, 10673, 5710, 2585, 1462],
}
pytestmark = pytest.mark.parametrize(
    "engine", ["sql", pytest.param("spark", marks=pytest.mark.spark)], indirect=True
)


def test_the_british_doctors(engine):
    engine.load("doctors", DOCTORS)
    (row,) = engine.rows(
        "SELECT CONFIRM(smokes, deaths, person_time := years, adjust := [age]) FROM doctors"
    )
    assert [*row.values()][2:6] == [630, 142247, 101, 39220]
    crude = [1.719823 * exp(z * sqrt(1 / 630 + 1 / 101)) for z in (0, -Z, Z)]
    ends = ("", "_lower", "_upper")
    assert [row[f"rate_ratio{end}"] for end in ends] == approx(crude, abs=1e-6)
    adjusted = [row[f"rate_ratio_adj{end}"] for end in ends]
    assert adjusted == approx([1.424682, 1.154703, 1.757784], abs=1e-6)
    assert 1 < row["rate_ratio_safe"] < row["rate_ratio_adj"]


def test_a_condition_is_one_event_and_an_unknown_time_leaves_the_row_out(engine):
    engine.load(
        "t",
        {
            "arm": ["a", "a", "a", "b", "b", "b"],
            "died": [True, False, True, True, False, None],
            "years": [0.5, 1.5, None, 2.0, 6.0, 9.0],
        },
    )
    rows = engine.rows("SELECT CONFIRM(arm, died, person_time := years) FROM t")
    assert [(r["x"], r["events_x"], r["time_x"], r["rate_ratio"]) for r in rows] == [
        ("a", 1, 2, 4),
        ("b", 1, 8, 0.25),
    ]
    assert all("few_events" in row["flags"] and row["rate_ratio_safe"] == 1 for row in rows)


def test_events_that_recur_in_a_few_widen_the_limits(engine):
    """In each arm of 20, one has all the events: the limits are those of one event each."""
    engine.load("t", {"x": [True, False] * 20, "events": [60, 60] + [0] * 38, "years": [1] * 40})
    (row,) = engine.rows("SELECT CONFIRM(x, events, person_time := years) FROM t")
    assert [*row.values()][2:6] == [60, approx(20), 60, approx(20)]
    assert row["rate_ratio_upper"] == approx(exp(Z * sqrt(1 / 1 + 1 / 1)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("deaths, person_time := -years", "not a time at risk"),
        ("deaths / 7, person_time := years", "whole"),
        ("deaths, person_time := smokes", "time at risk is a number"),
        ("deaths, person_time := years, measures := ['lift']", "measure of risks"),
    ],
)
def test_refusals(engine, call, message):
    engine.load("doctors", DOCTORS)
    engine.refuses(f"SELECT CONFIRM(smokes, {call}) FROM doctors", message)
