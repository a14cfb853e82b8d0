"""Decides whether `adjust` pools exact strata or fits a model."""

from dataclasses import replace
from functools import reduce
from operator import mul

from duckconfirm.binder.survey import Survey
from duckconfirm.counting.quantiles import bin_count
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Variable
from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.population import Moments, PersonTime
from duckconfirm.sqlgen.symbols import Symbol, greatest
from duckconfirm.sqlgen.template import Sql, sql

# Strata lose about their number over the number counted. That is hopeful: on the Adult census
# data, a predicted loss of 15% was really 22%.
MOST_LOST = 0.1


def with_method(plan: Plan, method: str | None, cluster: Variable | None, survey: Survey) -> Plan:
    """The plan with its `strata`, or with them as `covariates`. Clusters count as strata."""
    plan = _without_own_columns(plan)
    need = _why_only_a_model_will_do(plan, cluster)
    obstacle = _why_no_model_will_do(plan)
    if method == "model":
        need = need or "`method := 'model'`"
    if need and (obstacle or method == "strata"):
        raise Error(f"{need} needs a model, which cannot go with {obstacle or 'that `method`'}.")
    if not (need or method or obstacle) and _loses_too_much(plan, survey):
        need = "Adjusting for so many columns"
    if need:
        remedy = "" if cluster else ", or force exact strata with `method := 'strata'`"
        survey.source.require_rows(f"{need} needs a model, which", remedy)
        plan = replace(plan, strata=(), covariates=plan.strata)
    return replace(plan, cluster=cluster, strata=(cluster,)) if cluster else plan


def _without_own_columns(plan: Plan) -> Plan:
    """A column that is all of x, or of y, would leave nothing to compare."""
    alone = {side.only.var for side in (plan.x, plan.y) if len(side.variables) == 1}
    strata = tuple(stratum for stratum in plan.strata if stratum.var not in alone)
    if plan.strata and not strata:
        raise Error("`adjust` holds only x or y itself. Adjust for other columns.")
    return replace(plan, strata=strata)


def _why_only_a_model_will_do(plan: Plan, cluster: Variable | None) -> str:
    if plan.adjusts_for_itself:
        return "Adjusting each column for the others"
    return "`cluster` with `adjust`" if cluster and plan.is_adjusted else ""


def _why_no_model_will_do(plan: Plan) -> str:
    obstacles = {
        "`adjust_activity`": plan.activity is not None,
        "a query without `adjust`": not plan.strata,
        "`time`": isinstance(plan.population, Moments),
        "`person_time`": isinstance(plan.population, PersonTime),
        "a column of events as a candidate": any(c.is_event_column for c in plan.candidates),
        "this function": plan.question not in (Question.PAIRS, Question.CANDIDATES),
    }
    return next((name for name, applies in obstacles.items() if applies), "")


def _loses_too_much(plan: Plan, survey: Survey) -> bool:
    """A model of one column would have a parameter for each stratum, and gain nothing."""
    if len(plan.strata) + bool(plan.candidates) < 2:
        return False
    query = _too_many_strata(plan, survey)
    survey.rely_on(query)
    return bool(survey.source.rows(query))


def _too_many_strata(plan: Plan, survey: Survey) -> Sql:
    """A query that has a row if there are. Ranges are not cut, but taken to be all filled."""
    rows, weight = survey.counted(), f"TRY_CAST({survey.weight} AS DOUBLE)"
    size = f"sum({weight})" if survey.weight else "count(*)"
    if plan.unit:
        size = f"count(DISTINCT ({', '.join(survey.unit)}))"
    total, facts = Symbol("total"), [f"{size} AS total"]
    factors = [Symbol("1e0"), *(bin_count(s.bins, total) for s in plan.strata if s.bins)]
    # Ranges are shared by all groups, but each group has strata of its own.
    if exact := [*plan.key_names, *(s.name for s in plan.strata if not s.bins)]:
        combinations = sql(
            "(SELECT count(*) FROM (SELECT DISTINCT {exact} FROM {rows})) AS combinations",
            exact=exact,
            rows=rows,
        )
        factors.append(Symbol("combinations"))
    if plan.candidates:
        valued = [c.name for c in plan.candidates if not (c.bins or c.is_condition or c.is_binary)]
        facts += [f"count(DISTINCT {name}) AS {name}" for name in valued]
        ranges = {bin_count(c.bins, total) for c in plan.candidates if c.bins}
        factors.append(greatest(2, 2, *sorted(ranges, key=str), *map(Symbol, valued)))
    return sql(
        """
        SELECT '{name}' AS name
        FROM (SELECT *, {combinations} FROM (SELECT {facts} FROM {rows}))
        WHERE total > 0 AND {strata} > {most_lost} * total
        """,
        name=plan.strata[0].name,
        combinations=combinations if exact else "",
        facts=facts,
        rows=rows,
        strata=str(reduce(mul, factors)),
        most_lost=str(MOST_LOST),
    )
