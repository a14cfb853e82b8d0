"""Draws labelled boxes, and the lines between them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np

from duckconfirm.display.charts.drawing import BLUE, FONT_SIZE, INK, ORANGE, chart, pixels, wrapped
from duckconfirm.display.charts.layout import Points, label_places, layout
from duckconfirm.display.wording import number

_WIDTH, _LINE, _PADDING, _HEAD = 900, 14, 8, 5
_COLORS = {"more common together": ORANGE, "less common together": BLUE}


class Node(NamedTuple):
    label: str
    is_shaded: bool


class Link(NamedTuple):
    start: int
    end: int
    ratio: float
    tooltip: str


def graph(nodes: Sequence[Node], links: Sequence[Link], *, has_arrows: bool) -> alt.LayerChart:
    texts = [wrapped(node.label, 22, 4) for node in nodes]
    sizes = [
        (max(map(pixels, lines)) + 2 * _PADDING, _LINE * len(lines) + _PADDING) for lines in texts
    ]
    ends = [(link.start, link.end) for link in links]
    centres = layout(sizes, ends, _WIDTH)
    lines = np.array([_line(centres, sizes, a, b, is_two_way=(b, a) in ends) for a, b in ends])
    boxes = [
        {"x": x - w / 2, "x2": x + w / 2, "y": y - h / 2, "y2": y + h / 2}
        | {"fill": "#dfe5eb" if node.is_shaded else "white"}
        for node, (x, y), (w, h) in zip(nodes, centres.tolist(), sizes, strict=True)
    ]
    words = [
        {"x": x, "y": y + _LINE * (at - (len(text) - 1) / 2), "text": line}
        for (x, y), text in zip(centres.tolist(), texts, strict=True)
        for at, line in enumerate(text)
    ]
    edges = list(map(_edge, links, lines, label_places(lines), strict=True))
    return _drawn(edges, boxes, words, has_arrows)


def _line(
    centres: Points, sizes: Sequence[tuple[float, float]], start: int, end: int, *, is_two_way: bool
) -> Points:
    """From edge to edge. It is drawn over the boxes, so one that passes a box is seen to pass."""
    run = centres[end] - centres[start]
    first, last = (1 / max(2 * abs(run) / sizes[node]) for node in (start, end))
    aside = 6 * is_two_way * np.array([-run[1], run[0]]) / np.linalg.norm(run)
    return np.array([centres[start] + first * run + aside, centres[end] - last * run + aside])


def _edge(link: Link, line: Points, middle: Points) -> dict[str, Any]:
    run = line[1] - line[0]
    head = line[1] - _HEAD * run / np.linalg.norm(run)
    points = {"": line[0], "2": line[1], "_head": head, "_middle": middle}
    return {
        **{f"x{name}": float(x) for name, (x, _) in points.items()},
        **{f"y{name}": float(y) for name, (_, y) in points.items()},
        "angle": math.degrees(math.atan2(run[0], -run[1])) % 360,
        "way": list(_COLORS)[link.ratio < 1],
        "strength": abs(math.log(min(max(link.ratio, 1e-3), 1e3))),
        "bound": number(link.ratio, 2),
        "text": link.tooltip,
    }


def _drawn(
    edges: list[dict[str, Any]],
    boxes: list[dict[str, Any]],
    words: list[dict[str, Any]],
    has_arrows: bool,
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
        *[heads] * has_arrows,
        chart(edges)
        .mark_circle(size=200, color="white", opacity=1)
        .encode(*at("x_middle", "y_middle")),
        middles.mark_text(size=FONT_SIZE - 2, stroke="white", strokeWidth=5, strokeJoin="round"),
        middles.mark_text(size=FONT_SIZE - 2, color=INK),
        chart(words).mark_text(color=INK, size=FONT_SIZE).encode(*at("x", "y"), text="text:N"),
    ]
    return alt.LayerChart(
        layer=layers, width=across, height=down, view=alt.ViewBackground(stroke=None)
    )
