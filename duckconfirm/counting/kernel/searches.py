"""One way into the searches among three events and more, for every engine."""

from collections.abc import Iterable

import pyarrow as pa

from duckconfirm.counting.kernel import rule_mining, third_events
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.errors import Error
from duckconfirm.planner.rules import EveryPairPlan, RulePlan, SearchPlan
from duckconfirm.planner.strategy import FallBack


def search(
    plan: SearchPlan, batches: Iterable[pa.RecordBatch], workers: Workers
) -> dict[str, pa.Table]:
    """The tables of `counting.sql.searches.schemas`, or none if there are no rows."""
    try:
        return _tables(plan, batches, workers)
    except FallBack:  # no other strategy can take over
        strata = (
            "Either a column of `adjust` varies within a unit, where it needs one value, or "
            if plan.unit and plan.strata
            else "It seems that "
        )
        raise Error(
            f"{plan.question.value.upper()} cannot count these rows. {strata}their values do not "
            "fit in memory_limit: raise it, or leave out columns of ids and free text."
        ) from None


def _tables(
    plan: SearchPlan, batches: Iterable[pa.RecordBatch], workers: Workers
) -> dict[str, pa.Table]:
    if isinstance(plan, RulePlan):
        if not (mined := rule_mining.count(plan, plan.search, batches, workers)):
            return {}
        is_raised = pa.repeat(mined.is_min_count_raised, len(mined.rules))
        rules = mined.rules.append_column("min_count_raised", is_raised)
        return {"x_events": mined.x_events, "y_events": mined.y_events, "rules": rules}
    assert isinstance(plan, EveryPairPlan) and plan.search
    found = third_events.count(plan, plan.search, batches, workers)
    names = ("x_events", "y_events", "pairs", "tables")
    return {name: getattr(found, name) for name in names} if found else {}
