"""Sizes the source up, and has the cheapest strategy that does not fall back count the plan."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.strategies import SQL_STRATEGIES
from duckconfirm.errors import Error
from duckconfirm.planner.choose import choose, rows_that_matter
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts, FallBack, Size, Strategy
from duckconfirm.sqlgen.template import sql


def count(plan: Plan, source: Source[Engine]) -> Counts:
    engine = source.engine
    strategies = [s for s in engine.strategies if not (s.is_compiled and source.is_correlated)]
    size = _size(strategies, plan, source)
    chosen = choose(strategies, plan, size, engine.startup)
    if chosen and not engine.runs_now:  # EXPLAIN needs SQL to show, even if the kernel is forced
        chosen += choose(SQL_STRATEGIES, plan, size, 0)
    for strategy in chosen:
        if strategy.is_compiled and not engine.runs_now:
            engine.note_strategy(plan, strategy, size)
            continue
        with suppress(FallBack):
            counts = strategy.count(plan, source)
            engine.note_strategy(plan, strategy, size)
            return counts
    raise Error(
        f"None of the strategies {', '.join(s.name for s in engine.strategies)} can count this "
        "query. Set `counting` to 'auto'."
    )


def _size(strategies: Sequence[Strategy[Any]], plan: Plan, source: Source[Engine]) -> Size:
    """As exactly as the choice needs."""
    startup = source.engine.startup
    most = rows_that_matter(strategies, plan, startup)
    if not most:
        return Size(rows=1)
    size = Size(source.size(most))
    width = len(plan.x.variables) * len(plan.y.variables)
    worst = size._replace(pairs=size.rows**2 * width)
    if choose(strategies, plan, size, startup) == choose(strategies, plan, worst, startup):
        return size
    xs, ys = (
        " + ".join(f"count(DISTINCT {v.name})" for v in side.variables) for side in (plan.x, plan.y)
    )
    unseen = sql("+ (SELECT ({xs}) * ({ys}) FROM {source})", xs=xs, ys=ys, source=plan.source)
    pairs = sql(
        """
        SELECT sum(k * k) * {width} {unseen}
        FROM (SELECT count(*) AS k FROM {source} GROUP BY {unit})
        """,
        width=str(width),
        unseen=unseen if plan.asked_min_count == 0 else "",
        source=plan.source,
        unit=plan.unit_names,
    )
    return size._replace(pairs=source.rows(pairs)[0][0])
