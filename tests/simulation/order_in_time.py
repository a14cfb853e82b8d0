"""Moments within a unit, which are not independent."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

from tests.simulation import order_designs
from tests.simulation.design import Chance, Design, Runs, seldom, usually
from tests.simulation.screening import ANY_SAFE, POWER_RUNS

SPAN = 100
_CALL = "CONFIRM(event, event, per := unit, time := t, within := {})"


def moments(rng: Generator, expected: NDArray) -> pa.Table:
    """Events at random times, given how many of each a unit expects."""
    cell = np.repeat(np.arange(expected.size), rng.poisson(expected).ravel())
    unit, event = np.unravel_index(cell, expected.shape)
    return pa.table({"unit": unit, "event": event, "t": rng.uniform(0, SPAN, len(cell))})


def uneven(rng: Generator, units: int, planted: bool = False) -> pa.Table:
    """Units differ in activity and in their mix of 6 events.

    If planted, event 1 is rare, but follows 4 in 5 moments of event 0 at once.
    """
    expected = rng.lognormal(0, 0.5, (units, 1)) * rng.gamma(2, 10, (units, 6))
    if not planted:
        return moments(rng, expected)
    log = moments(rng, expected * [0.5, 0.05, 1, 1, 1, 1])
    causes = log.filter((log["event"].to_numpy() == 0) & (rng.random(len(log)) < 0.8))
    effects = {"event": np.ones(len(causes), int), "t": causes["t"].to_numpy() + 0.01}
    return pa.concat_tables([log, pa.table({"unit": causes["unit"], **effects})])


def _interval(name: str, draw, source: str = "sample") -> Design:
    query = f"SELECT run, {_CALL.format(10)} FROM {source} GROUP BY run HAVING x = 0 AND y = 1"
    missed = seldom("the interval misses 1", "1 NOT BETWEEN rr_lower AND rr_upper")
    return Design(name, draw, query, (missed,), Runs(100, 400))


def _x_then_y(options: str = "") -> str:
    call = _CALL.format(f"{order_designs.WITHIN}{options}")
    return f"SELECT run, {call} FROM sample GROUP BY run HAVING x = 'x' AND y = 'y'"


def _order(name: str, draw, units: int = 400) -> Design:
    """A ratio that is unknown raises no alarm, nor does a pair that is never seen."""
    alarm = "bool_or(coalesce(1 NOT BETWEEN order_ratio_lower AND order_ratio_upper, false))"
    missed = Chance("the interval of `order_ratio` misses 1", alarm, high=0.05)
    query = _x_then_y(", min_count := 0")
    return Design(f"no order: {name}", partial(draw, units=units), query, (missed,), Runs(20, 300))


def _adjusted(name: str, strata: str, source: str, units: int) -> Design:
    query = _x_then_y(f", adjust := [{strata}]").replace("sample", source)
    missed = seldom(
        "the interval of `rr_adj` misses 1", "1 NOT BETWEEN rr_adj_lower AND rr_adj_upper"
    )
    rates = (missed, usually("the crude `rr` is above 1", "rr > 1"))
    draw = partial(order_designs.growth, units=units)
    return Design(f"{units} units adjusted for {name}", draw, query, rates, Runs(20, 300))


_WEEK = "'week ' || floor(t / 7)"
_NO_ORDER = {
    "a shared trend": order_designs.trend,
    "a season in which y peaks later": order_designs.season,
    "a prone subgroup, and a receipt after y": order_designs.prone_with_a_receipt,
    "staggered sign-ups": order_designs.staggered,
    "ties": order_designs.ties,
    "units come and go": order_designs.come_and_go,
    "units leave": order_designs.dwindling,
    "y may end a unit's log": order_designs.y_may_end_the_log,
    "a shared burst": order_designs.burst,
    "a rare pair": order_designs.rare,
}

# An event does follow itself, since some units are prone to it.
_SCREEN = f"SELECT {_CALL.format(1)} FROM sample HAVING x <> y"
_UNTIL_Y = f"""(
    FROM sample
    QUALIFY t <= coalesce(min(t) FILTER (event = 1) OVER (PARTITION BY run, unit), {SPAN})
)"""

DESIGNS = [
    *(
        Design(
            f"{units} uneven units: no effect",
            partial(uneven, units=units),
            _SCREEN,
            (ANY_SAFE,),
            Runs(7, 40),
        )
        for units in (10, 20, 50)
    ),
    *(
        Design(
            f"{units} uneven units: one effect",
            partial(uneven, units=units, planted=True),
            _SCREEN,
            (usually("`rr_safe` finds it", "x = 0 AND y = 1 AND rr_safe > 1", power),),
            runs,
        )
        # Ten units give Student's t so long a tail that a real effect is often missed.
        for units, power, runs in (
            (10, 0.4, Runs(12, 40)),
            (20, 0.8, Runs(4, 40)),
            (50, 0.9, POWER_RUNS),
        )
    ),
    _interval(
        "200 units that differ widely",
        lambda rng: moments(rng, rng.gamma(1, 1, (200, 3)) * [6, 3, 8]),
    ),
    _interval(
        "y ends a unit's log", lambda rng: moments(rng, np.tile([5, 2, 8], (200, 1))), _UNTIL_Y
    ),
    *(_order(name, draw) for name, draw in _NO_ORDER.items()),
    *(_order(f"{units} uneven units", order_designs.clumps, units) for units in (10, 50, 400)),
    Design(
        "one x in ten brings a y",
        partial(order_designs.planted, units=600),
        _x_then_y(),
        (usually("`order_ratio_lower` is above 1", "order_ratio_lower > 1"),),
        Runs(10, 300),
    ),
    *(_adjusted("a shared trend", _WEEK, "(FROM sample WHERE kind = 0)", n) for n in (100, 600)),
    _adjusted("a trend and their kind", f"{_WEEK}, kind", "sample", 300),
]
