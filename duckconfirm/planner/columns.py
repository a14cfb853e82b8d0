"""The columns that a plan reads."""

from dataclasses import dataclass
from enum import Enum, auto

from duckconfirm.sqlgen.template import Verbatim, verbatim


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

    @property
    def sql_type(self) -> Verbatim:
        """An ENUM's or a STRUCT's type holds the user's text."""
        return verbatim(self.type)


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
    tested_by: tuple[tuple[int, Verbatim], ...] = ()  # conditions that only test for this constant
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

    @property
    def vars(self) -> set[int]:
        return {variable.var for variable in self.variables}

    @property
    def all_conditions(self) -> bool:
        return all(variable.is_condition for variable in self.variables)

    @property
    def is_one_event(self) -> bool:
        return len(self.variables) == 1 and self.only.is_condition

    @property
    def may_be_one_event(self) -> bool:
        return len(self.variables) == 1 and (self.only.is_condition or self.only.may_be_indicator)
