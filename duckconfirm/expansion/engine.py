"""What expansion asks of the engine that will run the query."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from duckconfirm.counting.plan import Kind, Plan
from duckconfirm.counting.strata import Pooling
from duckconfirm.dialects import Dialect
from duckconfirm.errors import Error
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.measures.record import Measure
from duckconfirm.program import Shortlist
from duckconfirm.render.functions import Function


def needs_python(measure: Measure) -> Error:
    return Error(
        f"{measure.name}, and any measure built on it, needs Python, so it cannot go into a view "
        "or other plain SQL. Use a closed-form measure such as rr_safe or chi2, or store the rows "
        "with CREATE TABLE AS."
    )


class Described(NamedTuple):
    name: str
    type: str
    kind: Kind
    is_canonical: bool = True


class Readable(Protocol):
    """A source that can be queried on its own, under the name that the plan gives it."""

    name: str

    def probe(self, query: str) -> str: ...

    def replace_by(self, query: str) -> None: ...


class Engine(Protocol):
    """One statement's view of an engine, with the statement's parameters."""

    dialect: Dialect
    catalogue: Catalogue
    runs_now: bool  # rather than keep or show the SQL
    has_macros: bool

    def describe(self, query: str) -> list[Described]:
        """The query's columns. Reads no rows."""

    def binds(self, query: str) -> bool: ...

    def rows(self, query: str) -> list[tuple[Any, ...]]: ...

    def star_columns(self, star: str) -> str:
        """A select item for the columns that `COLUMNS(star)` stands for."""

    def collated(self, query: str, columns: Sequence[str]) -> Collection[str]:
        """Those of the query's text columns that are not compared byte for byte."""

    def aggregate_names(self) -> Collection[str]: ...

    def schema_names(self) -> Collection[str]: ...

    def column_name(self, expression: str) -> str:
        """The name that the engine gives to an unaliased select item."""

    def before_reading(self, source: Readable) -> None:
        """Keep the rows of a source that can be read only once."""

    def provide(self, measures: Sequence[Measure]) -> None:
        """Make these measures' Python functions callable."""

    def pivot_function(self, function: Function) -> str | None:
        """The name of a macro that computes the function from its histogram.

        None if the engine's PIVOT takes any expression of aggregates.
        """

    def count_quickly(
        self, plan: Plan, source: Readable, pooling: Pooling, shortlist: Shortlist | None
    ) -> Mapping[str, str]:
        """Queries for any counting steps that the engine has done a quicker way, by name."""

    def expect_refusals(self) -> None:
        """Note that the data itself can get this statement refused."""
