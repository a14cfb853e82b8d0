"""The doubly robust risk ratio from statsmodels' logistic regressions: a peer, and a reference."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import statsmodels.api as sm
from scipy.special import expit


def cohort(rows: int, numbers: int, conditions: int, seed: int = 0) -> pa.Table:
    """Numbers c0, c1, ... and conditions b0, b1, ..., which all go with each other, x and y."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    columns = {f"c{i}": 0.5 * shared + rng.normal(size=rows) for i in range(numbers)}
    columns |= {f"b{i}": rng.random(rows) < expit(0.5 * shared - 1) for i in range(conditions)}
    drive = 0.15 * sum(column - column.mean() for column in columns.values())
    x = rng.random(rows) < expit(drive - 0.5)
    return pa.table({**columns, "x": x, "y": rng.random(rows) < 0.5 * expit(drive - 1) * 1.5**x})


def spline(values: np.ndarray) -> list[np.ndarray]:
    """Harrell's restricted cubic spline, with five knots."""
    knots = np.quantile(values, (0.05, 0.275, 0.5, 0.725, 0.95), method="inverted_cdf")
    ramps = [np.maximum(values - knot, 0) / (knots[4] - knots[0]) for knot in knots]
    cubes = [ramp * ramp * ramp for ramp in ramps]
    shares = (knots[4] - knots[:3]) / (knots[4] - knots[3])
    return [values, *(cubes[j] - s * cubes[3] + (s - 1) * cubes[4] for j, s in enumerate(shares))]


def design(table: pa.Table, numbers: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    columns = [np.ones(len(table))]
    for name in numbers:
        columns += spline(table[name].to_numpy())
    for name in labels:
        values = table[name].to_numpy()
        columns += [values == level for level in sorted(table[name].unique().to_pylist())[1:]]
    return np.array(columns, float).T


def logit(response: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Logit is quicker than GLM, and quicker still without its check of the rank."""
    return sm.Logit(response, matrix, check_rank=False).fit(disp=False).params


def risk_ratio(x, y, matrix, mu, clusters=None) -> tuple[float, float]:
    """The ratio, and the standard error of its log."""
    pi = expit(matrix @ logit(x, matrix))
    higher = (x * y * (1 - pi)).sum()
    ratio = higher / (((1 - x) * y * pi).sum() + ((x - pi) * mu).sum())
    h = y / ratio**x - mu
    weighted = matrix.T * (pi * (1 - pi))
    terms = (x - pi) * (h - matrix @ np.linalg.solve(weighted @ matrix, weighted @ h))
    if clusters is None:
        return ratio, np.sqrt(terms @ terms) * ratio / higher
    mean = sm.OLS(terms, np.ones(len(x))).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    return ratio, mean.bse[0] * len(x) * ratio / higher


def one_exposure(table, x, y, numbers=(), labels=(), cluster=None) -> tuple[float, float]:
    matrix = design(table, numbers, labels)
    x, y = (table[name].to_numpy().astype(float) for name in (x, y))
    mu = expit(matrix @ logit(y, np.column_stack([matrix, x]))[:-1])
    return risk_ratio(x, y, matrix, mu, table[cluster].to_numpy() if cluster else None)


def each_for_the_others(table, conditions, y) -> list[tuple[float, float]]:
    """One model of y serves every condition."""
    matrix, y = design(table, (), conditions), table[y].to_numpy().astype(float)
    of_y, found = logit(y, matrix), []
    for place in range(1, matrix.shape[1]):
        others = np.delete(matrix, place, axis=1)
        found.append(
            risk_ratio(matrix[:, place], y, others, expit(others @ np.delete(of_y, place)))
        )
    return found
