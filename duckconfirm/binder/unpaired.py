"""Says why a query can give no pairs, where that is known before counting."""

import warnings

from duckconfirm.binder.survey import Survey
from duckconfirm.errors import Error, NoPairsWarning
from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.population import Units


def refuse_self_pairs(plan: Plan) -> None:
    if len(plan.x.vars | plan.y.vars) > 1:
        return
    label = plan.x.only.column.label
    if plan.question is Question.COLUMNS or (plan.is_tabular and plan.x.all_conditions):
        raise Error(f"{label} is both x and y, so there is no pair. Give two different columns.")
    if not plan.unit:
        raise Error(
            f"A row has one value of {label}, so no two of them occur together. Say which rows "
            f"belong together, as in `per := basket`. If a cell holds several, write "
            f"`string_split({label}, ',')` on both sides."
        )


def warn_if_no_pairs(plan: Plan, survey: Survey) -> None:
    """An empty result is no error, since a filter may leave little. Its cause is worth a line."""
    if plan.question is not Question.PAIRS or not survey.source.is_cheap_to_ask:
        return
    valued = [s.only.column for s in (plan.x, plan.y) if not (s.is_list or s.may_be_one_event)]
    is_one_column = plan.is_symmetric and isinstance(plan.population, Units) and plan.min_count > 0
    if not valued or (is_one_column and survey.varying(valued[:1])):
        return
    for only_first in (True, False):
        known = survey.ask(
            valued, lambda c: [f"count({c.name})", "count(*)"], only_first=only_first
        )
        if all(values for values, _ in known.values()):
            break
    column, (values, rows) = min(known.items(), key=lambda each: each[1][0])
    if not rows:
        cause = "no row is left to count, after WHERE and without those whose unit is NULL."
    elif not values:
        cause = f"{column.label} is NULL in every row."
    elif is_one_column:
        cause = (
            f"no unit has two values of {column.label}. Check that `per` names what the rows "
            f"share. If a cell holds several values, write `string_split({column.label}, ',')`."
        )
    else:
        return
    # No line of Python is at fault, and each such query deserves its own warning.
    warnings.warn_explicit(f"CONFIRM has no pairs: {cause}", NoPairsWarning, "duckconfirm", 0)
