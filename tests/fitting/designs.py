"""Confounded cohorts whose true risk ratio is known. Each has the conditions x and y."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from scipy.special import expit

CONFOUNDERS = ("c0", "c1", "c2", "c3", "c4")


def _cohort(rng, confounders, odds_of_x, risk, ratio, **others):
    x = rng.random(len(risk)) < expit(odds_of_x)
    y = rng.random(len(risk)) < risk * ratio**x
    return pa.table({"x": x, "y": y, **dict(zip(CONFOUNDERS, confounders, strict=False)), **others})


def logistic(rng: Generator, n: int = 5000) -> pa.Table:
    c = rng.normal(size=(5, n))
    return _cohort(rng, c, 0.4 * c.sum(0) - 0.5, expit(0.5 * c.sum(0) - 1), 1)


def curved(rng: Generator, n: int = 5000) -> pa.Table:
    c = rng.normal(size=(5, n))
    bend = 0.4 * c[0] ** 2 + np.sin(1.5 * c[1]) + 0.3 * c[2:].sum(0)
    return _cohort(rng, c, 0.7 * bend - 0.7, 0.6 * expit(bend - 0.7), 1.5)


def interaction_in_x(rng: Generator, n: int = 5000) -> pa.Table:
    c = rng.normal(size=(5, n))
    return _cohort(rng, c, 0.3 * c.sum(0) + 0.8 * c[0] * c[1] - 0.5, expit(0.5 * c.sum(0) - 1), 1)


def interaction_in_y(rng: Generator, n: int = 5000) -> pa.Table:
    c = rng.normal(size=(5, n))
    return _cohort(rng, c, 0.4 * c.sum(0) - 0.5, expit(0.4 * c.sum(0) + 0.8 * c[0] * c[1] - 1), 1)


def hospitals(rng: Generator, n: int = 20_000, count: int = 200) -> pa.Table:
    """A hospital's number says nothing of its habits, which drive both x and y."""
    c, hospital = rng.normal(size=(5, n)), rng.integers(count, size=n)
    drive = 0.3 * c.sum(0) + rng.normal(0, 0.8, count)[hospital]
    return _cohort(rng, c, drive - 0.5, 0.6 * expit(drive - 0.5), 1.5, hospital=hospital)


def matched_pairs(rng: Generator, n: int = 2000) -> pa.Table:
    """Twins, say, who share much but differ in c0."""
    c, pair = rng.normal(size=(1, n)), np.arange(n) // 2
    drive = 0.7 * c[0] + rng.normal(0, 1.5, n)[pair]
    return _cohort(rng, c, drive, 0.6 * expit(drive), 1.5, pair=pair)


def repeated_visits(rng: Generator, n: int = 5000, count: int = 250) -> pa.Table:
    """A patient leans to x, and apart from that to y, so rows are not independent."""
    c, patient = rng.normal(size=(2, n)), rng.integers(count, size=n)
    to_x, to_y = rng.normal(0, 1.5, (2, count))[:, patient] + 0.4 * c.sum(0)
    return _cohort(rng, c, to_x, 0.6 * expit(to_y - 0.5), 1.5, patient=patient)


def rare(rng: Generator, n: int = 2000, x_share: float = 0.3, y_share: float = 0.005) -> pa.Table:
    c = rng.normal(size=(5, n))
    drive = 0.3 * c.sum(0)
    odds_of_x, odds_of_y = (drive + np.log(share / (1 - share)) for share in (x_share, y_share))
    return _cohort(rng, c, odds_of_x, expit(odds_of_y), 1)


class Truth(NamedTuple):
    draw: Callable[..., pa.Table]
    rr: float


FIVE_CONFOUNDERS = (
    Truth(logistic, 1),
    Truth(curved, 1.5),
    Truth(interaction_in_x, 1),
    Truth(interaction_in_y, 1),
)
