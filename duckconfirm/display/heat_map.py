"""A heat map: the risk ratio of each pair among the commonest events."""

import math
from typing import Any, NamedTuple

import altair as alt

from duckconfirm.display.cells import select_from
from duckconfirm.display.drawing import BLUE, FONT_SIZE, GREY, INK, ORANGE, chart, places, title
from duckconfirm.display.findings import Findings, Ratio, read_findings
from duckconfirm.display.printable import printable
from duckconfirm.display.wording import estimate, number, shortened
from duckconfirm.errors import Error

_CELL, _LABEL_LENGTH, _MOST_GROUPS = 22, 30, 4
_MOST_DOUBLINGS = 5  # beyond this, one extreme pair would wash out the colour of all the others


class _Pair(NamedTuple):
    group: str | None
    x: str | None
    y: str | None
    ratio: Ratio


def heat_map(findings: Findings, limit: int) -> alt.ConcatChart:
    xs, ys = _commonest(findings, "x_label", limit), _commonest(findings, "y_label", limit)
    if None in (*xs, *ys):
        raise Error("A heat map needs the columns x and y of CONFIRM. Try kind='forest'.")
    groups = _commonest(findings, "group_label", _MOST_GROUPS)
    rows = _rows_among(findings, limit)
    finite = [abs(math.log2(rr)) for row in rows if (rr := row.ratio.value) and rr < math.inf]
    doublings = min(math.ceil(max([1, *finite])), _MOST_DOUBLINGS)

    notes = ["A dot: the interval includes 1. An empty cell: the pair is not in the result."]
    if len(rows) < findings.total:
        among = "events" if groups == [None] else "events and groups"
        notes.insert(
            0, f"{len(rows):,} of {findings.total:,} rows: those of the commonest {among}."
        )
    panels = [
        _panel([row for row in rows if row.group == group], xs, ys, doublings, group)
        for group in groups
    ]
    measure = "Adjusted risk ratio" if findings.is_adjusted else "Risk ratio"
    return alt.ConcatChart(
        concat=panels,
        columns=1 if len(ys) > 10 else 2,
        title=title(f"{measure} of y (across) with x (down)", notes),
    )


def _ranking(label: str, most: int) -> str:
    """By cases, which for a label of y are n11 + n01, and otherwise n11 + n10."""
    cases = "n11 + n01" if label == "y_label" else "n11 + n10"
    return (
        f"SELECT {label} FROM result GROUP BY ALL "
        f"ORDER BY max({cases}) DESC, count(*) DESC, {label} LIMIT {most:d}"
    )


def _commonest(findings: Findings, label: str, most: int) -> list[Any]:
    return [row[0] for row in select_from(findings.relation, _ranking(label, most)).fetchall()]


def _rows_among(findings: Findings, limit: int) -> list[_Pair]:
    query = (
        f"FROM result WHERE x_label IN ({_ranking('x_label', limit)}) "
        f"AND y_label IN ({_ranking('y_label', limit)}) "
        f"AND (group_label IS NULL OR group_label IN ({_ranking('group_label', _MOST_GROUPS)}))"
    )
    return [
        _Pair(
            row.group_label,
            row.x_label,
            row.y_label,
            row.adjusted if findings.is_adjusted else row.crude,
        )
        for row in read_findings(select_from(findings.relation, query))
    ]


def _panel(
    rows: list[_Pair], xs: list[Any], ys: list[Any], doublings: int, group: str | None
) -> alt.LayerChart:
    across = alt.X("across:Q", scale=places(len(ys)), axis=None)
    down = alt.Y("down:Q", scale=places(len(xs), downward=True), axis=None)
    most = 2**doublings
    color = alt.Color(
        "shade:Q",
        scale=alt.Scale(
            type="log",
            domain=[1 / most, 1, most],
            range=[BLUE, "#f4f4f2", ORANGE],
            interpolate="lab",
        ),
        legend=alt.Legend(
            title="risk ratio",
            values=[2.0**power for power in range(-doublings, doublings + 1)],
            labelExpr=f"(datum.value >= {most} ? '≥ ' : datum.value <= {1 / most} ? '≤ ' : '') "
            "+ (datum.value < 1 ? '1/' + 1 / datum.value : datum.value)",
            labelFontSize=FONT_SIZE,
        ),
    )
    cells = chart(
        [{"down": xs.index(row.x), "across": ys.index(row.y), **_cell(row, most)} for row in rows]
    ).encode(across, down)
    x_names, y_names = (
        chart(
            [{side: at, "label": shortened(name, _LABEL_LENGTH)} for at, name in enumerate(names)]
        )
        for side, names in (("down", xs), ("across", ys))
    )
    layers = [
        cells.mark_square(size=(_CELL - 1) ** 2, opacity=1).encode(color=color, tooltip="text:N"),
        cells.mark_text(color=INK, size=FONT_SIZE).encode(text="sign:N", tooltip="text:N"),
        x_names.mark_text(x=-6, align="right", color=INK, size=FONT_SIZE).encode(
            down, text="label:N"
        ),
        y_names.mark_text(y=-6, angle=305, align="left", color=INK, size=FONT_SIZE).encode(
            across, text="label:N"
        ),
    ]
    return alt.LayerChart(
        layer=layers,
        width=_CELL * len(ys),
        height=_CELL * len(xs),
        title=alt.Title(shortened(group, 60), anchor="start", color=GREY)
        if group
        else alt.Undefined,
    )


def _cell(pair: _Pair, most: float) -> dict[str, Any]:
    ratio = pair.ratio
    text = printable(f"{pair.x} → {pair.y}: {estimate(ratio)}")
    if ratio.value is None:
        return {"shade": 1, "sign": "?", "text": text}
    sign = number(ratio.value) if ratio.value in (0, math.inf) else ""
    if ratio.lower is not None and ratio.upper is not None and ratio.lower <= 1 <= ratio.upper:
        sign += "•"
    return {"shade": min(max(ratio.value, 1 / most), most), "sign": sign, "text": text}
