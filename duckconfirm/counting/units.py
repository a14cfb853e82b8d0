"""Margins and joint counts where units are counted. A unit holds an event or it does not."""

from duckconfirm.counting.events import add_events, event_join, shares_events
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.records import add_units, unpivoted
from duckconfirm.counting.steps import Steps, commas, group_by, of, same, union_all


def same_unit(plan: Plan, left: str, right: str, *more: str) -> str:
    parts = (f"{left}.{part.name} = {right}.{part.name}" for part in plan.unit)
    return same(left, right, plan.key_names, *parts, *more)


def add_event_ids(steps: Steps, plan: Plan) -> str:
    """A step with each row's unit and `x_id`, and `y_id` unless both sides have the same events.

    An id is NULL where the row has no event that can be in a pair.
    """
    for argument in (plan.x, plan.y):
        rows = unpivoted("records", argument, plan.unit_names, plan.dialect)
        steps.add(f"{argument.name}_rows", rows, keep=False)
    add_events(steps, plan, {"x": "x_rows", "y": "y_rows"}, grouped="records")
    queries, sides = [], _sides(plan)
    for side in sides:
        ids = (f"CAST({'e.id' if own == side else 'NULL'} AS INT) AS {own}_id" for own in sides)
        matches = f"e.var = r.{side}_var AND e.value = r.{side}_value"
        queries.append(
            f"SELECT {plan.dialect.small_table.format('e')}{commas(of('r', plan.unit_names), ids)} "
            f"FROM {side}_rows r LEFT JOIN {_pairable_events(steps, plan, side)} e "
            f"ON {same('r', 'e', plan.key_names, matches)}"
        )
    return steps.add("event_ids", union_all(queries))


def _sides(plan: Plan) -> str:
    return "x" if shares_events(plan) else "xy"


def _pairable_events(steps: Steps, plan: Plan, side: str) -> str:
    """Drops events that are plainly rarer than min_count, such as those of one crawler."""
    if plan.least_count < 2:
        return f"{side}_events"
    event = commas(plan.key_names, f"{side}_var, {side}_value")
    in_two_units = " OR ".join(f"min({part.name}) <> max({part.name})" for part in plan.unit)
    common = (
        f"SELECT {event} FROM {side}_rows GROUP BY {event} "
        f"HAVING count(*) >= {plan.least_count} AND ({in_two_units})"
    )
    return steps.add(
        f"{side}_pairable", f"SELECT {side}e.* FROM ({common}) r {event_join(plan, side, 'r')}"
    )


def add_unit_margins(steps: Steps, plan: Plan) -> None:
    """The steps `totals`, `x_margins`, `y_margins` and `joint`.

    Pairs are spelled out from each unit's set of events, which is quicker than a self-join.
    """
    dialect, unit, strata = plan.dialect, plan.unit_names, plan.stratum_names
    add_event_ids(steps, plan)
    sets = (f"{dialect.set_of.format(f'{side}_id')} AS {side}_ids" for side in _sides(plan))
    held = f"SELECT {commas(unit, sets)} FROM event_ids{group_by(unit)}"
    if strata:
        add_units(steps, plan)
        held = (
            f"SELECT {commas('h.*', of('u', strata))} "
            f"FROM ({held}) h JOIN units u ON {same_unit(plan, 'h', 'u')}"
        )
    steps.add("holdings", held)

    def each(column: str, of_set: str, rows: str, *carried: str) -> str:
        exploded = f"{dialect.explode.format(of_set)} AS {column}"
        return f"(SELECT {commas(strata, carried, exploded)} FROM {rows})"

    def counted(rows: str, *by: str) -> str:
        return f"SELECT {commas(by, strata, 'count(*) AS k')} FROM {rows}{group_by(by, strata)}"

    steps.add("totals", counted("holdings", *plan.key_names))
    steps.add("x_margins", counted(each("x_id", "x_ids", "holdings"), "x_id"))
    y_ids = f"{_sides(plan)[-1]}_ids"
    pairs = each("y_id", y_ids, each("x_id", "x_ids", "holdings", y_ids), "x_id")
    if shares_events(plan):
        steps.add("y_margins", f"SELECT {commas('x_id AS y_id', strata)}, k FROM x_margins")
        steps.add("half_joint", counted(f"{pairs} WHERE x_id < y_id", "x_id", "y_id"))
        mirrored = f"SELECT {commas('y_id, x_id', strata)}, k FROM half_joint"
        steps.add("joint", union_all(["SELECT * FROM half_joint", mirrored]))
    else:
        steps.add("y_margins", counted(each("y_id", "y_ids", "holdings"), "y_id"))
        steps.add("joint", counted(pairs, "x_id", "y_id"))
