"""Tests of independence."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from duckconfirm.measures.record import STANDARD, Family, Measure


def exact(name: str) -> Callable[..., Any]:
    """A function of `hypergeometric`, which loads NumPy and so waits until it is called."""
    return lambda *cells: getattr(import_module(f"{__package__}.hypergeometric"), name)(*cells)


def chi2_tail(statistic: Any, degrees: Any = 1) -> Any:
    """The chance of a chi-squared this large, with relative accuracy down to 1e-300."""
    from scipy.special import chdtrc

    return chdtrc(degrees, statistic)


def shifted_poisson_tail(count: Any, variance: Any, room: Any) -> Any:
    """Two bounds on the tail of a sum of hypergeometric counts. The lesser, doubled."""
    import numpy as np
    from scipy.special import gammainc, gammaincc

    excess = count - variance
    tail = np.fmin(gammainc(count, variance), gammaincc(room + 1, room + excess))
    return np.where(variance > 0, np.fmin(1, 2 * tail), 1)


p_value = partial(Measure, range="[0, 1]", source=STANDARD, assumes_independence=True)

SIGNIFICANCE = Family(
    "Tests",
    "Accurate down to 1e-300. They have no closed form, so they need Python: "
    "a view or a stored macro cannot use them.",
    (
        p_value(
            "fisher_p",
            "How likely is a table this unusual if x and y are independent?",
            "the sum of the hypergeometric probabilities no greater than this table's",
            note="Fisher's exact test, two-sided as in R and SciPy.",
            function=exact("two_sided"),
        ),
        p_value(
            "fisher_p_greater",
            "How likely are this many or more with both if x and y are independent?",
            "P(N11 >= n11), N11 hypergeometric",
            function=exact("chance_of_at_least"),
        ),
        p_value(
            "chi2_p",
            "How likely is a chi-squared this large if x and y are independent?",
            "the upper tail of chi2, with one degree of freedom",
            function=chi2_tail,
            inputs=("chi2",),
        ),
    ),
)
