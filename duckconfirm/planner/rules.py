"""What a search among three events and more looks for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from typing import Any, Self

from duckconfirm.planner.columns import Variable
from duckconfirm.planner.plan import Activity, Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.program import Program
from duckconfirm.sqlgen.template import Step

LARGEST_PREMISE = 5
DEFAULT_MIN_COUNT = 5
DECILES = 10
MOST_CANDIDATES = 100  # for each pair
ACTIVITY = -1  # in place of a candidate's id or var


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
    """For each associated pair, the candidates that leave least of it."""

    rr_safe: Program  # crude. A pair is associated if this is not 1.
    pooling: Program  # the sums over a candidate's strata
    nearness: Program  # scores a candidate from those sums: the highest comes first
    top: int = 1
    activity: Activity | None = None  # as a candidate


def same_fields(plan: Plan) -> dict[str, Any]:
    return {each.name: getattr(plan, each.name) for each in fields(Plan)}


@dataclass(frozen=True)
class SearchPlan(Plan):
    """No strategy for pairs supports it. For the kernel, every value but NULL is an event."""

    @classmethod
    def of(cls, plan: Plan, **more: Any) -> Self:
        return cls(**same_fields(plan), **more)

    @property
    def is_tabular(self) -> bool:
        return False

    @property
    def is_incidence(self) -> bool:
        return False

    @property
    def of_events(self) -> Self:
        """The part of it that the kernel counts."""
        return self


@dataclass(frozen=True, kw_only=True)
class RulePlan(SearchPlan):
    search: RuleSearch
    has_one_outcome: bool

    @property
    def lists_every_pair(self) -> bool:
        return True

    @property
    def pair_columns(self) -> tuple[str, ...]:
        described = ("x_value", "x_labels", "premise_size", "y_var", "y_value", "lookalike")
        return (*described, "family_size", "least_gain", "least_gain_p", "min_count_raised")


@dataclass(frozen=True, kw_only=True)
class EveryPairPlan(SearchPlan):
    """Its counts are those of CANDIDATES, with `pair_columns` too and one column of strata."""

    top: int = 1
    candidate_activity: Activity | None = None
    # What scoring supplies: for the kernel, and for SQL the pairs whose rr_safe is not 1.
    search: ThirdEventSearch | None = None
    associated: Callable[[Counts], Step] | None = None

    @property
    def attributes(self) -> tuple[Variable, ...]:
        """The candidates that have one value for each thing counted."""
        own = self.x.vars | self.y.vars
        return tuple(c for c in self.candidates if not (self.unit and c.var in own))

    @property
    def of_events(self) -> Self:
        events = (c for c in self.candidates if c not in self.attributes)
        return replace(self, candidates=tuple(events), associated=None)

    @property
    def pair_columns(self) -> tuple[str, ...]:
        described = ("of_x_var", "of_x_value", "of_y_var", "of_y_value")
        return (*described, "candidate_place", "candidate_count")


def is_for_kernel(plan: Plan) -> bool:
    return isinstance(plan, RulePlan) or (isinstance(plan, EveryPairPlan) and bool(plan.unit))
