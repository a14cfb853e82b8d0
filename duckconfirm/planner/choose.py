"""Chooses among strategies. These functions read no data and keep no state."""

from collections.abc import Sequence
from itertools import product

from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Size, Strategy

_WORTH_SIZING = 0.85  # a smaller saving than this would not pay for counting the rows


def choose[S](
    strategies: Sequence[Strategy[S]], plan: Plan, size: Size, startup: float
) -> list[Strategy[S]]:
    """Those that support the plan, cheapest first. A compiled one also pays `startup`."""
    return sorted(
        (strategy for strategy in strategies if strategy.supports(plan)),
        key=lambda strategy: strategy.cost(plan).of(size) + startup * strategy.is_compiled,
    )


def rows_that_matter[S](strategies: Sequence[Strategy[S]], plan: Plan, startup: float) -> int:
    """Beyond so many rows the choice stays the same, so no more need be read to make it."""
    compiled, plain = (
        [s.cost(plan).per_row for s in strategies if s.is_compiled == wanted and s.supports(plan)]
        for wanted in (True, False)
    )
    savings = (
        slow - quick
        for quick, slow in product(compiled, sorted(plain)[:1])
        if quick < _WORTH_SIZING * slow
    )
    return max((int(startup / saving) for saving in savings), default=0)
