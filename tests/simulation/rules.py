"""What RULES, and CONFOUNDERS for every pair, find by default where the truth is known."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from tests.simulation.design import Chance, Design, Runs, seldom, usually

RULES = "SELECT RULES(event, event, per := unit{}) FROM sample"
EVERY_PAIR = "SELECT CONFOUNDERS(event, event, [event], per := unit) FROM sample"
ANY_RULE = (Chance("any rule", "count(*) > 0", high=0.05),)
PLANTED = ([0, 1], [2, 3, 4], [5, 6, 7, 8])
EVENTS = "list_sort(list_append(x_events::INT[], y::INT))"
IS_PLANTED = " OR ".join(f"list_has_all({own}, {EVENTS})" for own in PLANTED)


def _log(has: np.ndarray) -> pa.Table:
    unit, event = np.nonzero(has)
    return pa.table({"unit": unit.copy(), "event": event.copy()})


def planted(rng: Generator) -> pa.Table:
    has = rng.random((30_000, 40)) < 0.15
    for *premise, y in PLANTED:
        has[:, y] |= has[:, premise].all(axis=1) & (rng.random(len(has)) < 0.8)
    return _log(has)


def independent(rng: Generator) -> pa.Table:
    return _log(rng.random((3000, 30)) < 0.1)


def uneven(rng: Generator) -> pa.Table:
    odds = rng.gamma(1, size=(3000, 1)) / np.arange(2, 32)
    return _log(rng.random(odds.shape) < odds / (1 + odds))


def band(rng: Generator) -> pa.Table:
    hour, noise = rng.permutation(20_000) % 20, rng.normal(size=20_000)
    late = rng.random(20_000) < np.where((hour >= 8) & (hour < 12), 0.5, 0.05)
    return pa.table({"hour": hour, "noise": noise, "late": late})


def bystander(rng: Generator) -> pa.Table:
    """Event 0 causes events 1 and 2, which have no link of their own."""
    has = rng.random((4000, 40)) < 0.08
    has[:, 1:3] |= has[:, :1] & (rng.random((4000, 2)) < 0.5)
    return _log(has)


def near_copy(rng: Generator) -> pa.Table:
    """Event 0 causes event 2. Event 1 is 0 in all but a few units, and does nothing."""
    has = rng.random((4000, 40)) < 0.08
    has[:, 0] = rng.random(4000) < 0.3
    has[:, 1] = has[:, 0] ^ (rng.random(4000) < 0.002)
    has[:, 2] |= has[:, 0] & (rng.random(4000) < 0.1)
    return _log(has)


DESIGNS = [
    Design(
        "Rules of 1, 2 and 3 events, planted among 40",
        planted,
        RULES.format(", max_size := 3"),
        (
            *(usually(f"size {len(own) - 1} found", f"{EVENTS} = {own}") for own in PLANTED),
            Chance(
                "any rule of other events",
                f"bool_or(NOT ({IS_PLANTED}))",
                high=0.05,
            ),
        ),
        Runs(5, 200),
    ),
    Design(
        "Rules among independent events", independent, RULES.format(""), ANY_RULE, Runs(20, 500)
    ),
    Design(
        "Rules where units differ in activity", uneven, RULES.format(""), ANY_RULE, Runs(20, 500)
    ),
    Design(
        "The same with `adjust_activity := false`",
        uneven,
        RULES.format(", adjust_activity := false"),
        (Chance("any rule", "count(*) > 0", low=0.8),),
        Runs(6, 100),
    ),
    Design(
        "A band of a number",
        band,
        "SELECT RULES([hour, noise], late) FROM sample LIMIT 1",
        (usually("first", "x = 'hour < 12 AND hour >= 8'"),),
        Runs(3, 100),
    ),
    Design(
        "Every pair, with a bystander",
        bystander,
        EVERY_PAIR,
        (
            usually("its cause named", "x = 1 AND y = 2 AND value = '0'"),
            seldom("the bystander `remains`", "x = 1 AND y = 2 AND verdict = 'remains'"),
            usually("a direct effect `remains`", "x = 0 AND y = 2 AND verdict = 'remains'", 0.95),
        ),
        Runs(15, 300),
    ),
    Design(
        "Every pair, with a harmless near-copy of x",
        near_copy,
        EVERY_PAIR,
        (
            Chance(
                "`may_explain`",
                "bool_or(x = 0 AND y = 2 AND value = '1' AND verdict = 'may_explain')",
                high=0.05,
            ),
            usually("`inseparable`", "x = 0 AND y = 2 AND verdict = 'inseparable'", 0.8),
            Chance(
                "the copy's own link `remains`",
                "bool_or(x = 1 AND y = 2 AND verdict = 'remains')",
                high=0.05,
            ),
        ),
        Runs(15, 300),
    ),
]
