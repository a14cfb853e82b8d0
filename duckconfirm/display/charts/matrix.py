"""A matrix of how far whole columns depend on each other."""

import altair as alt

from duckconfirm.display.charts.drawing import BLUE, FONT_SIZE, title
from duckconfirm.display.charts.grid import MOST_GROUPS, Square, grid
from duckconfirm.display.finding import Event
from duckconfirm.display.findings import Findings
from duckconfirm.display.sentences import Sentences
from duckconfirm.errors import Error

_SIDE = 32


def matrix(findings: Findings, limit: int) -> alt.ConcatChart:
    if findings.count("x IS NULL OR y IS NULL"):
        raise Error("A matrix needs the columns x_column and y_column of DEPENDENCE.")
    groups = _strongest('"group"', MOST_GROUPS)
    shown = findings.narrowed(f'FROM result WHERE "group" IS NULL OR "group" IN ({groups})')
    xs, ys = ([Event(**parts) for (parts,) in shown.ask(_strongest(s, limit))] for s in "xy")
    rows = shown.rows(
        f"WHERE x IN ({_strongest('x', limit)}) AND y IN ({_strongest('y', limit)}) ORDER BY place"
    )
    squares = [
        Square(
            row.group,
            xs.index(row.x),
            ys.index(row.y),
            row.cramers_v or 0,
            "?" if row.cramers_v is None else f"{row.cramers_v:.2f}".removeprefix("0"),
            Sentences(row, findings).main(),
            is_dark=(row.cramers_v or 0) > 0.65,
        )
        for row in rows
        if row.x and row.y
    ]
    notes = ["Cramér's V runs from 0, for independence, to 1."]
    if len(rows) < findings.total:
        notes.append(f"{len(rows):,} of {findings.total:,} rows: those with the strongest links.")
    color = alt.Color(
        "shade:Q",
        scale=alt.Scale(domain=[0, 1], range=["#f4f6f8", BLUE], interpolate="lab"),
        legend=alt.Legend(title="Cramér's V", labelFontSize=FONT_SIZE),
    )
    heading = title("How far columns depend on each other", notes)
    return grid(squares, [x.label for x in xs], [y.label for y in ys], color, _SIDE, heading)


def _strongest(field: str, most: int) -> str:
    # Rounded, so that the two orders of one pair tie, and both axes come in one order.
    strength = "round(max(cramers_v), 9)"
    return (
        f"SELECT {field} FROM result GROUP BY ALL ORDER BY {strength} DESC, {field} LIMIT {most:d}"
    )
