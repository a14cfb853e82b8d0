"""The doubly robust risk ratio (Robins and Rotnitzky 2001; Dukes and Vansteelandt 2018).

With pi the fitted chance of x, and mu that of y without x, it solves
`sum((x - pi) * (y / rr^x - mu)) = 0`. It is right if either model is, and with one parameter for
each stratum it is Mantel and Haenszel's.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from duckconfirm.fitting.blas import one_blas_thread
from duckconfirm.fitting.design import Design
from duckconfirm.fitting.identifiers import find_ids
from duckconfirm.fitting.inference import estimates
from duckconfirm.fitting.logistic import Model, Solver, solve
from duckconfirm.fitting.passes import Fitted
from duckconfirm.fitting.request import Estimate, Fit, Reason, Request
from duckconfirm.fitting.rows import Rows
from duckconfirm.fitting.survey import Survey, survey

_FITS_AT_ONCE = 32
_LEVEL_CELLS_AT_ONCE = 1 << 22
# With fewer events for each parameter, a model of y would repeat each row's own y.
_EVENTS_PER_PARAMETER = 3
_EVENTS_PER_LEVEL = 5


@one_blas_thread()
def adjusted_risk_ratios(rows: Rows, request: Request) -> list[Estimate]:
    """One for each of the request's fits, in their order."""
    found = dict.fromkeys(request.fits, Estimate(0, Reason.NO_COMPARISON))
    if request.fits and (seen := survey(rows, request)):
        possible = [fit for fit in found if _can_compare(*seen.cells[fit])]
        size = _fits_at_once(seen)
        for start in range(0, len(possible), size):
            fits = tuple(possible[start : start + size])
            found |= zip(fits, _estimate(rows, replace(request, fits=fits), seen), strict=True)
    return [found[fit] for fit in request.fits]


def _can_compare(n11: float, n10: float, n01: float, n00: float) -> bool:
    return min(n11 + n10, n01 + n00, n11 + n01) > 0


def _fits_at_once(seen: Survey) -> int:
    """As many as keep their Hessians small."""
    *others, widest = sorted([1, *(term.width for term in (*seen.terms, *seen.possible_ids))])
    cells = (sum(others) + 1) * (sum(others) + widest)
    return max(1, min(_FITS_AT_ONCE, _LEVEL_CELLS_AT_ONCE // cells))


def _estimate(rows: Rows, request: Request, seen: Survey) -> list[Estimate]:
    design = Design(seen.terms, request.fits, request.weight)
    pairs = [_models(fit, design, seen) for fit in request.fits]
    models = list(dict.fromkeys(model for pair in pairs for model in pair if model))
    solvers = solve(rows, seen.sample, design, models)
    if ids := {
        found.covariate: found for found in find_ids(rows, design, solvers, seen.possible_ids)
    }:
        terms = tuple(ids.get(term.covariate, term) for term in seen.terms)
        return _estimate(rows, request, replace(seen, terms=terms, possible_ids=()))
    solver_of = dict(zip(models, solvers, strict=True))
    of_x = [solver_of[model] for model, _ in pairs]
    of_y = [solver_of[model] if model else None for _, model in pairs]
    cells = np.array([seen.cells[fit] for fit in request.fits])
    fitted = _fitted(request.fits, design, of_x, of_y)
    return estimates(rows, fitted, of_x, cells, request.cluster)


def _models(fit: Fit, design: Design, seen: Survey) -> tuple[Model, Model | None]:
    """Of x, and of y if it has enough events. Fits that need the same model share it."""
    n11, n10, n01, n00 = seen.cells[fit]
    n, fewest = n11 + n10 + n01 + n00, min(n11 + n01, n10 + n00)
    x, y = design.events.index(fit.x), design.events.index(fit.y)
    partial = [design.events.index(event) for event in (fit.x, fit.y) if event in seen.partial]
    columns, absorbs = design.columns_for(fit), design.absorbs_for(fit)

    def model(response: int, columns: frozenset[int], absorbs: bool, hits: float) -> Model:
        among = [*partial, response, response]
        return Model(response, (among[0], among[1]), columns, absorbs, n, hits / n)

    of_x = model(x, columns, absorbs, n11 + n10)
    if fewest < _EVENTS_PER_PARAMETER * len(columns) or n11 * n01 == 0:
        return of_x, None
    # Small sets, such as matched pairs, are left to the model of x, which conditions on them.
    absorbs &= fewest >= _EVENTS_PER_LEVEL * design.levels
    return of_x, model(y, columns | {design.column_of[fit.x]}, absorbs, n11 + n01)


def _fitted(
    fits: Sequence[Fit], design: Design, of_x: Sequence[Solver], of_y: Sequence[Solver | None]
) -> Fitted:
    propensity = np.array([solver.coefficients for solver in of_x])
    # Without a model mu is constant, and then drops out of the equation.
    baseline = np.zeros_like(propensity)
    for row, fit, solver in zip(baseline, fits, of_y, strict=True):
        if solver and solver.is_done:
            row[:] = solver.coefficients
            row[design.column_of[fit.x]] = 0
        else:
            row[0] = -1e3
    events = np.array([[design.events.index(fit.x), design.events.index(fit.y)] for fit in fits])
    shares = np.array([solver.model.mean for solver in of_x])
    return Fitted(design, events, propensity, baseline, 1e-6 * shares * (1 - shares))
