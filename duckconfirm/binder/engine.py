"""What binding and expansion ask of the engine that will run the query."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from duckconfirm.errors import Error
from duckconfirm.fitting.request import Estimate, Request
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.measures.record import Measure
from duckconfirm.planner.columns import Kind
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Size, Strategy
from duckconfirm.render.functions import Function
from duckconfirm.sqlgen.dialects import Dialect


def needs_python(name: str) -> Error:
    return Error(
        f"{name} needs Python, so it cannot go into a view or other plain SQL. Use a closed-form "
        "measure such as rr_safe or chi2, or store the rows with CREATE TABLE AS."
    )


class Described(NamedTuple):
    name: str
    type: str
    kind: Kind
    is_canonical: bool = True


class Origin(NamedTuple):
    """The call that a result comes from."""

    function: str
    x: str | None  # its label, unless it is a list
    y: str | None
    level: float
    is_bare: bool  # the statement is just this call and its keys, so the user chose no columns


class Rereading(Enum):
    """What a second reading of a source gives."""

    SAME = auto()
    OTHER_ROWS = auto()  # a sample, or a volatile function
    NOTHING = auto()  # a stream


class Engine(Protocol):
    """One statement's view of an engine, with the statement's parameters."""

    dialect: Dialect
    catalogue: Catalogue
    runs_now: bool  # rather than keep or show the SQL
    has_macros: bool
    has_python: bool
    is_local: bool  # so a small question costs next to nothing

    @property
    def strategies(self) -> Sequence[Strategy[Any]]:
        """Those that the statement may use."""

    @property
    def startup(self) -> float:
        """What a compiled strategy costs before its first row, in the units of `Cost`."""

    @property
    def max_pairs(self) -> int: ...

    def note_strategy(self, plan: Plan, strategy: Strategy[Any], size: Size) -> None:
        """Learn which strategy counts a plan or, if the statement does not run now, would."""

    def note_origin(self, origin: Origin) -> None: ...

    def describe(self, query: str, *, with_collations: bool = False) -> list[Described]:
        """The query's columns. Reads no rows."""

    def binds(self, query: str) -> bool: ...

    def rows(self, query: str) -> list[tuple[Any, ...]]: ...

    def rereading(self, query: str, called: Collection[str]) -> Rereading:
        """For a query in which these functions are called."""

    def scanned_rows(self, query: str) -> int:
        """About how many rows it has, if that is known without reading them, or else 0."""

    def is_pipe(self, name: str) -> bool:
        """Whether it is the path of a pipe, or the name of a table macro that reads one."""

    def hold(self, query: str) -> str:
        """Run the query once. Returns a query for its rows, good until the statement ends."""

    def hold_first(self, query: str, most: int) -> tuple[str, int]:
        """The same for its first rows, with how many there are. Only a local engine is asked."""

    def whole_file_types(self, path: str) -> str | None:
        """A table that types a CSV file from all its rows, unless the bare path will do."""

    def fit(self, query: str, requests: Mapping[int, Request]) -> dict[int, list[Estimate]]:
        """Fit each group's models to the query's rows, which have `grp` if there are groups."""

    def with_columns(
        self,
        held: str,
        inputs: Sequence[str],
        function: Callable[..., Mapping[str, Any]],
        names: Sequence[str],
    ) -> str:
        """A query for held rows and these further columns, from NumPy arrays of the inputs."""

    def with_scores(self, held: str, inputs: Sequence[str], scoring: str) -> str | None:
        """The same from a query over `inputs(place, ...)`, which must keep the column `place`.

        None unless the rows are few enough for that to be quicker than a plain query.
        """

    def star_columns(self, star: str) -> str:
        """A select item for the columns that `COLUMNS(star)` stands for."""

    def aggregate_names(self) -> Collection[str]: ...

    def schema_names(self) -> Collection[str]: ...

    def column_name(self, expression: str) -> str:
        """The name that the engine gives to an unaliased select item."""

    def provide(self, measures: Sequence[Measure]) -> None:
        """Make these measures' Python functions callable."""

    def pivot_function(self, function: Function) -> str | None:
        """The name of a macro that computes the function from its histogram.

        None if the engine's PIVOT takes any expression of aggregates.
        """

    def expect_refusals(self) -> None:
        """Note that the data itself can get this statement refused."""
