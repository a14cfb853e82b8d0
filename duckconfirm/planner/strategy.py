"""The contract between a plan and the ways to count it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.template import Step


@dataclass(frozen=True)
class Counts:
    """What every strategy returns. The columns depend on the plan alone, never on who counted.

    | Question   | A row for each                   | `columns`, after the keys                |
    | PAIRS      | pair of events                   | the plan's pair_columns and statistics   |
    | RULES      | rule                             | the same, with x_value as its premise    |
    | CANDIDATES | value of a candidate and stratum | the strata, x_var, event and x_value     |
    | COLUMNS    | pair of columns                  | x_var, y_var and the plan's statistics   |
    """

    tables: Step
    columns: tuple[str, ...]
    cells: tuple[str, ...]  # n11, n10, n01 and n00; for whole columns, n
    family: Step | None = None  # for PAIRS, one row: `family_size`, the pairs that could appear
    is_top_k: bool = False  # only the pairs that can come first are left


class Size(NamedTuple):
    rows: float
    pairs: float = 0  # of rows that share a unit, and of events that are listed unseen


class Cost(NamedTuple):
    """In the time that SQL takes to join one pair of rows, about 40 ns."""

    per_row: float
    per_pair: float = 0

    def of(self, size: Size) -> float:
        return self.per_row * size.rows + self.per_pair * size.pairs


class FallBack(Exception):
    """A strategy has run out of room, or met rows that it cannot count. The next one takes over."""


@dataclass(frozen=True)
class Strategy[S]:
    """One way to count. `S` is the kind of source that it reads."""

    name: str
    supports: Callable[[Plan], bool]
    cost: Callable[[Plan], Cost]
    count: Callable[[Plan, S], Counts]
    is_compiled: bool = False  # it counts at once, in Python, so no view can use it
