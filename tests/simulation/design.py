"""What a simulation is: data whose truth is known, a query, and what its answers must do."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from scipy.stats import binom

import duckconfirm

# How often a rate that is just what we state may fail its check.
FALSE_ALARM = 0.005


@dataclass(frozen=True)
class Average:
    """A SQL aggregate over the rows of one run, whose mean over the runs must lie in a range."""

    name: str
    aggregate: str
    low: float = 0
    high: float = 1

    def allowed(self, runs: int) -> tuple[float, float]:
        return self.low, self.high

    def show(self, value: float) -> str:
        return f"{value:.2f}"


class Share(Average):
    """An average that reads as a percentage."""

    def show(self, value: float) -> str:
        return f"{100 * value:.3g}%"


class Chance(Share):
    """The share of runs in which something happens. Its check allows for binomial noise."""

    def allowed(self, runs: int) -> tuple[float, float]:
        fewest = binom.ppf(FALSE_ALARM, runs, self.low) if self.low else 0
        return fewest / runs, binom.isf(FALSE_ALARM, runs, self.high) / runs


def seldom(name: str, condition: str) -> Chance:
    """In at most 5% of runs does any row meet the condition. An unknown one counts as met."""
    return Chance(name, f"bool_or(coalesce({condition}, true))", high=0.05)


def usually(name: str, condition: str, at_least: float = 0.9) -> Chance:
    """In most runs some row meets the condition."""
    return Chance(name, f"bool_or(coalesce({condition}, false))", low=at_least)


class Runs(NamedTuple):
    quick: int
    long: int


@dataclass(frozen=True)
class Design:
    """A query over the table `sample`, which is drawn afresh for each run.

    A query with `GROUP BY run` gets all its samples at once, which is far cheaper. That is only
    right where groups share nothing: not for rr_safe, q_value or numbers that are cut into ranges.
    """

    name: str
    draw: Callable[[Generator], pa.Table]
    query: str
    rates: tuple[Average, ...]
    runs: Runs

    def measure(self, runs: int) -> dict[Average, float]:
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        samples = (self.draw(rng) for _ in range(runs))
        aggregates = ", ".join(rate.aggregate for rate in self.rates)
        summary = f"SELECT {aggregates} FROM ({self.query})"
        if "GROUP BY run" in self.query:
            summary += " GROUP BY run"
            samples = [pa.concat_tables(map(_numbered, samples, range(runs), strict=False))]
        outcomes = []
        with duckconfirm.connect(config={"threads": 1}) as con:
            for sample in samples:
                con.register("sample", sample)
                outcomes += con.sql(summary).fetchall()
        assert len(outcomes) == runs, "a run gave no rows"
        # A NULL becomes NaN, which no check allows.
        return dict(zip(self.rates, np.array(outcomes, float).mean(axis=0).tolist(), strict=True))


def holds(rate: Average, measured: float, runs: int) -> bool:
    low, high = rate.allowed(runs)
    return low <= measured <= high


def _numbered(sample: pa.Table, run: int) -> pa.Table:
    return sample.append_column("run", pa.array(np.full(len(sample), run)))
