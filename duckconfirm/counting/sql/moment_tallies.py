"""Order in time: the moments of each unit, or of each stratum, counted four ways."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from duckconfirm.counting.sql.moments import Timelines, holds_steps, is_one_column, x_var
from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.clauses import all_of
from duckconfirm.sqlgen.template import Step, sql, step

# Each count, and the condition on a moment or a contact that it counts.
OF_X = {"x_moments": "kept"}
OF_Y = {"follows": "followed AND NOT own", "y_moments": "own"}
OF_PAIR = {"hits": "followed", "x_follows": "followed AND NOT own", "shared": "own"}
OF_ORDER = {"y_after": "is_after", "y_before": "is_before"}


class Tallies(NamedTuple):
    """Moments counted as a whole, for each x, for each y and for each pair."""

    all: Step
    x: Step
    y: Step
    xy: Step


def tallies(plan: Plan, lines: Timelines, prefix: str, by: Sequence[str]) -> Tallies:
    """For each unit or stratum, which `by` names. `prefix` starts the names of the steps."""
    is_reference = "" if plan.versus is None else f"x_value = {plan.versus}"

    def counted(
        name: str, rows: Step, ids: list[str], conditions: Mapping[str, str], also: str = ""
    ) -> Step:
        return step(
            f"{prefix}_{name}",
            """
            SELECT {by}, {ids}, {counts}, {also}
            FROM {rows}
            WHERE {is_event}
            GROUP BY {by}, {ids}
            """,
            by=[*by, *x_var(plan)],
            ids=ids,
            counts=[
                f"CAST(count(CASE WHEN {condition} THEN 1 END) AS DOUBLE) AS {count}"
                for count, condition in conditions.items()
            ],
            also=also,
            rows=rows,
            is_event="x_id IS NOT NULL" if "x_id" in ids else "",
        )

    holds_reference = is_reference and f"bool_or({is_reference}) AS is_reference"
    of_y = {name: all_of(is_reference, condition) for name, condition in OF_Y.items()}
    base = {"base": all_of("kept", is_reference)}
    everyone = counted("moments", lines.moments, [], base, holds_reference)
    of_pair = {"hits": OF_PAIR["hits"]} if is_one_column(plan) else OF_PAIR
    xy = counted(
        "pair_moments", lines.contacts, ["x_id", "y_id"], of_pair | OF_ORDER, "min(gap) AS gap"
    )
    own = counted("x_moments", lines.x_moments, ["x_id"], OF_X)
    if not is_one_column(plan):
        return Tallies(everyone, own, counted("y_moments", lines.contacts, ["y_id"], of_y), xy)
    events = step(
        f"{prefix}_events",
        """
        SELECT {by}, id, sum(moments) AS moments, sum(follows) AS follows
        FROM (
          SELECT {by}, x_id AS id, 1e0 AS moments, 0e0 AS follows FROM {moments} WHERE kept
          UNION ALL
          SELECT {by}, y_id, 0e0, hits FROM {xy} WHERE hits > 0 AND x_id <> y_id
        )
        GROUP BY {by}, id
        """,
        by=by,
        moments=lines.x_moments,
        xy=xy,
    )
    x, y = (
        Step(
            f"{prefix}_{side}_moments",
            sql("SELECT {by}, {columns} FROM {events}", by=by, columns=columns, events=events),
            is_cheap=True,
        )
        for side, columns in (
            ("x", "id AS x_id, moments AS x_moments"),
            ("y", "id AS y_id, moments AS y_moments, follows"),
        )
    )
    return Tallies(everyone, x if holds_steps(plan) else own, y, xy)
