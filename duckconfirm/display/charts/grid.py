"""A grid of coloured squares, with a panel for each group."""

from collections.abc import Sequence
from typing import NamedTuple

import altair as alt

from duckconfirm.display.charts.drawing import FONT_SIZE, GREY, INK, chart, places
from duckconfirm.display.printable import printable
from duckconfirm.display.wording import shortened

MOST_GROUPS = 4
_LABEL_LENGTH = 36


class Square(NamedTuple):
    group: str | None
    down: int
    across: int
    shade: float
    sign: str
    tooltip: str
    is_dark: bool = False


def grid(
    squares: Sequence[Square],
    down: Sequence[str],
    across: Sequence[str],
    color: alt.Color,
    side: int,
    heading: alt.TitleParams,
) -> alt.ConcatChart:
    x = alt.X("across:Q", scale=places(len(across)), axis=None)
    y = alt.Y("down:Q", scale=places(len(down), downward=True), axis=None)
    names = [
        _names("down", down).mark_text(x=-6, align="right", color=INK, size=FONT_SIZE).encode(y),
        _names("across", across)
        .mark_text(y=-6, angle=305, align="left", color=INK, size=FONT_SIZE)
        .encode(x),
    ]
    panels = []
    for group in sorted({square.group or "" for square in squares}):
        records = [
            square._asdict()
            | {"tooltip": printable(square.tooltip), "ink": "white" if square.is_dark else INK}
            for square in squares
            if (square.group or "") == group
        ]
        cells = chart(records).encode(x, y, tooltip="tooltip:N")
        layers = [
            cells.mark_square(size=(side - 1) ** 2, opacity=1).encode(color=color),
            cells.mark_text(size=FONT_SIZE - 1).encode(
                text="sign:N", fill=alt.Fill("ink:N", scale=None)
            ),
            *names,
        ]
        name = (
            alt.Title(shortened(group, 60), anchor="start", color=GREY) if group else alt.Undefined
        )
        panels.append(
            alt.LayerChart(
                layer=layers, width=side * len(across), height=side * len(down), title=name
            )
        )
    return alt.ConcatChart(concat=panels, columns=1 if len(across) > 10 else 2, title=heading)


def _names(direction: str, names: Sequence[str]) -> alt.Chart:
    labels = [
        {direction: at, "label": shortened(name, _LABEL_LENGTH)} for at, name in enumerate(names)
    ]
    return chart(labels).encode(text="label:N")
