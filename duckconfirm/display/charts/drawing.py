"""What the charts share.

Labels are drawn as text marks at numbered places, not as a scale's categories. So two rows can
have one label, and no label becomes part of a Vega expression.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import altair as alt

from duckconfirm.display.finding import Finding
from duckconfirm.display.findings import Findings
from duckconfirm.display.printable import printable, width
from duckconfirm.display.wording import estimate, share, shortened

BLUE, ORANGE, INK, GREY, PALE = "#2166ac", "#c2570c", "#1f2933", "#66727f", "#eef1f4"
FONT_SIZE = 12


def chart(records: Sequence[dict[str, Any]]) -> alt.Chart:
    return alt.Chart({"values": records})


def places(count: int, *, downward: bool = False) -> alt.Scale:
    """Places 0 to count - 1, each in the middle of an equal band."""
    return alt.Scale(domain=[-0.5, count - 0.5], nice=False, zero=False, reverse=downward)


def title(text: str, notes: Sequence[str]) -> alt.TitleParams:
    return alt.TitleParams(
        printable(text),
        subtitle=[line for note in notes for line in textwrap.wrap(printable(note), 125)]
        or alt.Undefined,
        anchor="start",
        fontSize=15,
        color=INK,
        subtitleColor=GREY,
        subtitleFontSize=FONT_SIZE,
        subtitlePadding=6,
        offset=14,
    )


def tooltip(findings: Findings, row: Finding) -> str:
    pair = " → ".join(event.label for event in (row.x, row.y) if event)
    rates = "" if findings.is_of_rates else " against ".join(map(share, row.arms or ()))
    ratio = f"{findings.ratio_name} {estimate(findings.best_ratio(row))}"
    return printable(f"{pair}: {', '.join(filter(None, (rates, ratio)))}")


def pixels(text: str) -> float:
    """About how wide it is drawn, and seldom less."""
    return 6.5 * (width(text) + 0.3 * sum(map(str.isupper, text)))


def wrapped(label: str, most: int, most_lines: int) -> list[str]:
    """
    >>> wrapped("one two three four five six", 9, 2)
    ['one two', 'thre… six']
    """
    glued = printable(label).replace(" = ", "\0=\0")  # a column stays with its value if it can
    if max(map(len, glued.split(" "))) > most:
        glued = printable(label)
    lines = [line.replace("\0", " ") for line in textwrap.wrap(glued, most)] or [""]
    rest = shortened(" ".join(lines[most_lines - 1 :]), most)
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 1], rest]
