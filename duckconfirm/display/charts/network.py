"""A network of the links that survive."""

import math
from typing import Any

import altair as alt

from duckconfirm.display.charts.drawing import (
    BLUE,
    FONT_SIZE,
    INK,
    ORANGE,
    chart,
    title,
    tooltip,
    wrapped,
)
from duckconfirm.display.charts.layout import Points, layout
from duckconfirm.display.finding import Event, Finding
from duckconfirm.display.findings import Findings
from duckconfirm.display.naming import Names, twin_notes
from duckconfirm.display.printable import width
from duckconfirm.display.twins import without_twins
from duckconfirm.display.wording import counted, number
from duckconfirm.errors import Error

_WIDTH, _LINE, _CHARACTER, _PADDING = 900, 14, 6.6, 8
_COLORS = {"more common together": ORANGE, "less common together": BLUE}
_Size = tuple[float, float]
_Node = tuple[str | None, Event]  # each group has nodes of its own


def network(findings: Findings, surviving: str, limit: int) -> alt.LayerChart:
    can_tell = findings.has_safe_ratio or "verdict" in findings.columns
    if findings.is_of_one_pair or not can_tell or findings.count("x IS NULL OR y IS NULL"):
        raise Error("A network needs the columns x, y and rr_safe or verdict. Try kind='forest'.")
    distinct = without_twins(findings)
    is_directed = findings.is_in_time or findings.is_of_rules
    pair = '"group", ' + ("x, y" if is_directed else "least(x, y), greatest(x, y)")
    # CONFOUNDERS has no rr_safe, so there the adjusted limit nearest to 1 stands for it.
    bound = "coalesce(rr_safe, if(rr > 1, rr_adj_lower, rr_adj_upper), rr)"
    order = "ORDER BY abs(ln(rr_safe)) DESC, place"
    links = distinct.findings.narrowed(
        f"SELECT * REPLACE (least(greatest({bound}, 1e-9), 1e9) AS rr_safe) FROM result "
        f'QUALIFY bool_and({surviving}) OVER (PARTITION BY "group", x, y) AND x <> y'
    ).narrowed(f"FROM result QUALIFY row_number() OVER (PARTITION BY {pair} {order}) = 1")
    rows = links.rows(f"{order} LIMIT {limit:d}")
    # An event that has other links stands for its twins, and needs no line to them.
    linked = {event for row in rows if not distinct.are_twins(row) for event in (row.x, row.y)}
    rows = [row for row in rows if not (distinct.are_twins(row) and linked & {row.x, row.y})]
    if not rows:
        raise Error("No link survives, so there is no network to draw. Try kind='forest'.")

    names = Names.of(rows)
    is_one_column = names.x_column == names.y_column
    texts: dict[_Node, list[str]] = {}
    ends = []
    for row in rows:
        assert row.x and row.y
        for event, name in ((row.x, names.x(row.x)), (row.y, names.y(row.y))):
            label = ": ".join(filter(None, (row.group, name)))
            texts.setdefault((row.group, event), wrapped(label, 22, 4))
        ends.append((list(texts).index((row.group, row.x)), list(texts).index((row.group, row.y))))
    sizes = [
        (_CHARACTER * max(map(_breadth, lines)) + 2 * _PADDING, _LINE * len(lines) + _PADDING)
        for lines in texts.values()
    ]
    centres = layout(sizes, ends, _WIDTH)
    outcomes = set() if is_one_column else {end for _, end in ends}

    shown = f"The {len(rows):,} strongest of " if len(rows) < links.total else ""
    notes = [
        f"{shown}{counted(links.total, 'link')}. A number is the ratio nearest to 1 that the data support.",
        *_meaning(findings),
    ]
    if not outcomes:
        notes += names.notes()
    else:
        notes.append(" ".join(["The shaded boxes are outcomes, y.", *names.notes()]))
    notes += twin_notes(distinct, (event for _, event in texts))
    edges = [
        _edge(findings, row, centres[start], centres[end], (sizes[start], sizes[end]))
        for row, (start, end) in zip(rows, ends, strict=True)
    ]
    boxes = [
        {"x": x - w / 2, "x2": x + w / 2, "y": y - h / 2, "y2": y + h / 2}
        | {"fill": "#dfe5eb" if node in outcomes else "white"}
        for node, ((x, y), (w, h)) in enumerate(zip(centres.tolist(), sizes, strict=True))
    ]
    words = [
        {"x": x, "y": y + _LINE * (at - (len(lines) - 1) / 2), "text": line}
        for (x, y), lines in zip(centres.tolist(), texts.values(), strict=True)
        for at, line in enumerate(lines)
    ]
    heading = "Links that survive" + (" adjustment" if findings.is_adjusted else " screening")
    return _drawn(edges, boxes, words, is_directed).properties(title=title(heading, notes))


def _meaning(findings: Findings) -> list[str]:
    if findings.is_of_candidates:
        return ["Each is beyond chance, and remains after allowing for any one candidate."]
    arrows = " An arrow runs from x to y." if findings.is_in_time or findings.is_of_rules else ""
    return [f"Each is beyond chance, allowing for all that was screened.{arrows}"]


def _breadth(line: str) -> float:
    return width(line) + 0.25 * sum(map(str.isupper, line))


def _edge(
    findings: Findings, row: Finding, start: Points, end: Points, sizes: tuple[_Size, _Size]
) -> dict[str, Any]:
    bound = row.rr_safe or 1
    across, down = end - start
    # Lines end at the boxes and are drawn over them, so one that passes a box is seen to pass.
    first, last = (1 / max(abs(across) / (w / 2), abs(down) / (h / 2)) for w, h in sizes)
    head = last + 5 / math.hypot(across, down)
    along = {"": first, "2": 1 - last, "_head": 1 - head, "_middle": (first + 1 - last) / 2}
    return {
        **{f"x{name}": float(start[0] + part * across) for name, part in along.items()},
        **{f"y{name}": float(start[1] + part * down) for name, part in along.items()},
        "bound": number(bound, 2),
        "angle": math.degrees(math.atan2(across, -down)) % 360,
        "way": list(_COLORS)[bound < 1],
        "strength": abs(math.log(bound)),
        "text": tooltip(findings, row),
    }


def _drawn(
    edges: list[dict[str, Any]],
    boxes: list[dict[str, Any]],
    words: list[dict[str, Any]],
    is_directed: bool,
) -> alt.LayerChart:
    across, down = (max(box[edge] for box in boxes) for edge in ("x2", "y2"))

    def at(x: str, y: str) -> tuple[alt.X, alt.Y]:
        return (
            alt.X(f"{x}:Q", scale=alt.Scale(domain=[0, across], nice=False), axis=None),
            alt.Y(f"{y}:Q", scale=alt.Scale(domain=[0, down], nice=False, reverse=True), axis=None),
        )

    ways = [way for way in _COLORS if any(edge["way"] == way for edge in edges)]
    color = alt.Color(
        "way:N",
        scale=alt.Scale(domain=ways, range=[_COLORS[way] for way in ways]),
        legend=alt.Legend(title=None, orient="top", labelFontSize=FONT_SIZE),
    )
    links = chart(edges).encode(color=color, tooltip="text:N")
    thickness = alt.StrokeWidth("strength:Q", scale=alt.Scale(range=[1, 5], zero=True), legend=None)
    heads = links.mark_point(shape="triangle", filled=True, opacity=1, size=130).encode(
        *at("x_head", "y_head"), angle=alt.Angle("angle:Q", scale=None)
    )
    middles = chart(edges).encode(*at("x_middle", "y_middle"), text="bound:N", tooltip="text:N")
    layers = [
        chart(boxes)
        .mark_rect(cornerRadius=6, stroke="#9aa5b1")
        .encode(*at("x", "y"), x2="x2:Q", y2="y2:Q", fill=alt.Fill("fill:N", scale=None)),
        links.mark_rule(opacity=0.75).encode(
            *at("x", "y"), x2="x2:Q", y2="y2:Q", strokeWidth=thickness
        ),
        *[heads] * is_directed,
        middles.mark_text(size=FONT_SIZE - 2, stroke="white", strokeWidth=5, strokeJoin="round"),
        middles.mark_text(size=FONT_SIZE - 2, color=INK),
        chart(words).mark_text(color=INK, size=FONT_SIZE).encode(*at("x", "y"), text="text:N"),
    ]
    return alt.LayerChart(
        layer=layers, width=across, height=down, view=alt.ViewBackground(stroke=None)
    )
