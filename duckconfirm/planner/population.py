"""What is counted: rows, units, or the moments of units."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import ClassVar

from duckconfirm.planner.columns import Column
from duckconfirm.program import TopK
from duckconfirm.sqlgen.template import Verbatim

# What one unit's moments add to a pair's table, and the name of the sum of each product of two.
UNIT_COUNTS = ("n11", "x1", "n01", "x0")
PRODUCTS = {f"{a}_{b}": (a, b) for a, b in combinations_with_replacement(UNIT_COUNTS, 2)}
# Sums over units of x's moments that have y just after and just before, and of their products.
ORDER_SUMS = {
    "y_after": ("y_after",),
    "y_before": ("y_before",),
    "after_after": ("y_after", "y_after"),
    "after_before": ("y_after", "y_before"),
    "before_before": ("y_before", "y_before"),
}
ORDER_EXPECTED = ("expected_after", "expected_before")  # the first two, from the calendar alone


@dataclass(frozen=True)
class Population:
    unit: tuple[Column, ...] = ()
    weight: Column | None = None

    statistics: ClassVar[tuple[str, ...]] = ()  # what it yields for each pair, besides the cells
    is_clustered: ClassVar[bool] = False  # its members are not independent
    pairs_event_with_itself: ClassVar[bool] = False
    count_type: ClassVar[str] = "BIGINT"

    @property
    def carried(self) -> tuple[str, ...]:
        """The columns that counting it needs, besides the unit and any weight."""
        return ()

    @property
    def is_weighted(self) -> bool:
        return self.weight is not None


class Rows(Population):
    """Each row, or as many as its weight. A NULL leaves it out of that column's pairs."""


class PersonTime(Rows):
    """Events and time at risk. A row counts twice: with y by its events, without y by its time."""

    IS_EVENT = "is_event"
    count_type = "DOUBLE"

    @property
    def carried(self) -> tuple[str, ...]:
        return ("events", "time_at_risk")

    @property
    def is_weighted(self) -> bool:
        return True


class Units(Population):
    """Each unit once. It holds an event if any of its rows does."""


@dataclass(frozen=True, kw_only=True)
class Moments(Population):
    """Each distinct unit, time and value of x. It has y if one follows within the window."""

    time: Column
    within: Verbatim  # a constant
    width: float  # the same in seconds, or in the time's own units; about right is enough
    ties: bool  # a y at the same time follows too

    statistics = (*PRODUCTS, "units", *ORDER_SUMS, *ORDER_EXPECTED)
    is_clustered = True
    pairs_event_with_itself = True

    @property
    def carried(self) -> tuple[str, ...]:
        return (self.time.name,)


class Commonest(TopK):
    """The pairs with the highest n11, which plain SQL too can pick before it counts the rest."""
