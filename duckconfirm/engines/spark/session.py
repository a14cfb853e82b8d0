"""A Spark session as the engine of one statement."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql.functions import ArrowUDFType, arrow_udf

from duckconfirm.binder.engine import Described, needs_python
from duckconfirm.engines.spark import fitting
from duckconfirm.engines.spark.base import SparkEngine, described
from duckconfirm.errors import Error
from duckconfirm.fitting.request import Estimate, Request
from duckconfirm.measures.record import Measure
from duckconfirm.render.arrays import arrow_function
from duckconfirm.render.formula import python_name

# Stands around the name of a DataFrame in a query. No SQL text holds one.
_FRAME = "\0"


@dataclass(kw_only=True)
class Session(SparkEngine):
    spark: Any
    parameters: Mapping[str, Any]
    frames: dict[str, Any] = field(default_factory=dict)

    def frame(self, query: str) -> Any:
        """The query as a DataFrame. Spark's errors are cut short, as they quote the expansion."""
        frames = {name: self.frames[name] for name in query.split(_FRAME)[1::2]}
        if frames:
            pieces = query.replace("{", "{{").replace("}", "}}").split(_FRAME)
            query = "".join(f"{{{p}}}" if at % 2 else p for at, p in enumerate(pieces))
        try:
            frame = self.spark.sql(query, args=dict(self.parameters) or None, **frames)
            frame.schema  # noqa: B018 (Spark Connect analyses nothing until asked)
        except AnalysisException as error:
            raise Error(str(error).strip().splitlines()[0].split(" SQLSTATE: ")[0]) from None
        return frame

    def keep(self, frame: Any) -> str:
        """A name for the DataFrame in later queries. Nothing is left in the catalog."""
        name = f"frame{len(self.frames)}"
        self.frames[name] = frame
        return f"{_FRAME}{name}{_FRAME}"

    def hold(self, query: str) -> str:
        """Analysed once, a sample or rand() keeps its seed wherever it is read."""
        return f"SELECT * FROM {self.keep(self.frame(query))}"

    def fit(self, query: str, requests: Mapping[int, Request]) -> dict[int, list[Estimate]]:
        return fitting.fit(self.frame(query), requests)

    def with_columns(
        self,
        held: str,
        inputs: Sequence[str],
        function: Callable[..., Mapping[str, Any]],
        names: Sequence[str],
    ) -> str:
        frame = fitting.with_columns(self.frame(held), inputs, function, names)
        return f"SELECT * FROM {self.keep(frame)}"

    def describe(self, query: str, *, with_collations: bool = False) -> list[Described]:
        return [described(name, type_) for name, type_ in self.frame(query).dtypes]

    def binds(self, query: str) -> bool:
        try:
            self.frame(query)
        except Error:
            return False
        return True

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.frame(query).collect()]

    def aggregate_names(self) -> Collection[str]:
        return _Aggregates(self.spark)

    def schema_names(self) -> Collection[str]:
        return {database.name.lower() for database in self.spark.catalog.listDatabases()}

    def provide(self, measures: Sequence[Measure]) -> None:
        for measure in measures:
            if not self.has_python:
                raise needs_python(measure.name)
            # Spark would rather read type hints, but ours is a function of any number of columns.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                function = arrow_udf(arrow_function(measure), "double", ArrowUDFType.SCALAR)
            self.spark.udf.register(python_name(measure), function)


@dataclass(frozen=True)
class _Aggregates(Collection[str]):
    """Asks about one function at a time, since Spark takes seconds to describe them all."""

    spark: Any

    def __contains__(self, name: object) -> bool:
        catalog = self.spark.catalog
        quoted = f"`{str(name).replace('`', '``')}`"
        return catalog.functionExists(quoted) and ".aggregate." in (
            catalog.getFunction(quoted).className or ""
        )

    def __iter__(self) -> Iterator[str]:
        return (f.name for f in self.spark.catalog.listFunctions() if f.name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
