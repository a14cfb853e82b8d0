"""Tells an id from a quantity: rows that share an id stay alike after its spline is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from duckconfirm.fitting.design import ABSORB_FROM, Design
from duckconfirm.fitting.logistic import Model, Solver, predict
from duckconfirm.fitting.rows import Array, Rows, Sums, sums_by, total
from duckconfirm.fitting.terms import Indicators

_CLEAR_Z, _SUSPICIOUS_Z = 3.5, 2.0
# Of the levels' log odds: a variance that can hardly confound, and one that must not be missed.
_HARMLESS_VARIANCE, _HARMFUL_VARIANCE = 0.0025, 0.05
_MANY_LEVELS = 100
_CLEAR_TREND = 20  # chi-squared, with 4 degrees


def find_ids(
    rows: Rows, design: Design, solvers: Sequence[Solver], suspects: Sequence[Indicators]
) -> list[Indicators]:
    """By the score test for a random intercept (Commenges and others 1994), in any model.

    It is two-sided, since sets that were matched to hold both arms are too unlike within.
    """
    blocks = {t.covariate: block for t, block in zip(design.terms, design.blocks, strict=True)}
    suspects = [suspect for suspect in suspects if suspect.covariate in blocks]
    if not suspects:
        return []
    coefficients = np.array([solver.coefficients for solver in solvers])
    state = _Pass(design, [solver.model for solver in solvers], coefficients, suspects)
    sums = rows.summed(_residuals, state)
    clear, unproven = [], []
    for suspect in suspects:
        block = blocks[suspect.covariate]
        has_it = [p for p, solver in enumerate(solvers) if block.start in solver.model.columns]
        residuals, spreads = np.split(sums[suspect.covariate], 2)
        # Over the pairs of different rows within a level.
        alike = (np.vecdot(residuals, residuals) - sums["residual squares"])[has_it]
        pairs = (np.vecdot(spreads, spreads) - sums["spread squares"])[has_it].clip(0.01)
        variance, error = abs(alike) / pairs, np.sqrt(2 / pairs)
        z, is_weak = (variance / error).max(), _CLEAR_Z * error.min() > _HARMFUL_VARIANCE
        if (variance > np.maximum(_CLEAR_Z * error, _HARMLESS_VARIANCE)).any():
            clear.append(suspect)
        elif is_weak and suspect.width + 1 < ABSORB_FROM:
            clear += [suspect] * bool(z > _SUSPICIOUS_Z)
        elif is_weak:
            has_trend = max(_trend(solvers[p], block) for p in has_it) > _CLEAR_TREND
            has_many = suspect.width >= min(_MANY_LEVELS, solvers[0].model.size / 5)
            if z > _SUSPICIOUS_Z or (not has_trend and (has_many or z > _SUSPICIOUS_Z / 2)):
                unproven.append((z, suspect))
    # With few rows for each level the test is weak. One label can be absorbed at little cost,
    # so the likeliest id is, unless it plainly acts as a quantity.
    if unproven and not design.absorbed and all(found.width < ABSORB_FROM for found in clear):
        clear.append(max(unproven, key=lambda pair: pair[0])[1])
    return clear


def _trend(solver: Solver, block: slice) -> float:
    """Wald's statistic for a spline."""
    units = np.eye(block.stop - block.start, len(solver.coefficients), block.start)
    covariance = np.array([solver.information.solve(unit)[block] for unit in units])
    return float(
        solver.coefficients[block] @ np.linalg.solve(covariance, solver.coefficients[block])
    )


@dataclass(frozen=True)
class _Pass:
    design: Design
    models: Sequence[Model]
    coefficients: Array
    suspects: Sequence[Indicators]


def _residuals(batch: pa.RecordBatch, state: _Pass) -> Sums:
    responses, among = [m.response for m in state.models], np.array([m.among for m in state.models])
    codes = [suspect.read(batch) for suspect in state.suspects]

    def parts() -> Iterator[Sums]:
        for chunk in state.design.chunks(batch, max(s.width for s in state.suspects)):
            fitted = predict(state.coefficients, chunk)
            residual, spread = chunk.holds[responses] - fitted, fitted * (1 - fitted)
            weighted = [chunk.weighted(term, among) for term in (residual, spread)]
            yield {
                "residual squares": np.vecdot(weighted[0], residual),
                "spread squares": np.vecdot(weighted[1], spread),
            } | {
                suspect.covariate: sums_by(code[chunk.rows], suspect.width + 1, np.vstack(weighted))
                for suspect, code in zip(state.suspects, codes, strict=True)
            }

    return total(parts())
