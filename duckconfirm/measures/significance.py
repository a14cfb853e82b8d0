"""Tests of independence."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from duckconfirm.measures.record import STANDARD, Family, Measure, Scope, Term


def exact(name: str) -> Callable[..., Any]:
    """A function of `hypergeometric`, which loads NumPy and so waits until it is called."""
    return lambda *cells: getattr(import_module(f"{__package__}.hypergeometric"), name)(*cells)


def chi2_tail(statistic: Any, degrees: Any = 1) -> Any:
    """The chance of a chi-squared this large, with relative accuracy down to 1e-300."""
    from scipy.special import chdtrc

    return chdtrc(degrees, statistic)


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
        p_value(
            "q_value",
            "What share of the pairs at least this significant may be false discoveries?",
            "least(1, min(scaled_p) OVER (PARTITION BY group_id ORDER BY fisher_p DESC))",
            source="Benjamini and Hochberg (1995)",
            note="Over fisher_p within a group. The family is every pair that could have appeared: "
            "those that min_count hides count with p = 1, and HAVING and LIMIT change nothing.",
            scope=Scope.FAMILY,
        ),
    ),
    (
        Term(
            "scaled_p",
            "fisher_p * family_size "
            "/ count(*) OVER (PARTITION BY group_id ORDER BY fisher_p NULLS LAST)",
            meaning="fisher_p times the size of the family, over the pair's rank by fisher_p",
        ),
    ),
)
