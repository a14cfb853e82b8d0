"""The rows of a chart that has a line for each, such as a forest plot."""

from dataclasses import dataclass

import altair as alt

from duckconfirm.display.charts.drawing import FONT_SIZE, INK, chart, places, wrapped
from duckconfirm.display.finding import Finding
from duckconfirm.display.findings import Findings
from duckconfirm.display.naming import Names, is_range, natural_order, twin_notes
from duckconfirm.display.twins import without_twins
from duckconfirm.display.wording import rows_shown, shortened

_LABEL_WIDTH = 52


@dataclass(frozen=True)
class Listing:
    rows: list[Finding]
    labels: list[str]
    outcome: str | None  # if all rows share one, the heading says it
    notes: list[str]

    @staticmethod
    def of(findings: Findings, limit: int) -> Listing:
        distinct = without_twins(findings)
        rows = distinct.findings.first(limit)
        notes = []
        if len(rows) < distinct.findings.total:
            note = rows_shown(len(rows), distinct.findings.total)
            notes.append(note.replace(" rows", " distinct rows") if distinct.others else note)
        notes += twin_notes(distinct, (event for row in rows for event in (row.x, row.y)))
        if len({row.y for row in rows}) == 1:
            rows = _with_ranges_in_order(rows)
            labels = [_label(row, row.x.label if row.x else "") for row in rows]
            return Listing(rows, labels, rows[0].y and shortened(rows[0].y.label, 70), notes)
        names = Names.of(rows)
        labels = [_label(row, f"{names.x(row.x)} → {names.y(row.y)}") for row in rows]
        return Listing(
            rows, labels, None, [*notes, " ".join(["Each line is x → y.", *names.notes()])]
        )


def down(count: int) -> alt.Y:
    return alt.Y("place:Q", scale=places(count, downward=True), axis=None)


def wraps(labels: list[str]) -> bool:
    return max(map(len, labels)) > _LABEL_WIDTH


def label_layer(labels: list[str], line_height: int, x: float) -> alt.Chart:
    """The labels, on two lines if need be, ending at x."""
    records = [
        {
            "place": place + (at - (len(lines) - 1) / 2) * (FONT_SIZE + 1) / line_height,
            "label": line,
        }
        for place, lines in enumerate(wrapped(label, _LABEL_WIDTH, 2) for label in labels)
        for at, line in enumerate(lines)
    ]
    text = chart(records).mark_text(x=x, align="right", color=INK, size=FONT_SIZE)
    layer: alt.Chart = text.encode(down(len(labels)), text="label:N")
    return layer


def _label(row: Finding, subject: str) -> str:
    return ": ".join(filter(None, (row.group, subject)))


def _with_ranges_in_order(rows: list[Finding]) -> list[Finding]:
    """The ranges or numbers of a column stand together, where the first of them stood."""
    columns = [(row.group, row.x and row.x.column) for row in rows]
    # Numbers in a lone column may be codes, whose ranking says more than their order.
    is_a_list = len({column for _, column in columns}) > 1
    cut = {
        column
        for column, row in zip(columns, rows, strict=True)
        if is_range(row.x) or (is_a_list and row.x and row.x.value.isdecimal())
    }

    def order(place: int) -> tuple[object, ...]:
        x = rows[place].x
        if x is None or columns[place] not in cut:
            return (place,)
        return columns.index(columns[place]), natural_order(x)

    return [rows[place] for place in sorted(range(len(rows)), key=order)]
