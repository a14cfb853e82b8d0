"""One row of a result, in the shape that tables, sentences and charts read."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Event(NamedTuple):
    label: str  # with its column, as in "age = 25 to 30"
    column: str | None  # None for a condition, and where the name is not known
    value: str  # without its column


class Ratio(NamedTuple):
    value: float | None
    lower: float | None
    upper: float | None

    @property
    def has_limits(self) -> bool:
        return self.lower is not None and self.upper is not None

    @property
    def excludes_one(self) -> bool:
        return (
            self.lower is not None and self.upper is not None and not self.lower <= 1 <= self.upper
        )


class Arm(NamedTuple):
    """Those with x, or those compared with them."""

    events: float
    size: float  # cases, or time at risk

    @property
    def rate(self) -> float | None:
        return self.events / self.size if self.size else None


@dataclass(frozen=True)
class Finding:
    """Whatever the result has no column for is None."""

    group: str | None
    x: Event | None
    y: Event | None
    candidate: str | None
    verdict: str | None
    flags: str | None
    adjusted_by: str | None
    determined_by: str | None
    events_x: float | None
    size_x: float | None
    events_rest: float | None
    size_rest: float | None
    rr: float | None
    rr_lower: float | None
    rr_upper: float | None
    rr_adj: float | None
    rr_adj_lower: float | None
    rr_adj_upper: float | None
    rr_safe: float | None
    order_ratio: float | None
    order_ratio_lower: float | None
    order_ratio_upper: float | None
    explained: float | None
    n_used: float | None
    size: float | None
    gain: float | None
    n: float | None
    cramers_v: float | None
    theils_u: float | None
    p_value: float | None

    @property
    def crude(self) -> Ratio:
        return Ratio(self.rr, self.rr_lower, self.rr_upper)

    @property
    def adjusted(self) -> Ratio:
        return Ratio(self.rr_adj, self.rr_adj_lower, self.rr_adj_upper)

    @property
    def order(self) -> Ratio:
        return Ratio(self.order_ratio, self.order_ratio_lower, self.order_ratio_upper)

    @property
    def arms(self) -> tuple[Arm, Arm] | None:
        if self.events_x is None or self.size_x is None:
            return None
        if self.events_rest is None or self.size_rest is None:
            return None
        return Arm(self.events_x, self.size_x), Arm(self.events_rest, self.size_rest)

    @property
    def flag_names(self) -> list[str]:
        return self.flags.split(",") if self.flags else []


def time_unit(rows: list[Finding]) -> int:
    """The power of ten of time over which the highest rate is at least 10 events."""
    highest = max((arm.rate or 0 for row in rows for arm in row.arms or ()), default=0)
    return int(10 ** max(0, math.ceil(1 - math.log10(highest)))) if highest else 1
