"""EBGM through a query: against openEBGM, and what must and must not move its prior."""

import numpy as np
import pyarrow.csv
import pytest
from pytest import approx

from tests.support.data import read_records, shared

NAMES = ("ebgm", "eb05", "eb95")
MEASURES = f"measures := {list(NAMES)}"


def values(rows):
    return {(row["x"], row["y"]): [row[name] for name in NAMES] for row in rows}


def test_caers_matches_openebgm_whatever_is_filtered_afterwards(engine):
    engine.load("reports", pyarrow.csv.read_csv(shared("data/caers.csv")))
    query = f"SELECT CONFIRM(product, event, per := report_id, {MEASURES}{{}}) FROM reports"
    found = values(engine.rows(query.format("")))
    signals = values(engine.rows(query.format(", min_count := 6") + " HAVING eb05 > 8"))
    assert len(signals) >= 5
    assert signals == {pair: approx(found[pair]) for pair in signals}
    published = read_records(shared("reference/suite_openebgm_caers.csv"))
    assert len(published) == 11
    for row in published:
        expected = [float(row[name]) for name in NAMES]
        assert found[row["product"], row["event"]] == approx(expected, abs=0.02)


def test_strata_remove_a_signal_that_age_explains(engine):
    """The young get drug 0 and reaction 0 anyway. Drug 1 brings reaction 1 at any age."""
    rng = np.random.default_rng(5)
    is_young = rng.random(6000) < 0.2
    drug, reaction = np.where(
        is_young & (rng.random((2, 6000)) < 0.5), 0, rng.integers(1, 40, (2, 6000))
    )
    reaction[(drug == 1) & (rng.random(6000) < 0.3)] = 1
    events = {"drug": drug.astype(str), "reaction": reaction.astype(str)}
    engine.load("t", {"id": range(6000), "young": is_young, **events})
    query = f"SELECT CONFIRM(drug, reaction, per := id, {MEASURES}{{}}) FROM t HAVING eb05 > 2"
    assert set(values(engine.rows(query.format("")))) == {("0", "0"), ("1", "1")}
    assert set(values(engine.rows(query.format(", adjust := [young]")))) == {("1", "1")}


@pytest.mark.parametrize("engine", ["sql"], indirect=True)
def test_refusals(engine):
    engine.load("t", {"a": [1, 2, 2], "b": [3, 4, 3]})
    query = f"SELECT CONFIRM(a, b, {MEASURES}) FROM t"
    engine.refuses(query, "pairs")
    engine.refuses(f"CREATE VIEW v AS {query}", "CREATE TABLE")
