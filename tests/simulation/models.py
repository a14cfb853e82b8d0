"""Adjustment by a model, clusters and rates: do the limits hold the truth, and only it?"""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from tests.fitting import designs
from tests.simulation.design import Chance, Design, Runs, seldom, usually

FIVE = ", ".join(designs.CONFOUNDERS)
# Each run is a query of its own, so the quick suite has only the smallest size.
RUNS = {500: Runs(12, 400), 5000: Runs(0, 300), 50_000: Runs(0, 200)}


def covers(truth: float, ratio: str = "rr_adj") -> Chance:
    inside = f"{truth} BETWEEN {ratio}_lower AND {ratio}_upper"
    return usually(f"the interval of `{ratio}` covers {truth}", inside, at_least=0.92)


def _adjusted(name, draw, options, truth, runs) -> Design:
    too_far = seldom(f"`rr_safe` is past {truth}", f"rr_safe NOT BETWEEN 1 AND {truth}")
    query = f"SELECT CONFIRM(x, y, {options}) FROM sample"
    return Design(name, draw, query, (covers(truth), too_far), runs)


def uneven_patients(rng: Generator, patients: int, ratio: float) -> pa.Table:
    """x is given to a patient, whose own risk holds for all of 1 to about 100 visits."""
    patient = np.repeat(np.arange(patients), rng.geometric(0.05, patients))
    x, risk = patient % 2 == 0, 0.4 * rng.beta(1, 2, patients)[patient]
    return pa.table({"patient": patient, "x": x, "y": rng.random(len(x)) < risk * ratio**x})


def followed(rng: Generator, ratio: float, rate: float, frailty: float = 0) -> pa.Table:
    """The old have more x and more events. With frailty, some have many more than others."""
    age, years = rng.integers(4, size=2000), rng.exponential(2, 2000)
    x = rng.random(2000) < 0.2 + 0.15 * age
    own = rng.gamma(1 / frailty, frailty, 2000) if frailty else 1
    events = rng.poisson(rate * 1.5**age * ratio**x * own * years)
    return pa.table({"person": range(2000), "age": age, "x": x, "events": events, "years": years})


def _clustered(patients: int, ratio: float, *rates: Chance) -> Design:
    draw = partial(uneven_patients, patients=patients, ratio=ratio)
    query = "SELECT CONFIRM(x, y, cluster := patient) FROM sample"
    return Design(f"{patients} uneven clusters, ratio {ratio}", draw, query, rates, Runs(15, 400))


def _rates(name: str, ratio: float, *rates: Chance, **how: float) -> Design:
    query = "SELECT CONFIRM(x, events, person_time := years, adjust := [age]) FROM sample"
    draw, rates = partial(followed, ratio=ratio, **how), (covers(ratio, "rate_ratio_adj"), *rates)
    return Design(f"Rates, {name}", draw, query, rates, Runs(15, 400))


_NO_ALARM = seldom("`rr_safe` is not 1", "rr_safe <> 1")
_NO_RATE_ALARM = seldom("`rate_ratio_safe` is not 1", "rate_ratio_safe <> 1")
DESIGNS = [
    *(
        _adjusted(f"{draw.__name__}, n = {n}", partial(draw, n=n), f"adjust := [{FIVE}]", rr, runs)
        for draw, rr in designs.FIVE_CONFOUNDERS
        for n, runs in RUNS.items()
    ),
    _adjusted(
        "200 hospitals", designs.hospitals, f"adjust := [{FIVE}, hospital]", 1.5, Runs(0, 200)
    ),
    _adjusted("Matched pairs", designs.matched_pairs, "adjust := [c0, pair]", 1.5, Runs(12, 400)),
    _adjusted(
        "Repeated visits",
        designs.repeated_visits,
        "adjust := [c0, c1], cluster := patient",
        1.5,
        Runs(12, 400),
    ),
    _clustered(20, 1, covers(1, "rr"), _NO_ALARM),
    _clustered(200, 1, covers(1, "rr"), _NO_ALARM),
    _clustered(200, 2, covers(2, "rr"), usually("`rr_safe` is above 1", "rr_safe > 1")),
    _rates("common", 1, _NO_RATE_ALARM, rate=0.1),
    _rates("rare", 1, _NO_RATE_ALARM, rate=0.003),
    _rates("recurring in the frail", 1, _NO_RATE_ALARM, rate=0.5, frailty=2),
    _rates(
        "ratio 1.5", 1.5, usually("`rate_ratio_safe` is above 1", "rate_ratio_safe > 1"), rate=0.1
    ),
]
