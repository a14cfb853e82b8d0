"""rr_safe and q_value among many pairs: crude, grouped and adjusted, dense and sparse."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from tests.simulation.design import Design, Runs, seldom, usually
from tests.simulation.logs import log_of, stacked, with_empty_units

ANY_SAFE = seldom("any `rr_safe` other than 1", "rr_safe <> 1")
NOTHING_FOUND = (ANY_SAFE, seldom("any `q_value` below 0.05", "q_value < 0.05"))
POWER_RUNS = Runs(3, 10)
REPORTS = 3356
PLANTED_RATIO = 2


def found(pair: str = "x = 0 AND y = 1"):
    return (
        usually("`rr_safe` finds it", f"{pair} AND rr_safe > 1"),
        usually("`q_value` finds it", f"{pair} AND q_value < 0.05"),
    )


def dense(rng: Generator, *, confounded: bool = False, planted: bool = False) -> pa.Table:
    """20 items in 4,000 units. Odd units may hold more of everything.

    If planted, each even item multiplies the risk of the next one.
    """
    units = 4000
    proneness = 1 + 1.5 * confounded * (np.arange(units) % 2)
    risk = np.outer(proneness, np.linspace(0.18, 0.03, 20))
    chance = rng.random(risk.shape)
    if planted:
        risk[:, 1::2] *= np.where(chance[:, ::2] < risk[:, ::2], PLANTED_RATIO, 1)
    return with_empty_units(log_of(chance < risk), units)


def sparse(rng: Generator, *, confounded: bool = False, planted: bool = False) -> pa.Table:
    """Reports of 2,900 products and 1,300 events, where nearly every pair is seen once at most.

    If confounded, every product and event is four times as common in odd reports, or in even ones.
    If planted, 20 reports have both a new product and a new event, and 30 have each alone.
    """

    def mentions(column: str, kinds: int, repeats: int) -> pa.Table:
        popularity = 1 / np.arange(3, kinds + 3)
        kind = np.r_[:kinds, rng.choice(kinds, repeats, p=popularity / popularity.sum())]
        parity = (kind + (rng.random(len(kind)) < (0.2 if confounded else 0.5))) % 2
        unit = 2 * rng.integers(REPORTS // 2, size=len(kind)) + parity
        return pa.table({"unit": unit, column: kind})

    log = stacked(mentions("product", 2900, 2000), mentions("event", 1300, 10_000))
    if planted:
        new = np.full(50, -1)
        log = stacked(
            log,
            pa.table({"unit": np.arange(50), "product": new}),
            pa.table({"unit": np.arange(30, 80), "event": new}),
        )
    return with_empty_units(log, REPORTS)


def screen(columns: str, options: str = "", clauses: str = "") -> str:
    call = f"CONFIRM({columns}, per := unit, measures := ['q_value']{options})"
    return f"SELECT {call} FROM sample {clauses}"


def _designs(kind: str, options: str = "", clauses: str = "") -> list[Design]:
    confounded = kind == "adjusted"
    items = screen("item, item", f", min_count := 0{options}", clauses)
    reports = screen("product, event", options, clauses)
    draw_dense, draw_sparse = (partial(draw, confounded=confounded) for draw in (dense, sparse))
    overshoots = seldom(
        "any `rr_safe` above the true ratio",
        f"x % 2 = 0 AND y = x + 1 AND rr_safe > {PLANTED_RATIO}",
    )
    return [
        Design(f"Dense, {kind}: no effect", draw_dense, items, NOTHING_FOUND, Runs(7, 100)),
        Design(f"Sparse, {kind}: no effect", draw_sparse, reports, NOTHING_FOUND, Runs(7, 50)),
        Design(
            f"Dense, {kind}: ratios of {PLANTED_RATIO}",
            partial(draw_dense, planted=True),
            items,
            (*found(), overshoots),
            Runs(4, 30),
        ),
        Design(
            f"Sparse, {kind}: one signal",
            partial(draw_sparse, planted=True),
            reports,
            found("x = -1 AND y = -1"),
            POWER_RUNS,
        ),
    ]


DESIGNS = [
    *_designs("crude"),
    *_designs("grouped", clauses="GROUP BY unit // 500 % 4"),
    *_designs("adjusted", ", adjust := [unit % 2]"),
]
