"""Logs of (unit, event, t) in which x does not bring y, and one in which it does.

The window is a week.
"""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

SPAN, WITHIN, UNITS = 120, 7, 3000


def _moments(rng, per_unit, shape=lambda unit, t: 1):
    """Poisson events, of which a share between 0 and 1 is kept."""
    unit = np.repeat(np.arange(len(per_unit)), rng.poisson(per_unit))
    t = rng.uniform(0, SPAN, len(unit))
    kept = rng.random(len(t)) < shape(unit, t)
    return unit[kept], t[kept]


def _each(rng, per_unit, shape=lambda unit, t: 1):
    return {event: _moments(rng, per_unit, shape) for event in ("x", "y", "other")}


def _log(events):
    return pa.concat_tables(
        pa.table({"unit": unit, "event": np.full(len(t), name), "t": t.astype(float)})
        for name, (unit, t) in events.items()
    )


def trend(rng: Generator, units: int = UNITS) -> pa.Table:
    return _log(_each(rng, np.full(units, 12), lambda _, t: np.exp((t - SPAN) / 30)))


def season(rng: Generator, units: int = UNITS) -> pa.Table:
    """y peaks a few days after x."""
    lags = {"x": 0, "y": 5, "other": 0}
    return _log(
        {
            event: _moments(rng, np.full(units, 6), lambda _, t, lag=lag: _wave(t - lag))
            for event, lag in lags.items()
        }
    )


def _wave(t):
    return 0.55 + 0.45 * np.sin(2 * np.pi * t / 30)


def prone_with_a_receipt(rng: Generator, units: int = UNITS) -> pa.Table:
    events = _each(rng, np.where(rng.random(units) < 0.2, 8, 1))
    unit, t = events["y"]
    return _log(events | {"receipt": (unit[t < SPAN - 0.01], t[t < SPAN - 0.01] + 0.01)})


def staggered(rng: Generator, units: int = UNITS) -> pa.Table:
    """Units join at different times, unrecorded, and x comes early."""
    start = rng.uniform(0, SPAN, units)
    events = _each(rng, np.full(units, 10), lambda unit, t: t > start[unit])
    early = _moments(
        rng, np.full(units, 30), lambda u, t: (t > start[u]) * np.exp((start[u] - t) / 10)
    )
    return _log(events | {"x": early})


def ties(rng: Generator, units: int = UNITS) -> pa.Table:
    """Whole days, on each of which a visit may bring several events."""
    unit, t = _moments(rng, rng.gamma(2, 4, units))
    brings = {event: rng.random(len(t)) < 0.4 for event in ("x", "y", "other")}
    return _log({event: (unit[kept], np.floor(t[kept])) for event, kept in brings.items()})


def come_and_go(rng: Generator, units: int = UNITS) -> pa.Table:
    """Units join at different times, and stay a month on average."""
    start = rng.uniform(-30, SPAN, units)
    end = start + rng.exponential(30, units)
    return _log(_each(rng, np.full(units, 12), lambda u, t: (start[u] < t) & (t < end[u])))


def dwindling(rng: Generator, units: int = UNITS) -> pa.Table:
    """All start together, and stay a month on average."""
    end = rng.exponential(30, units)
    return _log(_each(rng, np.full(units, 12), lambda unit, t: t < end[unit]))


def y_may_end_the_log(rng: Generator, units: int = UNITS) -> pa.Table:
    events = _each(rng, np.full(units, 6))
    unit, t = events["y"]
    end, is_final = np.full(units, np.inf), rng.random(len(t)) < 0.3
    np.minimum.at(end, unit[is_final], t[is_final])
    return _log({name: (u[t <= end[u]], t[t <= end[u]]) for name, (u, t) in events.items()})


def burst(rng: Generator, units: int = UNITS) -> pa.Table:
    """A few hours bring a great deal of both x and y."""
    start = rng.uniform(50, 60)
    rush = _each(rng, np.full(units, 0.5))
    rush = {name: (unit, start + t / 1000) for name, (unit, t) in rush.items()}
    return pa.concat_tables([_log(_each(rng, np.full(units, 3))), _log(rush)])


def rare(rng: Generator, units: int = UNITS) -> pa.Table:
    """x and y meet about 5 times in each order."""
    seldom = np.full(units, (100 / units) ** 0.5)
    return _log(_each(rng, seldom) | {"other": _moments(rng, np.full(units, 10))})


def clumps(rng: Generator, units: int = UNITS) -> pa.Table:
    """Units differ widely, and x comes five at a time."""
    events = _each(rng, rng.lognormal(1.5, 0.7, units))
    unit, t = (np.repeat(column, 5) for column in events["x"])
    return _log(events | {"x": (unit, t + rng.uniform(-0.1, 0.1, len(t)))})


def growth(rng: Generator, units: int = UNITS) -> pa.Table:
    """x and y grow while the rest stays level. Units differ in each, partly by `kind`."""

    def rising(_, t):
        return np.exp((t - SPAN) / 40)

    kind = np.arange(units) % 2
    x, y = (_moments(rng, rng.gamma(1, 10 + 10 * kind), rising) for _ in "xy")
    log = _log({"x": x, "y": y, "other": _moments(rng, rng.gamma(1, 8, units))})
    return log.append_column("kind", pa.array(kind[log["unit"]]))


def planted(rng: Generator, units: int = UNITS) -> pa.Table:
    """One x in ten brings a y."""
    events = _each(rng, np.full(units, 3))
    unit, t = events["x"]
    t = t + rng.uniform(0, WITHIN, len(t))
    brings = (rng.random(len(t)) < 0.1) & (t < SPAN)
    return pa.concat_tables([_log(events), _log({"y": (unit[brings], t[brings])})])
