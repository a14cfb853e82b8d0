"""The rule for cutting into ranges. The arithmetic takes numbers or SQL symbols."""

from typing import Any

from duckconfirm.planner.columns import Bins, CutRule, Spared
from duckconfirm.sqlgen.symbols import cbrt, ceil, greatest, least

MAX_BINS = 4096
DEFAULT_BINS = 5
MOST_UNCUT_VALUES = 20


def is_cut(rule: CutRule) -> str:
    """As SQL aggregates over a column's distinct `number`s, each with its `weight`."""
    wanted = (
        f"count(*) > {MOST_UNCUT_VALUES}" if rule.needs_many else "bool_or(number NOT IN (0, 1))"
    )
    is_whole = "bool_and(number = round(number))"
    if rule.spared is Spared.REPEATING:
        is_whole += " AND 10 * sum(CASE WHEN weight > 1 THEN weight ELSE 0 END) >= 9 * sum(weight)"
    return wanted if rule.spared is Spared.NONE else f"{wanted} AND NOT ({is_whole})"


def bin_count(bins: Bins, total: Any) -> Any:
    """Coarse strata leave confounding in, so unless it is given, it grows with the data.

    >>> bin_count(Bins(), 1000), bin_count(Bins(3), 1000)
    (10, 3)
    """
    return bins.count or least(MAX_BINS, greatest(DEFAULT_BINS, ceil(cbrt(total) - 1e-9)))


def bin_position(count: Any, weight_so_far: Any, weight: Any, total: Any) -> Any:
    """Its floor is the range of a value that has this weight, the values being in order.

    A value goes to the range that holds the middle of its run, so equal values stay together
    and a very common one does not swallow its neighbours.
    """
    return count * (weight_so_far - weight / 2.0) / total
