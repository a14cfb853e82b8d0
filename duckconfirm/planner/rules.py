"""What a search among three events and more looks for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from duckconfirm.planner.plan import Activity
from duckconfirm.program import Program

LARGEST_PREMISE = 5
DEFAULT_MIN_COUNT = 5
DECILES = 10


class Keep(Enum):
    """Each keeps some of the rules that the one before it does."""

    ALL = "all"
    IMPROVING = "improving"
    SIGNIFICANT = "significant"
    BEST = "best"


@dataclass(frozen=True)
class RuleSearch:
    """Counting knows no measure, so the search brings the formulas that it needs."""

    fisher_tail: Callable[..., Any]  # P(N11 >= n11), from arrays of the four cells
    order: tuple[Program, ...]  # the default order, as `TopK.scores`: the highest comes first
    max_size: int = 2
    keep: Keep = Keep.BEST
    min_count: int | None = None  # None is the default, raised until the search fits its budget
    level: float = 0.95
    activity: Activity | None = None  # a significant rule must also hold at equal activity
    # The numbers among a wide table's x's, by name: how many quantiles, or the cut points.
    cuts: Mapping[str, int | tuple[float, ...]] = field(default_factory=dict)

    @property
    def tests_rules(self) -> bool:
        return self.keep in (Keep.SIGNIFICANT, Keep.BEST)


@dataclass(frozen=True)
class ThirdEventSearch:
    """For each associated pair, the candidates that bring its adjusted ratio nearest to 1."""

    rr_safe: Program  # crude. A pair is associated if this is not 1.
    risks: Program  # pools strata into `risk_with` and `risk_without`, whose ratio is rr_adj
    top: int = 1
    activity: Activity | None = None  # as a candidate
