"""Completes the plans of RULES, and of CONFOUNDERS for every pair."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil

from duckconfirm.binder.adjustment import with_method
from duckconfirm.binder.arguments import Member
from duckconfirm.binder.options import Options
from duckconfirm.binder.per_unit import activity, with_event_columns
from duckconfirm.binder.ranges import with_ranges
from duckconfirm.binder.survey import Survey
from duckconfirm.counting.cells import least_n11
from duckconfirm.counting.sql.variables import is_tested
from duckconfirm.errors import Error
from duckconfirm.measures.significance import exact
from duckconfirm.planner.columns import Bins, Column, Kind, Side, Variable
from duckconfirm.planner.plan import Activity, Plan
from duckconfirm.planner.rules import DECILES, EveryPairPlan, RulePlan, RuleSearch
from duckconfirm.sqlgen.template import Step, sql
from duckconfirm.sqlgen.values import is_no_condition

Members = tuple[Member, Member]  # the first of x, and of y


def has_several_events(columns: Sequence[Column], lists: Collection[str], survey: Survey) -> bool:
    """Whether any of them cannot be read as a condition."""
    if any(column.name in lists for column in columns):
        return True
    unsure = [c for c in columns if c.kind not in (Kind.CONDITION, Kind.UNKNOWN)]
    # The same column on both sides can only be meant as events, even if no row is left.
    if survey.unit and len(unsure) == 2 and unsure[0] == unsure[1]:
        return True
    return survey.source.is_surveyed_as_read and bool(_ever(is_no_condition, unsure, survey))


def rule_plan(plan: Plan, options: Options, members: Members, survey: Survey) -> RulePlan:
    given = plan = _without_strata(plan)
    plan = _settled(plan, options, members, survey)
    has_one_outcome = len(plan.y.variables) == 1 and _is_yes_or_no(plan.y.only)
    is_wide = not plan.unit and not plan.is_symmetric
    # In a table against one outcome, a no may explain it as well as a yes.
    keeps_no = is_wide and has_one_outcome
    cuts = {
        v.name: _cuts(v.column, options.bins)
        for v in plan.x.variables
        if is_wide and (v.column.is_number or v.column.kind is Kind.TIME) and not v.is_binary
    }
    uncut = (
        replace(v, bins=None, tested_by=before.tested_by) if v.name in cuts else v
        for v, before in zip(plan.x.variables, given.x.variables, strict=True)
    )
    plan = replace(plan, x=replace(plan.x, variables=tuple(uncut)))
    search = RuleSearch(
        exact("chance_of_at_least"),
        order=(),
        max_size=options.max_size,
        keep=options.keep,
        min_count=_min_count(plan, survey),
        level=options.level,
        activity=plan.activity or _default_activity(plan, options, members, survey),
        cuts=cuts,
    )
    plan = replace(plan, source=_events(plan, keeps_no=keeps_no))
    return RulePlan.of(plan, search=search, has_one_outcome=has_one_outcome)


def every_pair_plan(
    plan: Plan, options: Options, members: Members, survey: Survey
) -> EveryPairPlan:
    if options.method == "model":
        raise Error(
            "CONFOUNDERS for every pair pools exact strata. Leave `method` out, or ask about one "
            "pair, with a condition as x and as y."
        )
    plan, top = _without_strata(plan), options.top or 1
    if not plan.unit:
        return EveryPairPlan.of(_settled(plan, options, members, survey), top=top)
    survey.source.require_rows("With `per`, CONFOUNDERS for every pair")
    wanted, own = plan.candidates, plan.x.vars | plan.y.vars
    plan = replace(plan, candidates=tuple(c for c in wanted if c.var not in own))
    plan = _settled(with_event_columns(plan, survey), options, members, survey)
    for other in plan.candidates:
        if other.is_event_column or plan.activity:
            cause = "`adjust_activity` is on" if plan.activity else "it varies within a unit"
            raise Error(
                f"{other.column.label} cannot be a candidate for every pair, since it is neither "
                f"x nor y and {cause}. Ask about one pair, with a condition as x and as y."
            )
    of_sides = {variable.var: variable for variable in (*plan.y.variables, *plan.x.variables)}
    events = tuple(of_sides[c.var] for c in wanted if c.var in own)
    as_candidate = None if plan.activity else _default_activity(plan, options, members, survey)
    source = _events(plan, keeps_no=False)
    plan = replace(plan, candidates=(*events, *plan.candidates), source=source)
    return EveryPairPlan.of(plan, top=top, candidate_activity=as_candidate)


def _without_strata(plan: Plan) -> Plan:
    """A column that is adjusted for has one value in a stratum, so a list loses it."""
    adjusted = {stratum.var for stratum in plan.strata}

    def rest(side: Side) -> Side:
        variables = tuple(v for v in side.variables if v.var not in adjusted)
        if not variables:
            raise Error(f"`adjust` holds all of {side.name}. Adjust for other columns.")
        return replace(side, variables=variables)

    return replace(plan, x=rest(plan.x), y=rest(plan.y))


def _settled(plan: Plan, options: Options, members: Members, survey: Survey) -> Plan:
    """With its ranges, its columns of 0 and 1, and its adjustment."""
    plan = with_ranges(plan, options.bins, survey)
    unsure = [v.column for v in plan.variables if v.may_be_indicator and not v.is_binary]
    binary = set(unsure) - _ever(lambda name: f"{name} NOT IN (0, 1)", unsure, survey)

    def marked(side: Side) -> Side:
        found = (replace(v, is_binary=v.is_binary or v.column in binary) for v in side.variables)
        return replace(side, variables=tuple(found))

    plan = replace(plan, x=marked(plan.x), y=marked(plan.y))
    if options.adjust_activity:
        plan = replace(plan, activity=activity(plan, *members, survey))
    return with_method(plan, "strata", None, survey)


def _ever(test: Callable[[str], str], columns: Sequence[Column], survey: Survey) -> set[Column]:
    """Those that pass the test on some row. The first rows often tell."""
    found: set[Column] = set()
    for only_first in (True, False):
        rest = [column for column in columns if column not in found]
        answers = survey.ask(rest, lambda c: [f"bool_or({test(c.name)})"], only_first=only_first)
        found |= {column for column, (passes,) in answers.items() if passes}
    return found


def _is_yes_or_no(variable: Variable) -> bool:
    return variable.is_condition or (variable.may_be_indicator and variable.is_binary)


def _default_activity(
    plan: Plan, options: Options, members: Members, survey: Survey
) -> Activity | None:
    """Wherever units have a column of events to count."""
    if plan.unit and options.adjust_activity is None:
        if plan.is_symmetric:
            return Activity(plan.x, counts_x=True)
        with suppress(Error):
            return activity(plan, *members, survey)
    return None


def _cuts(column: Column, bins: Bins | None) -> int | tuple[float, ...]:
    if bins and not bins.cuts:
        return bins.count or DECILES
    if bins and bins.are_times == (column.kind is Kind.TIME):
        return tuple(map(ceil, bins.cuts)) if column.kind is Kind.INTEGER else bins.cuts
    return DECILES


def _min_count(plan: Plan, survey: Survey) -> int | None:
    if not plan.min_support:
        return plan.asked_min_count
    if plan.keys:
        raise Error("RULES has one least count for all groups. Use `min_count` with GROUP BY.")
    size = f"sum(TRY_CAST({survey.weight} AS DOUBLE))" if survey.weight else "count(*)"
    query = sql(
        """
        SELECT {size}
        FROM (
          SELECT {columns}
          FROM {rows}
          WHERE {is_known}
          GROUP BY {unit}
        )
        """,
        size=size,
        columns=survey.unit or "*",
        rows=survey.counted(),
        is_known=_outcome_is_known(plan),
        unit=survey.unit,
    )
    total = survey.source.rows(query)[0][0] or 0
    return max(plan.min_count, ceil(least_n11(plan.min_support, total, 0, 0, 0)))


def _outcome_is_known(plan: Plan) -> str:
    return "" if plan.unit or plan.y.is_list else f"{plan.y.only.name} IS NOT NULL"


def _events(plan: Plan, *, keeps_no: bool) -> Step:
    """The source with NULL for each value that is no event."""
    values = {}
    for side, other in ((plan.x, plan.y), (plan.y, plan.x)):
        for v in side.variables:
            tests = [test for var, test in v.tested_by if var in other.vars - side.vars]
            if tests and len(other.variables) > 1:
                raise Error(
                    f"{other.name} has several columns, and one only tests {v.column.label}, which "
                    f"is in {side.name}. Ask about that condition in a query of its own."
                )
            ruled_out = [is_tested(v, replace(side, is_list=False), t, v.name) for t in tests]
            if _is_yes_or_no(v) and not (keeps_no and side is plan.x):
                ruled_out.append(f"NOT {v.name}" if v.is_condition else f"{v.name} = 0")
            value = f"CASE WHEN NOT ({' OR '.join(ruled_out)}) THEN {v.name} END AS {v.name}"
            values[v.name] = value if ruled_out else v.name
    others = (*plan.keys, *plan.unit, plan.weight)
    body = sql(
        """
        SELECT {others}, {values}
        FROM (
          SELECT *
          FROM {source}
          WHERE {is_known}
        )
        """,
        others=[c.name for c in (*others, *plan.strata, *plan.candidates) if c],
        values=values.values(),
        source=plan.source,
        is_known=_outcome_is_known(plan),
    )
    return Step("events_only", body, is_cheap=True)
