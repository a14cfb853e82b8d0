"""Fits a brief table to a screen, with one line for each row.

It gives up what is least needed first: the flags' full names, then wide headers and gaps,
then columns that only add detail, then the alignment of y, and last the middles of long labels.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from string import ascii_lowercase

from duckconfirm.display.brief import Brief
from duckconfirm.display.cells import Column
from duckconfirm.display.labels import AND
from duckconfirm.display.printable import printable, width
from duckconfirm.display.table import aligned
from duckconfirm.display.wording import shortened

_SHORT_HEADERS = {"with x": "with", "others": "rest", "order_ratio": "order", "flags": "!"}
_SHORT_HEADERS |= {"rate_ratio": "ratio"} | {
    f"{ratio}_{kind}": kind for ratio in ("rr", "rate_ratio") for kind in ("adj", "safe")
}
_DETAILS = ("gain", "explained")
_LEAST_LABEL = 9
_SPACED_SIGN = re.compile(" (=|<|>=) ")
_ALIKE = "Some different labels look alike here, since … shortens them."


def brief_lines(brief: Brief, screen: int) -> list[str] | None:
    """None if even the least of it is too wide."""
    for columns, gap, notes in _ever_narrower(brief, screen):
        if _total_width(columns, gap) <= screen:
            heading = wrap(brief.heading, screen)
            below = [line for note in notes for line in wrap(note, screen)]
            return [*heading, *[""] * bool(heading), *aligned(columns, gap), "", *below]
    return None


def wrap(text: str, screen: int) -> list[str]:
    text = printable(text)
    return textwrap.wrap(text, screen if width(text) == len(text) else screen // 2)


def _ever_narrower(brief: Brief, screen: int) -> Iterator[tuple[list[Column], int, list[str]]]:
    labels = [replace(c, texts=list(map(printable, c.texts))) for c in brief.labels]
    measures, notes = brief.measures, list[str]()
    yield [*labels, *measures], 2, notes
    if measures[-1].name == "flags":
        letters, legend = _lettered(measures[-1])
        measures, notes = [*measures[:-1], letters], [legend]
    yield [*labels, *measures], 2, notes
    measures = [replace(c, name=_SHORT_HEADERS.get(c.name, c.name)) for c in measures]
    notes = [note.replace("Flags:", "Flags (!):") for note in notes]
    yield [*labels, *measures], 2, notes
    measures = [column for column in measures if column.name not in _DETAILS]
    yield [*labels, *measures], 2, notes
    yield [*labels, *measures], 1, notes
    room = screen - _total_width(measures, 1)
    if room >= _LEAST_LABEL * len(labels):
        cut = _cut(labels, room)
        before, after = (set(zip(*(c.texts for c in each), strict=True)) for each in (labels, cut))
        yield [*cut, *measures], 1, notes + [_ALIKE] * (len(after) < len(before))


def _cut(labels: list[Column], room: int) -> list[Column]:
    """x and y share a column, so that a short one leaves its room to the other."""
    sides = [column for column in labels if column.name.partition(":")[0] in ("x", "y")]
    merged = [
        sides if column in sides else [column] for column in labels if column not in sides[1:]
    ]
    rows = [list(zip(*([c.name, *c.texts] for c in each), strict=True)) for each in merged]
    wanted = [max(width(_fitted(row, room)) for row in column) for column in rows]
    needs = [len(each) for each in merged]  # a merged column gets a share for each side
    parts = [w // n + (at < w % n) for w, n in zip(wanted, needs, strict=True) for at in range(n)]
    shares = iter(_fair_shares(parts, room - len(merged)))
    cut = []
    for column, count in zip(rows, needs, strict=True):
        share = sum(islice(shares, count))
        name, *texts = (_fitted(row, share) for row in column)
        cut.append(Column(name, texts, is_numeric=False))
    return cut


def _lettered(flags: Column) -> tuple[Column, str]:
    rows = [text.split(",") if text else [] for text in flags.texts]
    names = dict.fromkeys(name for row in rows for name in row)
    letters = dict(zip(names, ascii_lowercase, strict=False))
    texts = ["".join(sorted(letters[name] for name in row)) for row in rows]
    legend = ", ".join(f"{letter}={name}" for name, letter in letters.items())
    return replace(flags, texts=texts), f"Flags: {legend}."


def _fitted(sides: Sequence[str], most: int) -> str:
    """A rule is cut event by event, so that none of them vanishes.

    >>> _fitted(["red or blush wine AND size = 2", "tea"], 27)
    'red o… wine & size=2 -> tea'
    """
    events = [_SPACED_SIGN.sub(r"\1", side).split(AND) for side in sides]
    flat = [event for side in events for event in side]
    room = most - width(_joined([[""] * len(side) for side in events]))
    if room < 3 * len(flat):
        return shortened(_joined(events), most)
    shares = iter(_fair_shares(list(map(width, flat)), room))
    return _joined([[shortened(event, next(shares)) for event in side] for side in events])


def _joined(sides: list[list[str]]) -> str:
    return " -> ".join(map(" & ".join, sides))


def _fair_shares(wanted: list[int], room: int) -> list[int]:
    """
    >>> _fair_shares([30, 4, 30], 25)
    [10, 4, 11]
    """
    shares = list(wanted)
    for served, at in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[at] = min(wanted[at], room // (len(wanted) - served))
        room -= shares[at]
    return shares


def _width(column: Column) -> int:
    return max(map(width, (printable(column.name), *column.texts)))


def _total_width(columns: list[Column], gap: int) -> int:
    return sum(map(_width, columns)) + gap * (len(columns) - 1)
