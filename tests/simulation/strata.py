"""The pooled risk difference and the tests of homogeneity, in strata of each size."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

from tests.simulation.design import Chance, Design, Runs, seldom

DIFFERENCE = 0.15
# How many strata, and the rows in each.
SHAPES = {
    "5 strata of 400": (5, 400),
    "20 strata of 40": (20, 40),
    "100 strata of 10": (100, 10),
    "500 matched pairs": (500, 2),
}


def stratified(
    rng: Generator, shape: str, risk_with_x: Callable[[NDArray, NDArray], NDArray]
) -> pa.Table:
    """The baseline risk rises over the strata, and so does the share with x, except in pairs."""
    strata, size = SHAPES[shape]
    stratum = np.repeat(np.arange(strata), size)
    baseline = np.linspace(0.15, 0.45, strata)[stratum]
    x = np.tile([True, False], strata) if size == 2 else rng.random(len(stratum)) < baseline + 0.2
    y = rng.random(len(stratum)) < np.where(x, risk_with_x(baseline, stratum), baseline)
    return pa.table({"stratum": stratum, "x": x, "y": y})


def _rejects(test: str, low: float = 0, high: float = 1) -> Chance:
    return Chance(f"`{test}` below 0.05", f"bool_or(coalesce({test} < 0.05, false))", low, high)


def _designs(shape: str) -> list[Design]:
    def design(name, risk_with_x, *rates):
        query = (
            "SELECT run, CONFIRM(x, y, adjust := [stratum], measures := ['risk_diff_adj_lower', "
            "'risk_diff_adj_upper', 'homogeneity_p', 'rr_homogeneity_p']) FROM sample GROUP BY run"
        )
        draw = partial(stratified, shape=shape, risk_with_x=risk_with_x)
        return Design(f"{shape}: {name}", draw, query, rates, Runs(100, 1000))

    covered = f"{DIFFERENCE} BETWEEN risk_diff_adj_lower AND risk_diff_adj_upper"
    size = SHAPES[shape][1]
    if size > 10:
        same_odds = _rejects("homogeneity_p", high=0.05)
        different_odds = _rejects("homogeneity_p", low=0.8)
    else:
        same_odds = different_odds = seldom("`homogeneity_p` is given", "homogeneity_p IS NOT NULL")
    return [
        design(
            "one risk difference",
            lambda risk, _: risk + DIFFERENCE,
            Chance("the interval of `risk_diff_adj` covers it", f"bool_or({covered})", 0.95, 0.95),
        ),
        design("one risk ratio", lambda risk, _: 2 * risk, _rejects("rr_homogeneity_p", high=0.05)),
        design("one odds ratio", lambda risk, _: 3 * risk / (1 + 2 * risk), same_odds),
        design(
            "ratios of 0.5 and 2",
            lambda risk, stratum: risk * np.where(stratum % 2, 0.5, 2),
            # These pairs give a table that one ratio could give too, so no test can tell.
            _rejects("rr_homogeneity_p", *((0.8, 1) if size > 2 else (0, 0.05))),
            different_odds,
        ),
    ]


DESIGNS = [design for shape in SHAPES for design in _designs(shape)]
