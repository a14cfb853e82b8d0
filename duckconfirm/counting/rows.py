"""Margins and joint counts of rows. A NULL leaves a row out of its own pairs only."""

from duckconfirm.counting.events import add_events, event_join
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.steps import Steps, commas, of
from duckconfirm.counting.tallies import add_tallies


def add_row_margins(steps: Steps, plan: Plan, rows: str) -> None:
    """The steps `totals`, `x_margins`, `y_margins` and `joint`, for each pair of variables."""
    keys, strata = plan.key_names, plan.stratum_names
    add_tallies(steps, plan, rows, plan.x, plan.y, [*keys, *(s.name for s in plan.strata)])
    add_events(steps, plan, {"x": "tallies", "y": "tallies"}, grouped="tallies")
    columns = [*of("t", [*keys, *(s.name for s in plan.strata), "x_var", "y_var", "k"])]
    if plan.versus is not None:
        columns.append(f"t.x_value = {plan.versus} AS is_reference")
    steps.add(
        "event_tallies",
        f"SELECT {commas(columns)}, xe.id AS x_id, ye.id AS y_id FROM tallies t "
        f"{event_join(plan, 'x', 't', 'LEFT JOIN')} {event_join(plan, 'y', 't', 'LEFT JOIN')} "
        "WHERE t.x_value IS NOT NULL AND t.y_value IS NOT NULL",
    )
    for name, identity in {
        "totals": [*keys, "x_var", "y_var"],
        "x_margins": ["x_id", "y_var"],
        "y_margins": ["y_id", "x_var"],
        "joint": ["x_id", "y_id"],
    }.items():
        grouped = commas(identity, strata)
        steps.add(
            name,
            f"SELECT {grouped}, CAST(sum(k) AS BIGINT) AS k FROM event_tallies GROUP BY {grouped}",
        )
