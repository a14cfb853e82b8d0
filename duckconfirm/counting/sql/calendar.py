"""Order in time: how many of x's moments would have y after and before, by the calendar alone."""

from collections.abc import Mapping, Sequence

from duckconfirm.counting.calendar import CELLS_IN_A_WINDOW, NUDGE, Grid
from duckconfirm.counting.sql.moments import Timelines, as_number
from duckconfirm.counting.sql.population import same_unit
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.sqlgen.clauses import case, of, same
from duckconfirm.sqlgen.symbols import double
from duckconfirm.sqlgen.template import Step, step

_K = CELLS_IN_A_WINDOW


def from_both_ends(plan: Plan, window: Moments, lines: Timelines, pairs: Step) -> Step:
    """For each pair, each window's expected count from the far end of a cell and from the near."""
    grid, keys = Grid.of(window), plan.key_names

    def cell(time: str) -> str:
        cells = f"{as_number(plan, window, time)} / {double(grid.width)}"
        return f"CAST(floor({cells} + {double(NUDGE)}) AS BIGINT)"

    # A boundary has the number of the cell that it starts.
    presence = step(
        "presence",
        "SELECT {unit}, {first} + {more} AS enters, {last} - {less} AS leaves FROM {spans}",
        unit=plan.unit_names,
        first=cell("first_time"),
        last=cell("last_time"),
        more=str(_K + 1),
        less=str(_K - 1),
        spans=lines.spans,
    )
    # A boundary that has two of a unit's y's in a window belongs to the first.
    reach = step(
        "y_reach",
        """
        SELECT y_id, greatest(opens, enters) AS after_from, least(closes, leaves) AS after_to,
          greatest(opens + {k}, enters) AS before_from, least(closes + {k}, leaves) AS before_to
        FROM (
          SELECT y_id, enters, leaves, cell + 1 AS closes,
            greatest(cell - {k}, lag(cell) OVER (PARTITION BY {unit}, y_id ORDER BY cell)) + 1
              AS opens
          FROM (
            SELECT {its_unit}, o.y_id, {cell} AS cell, s.enters, s.leaves
            FROM {outcomes} o
            JOIN {presence} s ON {same_unit}
            WHERE s.enters < s.leaves
          )
        )
        """,
        k=str(_K),
        unit=plan.unit_names,
        its_unit=of("o", plan.unit_names),
        cell=cell("o.time"),
        outcomes=lines.outcomes,
        presence=presence,
        same_unit=same_unit(plan, "o", "s"),
    )
    sides = {f"with_y_{side}": (f"{side}_from", f"{side}_to") for side in ("after", "before")}
    holders = _covering(plan, grid, "y_holders", reach, ["y_id"], sides)
    present = _covering(plan, grid, "present", presence, keys, {"units": ("enters", "leaves")})
    weights = step(
        "x_by_boundary",
        """
        SELECT x.x_id, p.boundary, sum(x.k * (1 - is_end) / p.units) AS starting,
          sum(x.k * is_end / p.units) AS ending
        FROM (
          SELECT {keys}, x_id, {cell} AS cell, CAST(count(*) AS DOUBLE) AS k
          FROM {moments}
          WHERE present AND x_id IS NOT NULL
          GROUP BY {keys}, x_id, {cell}
        ) x
        CROSS JOIN (VALUES (0), (1)) AS ends(is_end)
        JOIN {present} p ON p.boundary = (x.cell + is_end) % {cells} AND {same_group}
        GROUP BY x.x_id, p.boundary
        """,
        keys=keys,
        cell=_folded(cell("time"), grid),
        moments=lines.x_moments,
        present=present,
        cells=str(grid.cells),
        same_group=same("x", "p", keys),
    )
    return step(
        "by_calendar",
        """
        SELECT p.x_id, p.y_id,
          sum(ending * with_y_after) AS after_far, sum(starting * with_y_after) AS after_near,
          sum(starting * with_y_before) AS before_far, sum(ending * with_y_before) AS before_near
        FROM {pairs} p
        JOIN {weights} x ON x.x_id = p.x_id
        LEFT JOIN {holders} y ON y.y_id = p.y_id AND y.boundary = x.boundary
        GROUP BY p.x_id, p.y_id
        """,
        pairs=pairs,
        weights=weights,
        holders=holders,
    )


def _folded(cell: str, grid: Grid) -> str:
    return f"({cell} % {grid.cells} + {grid.cells}) % {grid.cells}"


def _covering(
    plan: Plan,
    grid: Grid,
    name: str,
    rows: Step,
    by: Sequence[str],
    ranges: Mapping[str, tuple[str, str]],
) -> Step:
    """How many of the rows' ranges cover each `boundary` of the folded grid, if any does.

    Each count is the running total of its changes: at a range's start, at its end, and at the start
    of the grid for each time that it wraps round.
    """
    low, high = (
        case("kind", dict(enumerate(ends))) if len(ranges) > 1 else ends[0]
        for ends in zip(*ranges.values(), strict=True)
    )
    changes = step(
        f"{name}_changes",
        """
        SELECT {by}, {place} AS place, {changes}
        FROM (
          SELECT {by}, kind, {start} AS low, {high} - {low} AS size, count(*) AS k
          FROM {rows}
          CROSS JOIN (VALUES {kinds}) AS kinds(kind)
          WHERE {low} < {high}
          GROUP BY {by}, kind, {start}, {high} - {low}
        )
        CROSS JOIN (VALUES (0), (1), (2)) AS edges(edge)
        WHERE edge < 2 OR low + size >= {cells}
        GROUP BY {by}, {place}
        """,
        by=by,
        place=case("edge", {0: "low", 1: f"(low + size) % {grid.cells}"}, "0"),
        changes=[
            f"sum(CASE WHEN kind <> {kind} THEN 0 WHEN edge = 0 THEN k WHEN edge = 1 THEN -k "
            f"ELSE k * floor((low + size) / {double(grid.cells)}) END) AS {count}"
            for kind, count in enumerate(ranges)
        ],
        start=_folded(low, grid),
        low=low,
        high=high,
        rows=rows,
        kinds=[f"({kind})" for kind in range(len(ranges))],
        cells=str(grid.cells),
    )
    dialect = plan.dialect
    return step(
        name,
        """
        SELECT {by}, {counts}, {each} AS boundary
        FROM (
          SELECT {by}, place, lead(place, 1, {cells}) OVER along AS next_place, {totals}
          FROM {changes}
          WINDOW along AS (PARTITION BY {by} ORDER BY place)
        )
        WHERE {any_count} > 0
        """,
        by=by,
        counts=list(ranges),
        each=dialect.explode.format(dialect.sequence.format("place", "next_place - 1")),
        cells=str(grid.cells),
        totals=[f"sum({count}) OVER along AS {count}" for count in ranges],
        changes=changes,
        any_count=" + ".join(ranges),
    )
