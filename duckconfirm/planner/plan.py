"""What to count, with every name and type settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Protocol

from duckconfirm.planner.columns import Column, Side, Variable
from duckconfirm.planner.population import Moments, Population, Rows, Units
from duckconfirm.program import Discoveries, Program, TopK
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Step, Verbatim

# The most pairs that plain SQL may list, since it cannot know the memory of whoever will run it.
MAX_PAIRS = 1 << 28


class Question(Enum):
    """By the name of the function that asks it."""

    PAIRS = "confirm"
    RULES = "rules"
    CANDIDATES = "confounders"
    COLUMNS = "dependence"


class Pooling(Protocol):
    """Sums over many small tables. Counting asks for them without knowing what they are."""

    @property
    def sums(self) -> Sequence[str]: ...

    def step(self, name: str, cells: Step, by: Sequence[str], *also: str) -> Step:
        """A step with the columns `by`, the aggregates `also`, and each sum."""

    @property
    def program(self) -> Program:
        """The same for the kernel, which also adds up the cells."""


@dataclass(frozen=True)
class Activity:
    """Strata by a unit's number of distinct events in one column, less those that define an arm."""

    side: Side  # whose column is counted
    counts_x: bool = False  # x is one of its events, so the units that hold x have one less
    left_out: Variable | None = None  # x is this condition on it, and its events do not count

    @property
    def names(self) -> tuple[str, ...]:
        return ("activity", "activity_less_one") if self.counts_x else ("activity",)


@dataclass(frozen=True)
class Plan:
    dialect: Dialect
    source: Step
    x: Side
    y: Side
    population: Population = Rows()  # noqa: RUF009 (it is frozen)
    question: Question = Question.PAIRS
    keys: tuple[Column, ...] = ()
    candidates: tuple[Variable, ...] = ()
    # What each table is split by.
    strata: tuple[Variable, ...] = ()
    activity: Activity | None = None
    versus: Verbatim | None = None  # a constant: the value of x that is the baseline
    cluster: Variable | None = None  # then it is the only stratum, and the tables are not pooled
    covariates: tuple[Variable, ...] = ()  # what a model adjusts for, in place of strata
    scans_parquet: bool = False  # the source seems to be the whole of one Parquet file
    # Which pairs are wanted.
    asked_min_count: int | None = None
    min_support: float | None = None  # the least n11, as a share of its table
    max_pairs: int = MAX_PAIRS
    # What scoring asks of counting.
    pooling: Pooling | None = None
    top_k: TopK | None = None  # a strategy may drop the other pairs
    discoveries: Discoveries | None = None  # likewise

    @property
    def unit(self) -> tuple[Column, ...]:
        return self.population.unit

    @property
    def weight(self) -> Column | None:
        return self.population.weight

    @property
    def key_names(self) -> list[str]:
        return [key.name for key in self.keys]

    @property
    def unit_names(self) -> list[str]:
        """What identifies a unit: the same value in another group is another unit."""
        return [*self.key_names, *(part.name for part in self.unit)]

    @property
    def stratum_names(self) -> list[str]:
        """What the counts are split by. The reference arm and activity are split like strata."""
        names = [stratum.name for stratum in self.strata]
        names += ["is_reference"] * (self.versus is not None)
        return names + (list(self.activity.names) if self.activity else [])

    @property
    def statistics(self) -> list[str]:
        """What each table brings to scoring besides its cells."""
        return [*(self.pooling.sums if self.pooling else ()), *self.population.statistics]

    @property
    def is_adjusted(self) -> bool:
        return bool(self.covariates or self.activity or (self.strata and not self.cluster))

    @property
    def is_clustered(self) -> bool:
        return self.population.is_clustered or self.cluster is not None

    @property
    def adjusts_for_itself(self) -> bool:
        """Whether some column of x or y is adjusted for, except in its own pairs."""
        adjusted = self.covariates if self.cluster else (*self.strata, *self.covariates)
        return any(variable.var in self.x.vars | self.y.vars for variable in adjusted)

    @cached_property
    def is_symmetric(self) -> bool:
        return (self.x.variables, self.x.is_list) == (self.y.variables, self.y.is_list)

    @property
    def is_tabular(self) -> bool:
        """Whether each thing counted has one value of each variable. Units of conditions do."""
        if isinstance(self.population, Moments):
            return False
        holds_several = not (self.x.all_conditions and self.y.all_conditions)
        return not (self.unit and holds_several and self.question is Question.PAIRS)

    @property
    def is_incidence(self) -> bool:
        """Whether each thing counted is a unit with a set of events."""
        return isinstance(self.population, Units) and not self.is_tabular

    @cached_property
    def variables(self) -> list[Variable]:
        """Of both sides and the candidates, each once."""
        return list(
            {v.name: v for v in (*self.x.variables, *self.y.variables, *self.candidates)}.values()
        )

    @property
    def min_count(self) -> int:
        """The least n11 of any pair that can appear."""
        if self.asked_min_count is not None:
            return self.asked_min_count
        return 0 if self.x.may_be_one_event or self.y.may_be_one_event else 1

    @property
    def lists_every_pair(self) -> bool:
        """Whether the pairs that appear are just those that occur `min_count` times."""
        return (
            self.min_count > 0
            and self.versus is None
            and not any(v.is_condition or v.may_be_indicator or v.tested_by for v in self.variables)
            and (self.is_symmetric or not self.x.vars & self.y.vars)
        )

    @property
    def pair_columns(self) -> tuple[str, ...]:
        """What describes a pair, besides the group's keys."""
        described = ("x_var", "x_value", "y_var", "y_value", "y_is_indicator", "lookalike")
        return described + ("has_nulls",) * isinstance(self.population, Rows)

    @property
    def has_checks(self) -> bool:
        """Whether the data itself can get the query refused."""
        has_limit = self.asked_min_count == 0
        return bool(
            self.population.is_weighted or self.versus or self.candidates or self.unit or has_limit
        )
