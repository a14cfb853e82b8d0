"""Counts the units that hold each event and each pair of events."""

from duckconfirm.counting.limits import too_many_pairs
from duckconfirm.counting.sql.events import Events, shares_events
from duckconfirm.counting.sql.margins import Margins, counts_from_margins
from duckconfirm.counting.sql.population import records, same_unit, units
from duckconfirm.counting.sql.variables import unpivoted
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import commas, of, subquery, union_all
from duckconfirm.sqlgen.template import Part, Sql, Step, sql, step


def count(plan: Plan) -> Counts:
    """Pairs are spelled out from each unit's set of events, which is quicker than a self-join."""
    rows = records(plan)
    events, ids = event_ids(plan, rows)
    return counts_from_margins(plan, events, _margins(plan, _holdings(plan, rows, ids)))


def event_ids(plan: Plan, rows: Step) -> tuple[Events, Step]:
    """Each row's unit and `x_id`, and `y_id` unless both sides have the same events.

    An id is NULL where the row has no event that can be in a pair.
    """
    x_rows, y_rows = (
        Step(f"{s.name}_rows", unpivoted(rows, s, plan.unit_names, plan.dialect), is_cheap=True)
        for s in (plan.x, plan.y)
    )
    events, sides = Events.in_rows(plan, x_rows, y_rows, grouped=rows), _sides(plan)
    x, y = (_pairable(plan, events, side, own) for side, own in (("x", x_rows), ("y", y_rows)))
    queries = (
        sql(
            """
            SELECT {hint}{unit}, {ids}
            FROM {rows} r
            {with_event}
            """,
            hint=plan.dialect.small_table.format(f"{side}e"),
            unit=of("r", plan.unit_names),
            ids=[f"{f'{s}e.id' if s == side else 'CAST(NULL AS INT)'} AS {s}_id" for s in sides],
            rows=own,
            with_event=Events(x, y).join(plan, side, "r", "LEFT JOIN"),
        )
        for side, own in zip(sides, (x_rows, y_rows), strict=False)
    )
    return events, Step("event_ids", union_all(queries))


def _sides(plan: Plan) -> str:
    return "x" if shares_events(plan) else "xy"


def _pairable(plan: Plan, events: Events, side: str, rows: Step) -> Step:
    """Drops events that are plainly rarer than min_count, such as those of one crawler."""
    if plan.min_count < 2:
        return events.x if side == "x" else events.y
    return step(
        f"common_{side}_events",
        """
        SELECT {side}e.*
        FROM (
          SELECT {keys}, {side}_var, {side}_value
          FROM {rows}
          GROUP BY {keys}, {side}_var, {side}_value
          HAVING count(*) >= {min_count} AND ({in_two_units})
        ) r
        {with_event}
        """,
        side=side,
        keys=plan.key_names,
        rows=rows,
        min_count=str(plan.min_count),
        in_two_units=" OR ".join(f"min({part.name}) <> max({part.name})" for part in plan.unit),
        with_event=events.join(plan, side, "r"),
    )


def _holdings(plan: Plan, rows: Step, ids: Step) -> Step:
    """Each unit's sets of events, and its strata."""
    dialect, sides = plan.dialect, _sides(plan)
    x_size, y_size = (dialect.length.format(f"h.{side}_ids") for side in (sides[0], sides[-1]))
    pairs = f"CAST({x_size} AS BIGINT) * {y_size}"
    cause = ", since the unit {} alone holds {} distinct events"
    refusal = dialect.fail(
        too_many_pairs("{}", cause, plan.max_pairs),
        pairs,
        f"concat_ws(', ', {commas(f'CAST(h.{part.name} AS STRING)' for part in plan.unit)})",
        x_size if shares_events(plan) else f"{x_size} + {y_size}",
    )
    its_strata = sql(
        "JOIN {units} u ON {same_unit}",
        units=units(plan, rows),
        same_unit=same_unit(plan, "h", "u"),
    )
    return step(
        "holdings",
        """
        SELECT h.*, {strata}
        FROM (
          SELECT {unit}, {sets}
          FROM {ids}
          GROUP BY {unit}
        ) h
        {its_strata}
        WHERE CASE WHEN {pairs} > {most} THEN {refusal} ELSE true END
        """,
        strata=of("u", plan.stratum_names),
        unit=plan.unit_names,
        sets=[f"{dialect.set_of.format(f'{side}_id')} AS {side}_ids" for side in sides],
        ids=ids,
        its_strata=its_strata if plan.stratum_names else "",
        pairs=pairs,
        most=str(plan.max_pairs),
        refusal=refusal,
    )


def _margins(plan: Plan, holdings: Step) -> Margins:
    strata = plan.stratum_names

    def each(column: str, of_set: str, rows: Part, *carried: str) -> Sql:
        return subquery(
            sql(
                "SELECT {carried}, {each} AS {column} FROM {rows}",
                carried=[*strata, *carried],
                each=plan.dialect.explode.format(of_set),
                column=column,
                rows=rows,
            )
        )

    def counted(name: str, rows: Part, *by: str, kept: str = "") -> Step:
        return step(
            name,
            """
            SELECT {grouped}, count(*) AS k
            FROM {rows}
            WHERE {kept}
            GROUP BY {grouped}
            """,
            grouped=[*by, *strata],
            rows=rows,
            kept=kept,
        )

    totals = counted("totals", holdings, *plan.key_names)
    x = counted("x_margins", each("x_id", "x_ids", holdings), "x_id")
    y_ids = f"{_sides(plan)[-1]}_ids"
    pairs = each("y_id", y_ids, each("x_id", "x_ids", holdings, y_ids), "x_id")
    if shares_events(plan):
        triangle = counted("half_joint", pairs, "x_id", "y_id", kept="x_id < y_id")
        return Margins.mirrored(plan, totals, x, triangle)
    y = counted("y_margins", each("y_id", "y_ids", holdings), "y_id")
    return Margins(totals, x, y, counted("joint", pairs, "x_id", "y_id"))
