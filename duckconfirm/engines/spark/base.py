"""What is the same for Spark SQL whether or not a Spark session is at hand."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from duckconfirm.binder.engine import Described, Origin, Rereading
from duckconfirm.counting.sql.strategies import SQL_STRATEGIES
from duckconfirm.errors import Error
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.planner.columns import Kind
from duckconfirm.planner.plan import MAX_PAIRS, Plan
from duckconfirm.planner.strategy import Size, Strategy
from duckconfirm.render.functions import Function
from duckconfirm.sqlgen.dialects import SPARK, Dialect

_KINDS = {
    Kind.CONDITION: "boolean",
    Kind.INTEGER: "tinyint|smallint|int|bigint",
    Kind.FRACTION: "float|double|decimal.*",
    Kind.TEXT: "string.*|(var)?char.*",
    Kind.LIST: "array.*",
    Kind.TIME: "date|timestamp.*",
}


def described(name: str, type_: str) -> Described:
    """A column, from its type as Spark prints it."""
    kinds = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, type_.lower()))
    is_canonical = not re.search("float|double|collate", type_.lower())
    return Described(name, type_, next(kinds, Kind.OTHER), is_canonical)


@dataclass
class SparkEngine:
    catalogue: Catalogue
    runs_now: bool
    has_macros: bool = False
    has_python: bool = False
    strategies: Sequence[Strategy[Any]] = SQL_STRATEGIES
    is_local: bool = False
    startup: float = 0
    max_pairs: int = MAX_PAIRS
    dialect: Dialect = SPARK

    def star_columns(self, star: str) -> str:
        found = re.fullmatch(r"(?is)(.*\*)(?:\s*(?:EXCLUDE|EXCEPT)\s*\(?(.*?)\)?)?", star)
        if found is None or star.startswith(("'", '"')):
            raise Error(
                f"On Spark, COLUMNS takes * or * EXCEPT (...), not {star}. "
                "List the columns as [a, b, c] instead."
            )
        return f"{found[1]} EXCEPT ({found[2]})" if found[2] else found[1]

    def column_name(self, expression: str) -> str:
        return expression

    def rereading(self, query: str, called: Collection[str]) -> Rereading:
        return Rereading.SAME  # every batch source of Spark's can be read again

    def scanned_rows(self, query: str) -> int:
        return 0

    def is_pipe(self, name: str) -> bool:
        return False

    def hold(self, query: str) -> str:
        return query

    def hold_first(self, query: str, most: int) -> tuple[str, int]:
        raise NotImplementedError("No rows pass through the driver.")

    def with_scores(self, held: str, inputs: Sequence[str], scoring: str) -> str | None:
        return None

    def whole_file_types(self, path: str) -> str | None:
        return None

    def note_strategy(self, plan: Plan, strategy: Strategy[Any], size: Size) -> None:
        """Spark's own plan shows a compiled strategy, as a Python step."""

    def note_origin(self, origin: Origin) -> None:
        """Only DuckDB's relations remember theirs."""

    def pivot_function(self, function: Function) -> str | None:
        return None

    def expect_refusals(self) -> None:
        """A DataFrame is lazy, so these arrive as Spark's own errors when it is read."""
