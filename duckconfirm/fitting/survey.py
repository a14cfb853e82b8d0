"""The first look at the data: the table of each fit, the levels of labels, the knots of numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.errors import Error
from duckconfirm.fitting import columns
from duckconfirm.fitting.request import Covariate, Event, Fit, Request, Role
from duckconfirm.fitting.rows import Array, Rows, Sums, Tally
from duckconfirm.fitting.terms import KNOT_QUANTILES, NOT_FINITE, Indicators, Spline, spline

SAMPLE_ROWS = 40_000


@dataclass(frozen=True)
class Survey:
    n: float
    cells: dict[Fit, Array]  # n11, n10, n01, n00
    partial: frozenset[Event]  # those that leave some rows out
    terms: tuple[Spline | Indicators, ...]
    possible_ids: tuple[Indicators, ...]  # whole numbers that start as splines
    sample: Rows | None  # if the rows are many


def events_of(fits: tuple[Fit, ...]) -> tuple[Event, ...]:
    return tuple(dict.fromkeys(event for fit in fits for event in (fit.x, fit.y)))


def survey(rows: Rows, request: Request) -> Survey | None:
    """None if nothing is counted."""
    sums = rows.summed(_count, request)
    if not sums.get("n"):
        return None
    sample = rows.sample(SAMPLE_ROWS / sums["rows"]) if sums["rows"] > 2 * SAMPLE_ROWS else None
    histograms = (sample or rows).summed(_histograms, request)
    terms: list[Spline | Indicators] = []
    possible_ids = []
    for covariate in request.covariates:
        if covariate.role is not Role.NUMBER:
            indicators = Indicators(covariate, _in_order(sums["levels", covariate])[0])
            if covariate.role is Role.LABEL or indicators.width < len(KNOT_QUANTILES):
                terms.append(indicators)
                continue
            possible_ids.append(indicators)
        values, counts = _in_order(histograms[covariate])
        terms.append(spline(covariate, values.to_numpy(), counts, sums["not finite", covariate]))
    events = events_of(request.fits)
    return Survey(
        sums["n"],
        dict(zip(request.fits, sums["cells"], strict=True)),
        frozenset(event for event, lacks in zip(events, sums["unknown"], strict=True) if lacks),
        tuple(terms),
        tuple(possible_ids),
        sample,
    )


def _count(batch: pa.RecordBatch, request: Request) -> Sums:
    weight, events = columns.weights(batch, request.weight), events_of(request.fits)
    if (weight < 0).any():
        raise Error("A weight is negative. Weights say how many each row stands for.")
    holds, known = columns.events(batch, events)
    arms = dict(zip(events, zip(holds, known & ~holds, strict=True), strict=True))

    def count(rows: Array) -> float:
        return float(weight @ rows if request.weight else np.count_nonzero(rows))

    cells = [[count(x & y) for x in arms[fit.x] for y in arms[fit.y]] for fit in request.fits]
    sums: Sums = {"rows": len(batch), "n": weight.sum(), "cells": np.array(cells)}
    sums["unknown"] = ~known.all(axis=1)
    for covariate in request.covariates:
        if covariate.role is not Role.NUMBER:
            sums["levels", covariate] = _levels(batch, covariate, weight)
        if covariate.role is not Role.LABEL:
            values = columns.numbers(batch, covariate.column)
            odd = values[~np.isfinite(values)]
            sums["not finite", covariate] = np.array([test(odd).any() for test in NOT_FINITE])
    return sums


def _levels(batch: pa.RecordBatch, covariate: Covariate, weight: Array) -> Tally:
    column = columns.labels(batch, covariate.column)
    seen = (column if weight.all() else column.filter(weight > 0)).unique()
    return Tally(((seen, np.ones((1, len(seen)))),))


def _histograms(batch: pa.RecordBatch, request: Request) -> Sums:
    weight, sums = columns.weights(batch, request.weight), {}
    for covariate in request.covariates:
        if covariate.role is not Role.LABEL:
            values = columns.numbers(batch, covariate.column) + 0.0  # -0.0 is 0.0
            kept = np.isfinite(values) & (weight > 0)
            sums[covariate] = Tally.of(pa.array(values[kept]), weight[None, kept])
    return sums


def _in_order(tally: Tally) -> tuple[pa.Array, Array]:
    keys, (counts,) = tally.merged()
    order = pc.array_sort_indices(keys).to_numpy()
    return keys.take(order), counts[order]
