"""adjust_activity: each way of asking, with no effect and with one between events 0 and 1."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

from tests.simulation.design import Average, Design, Runs, Share, seldom
from tests.simulation.logs import (
    happens,
    log_of,
    shuffled_keeping_sizes,
    stacked,
    with_empty_units,
)
from tests.simulation.screening import NOTHING_FOUND, POWER_RUNS, found, screen

UNITS = 4000
PLANTED_ODDS_RATIO = 4
NULL_RUNS = Runs(6, 40)
UNBIASED = (
    Average("median `rr_adj`", "median(rr_adj)", 0.96, 1.04),
    Share(
        "intervals that miss 1",
        "avg(CAST(1 NOT BETWEEN rr_adj_lower AND rr_adj_upper AS INT))",
        high=0.1,
    ),
)


def rasch_odds(rng: Generator, items: int = 30, units: int = UNITS) -> NDArray:
    """Each unit's gamma activity multiplies the odds of every item."""
    return np.outer(rng.gamma(2, 0.5, units), np.geomspace(0.25, 0.05, items))


def _held(rng: Generator, odds: NDArray, effect: float) -> NDArray:
    held = happens(rng, odds)
    held[:, 1] = happens(rng, odds[:, 1] * effect ** held[:, 0])
    return held


def independent(rng: Generator, effect: float = 1) -> pa.Table:
    return log_of(_held(rng, np.full((UNITS, 20), 1 / 9), effect))


def gamma_activity(rng: Generator, effect: float = 1) -> pa.Table:
    return log_of(_held(rng, rasch_odds(rng), effect))


def off_rasch(rng: Generator, effect: float = 1) -> pa.Table:
    """Activity multiplies the rate at which items are picked, not their odds."""
    return log_of(_held(rng, np.expm1(rasch_odds(rng, units=20_000)), effect))


def shuffled(rng: Generator) -> pa.Table:
    return shuffled_keeping_sizes(rng, gamma_activity(rng, PLANTED_ODDS_RATIO))


def two_columns(rng: Generator, effect: float = 1) -> pa.Table:
    held = _held(rng, rasch_odds(rng, items=40), effect)
    drugs, reactions = held.copy(), held.copy()
    drugs[:, 1::2] = reactions[:, ::2] = False
    return stacked(log_of(drugs, "drug"), log_of(reactions, "reaction"))


def with_outcome(rng: Generator, effect: float = 1) -> pa.Table:
    """Active units have the outcome more often."""
    odds = rasch_odds(rng)
    held = happens(rng, odds)
    outcome = happens(rng, odds[:, 0] * effect ** held[:, 0])
    log = log_of(held)
    return log.append_column("outcome", pa.array(outcome[log["unit"].to_numpy()]))


def few_large_units(rng: Generator, effect: float = 1) -> pa.Table:
    """200 units of hundreds of items each, so that few have the same size."""
    odds = np.outer(rng.gamma(4, 0.25, 200), np.full(600, 0.5))
    return log_of(_held(rng, odds, effect**2))


def with_parent(rng: Generator, effect: float = 1) -> pa.Table:
    """Item 0 always brings item 10, and nothing else does."""
    held = _held(rng, np.full((UNITS, 10), 0.25), effect)
    return with_empty_units(log_of(np.c_[held, held[:, 0]]), UNITS)


def at_equal_activity(columns: str = "item, item", options: str = "", clauses: str = "") -> str:
    return screen(columns, f", adjust_activity := true{options}", clauses)


def _null_and_planted(name, draw, query, pair="x = 0 AND y = 1", null=NOTHING_FOUND + UNBIASED):
    planted = partial(draw, effect=PLANTED_ODDS_RATIO)
    return [
        Design(f"{name}: no effect", draw, query, null, NULL_RUNS),
        Design(f"{name}: one effect", planted, query, found(pair), POWER_RUNS),
    ]


_PAIRS = at_equal_activity()
_UNRELATED = "x IN (0, 10) AND y NOT IN (0, 10)"

DESIGNS = [
    *_null_and_planted("Independent items, empty baskets dropped", independent, _PAIRS),
    *_null_and_planted("Gamma activity", gamma_activity, _PAIRS),
    Design(
        "Shuffled with sizes and frequencies kept",
        shuffled,
        _PAIRS,
        NOTHING_FOUND + UNBIASED,
        NULL_RUNS,
    ),
    *_null_and_planted("Two event columns", two_columns, at_equal_activity("drug, reaction")),
    *_null_and_planted(
        "A column against a condition", with_outcome, at_equal_activity("item, outcome"), "x = 0"
    ),
    *_null_and_planted(
        "y tests x's column", gamma_activity, at_equal_activity("item, item = 1"), "x = 0"
    ),
    *_null_and_planted(
        "x tests y's column", gamma_activity, at_equal_activity("item = 0, item"), "y = 1"
    ),
    *_null_and_planted("`versus`", gamma_activity, at_equal_activity(options=", versus := 2")),
    *_null_and_planted(
        "Few large units", few_large_units, at_equal_activity("item = 0, item"), "y = 1"
    ),
    *_null_and_planted(
        "x brings a parent event",
        with_parent,
        _PAIRS,
        null=(
            seldom("any `rr_safe` below 1", "rr_safe < 1"),
            seldom("an unrelated y has `q_value` below 0.05", f"{_UNRELATED} AND q_value < 0.05"),
            Average("their median `rr_adj`", f"median(rr_adj) FILTER ({_UNRELATED})", 0, 0.8),
        ),
    ),
    Design("Off the Rasch model: no effect", off_rasch, _PAIRS, UNBIASED[:1], Runs(1, 5)),
    Design(
        "Off the Rasch model: one effect",
        partial(off_rasch, effect=PLANTED_ODDS_RATIO),
        _PAIRS,
        found(),
        Runs(3, 5),
    ),
]
