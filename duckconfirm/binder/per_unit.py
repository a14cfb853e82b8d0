"""What is decided by whether a column has one value in each unit, or several."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder.arguments import Member
from duckconfirm.binder.columns import Slot
from duckconfirm.binder.survey import Survey
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column
from duckconfirm.planner.plan import Activity, Plan
from duckconfirm.planner.population import Units


def with_event_columns(plan: Plan, survey: Survey) -> Plan:
    """A candidate that varies within units is a column of events, each a candidate of its own."""
    valued = [c.column for c in plan.candidates if plan.unit and not c.is_condition]
    events = survey.varying(valued, is_relied_on=True)
    candidates = (replace(c, is_event_column=c.column in events) for c in plan.candidates)
    return replace(plan, candidates=tuple(candidates))


def refuse_negations(plan: Plan, slots: Sequence[Slot], survey: Survey) -> None:
    """A unit holds a condition if any row does, which is seldom what a negation means."""
    names = {slot.name: slot.member.sql for slot in slots if slot.member.is_negated}
    negated = [v.column for v in plan.variables if v.name in names]
    if isinstance(plan.population, Units):
        for column in survey.varying(negated, is_relied_on=True):
            condition = names[column.name]
            raise Error(
                f"`{column.label}` is true on some rows of a unit and false on others, so it may "
                f"mean two things. Write `bool_and({condition})` for the units where it is true "
                f"on every row, or `bool_or({condition})` for those where it is true on any."
            )


def activity(plan: Plan, x: Member, y: Member, survey: Survey) -> Activity:
    """Which column's events measure a unit's activity."""
    if not plan.unit:
        raise Error(
            "`adjust_activity` needs `per := ...` too: activity is the number of a unit's events."
        )
    if plan.x.is_list or plan.y.is_list or (plan.x.is_one_event and plan.y.is_one_event):
        raise Error(
            "`adjust_activity` needs x or y to be one column of events, and neither to be a list, "
            "as in CONFIRM(item, item = 'jam', per := basket, adjust_activity := true)."
        )
    if plan.is_symmetric or (plan.y.is_one_event and y.identity.mentions(x.identity)):
        return Activity(plan.x, counts_x=True)
    if plan.x.is_one_event:
        if x.identity.mentions(y.identity) and x.is_per_unit:
            raise Error(
                f"`adjust_activity` must leave the events of `{x.label}` out of a unit's activity, "
                "and cannot tell which they are. Write x as a condition on rows, such as "
                "item = 'milk'."
            )
        return Activity(plan.y, left_out=plan.x.only if x.identity.mentions(y.identity) else None)
    has_y_events = not plan.y.is_one_event and _holds_events(plan.y.only.column, survey)
    return Activity(plan.y if has_y_events else plan.x)


def _holds_events(column: Column, survey: Survey) -> bool:
    """A 0/1 column, or one with a single value in each unit, says nothing of activity."""
    numbers = [column] * column.is_number
    is_binary = survey.ask(numbers, lambda c: [f"bool_and({c.name} IN (0, 1))"])
    return not (numbers and is_binary[column][0]) and bool(
        survey.varying([column], is_relied_on=True)
    )
