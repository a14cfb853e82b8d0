"""A forest plot: each row's risk ratio and interval on a log axis."""

import math
from dataclasses import astuple
from typing import Any, NamedTuple

import altair as alt

from duckconfirm.display.drawing import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    ORANGE,
    PALE,
    chart,
    places,
    title,
)
from duckconfirm.display.findings import Finding, Findings, Ratio
from duckconfirm.display.log_axis import LogAxis
from duckconfirm.display.wording import estimate, rows_shown, shortened

_WIDTH, _LINE_HEIGHT, _PAIR_HEIGHT, _LABEL_LENGTH = 400, 22, 40, 56
_APART = 0.36  # a crude ratio from its adjusted one, as a share of their line's height
_OFF_SCALE = {0: "triangle-left", math.inf: "triangle-right"}


class _Line(NamedTuple):
    label: str
    ratios: dict[str, Ratio]  # "crude", "adjusted" or both


def forest(findings: Findings, limit: int) -> alt.LayerChart:
    rows = findings.first(limit)
    # An outcome that all rows share is said once, in the heading.
    outcome = rows[0].y_label if len({row.y_label for row in rows}) == 1 else None
    lines = _lines(rows, findings.is_adjusted, names_outcome=outcome is None)
    estimates = [
        (place + _APART * (position - (len(line.ratios) - 1) / 2), series, ratio)
        for place, line in enumerate(lines)
        for position, (series, ratio) in enumerate(line.ratios.items())
    ]
    axis = LogAxis.around(
        value for _, _, ratio in estimates for value in astuple(ratio) if value is not None
    )
    scale = alt.Scale(type="log", domain=axis.domain, nice=False)
    y = alt.Y("place:Q", scale=places(len(lines), downward=True), axis=None)
    is_paired = len(estimates) > len(lines)
    height = len(lines) * (_PAIR_HEIGHT if is_paired else _LINE_HEIGHT)

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=scale, axis=None)

    color = alt.Color(
        "series:N",
        scale=alt.Scale(domain=["crude", "adjusted"], range=[BLUE, ORANGE]),
        legend=alt.Legend(title=None, orient="top", offset=6, labelFontSize=FONT_SIZE)
        if is_paired
        else None,
    )
    marks = chart([_record(*each, axis) for each in estimates]).encode(y=y, color=color)
    names = chart([{"place": place, "label": line.label} for place, line in enumerate(lines)])
    ticks = chart([{"at": axis.place(tick), "text": _tick_text(tick)} for tick in axis.ticks()])
    gutters = chart([{"start": start, "end": end} for start, end in axis.gutters])
    caption = chart([{"text": "risk ratio (log scale)"}])

    heading = "Risk ratio" if outcome is None else f"Risk ratio of {shortened(outcome, 70)}"
    notes = []
    if len(rows) < findings.total:
        notes.append(rows_shown(len(rows), findings.total))
    if outcome is None and rows[0].y_label is not None:
        notes.append("x → y is the risk of y with x, against the comparison group.")
    if axis.gutters:
        notes.append("Zero and infinity lie off the scale, in the shaded margin.")
    layers = [
        gutters.mark_rect(color=PALE).encode(x("start"), x2="end:Q"),
        ticks.mark_rule(color=PALE).encode(x("at")),
        ticks.mark_text(y=height + 12, color=INK, size=FONT_SIZE).encode(x("at"), text="text:N"),
        caption.mark_text(x=_WIDTH / 2, y=height + 32, color=GREY, size=FONT_SIZE).encode(
            text="text:N"
        ),
        chart([{"at": 1}]).mark_rule(color=GREY).encode(x("at")),
        names.mark_text(x=-10, align="right", color=INK, size=FONT_SIZE).encode(y, text="label:N"),
        marks.mark_rule(strokeWidth=2).encode(x("lower"), x2="upper:Q"),
        marks.mark_point(filled=True, opacity=1, size=70).encode(
            x("ratio"), shape=alt.Shape("shape:N", scale=None), tooltip="text:N"
        ),
        marks.mark_text(x=_WIDTH + 10, align="left", size=FONT_SIZE).encode(text="text:N"),
    ]
    return alt.LayerChart(
        layer=layers,
        width=_WIDTH,
        height=height,
        title=title(heading, notes),
        view=alt.ViewBackground(stroke=None),
    )


def _lines(rows: list[Finding], is_adjusted: bool, *, names_outcome: bool) -> list[_Line]:
    first = rows[0]
    if first.candidate is not None and len({(row.group_label, row.crude) for row in rows}) == 1:
        # The candidates of one CONFOUNDERS call share their crude ratio.
        return [
            _Line(_label(first, "not adjusted"), {"crude": first.crude}),
            *(
                _Line(_label(r, f"adjusted for {r.candidate}"), {"adjusted": r.adjusted})
                for r in rows
            ),
        ]
    lines = []
    for row in rows:
        events = (row.x_label, row.y_label if names_outcome else None)
        subject = row.candidate or " → ".join(event for event in events if event is not None)
        ratios = {"crude": row.crude} | ({"adjusted": row.adjusted} if is_adjusted else {})
        lines.append(_Line(_label(row, subject), ratios))
    return lines


def _label(row: Finding, subject: str) -> str:
    return shortened(": ".join(filter(None, (row.group_label, subject))), _LABEL_LENGTH)


def _record(place: float, series: str, ratio: Ratio, axis: LogAxis) -> dict[str, Any]:
    record: dict[str, Any] = {"place": place, "series": series, "text": estimate(ratio)}
    if ratio.value is not None:
        record["ratio"] = axis.place(ratio.value)
        record["shape"] = _OFF_SCALE.get(ratio.value, "circle")
    if ratio.lower is not None and ratio.upper is not None:
        record["lower"], record["upper"] = axis.place(ratio.lower), axis.place(ratio.upper)
    return record


def _tick_text(tick: float) -> str:
    return "∞" if tick == math.inf else f"{tick:,g}"
