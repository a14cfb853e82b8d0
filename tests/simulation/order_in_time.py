"""Moments within a unit, which are not independent."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

from tests.simulation.design import Design, Runs, seldom, usually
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
]
