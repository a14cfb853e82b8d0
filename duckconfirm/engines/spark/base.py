"""What is the same for Spark SQL whether or not a Spark session is at hand."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from duckconfirm.counting.plan import Kind, Plan
from duckconfirm.counting.strata import Pooling
from duckconfirm.dialects import SPARK, Dialect
from duckconfirm.errors import Error
from duckconfirm.expansion.engine import Described, Readable
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.program import Shortlist
from duckconfirm.render.functions import Function

_KINDS = {
    Kind.CONDITION: "boolean",
    Kind.INTEGER: "tinyint|smallint|int|bigint",
    Kind.FRACTION: "float|double|decimal.*",
    Kind.TEXT: "string.*|(var)?char.*",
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
    dialect: Dialect = SPARK

    def star_columns(self, star: str) -> str:
        found = re.fullmatch(r"(?is)(.*\*)(?:\s*(?:EXCLUDE|EXCEPT)\s*\(?(.*?)\)?)?", star)
        if found is None or star.startswith(("'", '"')):
            raise Error(
                f"On Spark, COLUMNS takes * or * EXCEPT (...), not {star}. "
                "List the columns as [a, b, c] instead."
            )
        return f"{found[1]} EXCEPT ({found[2]})" if found[2] else found[1]

    def collated(self, query: str, columns: Sequence[str]) -> Collection[str]:
        return ()  # a Spark type shows its collation

    def column_name(self, expression: str) -> str:
        return expression

    def before_reading(self, source: Readable) -> None:
        """Every batch source of Spark's can be read again."""

    def pivot_function(self, function: Function) -> str | None:
        return None

    def count_quickly(
        self, plan: Plan, source: Readable, pooling: Pooling, shortlist: Shortlist | None
    ) -> Mapping[str, str]:
        return {}

    def expect_refusals(self) -> None:
        """A DataFrame is lazy, so these arrive as Spark's own errors when it is read."""
