"""A result as aligned text. Nothing is cut: what is too wide for the screen continues below."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from duckconfirm.display.cells import Cells, Column
from duckconfirm.display.printable import printable, width

_GAP = "  "
# A column that is read with the one before it, and so stays in its panel if it can.
_FOLLOWER = re.compile(r"n10|n01|n00|baseline_risk|.*_lower|.*_upper")


@dataclass(frozen=True)
class _Strip:
    """A column as it is printed."""

    name: str
    texts: list[str]  # the header, then the cells
    width: int
    is_numeric: bool

    @staticmethod
    def of(column: Column, widest: int | None) -> _Strip:
        texts = [printable(text) for text in (column.name, *column.texts)]
        needed = max(map(width, texts))
        if widest and needed > widest:  # text wraps, but a number stays whole
            needed = max([widest, *map(len, column.texts)]) if column.is_numeric else widest
        return _Strip(column.name, texts, needed, column.is_numeric)

    def cell(self, row: int) -> list[str]:
        text = self.texts[row]
        if width(text) <= self.width:
            return [text]
        from rich.console import Console
        from rich.text import Text

        return [line.plain.rstrip() for line in Text(text).wrap(Console(), self.width)]

    def padded(self, text: str) -> str:
        padding = " " * (self.width - width(text))
        return padding + text if self.is_numeric else text + padding


def lines(cells: Cells, screen: int | None) -> Iterator[str]:
    """For a screen of that width, or else with every row whole on one line."""
    strips = [_Strip.of(column, screen) for column in cells.columns]
    if screen is None or _total_width(strips) <= screen:
        yield from _panel_lines(strips)
    else:
        narrow = [_Strip.of(column, max(screen // 3, 8)) for column in cells.columns]
        for number, panel in enumerate(_panels(narrow, screen)):
            yield from [""] * (number > 0)
            yield from _panel_lines(panel)


def aligned(columns: Sequence[Column], gap: int) -> Iterator[str]:
    return _panel_lines([_Strip.of(column, None) for column in columns], " " * gap)


def _panels(strips: list[_Strip], screen: int) -> Iterator[list[_Strip]]:
    """Groups of columns that fit the screen, each starting with what tells the rows apart."""
    if _total_width(strips) <= screen:
        yield strips
        return
    labels = _row_labels(strips)
    if _total_width(labels) > screen * 2 // 3:
        labels = [_row_numbers(len(strips[0].texts) - 1)]
        strips = [*labels, *strips]
    panel: list[_Strip] = []
    for run in _runs(strips, screen - _total_width(labels) - len(_GAP)):
        if panel and _total_width([*panel, *run]) > screen:
            yield panel
            panel = labels if _total_width([*labels, *run]) <= screen else []
        panel = [*panel, *(strip for strip in run if not any(strip is s for s in panel))]
    yield panel


def _row_labels(strips: list[_Strip]) -> list[_Strip]:
    """The leading columns that differ from row to row."""
    leading = takewhile(lambda strip: strip.name != "n11", strips)
    if not any(strip.name == "n11" for strip in strips):
        leading = takewhile(lambda strip: strip is strips[0] or not strip.is_numeric, strips)
    return [strip for strip in leading if len(set(strip.texts[1:])) > 1]


def _row_numbers(rows: int) -> _Strip:
    return _Strip.of(Column("#", [str(row + 1) for row in range(rows)], is_numeric=True), None)


def _runs(strips: list[_Strip], room: int) -> list[list[_Strip]]:
    runs: list[list[_Strip]] = []
    for strip in strips:
        if runs and _FOLLOWER.fullmatch(strip.name) and _total_width([*runs[-1], strip]) <= room:
            runs[-1].append(strip)
        else:
            runs.append([strip])
    return runs


def _panel_lines(strips: Sequence[_Strip], gap: str = _GAP) -> Iterator[str]:
    for row in range(len(strips[0].texts)):
        for parts in zip_longest(*(strip.cell(row) for strip in strips), fillvalue=""):
            yield gap.join(map(_Strip.padded, strips, parts, strict=True)).rstrip()
        if row == 0:
            yield gap.join("-" * strip.width for strip in strips)


def _total_width(strips: Sequence[_Strip]) -> int:
    return sum(strip.width + len(_GAP) for strip in strips) - len(_GAP)
