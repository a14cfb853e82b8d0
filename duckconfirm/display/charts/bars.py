"""Bars of each row's two rates: with x, and in the comparison group."""

import altair as alt

from duckconfirm.display.charts.drawing import BLUE, FONT_SIZE, INK, chart, title
from duckconfirm.display.charts.listing import Listing, down, label_layer
from duckconfirm.display.finding import time_unit
from duckconfirm.display.findings import Findings
from duckconfirm.display.wording import per_time, share
from duckconfirm.errors import Error

_WIDTH, _LINE_HEIGHT, _BAR = 380, 40, 14
_COLORS = {"with x": BLUE, "comparison group": "#b4bdc7"}


def bars(findings: Findings, limit: int) -> alt.LayerChart:
    if not findings.has_arms:
        raise Error("Bars need the counts n11, n10, n01 and n00. Try kind='forest'.")
    listing = Listing.of(findings, limit)
    unit = time_unit(listing.rows) if findings.is_of_rates else None
    records = [
        {
            "place": place + (at - 0.5) * (_BAR + 1) / _LINE_HEIGHT,
            "series": series,
            "rate": (arm.rate or 0) * (unit or 1),
            "text": share(arm, unit),
        }
        for place, row in enumerate(listing.rows)
        for at, (series, arm) in enumerate(zip(_COLORS, row.arms or (), strict=False))
    ]
    rate = alt.X(
        "rate:Q", scale=alt.Scale(zero=True, nice=False, domainMin=0), axis=None, stack=None
    )
    color = alt.Color(
        "series:N",
        scale=alt.Scale(domain=list(_COLORS), range=list(_COLORS.values())),
        legend=alt.Legend(title=None, orient="top", offset=6, labelFontSize=FONT_SIZE),
    )
    marks = chart(records).encode(rate, down(len(listing.rows)))
    notes = list(listing.notes)
    if findings.is_adjusted:
        notes.append("The rates are as counted, not adjusted.")
    outcome = listing.outcome or "y"
    heading = f"Rate of {outcome} {per_time(unit)}" if unit else f"Share with {outcome}"
    return alt.LayerChart(
        layer=[
            label_layer(listing.labels, _LINE_HEIGHT, -10),
            marks.mark_bar(orient="horizontal", size=_BAR).encode(color=color, tooltip="text:N"),
            marks.mark_text(dx=6, align="left", color=INK, size=FONT_SIZE).encode(text="text:N"),
        ],
        width=_WIDTH,
        height=_LINE_HEIGHT * len(listing.rows),
        title=title(heading, notes),
        view=alt.ViewBackground(stroke=None),
    )
