"""The counts of CONFOUNDERS: the table of x and y within each value of each candidate."""

from collections.abc import Callable

from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.sql.population import records, same_unit, units
from duckconfirm.counting.sql.variables import is_tested, unpivoted
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import all_of, join_on, of, same, union_all
from duckconfirm.sqlgen.template import Sql, Step, sql, step
from duckconfirm.sqlgen.values import tally


def cell_of(plan: Plan) -> str:
    """Numbers the cells from 3 for n11 down to 0 for n00."""
    x, y = plan.x.only.name, plan.y.only.name
    return f"CAST(2 * CAST({x} AS TINYINT) + CAST({y} AS TINYINT) AS TINYINT)"


def _cells(cell: str, weight: str | None = None) -> list[str]:
    return [f"{tally(f'{cell} = {3 - at}', weight)} AS {name}" for at, name in enumerate(CELLS)]


def count(plan: Plan, tallies_of: Callable[[Step], Step]) -> Counts:
    """`tallies_of` tallies the candidates that have one value for each case against its `cell`."""
    split_by = [*plan.key_names, *plan.stratum_names]
    events = tuple(c for c in plan.candidates if c.is_event_column)
    columns = [c for c in plan.candidates if not c.is_event_column]
    conditions = list(dict.fromkeys([plan.x.only, plan.y.only]))
    rows = records(plan, to_cut=events if plan.unit else None)
    cases = step(
        "cases",
        """
        SELECT *, {cell} AS cell
        FROM {members}
        WHERE {are_known}
        """,
        cell=cell_of(plan),
        members=units(plan, rows, [*conditions, *columns]) if plan.unit else rows,
        are_known=all_of(f"{condition.name} IS NOT NULL" for condition in conditions),
    )
    tables = _event_tables(plan, rows, cases, Side("x", events, is_list=True)) if events else []
    if columns:
        of_columns = sql(
            """
            SELECT {split_by}, x_var, x_value, CAST(NULL AS STRING) AS event, {cells}
            FROM {tallies}
            WHERE y_value IS NOT NULL
            GROUP BY {split_by}, x_var, x_value
            """,
            split_by=split_by,
            cells=_cells("y_value", "k"),
            tallies=tallies_of(cases),
        )
        tables.insert(0, of_columns)
    described = (*split_by, "x_var", "event", "x_value")
    return Counts(Step("candidate_cells", union_all(tables)), described, CELLS)


def _event_tables(plan: Plan, rows: Step, cases: Step, events: Side) -> list[Sql]:
    """Each event makes two strata: the units that hold it and, under a NULL value, the rest."""
    keys, split_by = plan.key_names, [*plan.key_names, *plan.stratum_names]
    holders = step(
        "holder_cells",
        """
        SELECT {split_by}, h.x_var, h.x_value, {cells}
        FROM (
          SELECT DISTINCT *
          FROM (
            {held}
          )
          WHERE x_value IS NOT NULL AND {is_third}
        ) h
        JOIN {cases} c ON {same_unit}
        GROUP BY {split_by}, h.x_var, h.x_value
        """,
        split_by=of("c", split_by),
        cells=_cells("c.cell"),
        held=unpivoted(rows, events, plan.unit_names, plan.dialect),
        # An event that x or y only tests for is no third event.
        is_third=all_of(
            f"CASE WHEN x_var = {v.var} THEN NOT {is_tested(v, events, test, 'x_value')} "
            "ELSE true END"
            for v in events.variables
            for _, test in v.tested_by
        ),
        cases=cases,
        same_unit=same_unit(plan, "h", "c"),
    )
    everyone = step(
        "all_cells",
        """
        SELECT {split_by}, {cells}
        FROM {cases}
        GROUP BY {split_by}
        """,
        split_by=split_by,
        cells=_cells("cell"),
        cases=cases,
    )
    both = step(
        "event_cells",
        """
        SELECT {split_by}, e.x_var, e.x_value AS event, {cells}
        FROM (
          SELECT {keys}, x_var, x_value
          FROM {holders}
          GROUP BY {keys}, x_var, x_value
          HAVING sum(n11 + n10 + n01 + n00) >= {min_count}
        ) e
        {each_stratum}
        LEFT JOIN {holders} h ON h.x_var = e.x_var AND h.x_value = e.x_value AND {same_stratum}
        """,
        split_by=of("a", split_by),
        cells=[f"coalesce(h.{c}, 0) AS {c}, a.{c} - coalesce(h.{c}, 0) AS rest_{c}" for c in CELLS],
        keys=keys,
        holders=holders,
        min_count=str(plan.min_count or 1),
        each_stratum=join_on(everyone, "a", same("e", "a", keys)),
        same_stratum=same("a", "h", split_by),
    )
    return [
        sql(
            "SELECT {split_by}, x_var, {value} AS x_value, event, {cells} FROM {both}",
            split_by=split_by,
            value=value,
            cells=[f"{prefix}{cell}" for cell in CELLS],
            both=both,
        )
        for value, prefix in (("event", ""), ("NULL", "rest_"))
    ]
