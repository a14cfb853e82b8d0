"""How charts and brief tables name and order their events."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from duckconfirm.display.finding import Event, Finding
from duckconfirm.display.twins import Distinct
from duckconfirm.display.wording import listed, shortened

_NUMBER = r"-?(?:inf|[\d.]+(?:e[-+]?\d+)?)"
_RANGE = re.compile(rf"{_NUMBER} to {_NUMBER}|[\d:.+ -]+ to [\d:.+ -]+")
_MOST_TWINS = 4


@dataclass(frozen=True)
class Names:
    """Where each side is one column, the heading names it and the labels need not."""

    x_column: str | None
    y_column: str | None

    @staticmethod
    def of(rows: Sequence[Finding]) -> Names:
        return Names(_only_column(row.x for row in rows), _only_column(row.y for row in rows))

    def x(self, event: Event | None) -> str:
        return _name(event, self.x_column)

    def y(self, event: Event | None) -> str:
        return _name(event, self.y_column)

    def candidate(self, row: Finding) -> str:
        return (row.candidate or "").removeprefix(f"{self.x_column} = ")

    def notes(self) -> list[str]:
        if self.x_column and self.x_column == self.y_column:
            return [f"The events are values of {shortened(self.x_column, 60)}."]
        sides = (("x", self.x_column), ("y", self.y_column))
        parts = [f"{side} is a value of {shortened(name, 40)}" for side, name in sides if name]
        return [f"Each {', and each '.join(parts)}."] if parts else []


def is_range(event: Event | None) -> bool:
    return event is not None and _RANGE.fullmatch(event.value) is not None


def natural_order(event: Event) -> tuple[bool, float, str]:
    """Numbers and their ranges by value, and then the rest as text, which suits dates too.

    >>> values = ["12 to 19", "is NULL", "2 to 5", "-3 to 1", "6"]
    >>> sorted(values, key=lambda value: natural_order(Event("", None, value)))
    ['-3 to 1', '2 to 5', '6', '12 to 19', 'is NULL']
    """
    try:
        return False, float(event.value.partition(" to ")[0]), event.value
    except ValueError:
        return True, 0, event.value


def twin_notes(distinct: Distinct, drawn: Iterable[Event | None]) -> list[str]:
    labels = dict.fromkeys(
        event.label for event in drawn if event and event.label in distinct.others
    )
    notes = [
        f"{shortened(label, 40)} has {distinct.in_common} as "
        f"{listed([shortened(other, 40) for other in distinct.others[label]], 3)}."
        for label in labels
    ]
    if len(notes) > _MOST_TWINS:
        notes[_MOST_TWINS:] = [f"{len(notes) - _MOST_TWINS:,} more stand for others too."]
    return [f"Drawn once: {' '.join(notes)}"] if notes else []


def _only_column(events: Iterable[Event | None]) -> str | None:
    columns = {event and event.column for event in events}
    return columns.pop() if len(columns) == 1 else None


def _name(event: Event | None, column: str | None) -> str:
    return "" if event is None else event.value if column else event.label
