"""Order in time, where only the commonest pairs of one column are wanted.

n11 alone is cheap to count, so the pairs are picked first, and all else is counted for them only.
"""

from duckconfirm.counting.sql.moments import Timelines, contacts, nearby
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.sqlgen.clauses import of
from duckconfirm.sqlgen.template import Step, sql, step


def commonest(plan: Plan, window: Moments, lines: Timelines, rows: int) -> Step:
    """The x_id, y_id and count k of so many pairs, and of any that tie with the last."""
    return step(
        "commonest",
        """
        SELECT x_id, y_id, k
        FROM (
          SELECT x_id, y_id, count(*) AS k, rank() OVER (ORDER BY count(*) DESC) AS place
          FROM (
            SELECT DISTINCT {unit}, m.time, m.x_id, o.y_id
            FROM {nearby}
          )
          GROUP BY x_id, y_id
          HAVING count(*) >= {min_count}
        )
        WHERE place <= {rows}
        """,
        unit=of("m", plan.unit_names),
        nearby=nearby(plan, window, lines.moments, lines.outcomes, before=False),
        min_count=str(plan.min_count),
        rows=str(rows),
    )


def narrowed(plan: Plan, window: Moments, lines: Timelines, pairs: Step) -> Timelines:
    """Without the events that are in no pair, except as moments of the baseline."""
    own = step(
        "paired_moments",
        """
        SELECT *
        FROM {moments}
        WHERE x_id IN (SELECT x_id FROM {pairs} UNION ALL SELECT y_id FROM {pairs})
        """,
        moments=lines.moments,
        pairs=pairs,
    )
    outcomes = Step(
        "paired_outcomes", sql("SELECT *, x_id AS y_id FROM {own}", own=own), is_cheap=True
    )
    near = contacts(plan, window, lines.moments, outcomes)
    return lines._replace(x_moments=own, outcomes=outcomes, contacts=near)
