"""What to count, with every name and type settled."""

from dataclasses import dataclass
from enum import Enum, auto

from duckconfirm.dialects import Dialect


class Kind(Enum):
    CONDITION = auto()
    INTEGER = auto()
    FRACTION = auto()
    TEXT = auto()
    TIME = auto()
    OTHER = auto()
    UNKNOWN = auto()  # in a macro, whose caller chooses the column


@dataclass(frozen=True)
class Column:
    name: str  # in the source query
    label: str  # as the user wrote it
    type: str
    kind: Kind
    is_canonical: bool = True  # equal values have equal text; not so under a collation

    @property
    def is_number(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.FRACTION)


@dataclass(frozen=True)
class Bins:
    count: int | None  # None grows with the data, as the cube root of its size


@dataclass(frozen=True)
class Variable:
    """A column whose values are events, strata or candidates."""

    column: Column
    var: int  # the same number wherever the same column appears
    bins: Bins | None = None
    may_be_indicator: bool = False  # if it holds only 0 and 1, then only 1 is an event
    tested_by: tuple[tuple[int, str], ...] = ()  # conditions that only test it for this constant
    is_event_column: bool = False  # of a candidate: a unit can hold several of its values
    is_binary: bool = False  # of a number: seen to hold only 0 and 1

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_condition(self) -> bool:
        return self.column.kind is Kind.CONDITION


@dataclass(frozen=True)
class Side:
    """One argument."""

    name: str  # x or y
    variables: tuple[Variable, ...]
    is_list: bool  # then values are text

    @property
    def only(self) -> Variable:
        return self.variables[0]

    @property
    def all_conditions(self) -> bool:
        return all(variable.is_condition for variable in self.variables)

    @property
    def is_one_event(self) -> bool:
        return len(self.variables) == 1 and self.only.is_condition

    @property
    def may_be_one_event(self) -> bool:
        return len(self.variables) == 1 and (self.only.is_condition or self.only.may_be_indicator)


@dataclass(frozen=True)
class Window:
    """Order in time."""

    time: Column
    within: str  # a SQL constant
    width: float  # the same in seconds, or in the time's own units; about right is enough
    ties: bool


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
    source: str  # the name of the source query
    x: Side
    y: Side
    keys: tuple[Column, ...] = ()
    unit: tuple[Column, ...] = ()
    weight: Column | None = None
    strata: tuple[Variable, ...] = ()
    activity: Activity | None = None
    window: Window | None = None
    versus: str | None = None  # a SQL constant
    min_count: int | None = None
    candidates: tuple[Variable, ...] = ()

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
    def is_adjusted(self) -> bool:
        return bool(self.strata) or self.activity is not None

    @property
    def is_symmetric(self) -> bool:
        return (self.x.variables, self.x.is_list) == (self.y.variables, self.y.is_list)

    @property
    def variables(self) -> list[Variable]:
        """Of both sides and the candidates, each once."""
        return list(
            {v.name: v for v in (*self.x.variables, *self.y.variables, *self.candidates)}.values()
        )

    @property
    def least_count(self) -> int:
        """The least n11 of any pair that can appear."""
        if self.min_count is not None:
            return self.min_count
        return 0 if self.x.may_be_one_event or self.y.may_be_one_event else 1

    @property
    def has_checks(self) -> bool:
        """Whether the data itself can get the query refused."""
        return bool(self.weight or self.versus or self.candidates or (self.unit and self.strata))
