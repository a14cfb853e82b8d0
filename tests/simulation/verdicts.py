"""The verdicts of CONFOUNDERS, where the part that c plays is known."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from tests.simulation.design import Design, Runs, seldom, usually
from tests.simulation.logs import happens

NOISE = [f"noise{number}" for number in range(5)]
CLEARED = (seldom("`remains` or `reverses`", "verdict IN ('remains', 'reverses')"),)
# The chance of c, then those of x and of y with c and without it.
WHOLE_CAUSES = {
    "common": (0.5, (0.8, 0.2), (0.5, 0.1)),
    "nearly necessary": (0.5, (0.8, 0.2), (0.3, 0.01)),
    "close to x": (0.2, (0.9, 0.02), (0.5, 0.01)),
}


def binary_cause(rng: Generator, rows: int, kind: str, unknown: float = 0) -> pa.Table:
    p_c, p_x, p_y = WHOLE_CAUSES[kind]
    c = rng.random(rows) < p_c
    x, y = (rng.random(rows) < np.where(c, *chances) for chances in (p_x, p_y))
    return pa.table({"c": pa.array(c, mask=rng.random(rows) < unknown), "x": x, "y": y})


def continuous_cause(rng: Generator, rows: int) -> pa.Table:
    c = rng.normal(size=rows)
    return pa.table({"c": c, "x": happens(rng, np.exp(c)), "y": happens(rng, np.exp(c - 1))})


def borderline(rng: Generator, rows: int = 500) -> pa.Table:
    """An effect on the edge of significance, which any candidate may tip over it."""
    x = rng.random(rows) < 0.5
    y = rng.random(rows) < np.where(x, 0.38, 0.3)
    noise = {name: rng.integers(2 + 4 * number, size=rows) for number, name in enumerate(NOISE)}
    return pa.table({"x": x, "y": y, **noise})


def masker(rng: Generator, rows: int = 2000) -> pa.Table:
    """x doubles the risk, but goes to those at low risk, so that the crude ratio is 1."""
    c = rng.random(rows) < 0.5
    x = rng.random(rows) < np.where(c, 0.2, 0.8)
    return pa.table({"c": c, "x": x, "y": rng.random(rows) < np.where(c, 0.35, 0.1) * (1 + x)})


def near_copy(rng: Generator, rows: int = 2000) -> pa.Table:
    x = rng.random(rows) < 0.5
    c = x ^ (rng.random(rows) < 0.005)
    return pa.table({"c": c, "x": x, "y": rng.random(rows) < np.where(x, 0.4, 0.3)})


def _design(name: str, draw, rates, candidates: str = "c") -> Design:
    query = f"SELECT run, CONFOUNDERS(x, y, [{candidates}]) FROM sample GROUP BY run"
    return Design(name, draw, query, rates, Runs(150, 1000))


DESIGNS = [
    *(
        _design(
            f"A whole cause, {kind}, {rows:,} rows",
            partial(binary_cause, rows=rows, kind=kind),
            CLEARED,
        )
        for kind in WHOLE_CAUSES
        for rows in (200, 5000)
    ),
    *(
        Design(
            f"A whole cause, continuous, {rows:,} rows",
            partial(continuous_cause, rows=rows),
            "SELECT CONFOUNDERS(x, y, [c]) FROM sample",
            CLEARED,
            Runs(6, 300),
        )
        for rows in (200, 5000, 100_000)
    ),
    _design(
        "A whole cause, NULL in 30% of rows",
        partial(binary_cause, rows=5000, kind="common", unknown=0.3),
        CLEARED,
    ),
    _design(
        "Five noise candidates",
        borderline,
        (seldom("any `masks`", "verdict = 'masks'"),),
        ", ".join(NOISE),
    ),
    _design("A real masker", masker, (usually("`masks`", "verdict = 'masks'"),)),
    _design(
        "A harmless near-copy of x",
        near_copy,
        (
            usually("`inseparable`", "verdict = 'inseparable'", 0.8),
            seldom("`may_explain`", "verdict = 'may_explain'"),
        ),
    ),
]
