"""How much likelier y is just after x than just before it, allowing for the calendar.

A unit is *present* at t if it has a moment before t - within and one after t + within. Only then
does its moment of x count, and only then is it among the units that give the shares. Without the
later moment, units that leave would make every event seem to follow every other.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class Order(NamedTuple):
    observed_after: float  # moments of x with y in (t, t + within]
    observed_before: float  # with y in [t - within, t)
    expected_after: float  # the sum over moments of x of the share of those present who have it
    expected_before: float
    variance: float  # of the log of the ratio

    @property
    def ratio(self) -> float:
        after = self.observed_after / self.expected_after
        return after / (self.observed_before / self.expected_before)


def order(log: pa.Table, within: float, x: str = "x", y: str = "y") -> Order:
    """The log has the columns unit (numbered from 0), event and t. Ties are in neither window."""
    unit, t = log["unit"].to_numpy(), log["t"].to_numpy().astype(float)
    (x_unit, x_t), (y_unit, y_t) = (_moments(log, event) for event in (x, y))
    first, last = np.full((2, unit.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(first, unit, t)
    np.maximum.at(last, unit, t)
    # From here on a time is its place among those of x, and a period is a range of places.
    times, place = np.unique(x_t, return_inverse=True)
    enters = times.searchsorted(first + within, "right")
    leaves = times.searchsorted(last - within, "left")
    counts = (enters[x_unit] <= place) & (place < leaves[x_unit])
    x_unit, place = x_unit[counts], place[counts]
    present = _covering(enters, leaves, place)
    observed, expected = [], []
    for start, stop, side in ((y_t - within, y_t, "left"), (y_t, y_t + within, "right")):
        start = np.maximum(times.searchsorted(start, side), enters[y_unit])
        stop = np.minimum(times.searchsorted(stop, side), leaves[y_unit])
        # With the units laid end to end, a period starts no sooner than the last one stopped.
        x_offset, y_offset = x_unit * (len(times) + 1), y_unit * (len(times) + 1)
        start = np.maximum(start, np.append(0, (stop + y_offset)[:-1]) - y_offset)
        has_y = _covering(start + y_offset, stop + y_offset, place + x_offset)
        observed.append(np.bincount(x_unit, has_y))
        expected.append((_covering(start, stop, place) / present).sum())
    after, before = observed
    by_unit = after / after.sum() - before / before.sum()
    return Order(after.sum(), before.sum(), *expected, by_unit @ by_unit)


def _moments(log, event):
    """Distinct, by unit and then time."""
    rows = log.filter(pc.field("event") == event).group_by(["unit", "t"]).aggregate([])
    rows = rows.sort_by([("unit", "ascending"), ("t", "ascending")])
    return rows["unit"].to_numpy(), rows["t"].to_numpy()


def _covering(starts, stops, places):
    """How many of the ranges hold each place."""
    opened, closed = (np.sort(ends[starts < stops]) for ends in (starts, stops))
    return opened.searchsorted(places, "right") - closed.searchsorted(places, "right")
