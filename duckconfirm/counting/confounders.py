"""The counting steps of CONFOUNDERS."""

from duckconfirm.counting.plan import Column, Kind, Plan, Side, Variable
from duckconfirm.counting.records import add_records, add_units, unpivoted
from duckconfirm.counting.steps import Steps, commas, group_by, of, same, union_all
from duckconfirm.counting.strata import CELL_NAMES
from duckconfirm.counting.tallies import add_tallies
from duckconfirm.counting.units import same_unit
from duckconfirm.values import tally

# x and y as one variable, which numbers the cells from 3 for n11 down to 0 for n00.
CELL = Side("y", (Variable(Column("cell", "", "TINYINT", Kind.INTEGER), var=-1),), is_list=False)
_CELL_COUNTS = [
    f"{tally(f'y_value = {3 - position}', 'k')} AS {name}"
    for position, name in enumerate(CELL_NAMES)
]


def cell_of(plan: Plan) -> str:
    x, y = plan.x.only.name, plan.y.only.name
    return f"CAST(2 * CAST({x} AS TINYINT) + CAST({y} AS TINYINT) AS TINYINT)"


def add_confounders(steps: Steps, plan: Plan) -> str:
    """A step with the 2x2 table of each value of each candidate, in each stratum.

    It has the keys and strata, x_var and event, which name the candidate, and x_value.
    """
    keys, strata = plan.key_names, plan.stratum_names
    events = tuple(c for c in plan.candidates if c.is_event_column)
    columns = tuple(c for c in plan.candidates if not c.is_event_column)
    conditions = list(dict.fromkeys([plan.x.only, plan.y.only]))
    if plan.unit:
        add_records(steps, plan, variables=events)
        rows = add_units(steps, plan, [*conditions, *columns])
    else:
        rows = add_records(steps, plan)
    x, y = plan.x.only.name, plan.y.only.name
    steps.add(
        "cases",
        f"SELECT *, {cell_of(plan)} AS cell FROM {rows} WHERE {x} IS NOT NULL AND {y} IS NOT NULL",
    )
    tables = []
    if columns:
        add_tallies(steps, plan, "cases", Side("x", columns, is_list=True), CELL, [*keys, *strata])
        grouped = commas(keys, strata, "x_var, x_value")
        tables.append(
            f"SELECT {grouped}, CAST(NULL AS STRING) AS event, {commas(_CELL_COUNTS)} "
            f"FROM tallies WHERE y_value IS NOT NULL GROUP BY {grouped}"
        )
    if events:
        tables += _event_tables(steps, plan, Side("x", events, is_list=True))
    return steps.add("stratum_cells", union_all(tables))


def _event_tables(steps: Steps, plan: Plan, events: Side) -> list[str]:
    """Each event makes two strata: the units that hold it and, under a NULL value, the rest."""
    keys, strata = plan.key_names, plan.stratum_names
    rows = unpivoted("records", events, plan.unit_names, plan.dialect)
    # An event that x or y only tests for is no third event.
    tested = [
        f" AND NOT (x_var = {v.var} AND TRY_CAST(x_value AS {v.column.type}) = {constant})"
        for v in events.variables
        for _, constant in v.tested_by
    ]
    steps.add("held", f"SELECT DISTINCT * FROM ({rows}) WHERE x_value IS NOT NULL{''.join(tested)}")
    split = commas(of("c", [*keys, *strata]), "h.x_var, h.x_value")
    grouped = commas(keys, strata, "x_var, x_value")
    steps.add(
        "holders",
        f"SELECT {commas(grouped, _CELL_COUNTS)} FROM (SELECT {split}, c.cell AS y_value, 1 AS k "
        f"FROM held h JOIN cases c ON {same_unit(plan, 'h', 'c')}) GROUP BY {grouped}",
    )
    steps.add(
        "everyone",
        f"SELECT {commas(keys, strata, _CELL_COUNTS)} "
        f"FROM (SELECT *, cell AS y_value, 1 AS k FROM cases){group_by(keys, strata)}",
    )
    event = commas(keys, "x_var, x_value")
    common = (
        f"SELECT {event} FROM holders GROUP BY {event} "
        f"HAVING sum({' + '.join(CELL_NAMES)}) >= {plan.min_count or 1}"
    )
    steps.add(
        "event_cells",
        f"SELECT {commas(of('a', [*keys, *strata]), 'e.x_var, e.x_value AS event')}, "
        + commas(
            f"coalesce(h.{c}, 0) AS {c}, a.{c} - coalesce(h.{c}, 0) AS rest_{c}" for c in CELL_NAMES
        )
        + f" FROM ({common}) e JOIN everyone a ON {same('e', 'a', keys)} "
        f"LEFT JOIN holders h ON {same('a', 'h', [*keys, *strata])} "
        "AND h.x_var = e.x_var AND h.x_value = e.x_value",
    )
    return [
        f"SELECT {commas(keys, strata, f'x_var, {value} AS x_value, event', cells)} "
        "FROM event_cells"
        for value, cells in (("event", CELL_NAMES), ("NULL", [f"rest_{c}" for c in CELL_NAMES]))
    ]
