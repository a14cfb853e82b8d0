"""Every way to count on DuckDB."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.searches import NO_SEARCH
from duckconfirm.counting.sql.strategies import SQL_STRATEGIES
from duckconfirm.engines.duckdb.kernel import (
    bit_matrix,
    column_scan,
    cooccurrence,
    crosstab,
    searches,
)
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.errors import Error
from duckconfirm.planner.rules import is_for_kernel
from duckconfirm.planner.strategy import Cost, Strategy

Counting = str | Sequence[str]
_Strategies = tuple[Strategy[Source[Session]], ...]

STRATEGIES: _Strategies = (
    Strategy(
        "kernel_cooccurrence",
        cooccurrence.supports_units,
        lambda plan: Cost(per_row=1),
        cooccurrence.count,
        is_compiled=True,
    ),
    Strategy(
        "kernel_followup",
        cooccurrence.supports_moments,
        lambda plan: Cost(per_row=2),
        cooccurrence.count,
        is_compiled=True,
    ),
    Strategy(
        "kernel_bit_matrix",
        bit_matrix.supports,
        bit_matrix.cost,
        bit_matrix.count,
        is_compiled=True,
    ),
    Strategy(
        "kernel_column_scan",
        column_scan.supports,
        column_scan.cost,
        column_scan.count,
        is_compiled=True,
    ),
    Strategy("kernel_crosstab", crosstab.supports, crosstab.cost, crosstab.count, is_compiled=True),
    Strategy(
        "kernel_search",
        is_for_kernel,
        lambda plan: Cost(per_row=1),
        searches.count,
        is_compiled=True,
    ),
    *SQL_STRATEGIES,
)


def allowed(counting: Counting) -> _Strategies:
    """The strategies that a connection's `counting` lets it use."""
    return (*_chosen(counting), NO_SEARCH)


def _chosen(counting: Counting) -> _Strategies:
    if counting == "auto":
        return STRATEGIES
    if counting == "sql":
        return SQL_STRATEGIES
    if counting == "kernel":
        return tuple(
            replace(s, cost=lambda plan: Cost(0)) if s.is_compiled else s for s in STRATEGIES
        )
    names = [counting] if isinstance(counting, str) else counting
    known = {strategy.name: strategy for strategy in STRATEGIES}
    if not isinstance(names, Sequence) or not names or any(name not in known for name in names):
        raise Error(
            f"counting is 'auto', 'kernel', 'sql', or some of the strategies {', '.join(known)}, "
            f"not {counting!r}."
        )
    return tuple(known[name] for name in names)
