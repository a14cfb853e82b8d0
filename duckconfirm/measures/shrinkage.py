"""DuMouchel's gamma-Poisson shrinker, whose prior is fitted to the result's own pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from duckconfirm.measures.record import Family, Measure, Scope

PRIOR = ("prior_shape1", "prior_rate1", "prior_shape2", "prior_rate2", "prior_weight")


def _posterior(chance: float | None) -> Callable[..., Any]:
    def compute(*inputs: Any) -> Any:
        from duckconfirm.fitting.gamma_posterior import ebgm, quantile

        return ebgm(*inputs) if chance is None else quantile(chance, *inputs)

    return compute


_measure = partial(
    Measure,
    range="(0, inf)",
    source="DuMouchel (1999)",
    scope=Scope.FAMILY,
    assumes_independence=True,
    inputs=("n11", "expected_count", *PRIOR),
)

SHRINKAGE = Family(
    "Empirical Bayes",
    "Columns of CONFIRM, as drug safety uses them. n11 is taken as a Poisson count whose mean is "
    "a ratio times expected_count, which follows any adjustment. The ratio's prior, a mixture of "
    "two gammas, is fitted to all the pairs seen, before min_count and HAVING. They need Python.",
    (
        _measure(
            "ebgm",
            "How many times more often than expected do x and y occur together, after shrinkage?",
            "the geometric mean of the ratio's posterior",
            function=_posterior(None),
        ),
        _measure(
            "eb05",
            "How low might ebgm plausibly be?",
            "the 5th percentile of the ratio's posterior",
            note="Above 2 is the usual signal.",
            function=_posterior(0.05),
        ),
        _measure(
            "eb95",
            "How high might ebgm plausibly be?",
            "the 95th percentile of the ratio's posterior",
            function=_posterior(0.95),
        ),
    ),
)
