"""Many logistic regressions on one design, by Newton's method. They share each pass.

A vector of coefficients has one for each column, then one for each absorbed level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from duckconfirm.fitting.design import Chunk, Design
from duckconfirm.fitting.rows import Array, Rows, Sums, sums_by, total

_CERTAIN = 30.0  # log odds
_FACTORS = 16
_MAX_PASSES = 70
# Of Newton's decrement, the squared distance from the maximum in standard errors.
_TOLERANCE, _TOLERANCE_WITH_MANY_ROWS, _TOLERANCE_OF_A_START = 1e-10, 0.02, 1.0
# A sample can be separated where the whole is not, so a start is shrunk.
_PENALTY, _PENALTY_OF_A_START = 1e-11, 0.1


@dataclass(frozen=True)
class Model:
    response: int  # an event of the design
    among: tuple[int, int]  # the events that must be known
    columns: frozenset[int]
    absorbs: bool
    size: float = field(compare=False)  # how many it counts
    mean: float = field(compare=False)  # of the response


@dataclass(frozen=True)
class Information:
    """Minus the Hessian. The block of the levels is diagonal, so they are eliminated cheaply."""

    used: Array  # the model's columns
    width: int
    dense: Array
    cross: Array  # used columns by levels; none if the model does not absorb
    diagonal: Array

    def solve(self, vector: Array, longest: float = np.inf) -> Array:
        """A parameter with too little curvature gets more, to move it about `longest` at most."""
        levels = slice(self.width, self.width + len(self.diagonal))
        top, bottom = vector[self.used], vector[levels]
        diagonal = np.maximum(self.diagonal, abs(bottom) / longest) + 1e-12
        own = self.dense.diagonal()
        # The small ridge settles collinear columns.
        added = np.maximum(0, abs(top) / longest - own) + 1e-11 * own + 1e-12
        scaled = self.cross / diagonal
        reduced = self.dense + np.diag(added) - scaled @ self.cross.T
        solution = np.zeros_like(vector)
        solution[self.used] = np.linalg.solve(reduced, top - scaled @ bottom)
        solution[levels] = bottom / diagonal - solution[self.used] @ scaled
        return solution


def linear(coefficients: Array, chunk: Chunk) -> Array:
    width = len(chunk.matrix)
    predicted: Array = coefficients[:, :width] @ chunk.matrix
    if len(chunk.levels):
        predicted += coefficients[:, width:][:, chunk.levels]
    return predicted


def predict(coefficients: Array, chunk: Chunk) -> Array:
    odds = linear(coefficients, chunk)
    np.exp(odds.clip(-_CERTAIN, _CERTAIN, out=odds), out=odds)
    odds /= 1 + odds
    return odds


def products(terms: Array, chunk: Chunk, design: Design) -> Array:
    """The sum of each row of terms times each column, and within each level."""
    dense: Array = terms @ chunk.matrix.T
    if not design.levels:
        return dense
    return np.hstack([dense, sums_by(chunk.levels, design.levels, terms)])


class Solver:
    """The progress of one model."""

    information: Information

    def __init__(self, model: Model, design: Design) -> None:
        self.model, self.width = model, design.width
        self.used = np.array(sorted(model.columns))
        self.coefficients = np.zeros(design.width + design.levels)
        self.coefficients[0] = np.log(model.mean / (1 - model.mean))
        self.restart(reuses_information=False)

    def restart(self, *, reuses_information: bool) -> None:
        self.reuses_information, self.is_done = reuses_information, False
        self._best, self._likelihood, self._decrement = self.coefficients, -np.inf, np.nan

    def advance(self, sums: Sums, place: int, penalty: float, tolerance: float) -> None:
        shrunk = self.coefficients[1 : self.width]
        likelihood = sums["likelihood"][place] - penalty * shrunk @ shrunk / 2
        if not likelihood >= self._likelihood - 1e-11 * abs(self._likelihood):
            self.coefficients = (self._best + self.coefficients) / 2
            self.reuses_information, self._decrement = False, np.nan
            return
        gradient = sums["gradient"][place].copy()
        gradient[1 : self.width] -= penalty * shrunk
        if not self.reuses_information:
            dense = sums["dense", place] + penalty * np.diag(self.used > 0)
            cross = sums.get(("cross", place), np.zeros((len(self.used), 0)))
            self.information = Information(self.used, self.width, dense, cross, cross[0])
        step = self.information.solve(gradient, longest=3)
        decrement = step @ gradient
        rate = decrement / self._decrement if self._decrement > 0 else np.nan
        self._best, self._likelihood, self._decrement = self.coefficients, likelihood, decrement
        # Under separation each step is as long as the last, and leaves 1/e of the decrement.
        is_separated = decrement < 0.1 and 0.35 < rate < 0.39 and not self.reuses_information
        self.coefficients = self.coefficients + step * (20 if is_separated else 1)
        # Old information leaves a steady share of the distance, so the next one can be foreseen.
        left = decrement * rate if self.reuses_information and rate < 0.1 else decrement
        # Each row that is already certain still leaves a trace.
        self.is_done = not is_separated and left < tolerance + 1e-12 * self.model.size
        self.reuses_information &= not rate >= 0.1
        if self.model.absorbs:
            # Newton would take a level with only one response to infinity one pass at a time.
            hits, misses = sums["responses", place]
            levels = self.coefficients[self.width :]
            levels[hits == 0], levels[misses == 0] = -1e3, 1e3


def solve(rows: Rows, sample: Rows | None, design: Design, models: Sequence[Model]) -> list[Solver]:
    """Where the rows are many, a sample gives the start and the Hessian."""
    solvers = [Solver(model, design) for model in models]
    if sample and (started := [solver for solver in solvers if not solver.model.absorbs]):
        _iterate(sample, design, started, _PENALTY_OF_A_START, _TOLERANCE_OF_A_START)
        for solver in started:
            # The sample may hold none of a model's rows.
            solver.restart(reuses_information=solver.information.dense[0, 0] > 0)
    tolerance = _TOLERANCE_WITH_MANY_ROWS if sample else _TOLERANCE
    _iterate(rows, design, solvers, _PENALTY, tolerance)
    return solvers


def _iterate(
    rows: Rows, design: Design, solvers: Sequence[Solver], penalty: float, tolerance: float
) -> None:
    for passes in range(_MAX_PASSES):
        if passes == _MAX_PASSES // 2:
            # A spline that nearly separates the rows creeps on for ever, and changes little.
            tolerance = max(tolerance, _TOLERANCE_WITH_MANY_ROWS)
        active = [solver for solver in solvers if not solver.is_done]
        if not active:
            return
        state = _Pass(
            design,
            [solver.model for solver in active],
            np.array([solver.coefficients for solver in active]),
            {place: s.used for place, s in enumerate(active) if not s.reuses_information},
        )
        sums = rows.summed(_derivatives, state)
        for place, solver in enumerate(active):
            if solver.reuses_information:
                _rescale(solver, sums["curvature"][place])
            solver.advance(sums, place, penalty, tolerance)


def _rescale(solver: Solver, curvature: float) -> None:
    """From the sample's size to the whole's, by the intercept's own information."""
    dense = solver.information.dense
    solver.information = replace(solver.information, dense=dense * curvature / dense[0, 0])


@dataclass(frozen=True)
class _Pass:
    design: Design
    models: Sequence[Model]
    coefficients: Array
    need_information: dict[int, Array]  # their columns, by their place among the models


def _derivatives(batch: pa.RecordBatch, state: _Pass) -> Sums:
    design, models = state.design, state.models
    responses, among = [m.response for m in models], np.array([m.among for m in models])

    def parts() -> Iterator[Sums]:
        for chunk in design.chunks(batch):
            response, fitted = chunk.holds[responses], predict(state.coefficients, chunk)
            residual = response - fitted
            spread = chunk.weighted(fitted * (1 - fitted), among)
            sums: Sums = {
                "gradient": products(chunk.weighted(residual, among), chunk, design),
                "likelihood": _log_likelihood(residual, chunk, among),
                "curvature": spread.sum(axis=1),
            }
            for place, used in state.need_information.items():
                root = np.sqrt(spread[place])
                scaled = chunk.matrix[used]
                scaled *= root
                sums["dense", place] = scaled @ scaled.T
                if models[place].absorbs:
                    sides = np.array([response[place], ~response[place]])
                    sides = chunk.weighted(sides, among[[place]])
                    sums["cross", place] = sums_by(chunk.levels, design.levels, scaled * root)
                    sums["responses", place] = sums_by(chunk.levels, design.levels, sides)
            yield sums

    return total(parts())


def _log_likelihood(residual: Array, chunk: Chunk, among: Array) -> Array:
    """A logarithm is dear, so rows that count alike are multiplied first, too few to underflow."""
    chances = np.subtract(1, abs(residual))
    if chunk.weight is None and chunk.known is None and not chances.shape[1] % _FACTORS:
        chances = chances.reshape(len(chances), _FACTORS, -1).prod(axis=1)
    return np.asarray(chunk.weighted(np.log(chances), among).sum(axis=1))
