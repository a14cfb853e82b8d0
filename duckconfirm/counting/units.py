"""Margins and joint counts where units are counted. A unit holds an event or it does not."""

from duckconfirm.counting.events import add_events, event_join, shares_events
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.records import add_units, unpivoted
from duckconfirm.counting.steps import Steps, commas, group_by, of, same


def same_unit(plan: Plan, left: str, right: str, *more: str) -> str:
    parts = (f"{left}.{part.name} = {right}.{part.name}" for part in plan.unit)
    return same(left, right, plan.key_names, *parts, *more)


def add_unit_margins(steps: Steps, plan: Plan) -> None:
    """The steps `totals`, `x_margins`, `y_margins` and `joint`."""
    keys, unit, strata = plan.key_names, plan.unit_names, plan.stratum_names
    add_units(steps, plan)
    steps.add(
        "totals",
        f"SELECT {commas(keys, strata, 'count(*) AS k')} FROM units{group_by(keys, strata)}",
    )
    for side in (plan.x, plan.y):
        # A view of `records`: it is cheaper to read twice than to keep.
        steps.add(f"{side.name}_rows", unpivoted("records", side, unit, plan.dialect), keep=False)
    add_events(steps, plan, {"x": "x_rows", "y": "y_rows"}, groups="totals")
    for name in "xy":
        if name == "y" and shares_events(plan):
            steps.add("y_margins", f"SELECT {commas('x_id AS y_id', strata, 'k')} FROM x_margins")
            continue
        _add_holdings(steps, plan, name)
    _add_joint(steps, plan)


def _add_holdings(steps: Steps, plan: Plan, side: str) -> None:
    strata, event = plan.stratum_names, f"{side}_id"
    held = (
        f"SELECT DISTINCT {commas(of('r', plan.unit_names))}, {side}e.id AS {event} "
        f"FROM {side}_rows r {event_join(plan, side, 'r')}"
    )
    if strata:
        held = (
            f"SELECT {commas('h.*', of('u', strata))} FROM ({held}) h JOIN units u "
            f"ON {same_unit(plan, 'h', 'u')}"
        )
    steps.add(f"{side}_held", held)
    steps.add(
        f"{side}_margins",
        f"SELECT {commas(event, strata)}, count(*) AS k FROM {side}_held{group_by(event, strata)}",
    )
    # An event rarer than min_count is in no pair, so it is dropped before pairing.
    common = (
        f"SELECT {event} FROM {side}_margins GROUP BY {event} HAVING sum(k) >= {plan.least_count}"
    )
    pruning = f" WHERE {event} IN ({common})" if plan.least_count > 1 else ""
    steps.add(f"{side}_pairable", f"SELECT * FROM {side}_held{pruning}", keep=False)


def _add_joint(steps: Steps, plan: Plan) -> None:
    strata = plan.stratum_names
    symmetric = shares_events(plan)
    partner, y_id = ("x_pairable", "b.x_id") if symmetric else ("y_pairable", "b.y_id")
    together = same_unit(plan, "a", "b", *["a.x_id < b.x_id"] * symmetric)
    counted = (
        f"SELECT {commas(f'a.x_id, {y_id} AS y_id', of('a', strata))}, count(*) AS k "
        f"FROM x_pairable a JOIN {partner} b "
        f"ON {together}{group_by('a.x_id', y_id, of('a', strata))}"
    )
    if symmetric:
        steps.add("half_joint", counted)
        counted = (
            f"SELECT * FROM half_joint UNION ALL SELECT {commas('y_id, x_id', strata)}, k "
            "FROM half_joint"
        )
    steps.add("joint", counted)
