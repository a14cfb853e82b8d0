"""The columns that a plan reads."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Verbatim, verbatim

TESTED_VALUE = "\ud8ff"  # its place in a condition that tests a variable; no SQL text can hold it


class Kind(Enum):
    CONDITION = auto()
    INTEGER = auto()
    FRACTION = auto()
    TEXT = auto()
    TIME = auto()
    LIST = auto()  # only until it is bound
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

    @property
    def sql_type(self) -> Verbatim:
        """An ENUM's or a STRUCT's type holds the user's text."""
        return verbatim(self.type)

    def elapsed(self, dialect: Dialect) -> str:
        """A time, such that adding a day to it adds 24 hours whatever the time zone."""
        is_zoned = self.type.upper() == dialect.zoned_time
        return dialect.in_utc.format(self.name) if is_zoned else self.name


class Spared(Enum):
    """Which columns of whole numbers are never cut."""

    NONE = auto()
    REPEATING = auto()  # those whose value nearly everyone shares with another
    WHOLE = auto()  # all of them


@dataclass(frozen=True)
class CutRule:
    """When a quantity is cut."""

    needs_many: bool  # or else any values but 0 and 1 will do
    spared: Spared


@dataclass(frozen=True)
class Bins:
    count: int | None = None  # None grows with the data, as the cube root of its size
    cuts: tuple[float, ...] = ()  # where each range but the first starts; or else quantiles
    are_times: bool = False  # the cuts are microseconds since 1970
    rule: CutRule | None = None  # if it is left to the query to tell whether it holds


@dataclass(frozen=True)
class Variable:
    """A column whose values are events, strata or candidates."""

    column: Column
    var: int  # the same number wherever the same column appears
    bins: Bins | None = None
    may_be_indicator: bool = False  # if it holds only 0 and 1, then only 1 is an event
    tested_by: tuple[tuple[int, Verbatim], ...] = ()  # the var and SQL of conditions that test it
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
    """One argument: x, the premise, or y, the outcome."""

    name: str  # x or y
    variables: tuple[Variable, ...]
    is_list: bool  # then values are text

    @property
    def only(self) -> Variable:
        return self.variables[0]

    @cached_property
    def vars(self) -> set[int]:
        return {variable.var for variable in self.variables}

    @cached_property
    def is_collated(self) -> bool:
        """Whether its text would be compared other than byte for byte."""
        columns = (variable.column for variable in self.variables)
        return any(column.kind is Kind.TEXT and not column.is_canonical for column in columns)

    @property
    def all_conditions(self) -> bool:
        return all(variable.is_condition for variable in self.variables)

    @property
    def is_one_event(self) -> bool:
        return len(self.variables) == 1 and self.only.is_condition

    @property
    def may_be_one_event(self) -> bool:
        return len(self.variables) == 1 and (self.only.is_condition or self.only.may_be_indicator)
