"""The sums that are taken over the rows once the models are fitted. Arrays have a row per fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.fitting import columns
from duckconfirm.fitting.design import Chunk, Design
from duckconfirm.fitting.logistic import linear, predict, products
from duckconfirm.fitting.rows import Array, Sums, Tally, sums_by, total


@dataclass(frozen=True)
class Fitted:
    design: Design
    events: Array  # x and y
    propensity: Array  # the coefficients of pi, the chance of x
    baseline: Array  # of mu, the chance of y without x
    negligible: Array  # a row whose x is predicted this closely compares with nobody


class _Values(NamedTuple):
    chunk: Chunk
    x: Array
    y: Array
    mu: Array
    surprise: Array  # x - pi
    spread: Array  # pi (1 - pi)
    weight: Array  # 0 for a row that is not used


def _values(batch: pa.RecordBatch, fitted: Fitted) -> Iterator[_Values]:
    for chunk in fitted.design.chunks(batch):
        x, y = chunk.holds[fitted.events.T].astype(float)
        pi = predict(fitted.propensity, chunk)
        surprise = x - pi
        is_used = (abs(surprise) > fitted.negligible[:, None]).astype(float)
        weight = chunk.weighted(is_used, fitted.events)
        yield _Values(chunk, x, y, predict(fitted.baseline, chunk), surprise, pi - pi * pi, weight)


def ratio_sums(batch: pa.RecordBatch, fitted: Fitted) -> Sums:
    """The ratio itself, and what it takes to regress the residuals of y on the covariates."""

    def parts() -> Iterator[Sums]:
        for chunk, x, y, mu, surprise, spread, weight in _values(batch, fitted):
            both, gap = x * y, y - mu
            surprise *= weight
            spread *= weight
            sums = {
                "n_used": weight.sum(axis=1),
                "spread": spread.sum(axis=1),
                "arm_weight": np.vecdot(surprise, x),
                "risk_with": np.vecdot(surprise, both),
                "risk_observed_without": np.vecdot(surprise, both - y),
                "risk_corrected": np.vecdot(surprise, mu),
                "risk_if_equal": np.vecdot(spread, y),
                "gap": products(spread * gap, chunk, fitted.design),
                "both": products(spread * both, chunk, fitted.design),
            }
            if fitted.design.levels:
                sums["level_sizes"] = sums_by(chunk.levels, fitted.design.levels, weight)
            yield sums

    return total(parts())


@dataclass(frozen=True)
class Solved:
    fitted: Fitted
    shrink: Array  # 1 / rr - 1
    risk_diff: Array
    gap: Array  # the coefficients of y - mu on the covariates
    both: Array  # of x y
    cluster: str | None


def variance_sums(batch: pa.RecordBatch, solved: Solved) -> Sums:
    """Each row's part in the estimating equations of the ratio and of the difference.

    They are squared row by row, and summed within absorbed levels and within clusters.
    """
    design, clustered = solved.fitted.design, []

    def parts() -> Iterator[Sums]:
        for chunk, x, y, mu, surprise, spread, weight in _values(batch, solved.fitted):
            if_equal = y - mu - linear(solved.gap, chunk)
            ratio = if_equal + solved.shrink[:, None] * (x * y - linear(solved.both, chunk))
            difference = if_equal - solved.risk_diff[:, None] * surprise
            terms = [surprise * ratio, surprise * difference]
            weighted = [term * weight for term in terms]
            sums = {
                "by_row": np.array(
                    [np.vecdot(*pair) for pair in zip(terms, weighted, strict=True)]
                ),
                "cmh_variance": np.vecdot(spread * weight, if_equal * if_equal),
            }
            if design.levels:
                sums["by_level"] = sums_by(chunk.levels, design.levels, np.vstack(weighted))
            if solved.cluster:
                arms = x * weight, (1 - x) * weight
                keys = columns.labels(batch[chunk.rows], solved.cluster)
                clustered.append(Tally.of(keys, np.vstack([*weighted, *arms])).merged())
            yield sums

    sums = total(parts())
    if clustered:
        sums["by_cluster"] = Tally((Tally(tuple(clustered)).merged(),))
    return sums


def contributions(batch: pa.RecordBatch, fitted: Fitted) -> Sums:
    """For each covariate: the count, sum and sum of squares of its part in the log odds of x."""
    design = fitted.design

    def parts() -> Iterator[Sums]:
        for chunk in design.chunks(batch):
            shares = {
                term.covariate: fitted.propensity[:, block] @ chunk.matrix[block]
                for term, block in zip(design.terms, design.blocks, strict=True)
            }
            if design.absorbed:
                levels = fitted.propensity[:, design.width :].clip(-30, 30)
                shares[design.absorbed.covariate] = levels[:, chunk.levels]
            yield {
                covariate: _moments(share, chunk, fitted.events)
                for covariate, share in shares.items()
            }

    return total(parts())


def _moments(values: Array, chunk: Chunk, among: Array) -> Array:
    powers: Sequence[Array] = [chunk.weighted(values**power, among) for power in range(3)]
    return np.sum(powers, axis=2)
