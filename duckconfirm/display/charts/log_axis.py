"""A log axis with a place for zero and for infinity, which lie on no log scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

# From fine to coarse. An axis takes the first that gives few enough ticks.
_TICKS_IN_A_DECADE = ((1, 1.25, 1.5, 2, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,))
_MOST_TICKS, _LEAST_APART = 9, 0.09
_MARGIN, _GUTTER = 0.06, 0.08  # as shares of the span of the finite values


@dataclass(frozen=True)
class LogAxis:
    """The scale runs from `low` to `high`. A gutter beyond an end holds zero or infinity."""

    low: float
    high: float
    has_zero: bool
    has_infinity: bool

    @staticmethod
    def around(values: Iterable[float]) -> LogAxis:
        values = set(values)
        finite = [0.8, 1.25, *(value for value in values if 0 < value < math.inf)]
        margin = (max(finite) / min(finite)) ** _MARGIN
        return LogAxis(min(finite) / margin, max(finite) * margin, 0 in values, math.inf in values)

    @property
    def domain(self) -> list[float]:
        return [
            self.low / self._gutter**self.has_zero,
            self.high * self._gutter**self.has_infinity,
        ]

    @property
    def gutters(self) -> list[tuple[float, float]]:
        start, end = self.domain
        return [(start, self.low)] * self.has_zero + [(self.high, end)] * self.has_infinity

    def place(self, value: float) -> float:
        """Where a value is drawn: zero and infinity in the middle of their gutters."""
        if value == 0:
            return self.low / math.sqrt(self._gutter)
        return self.high * math.sqrt(self._gutter) if value == math.inf else value

    def ticks(self) -> list[float]:
        """
        >>> LogAxis.around([0.3, 40, math.inf]).ticks()
        [0.5, 1.0, 2.0, 5.0, 10.0, 20.0, inf]
        """
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
        for steps in _TICKS_IN_A_DECADE:
            every = (float(f"{step}e{power}") for power in powers for step in steps)
            ticks = [tick for tick in every if self.low <= tick <= self.high]
            if len(ticks) <= _MOST_TICKS:
                break
        stride = math.ceil(len(ticks) / _MOST_TICKS)
        ticks = ticks[ticks.index(1) % stride :: stride]
        apart: list[float] = []
        ends = [0.0] * self.has_zero + [math.inf] * self.has_infinity
        for tick in [*ends, 1.0, *sorted(ticks, key=lambda tick: len(f"{tick:g}".strip("0.")))]:
            if tick == 1 or all(self._distance(tick, other) >= _LEAST_APART for other in apart):
                apart.append(tick)
        return sorted(set(apart))

    def _distance(self, one: float, other: float) -> float:
        """As a share of the axis."""
        start, end = self.domain
        return abs(math.log(self.place(one) / self.place(other))) / math.log(end / start)

    @property
    def _gutter(self) -> float:
        return math.pow(self.high / self.low, _GUTTER)
