"""Where rows are counted, each column of a list also has the event "is NULL".

That event is compared with the known rows, but the column's other events leave NULLs out. So it is
a variable of its own, whose number is the column's plus NULL_VAR.
"""

from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.population import Rows
from duckconfirm.sqlgen.template import Step, step

NULL_VAR = 1_000_000
NULL_LABEL = "'is NULL'"


def has_null_events(plan: Plan, side: str) -> bool:
    is_list = (plan.x if side == "x" else plan.y).is_list
    return is_list and isinstance(plan.population, Rows) and plan.question is Question.PAIRS


def column_var(plan: Plan, side: str, var: str) -> str:
    """The number of the column that a variable comes from."""
    return f"{var} % {NULL_VAR}" if has_null_events(plan, side) else var


def is_event(plan: Plan, side: str) -> str:
    """Being known is no event."""
    is_real = f"({side}_var < {NULL_VAR} OR {side}_value = {NULL_LABEL})"
    return is_real if has_null_events(plan, side) else ""


def with_null_events(plan: Plan, tallies: Step) -> Step:
    """Reads the tallies once, since Spark would plan them anew for each reading."""
    for side, other in ("xy", "yx"):
        if has_null_events(plan, side):
            tallies = step(
                f"{tallies.name}_and_{side}_nulls",
                """
                SELECT {split_by}, {other}_var, {other}_value, {side}_var + shift AS {side}_var,
                  CASE WHEN shift = 0 THEN {side}_value
                    WHEN {side}_value IS NULL THEN {label} ELSE 'is known' END AS {side}_value, k
                FROM (
                  SELECT *, bool_or({side}_value IS NULL) OVER (PARTITION BY {side}_var) AS has_null
                  FROM {tallies}
                )
                CROSS JOIN (VALUES (0), ({null_var})) AS copies(shift)
                WHERE shift = 0 OR has_null
                """,
                split_by=[*plan.key_names, *(stratum.name for stratum in plan.strata)],
                side=side,
                other=other,
                null_var=str(NULL_VAR),
                label=NULL_LABEL,
                tallies=tallies,
            )
    return tallies


def gaps(plan: Plan, tallies: Step) -> Step | None:
    """The pairs of variables that lose rows to NULLs. With units, NULL only means absent."""
    if not isinstance(plan.population, Rows):
        return None
    return step(
        "gaps",
        """
        SELECT DISTINCT {keys}, x_var, y_var
        FROM {tallies}
        WHERE x_value IS NULL OR y_value IS NULL
        """,
        keys=plan.key_names,
        tallies=tallies,
    )
