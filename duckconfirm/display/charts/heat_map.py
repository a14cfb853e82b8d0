"""A heat map: the ratio that the data support for each pair among the commonest events."""

import math

import altair as alt

from duckconfirm.display.charts.drawing import BLUE, FONT_SIZE, ORANGE, title, tooltip
from duckconfirm.display.charts.grid import MOST_GROUPS, Square, grid
from duckconfirm.display.finding import Event, Finding
from duckconfirm.display.findings import Findings
from duckconfirm.display.naming import Names, is_range, natural_order, twin_notes
from duckconfirm.display.twins import without_twins
from duckconfirm.display.wording import number, shortened
from duckconfirm.errors import Error

_SIDE = 22
_MOST_DOUBLINGS = 5  # beyond this, one extreme pair would wash out the colour of all the others
_CASES = {"x": "size_x", "y": "events_x + events_rest", '"group"': "size_x + size_rest"}


def heat_map(findings: Findings, limit: int) -> alt.ConcatChart:
    if findings.is_of_one_pair or findings.count("x IS NULL OR y IS NULL"):
        raise Error("A heat map needs the columns x and y of CONFIRM. Try kind='forest'.")
    distinct = without_twins(findings)
    groups = _commonest('"group"', MOST_GROUPS)
    shown = distinct.findings.narrowed(
        f'FROM result WHERE "group" IS NULL OR "group" IN ({groups})'
    )
    xs, ys = (_axis(shown, side, limit) for side in "xy")
    rows = shown.rows(
        f"WHERE x IN ({_commonest('x', limit)}) AND y IN ({_commonest('y', limit)}) ORDER BY place"
    )
    rows = [row for row in rows if not distinct.are_twins(row)] or rows
    xs, ys = (
        [x for x in xs if any(row.x == x for row in rows)],
        [y for y in ys if any(row.y == y for row in rows)],
    )
    values = [
        row.rr_safe if findings.has_safe_ratio else findings.best_ratio(row).value for row in rows
    ]
    finite = [abs(math.log2(value)) for value in values if value and value < math.inf]
    doublings = min(math.ceil(max([1, *finite])), _MOST_DOUBLINGS)
    squares = [
        Square(
            row.group,
            xs.index(row.x),
            ys.index(row.y),
            min(max(1 if value is None else value, 2**-doublings), 2**doublings),
            _sign(findings, row, value),
            tooltip(findings, row),
        )
        for row, value in zip(rows, values, strict=True)
    ]

    notes = []
    if len(rows) < findings.total:
        among = "events and groups" if findings.count('"group" IS NOT NULL') else "events"
        notes.append(f"{len(rows):,} of {findings.total:,} rows: those of the commonest {among}.")
    if findings.has_safe_ratio:
        legend = f"{findings.ratio_column}_safe"
        notes.append(f"The colour is {legend}, the ratio nearest to 1 that the data support.")
        notes.append("A cell with no sign could be chance.")
    else:
        legend = findings.ratio_name
        notes.append("A dot: the interval includes 1.")
    notes += ["An empty cell is not in the result.", *twin_notes(distinct, [*xs, *ys])]
    names = Names.of(rows)
    measure = f"{'adjusted ' * findings.is_adjusted}{findings.ratio_name}".capitalize()
    x, y = shortened(names.x_column or "x", 30), shortened(names.y_column or "y", 30)
    return grid(
        squares,
        list(map(names.x, xs)),
        list(map(names.y, ys)),
        _color(doublings, legend),
        _SIDE,
        title(f"{measure} of {y} (across) with {x} (down)", notes),
    )


def _commonest(field: str, most: int) -> str:
    return (
        f"SELECT {field} FROM result GROUP BY ALL "
        f"ORDER BY max({_CASES[field]}) DESC, count(*) DESC, {field} LIMIT {most:d}"
    )


def _axis(findings: Findings, side: str, most: int) -> list[Event | None]:
    """Commonest first, but the events of one column among several stand together, as do ranges."""
    events = [Event(**parts) for (parts,) in findings.ask(_commonest(side, most))]
    columns = [event.column for event in events]
    if len(set(columns)) > 1 or any(map(is_range, events)):
        events.sort(key=lambda event: (event.column or event.label, natural_order(event)))
    return list(events)


def _color(doublings: int, name: str) -> alt.Color:
    most = 2**doublings
    return alt.Color(
        "shade:Q",
        scale=alt.Scale(
            type="log",
            domain=[1 / most, 1, most],
            range=[BLUE, "#ececea", ORANGE],
            interpolate="lab",
        ),
        legend=alt.Legend(
            title=name,
            values=[2.0**power for power in range(-doublings, doublings + 1)],
            labelExpr=f"(datum.value >= {most} ? '≥ ' : datum.value <= {1 / most} ? '≤ ' : '') "
            "+ (datum.value < 1 ? '1/' + 1 / datum.value : datum.value)",
            labelFontSize=FONT_SIZE,
        ),
    )


def _sign(findings: Findings, row: Finding, value: float | None) -> str:
    if value is None:
        return "?"
    if findings.has_safe_ratio:  # a ratio just off 1 has hardly any colour
        return "" if value == 1 else "+" if value > 1 else "\N{MINUS SIGN}"
    ratio = findings.best_ratio(row)
    dot = "•" if ratio.has_limits and not ratio.excludes_one else ""
    return (number(value) if value in (0, math.inf) else "") + dot
