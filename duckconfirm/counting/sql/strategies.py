"""The ways to count in plain SQL. Every engine has them, and they can count all but a search."""

from collections.abc import Callable
from functools import partial

from duckconfirm.counting.sql import cooccurrence, every_pair, followup, tables
from duckconfirm.counting.sql.contingency import Contingency
from duckconfirm.planner.columns import Kind, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.planner.rules import EveryPairPlan
from duckconfirm.planner.strategy import Cost, Counts, Strategy

_MOST_GROUPING_SETS = 256  # each has a hash table of a few megabytes
_TO_GROUP_A_ROW, _TO_CUT_A_NUMBER = 20, 10
_TO_TALLY = {Kind.CONDITION: 0.2, Kind.INTEGER: 0.4, Kind.FRACTION: 0.4}


def _effort(plan: Plan) -> float:
    """Strata or order in time make each row and each pair several times as dear."""
    return 4 if plan.stratum_names or plan.population.is_clustered else 1


def _to_join(plan: Plan) -> Cost:
    width = len(plan.x.variables) * len(plan.y.variables)
    return Cost(_effort(plan) * max(_TO_GROUP_A_ROW, width), _effort(plan))


def _to_tally(variable: Variable) -> float:
    return _TO_CUT_A_NUMBER if variable.bins else _TO_TALLY.get(variable.column.kind, 0.6)


def _to_group(plan: Plan) -> Cost:
    contingency = Contingency.of(plan)
    if len(contingency.y.variables) > 1:
        return Cost(_to_join(plan).per_row)
    return Cost(sum(map(_to_tally, contingency.x.variables)))


def _in_sql(
    name: str,
    supports: Callable[[Plan], bool],
    cost: Callable[[Plan], Cost],
    count: Callable[[Plan], Counts],
) -> Strategy[object]:
    return Strategy(name, supports, cost, lambda plan, source: count(plan))


SQL_STRATEGIES = (
    _in_sql("sql_one_table", tables.is_one_table, lambda plan: Cost(0.1), tables.count_one_table),
    _in_sql(
        "sql_grouping_sets",
        lambda plan: plan.is_tabular and Contingency.of(plan).pair_count <= _MOST_GROUPING_SETS,
        _to_group,
        partial(tables.count_tallies, Contingency.by_grouping_sets),
    ),
    _in_sql(
        "sql_unpivot",
        lambda plan: plan.is_tabular,
        lambda plan: Cost(1.1 * _to_group(plan).per_row),
        partial(tables.count_tallies, Contingency.by_unpivoting),
    ),
    _in_sql("sql_cooccurrence", lambda plan: plan.is_incidence, _to_join, cooccurrence.count),
    _in_sql(
        "sql_followup", lambda plan: isinstance(plan.population, Moments), _to_join, followup.count
    ),
    _in_sql(
        "sql_every_pair",
        lambda plan: isinstance(plan, EveryPairPlan) and not plan.unit,
        lambda plan: Cost(len(plan.x.variables) * len(plan.y.variables) * len(plan.candidates)),
        every_pair.of_rows,
    ),
)
