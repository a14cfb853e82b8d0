"""Which units make up the two arms of a stratum, and the strata of activity.

Given a unit's number of distinct events, independent events stay independent however much the
units differ in size.
"""

from typing import Any, NamedTuple

from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.symbols import ceil, greatest, least, ln

# Above this, counts are banded, or else a few large units would each be alone in a stratum.
_MOST_EXACT, _BAND_WIDTH = 32, 1.1


class Arm(NamedTuple):
    """The units with x, or those that they are compared with."""

    cells: tuple[str, str]
    is_reference: bool | None  # with `versus`, whether its units hold the reference value
    has_one_less: bool  # the event that puts a unit in it is left out of the unit's activity


def arms(plan: Plan) -> tuple[Arm, Arm]:
    counts_x = plan.activity is not None and plan.activity.counts_x
    if plan.versus is None:
        return Arm(("n11", "n10"), None, counts_x), Arm(("n01", "n00"), None, False)
    return Arm(("n11", "n10"), False, counts_x), Arm(("n01", "n00"), True, counts_x)


def activity_band(count: Any) -> Any:
    """Of a number or a SQL symbol.

    >>> [activity_band(count) for count in (0, 32, 33, 35, 36, 64)]
    [0, 32, 33, 33, 34, 40]
    """
    times_over = greatest(count, _MOST_EXACT) / float(_MOST_EXACT)
    return least(count, _MOST_EXACT + ceil(ln(times_over) / ln(_BAND_WIDTH)))
