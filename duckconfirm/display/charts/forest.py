"""A forest plot: each row's two rates, and their ratio and its interval on a log axis."""

import math
from typing import Any, NamedTuple

import altair as alt

from duckconfirm.display.charts.drawing import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    ORANGE,
    PALE,
    chart,
    pixels,
    title,
)
from duckconfirm.display.charts.listing import Listing, down, label_layer, wraps
from duckconfirm.display.charts.log_axis import LogAxis
from duckconfirm.display.finding import Finding, Ratio, time_unit
from duckconfirm.display.findings import Findings
from duckconfirm.display.naming import Names
from duckconfirm.display.wording import amount, estimate, per_time, share, shortened

_WIDTH, _LINE_HEIGHT, _SERIES_HEIGHT, _GAP = 300, 24, 18, 12
_COLORS = {"crude": BLUE, "adjusted": ORANGE, "after against before": "#1b7f5c"}
_OFF_SCALE = {0: "triangle-left", math.inf: "triangle-right"}


class _Line(NamedTuple):
    label: str
    ratios: dict[str, Ratio]  # by their names in _COLORS
    facts: dict[str, str]  # the columns of text, by their headings
    is_chance: bool = False


def forest(findings: Findings, limit: int) -> alt.LayerChart:
    listing = Listing.of(findings, limit)
    lines = _lines(findings, listing)
    labels = [line.label for line in lines]
    most_series = max(len(line.ratios) for line in lines)
    line_height = max(_LINE_HEIGHT + 8 * wraps(labels), _SERIES_HEIGHT * most_series + 4)
    height = len(lines) * line_height
    values = (value for line in lines for ratio in line.ratios.values() for value in ratio)
    axis = LogAxis.around(value for value in values if value is not None)

    def is_hollow(line: _Line, series: str) -> bool:
        is_judged = series == ("adjusted" if findings.is_adjusted else "crude")  # by rr_safe
        return line.is_chance and (is_judged or not line.ratios[series].excludes_one)

    records = [
        _record(ratio, axis)
        | {"place": place + (at - (len(line.ratios) - 1) / 2) * 14 / line_height}
        | {"series": series, "fill": "white" if is_hollow(line, series) else _COLORS[series]}
        for place, line in enumerate(lines)
        for at, (series, ratio) in enumerate(line.ratios.items())
    ]
    scale = alt.Scale(type="log", domain=axis.domain, nice=False)

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=scale, axis=None)

    series = list(dict.fromkeys(name for line in lines for name in line.ratios))
    color = alt.Color(
        "series:N",
        scale=alt.Scale(domain=series, range=[_COLORS[name] for name in series]),
        legend=alt.Legend(title=None, orient="top", offset=8, labelFontSize=FONT_SIZE)
        if most_series > 1
        else None,
    )
    marks = chart(records).encode(y=down(len(lines)), color=color)
    ticks = chart([{"at": axis.place(tick), "text": _tick_text(tick)} for tick in axis.ticks()])
    gutters = chart([{"start": start, "end": end} for start, end in axis.gutters])
    facts, left = _fact_layers(lines)
    layers = [
        gutters.mark_rect(color=PALE).encode(x("start"), x2="end:Q"),
        ticks.mark_rule(color=PALE).encode(x("at")),
        ticks.mark_text(y=height + 12, color=INK, size=FONT_SIZE).encode(x("at"), text="text:N"),
        _caption(f"{findings.ratio_name} (log scale)", _WIDTH / 2, height + 32, "center"),
        _caption(f"ratio ({findings.interval_name})", _WIDTH + 10, -10, "left"),
        chart([{"at": 1}]).mark_rule(color=GREY).encode(x("at")),
        label_layer(labels, line_height, left),
        *facts,
        marks.mark_rule(strokeWidth=2).encode(x("lower"), x2="upper:Q"),
        marks.mark_point(opacity=1, size=55).encode(
            x("ratio"),
            shape=alt.Shape("shape:N", scale=None),
            fill=alt.Fill("fill:N", scale=None),
            tooltip="text:N",
        ),
        marks.mark_text(x=_WIDTH + 10, align="left", size=FONT_SIZE).encode(text="text:N"),
    ]
    notes = list(listing.notes)
    if findings.is_of_rates:
        notes.append(f"Rates are {per_time(time_unit(listing.rows))}.")
    if any(line.is_chance for line in lines):
        notes.append("A hollow mark could be chance, allowing for all that was screened.")
    if axis.gutters:
        notes.append("Zero and infinity lie off the scale, in the shaded margin.")
    return alt.LayerChart(
        layer=layers,
        width=_WIDTH,
        height=height,
        title=title(_heading(findings, listing), notes),
        view=alt.ViewBackground(stroke=None),
    )


def _heading(findings: Findings, listing: Listing) -> str:
    heading = findings.ratio_name.capitalize()
    if listing.outcome:
        heading += f" of {listing.outcome}"
    if findings.is_of_one_pair and (x := listing.rows[0].x):
        heading += f" with {shortened(x.label, 50)}"
    return heading


def _lines(findings: Findings, listing: Listing) -> list[_Line]:
    if findings.is_of_one_pair:
        return _candidate_lines(listing.rows)
    unit = time_unit(listing.rows) if findings.is_of_rates else None
    names, lines = Names.of(listing.rows), []
    for row, label in zip(listing.rows, listing.labels, strict=True):
        ratios, facts = {"crude": row.crude}, {}
        if findings.is_adjusted and (row.candidate or not findings.is_of_candidates):
            ratios["adjusted"] = row.adjusted
        if findings.is_in_time:
            ratios["after against before"] = row.order
        if row.arms:
            facts["with x"], facts["comparison group"] = (share(arm, unit) for arm in row.arms)
        elif row.events_x is not None:
            facts["together"] = amount(row.events_x)
        if findings.is_of_candidates:
            facts["adjusted for"] = shortened(names.candidate(row), 34)
            facts["verdict"] = _verdict(row)
        lines.append(_Line(label, ratios, facts, row.rr_safe == 1))
    return lines


def _candidate_lines(rows: list[Finding]) -> list[_Line]:
    """The candidates of one group share their crude ratio."""
    lines, crude = [], None
    for row in rows:
        group = f"{row.group}: " if row.group else ""
        if crude != (row.group, row.crude):
            lines.append(_Line(f"{group}not adjusted", {"crude": row.crude}, {}))
        crude = (row.group, row.crude)
        facts = {"verdict": _verdict(row)} if row.verdict else {}
        lines.append(
            _Line(f"{group}adjusted for {row.candidate}", {"adjusted": row.adjusted}, facts)
        )
    return lines


def _verdict(row: Finding) -> str:
    return shortened(row.verdict or "", 30).replace("_", " ")


def _fact_layers(lines: list[_Line]) -> tuple[list[alt.Chart], float]:
    """Columns of text to the left of the axis, and where the labels may end."""
    layers, right = [], -10.0
    for heading in reversed(dict.fromkeys(heading for line in lines for heading in line.facts)):
        texts = [line.facts.get(heading, "") for line in lines]
        column = chart([{"place": place, "text": text} for place, text in enumerate(texts)])
        marks = column.mark_text(x=right, align="right", color=GREY, size=FONT_SIZE)
        layers += [
            marks.encode(down(len(lines)), text="text:N"),
            _caption(heading, right, -10, "right"),
        ]
        right -= max(map(pixels, (heading, *texts))) + _GAP
    return layers, right


def _caption(text: str, x: float, y: float, align: Any) -> alt.Chart:
    marks = chart([{"text": text}]).mark_text(
        x=x, y=y, align=align, color=GREY, size=FONT_SIZE, fontStyle="italic"
    )
    layer: alt.Chart = marks.encode(text="text:N")
    return layer


def _record(ratio: Ratio, axis: LogAxis) -> dict[str, Any]:
    record: dict[str, Any] = {"text": estimate(ratio)}
    if ratio.value is not None:
        record["ratio"] = axis.place(ratio.value)
        record["shape"] = _OFF_SCALE.get(ratio.value, "circle")
    if ratio.lower is not None and ratio.upper is not None:
        record["lower"], record["upper"] = axis.place(ratio.lower), axis.place(ratio.upper)
    return record


def _tick_text(tick: float) -> str:
    return "∞" if tick == math.inf else f"{tick:,g}"
