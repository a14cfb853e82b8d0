"""DuckDB answering expansion's questions in Spark's place, so that Spark SQL needs no Spark."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from duckconfirm.binder.engine import Described, needs_python
from duckconfirm.engines.spark.base import SparkEngine, described
from duckconfirm.errors import Error
from duckconfirm.fitting.request import Estimate, Request
from duckconfirm.measures.record import Measure


@dataclass(kw_only=True)
class StandIn(SparkEngine):
    duck: duckdb.DuckDBPyConnection

    def describe(self, query: str, *, with_collations: bool = False) -> list[Described]:
        relation = self.duck.sql(_translated(f"{query} LIMIT 0"))
        types = (exp.DataType.build(str(t), dialect="duckdb").sql("spark") for t in relation.types)
        return [described(*column) for column in zip(relation.columns, types, strict=True)]

    def binds(self, query: str) -> bool:
        try:
            self.describe(query)
        except duckdb.BinderException:
            return False
        return True

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.duck.sql(_translated(query)).fetchall()

    def aggregate_names(self) -> Collection[str]:
        query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
        return {name for (name,) in self.duck.sql(query).fetchall()}

    def schema_names(self) -> Collection[str]:
        return ()

    def fit(self, query: str, requests: Mapping[int, Request]) -> dict[int, list[Estimate]]:
        raise needs_python("A model")

    def with_columns(
        self,
        held: str,
        inputs: Sequence[str],
        function: Callable[..., Mapping[str, Any]],
        names: Sequence[str],
    ) -> str:
        raise needs_python(names[0])

    def provide(self, measures: Sequence[Measure]) -> None:
        if measures:
            raise needs_python(measures[0].name)


def _translated(query: str) -> str:
    try:
        tree = sqlglot.parse_one(query, read="spark")
    except SqlglotError as error:
        raise Error(f"This is not Spark SQL: {str(error).splitlines()[0]}") from None
    for table in tree.find_all(exp.Table):
        if table.db.lower() == "parquet":
            # Spark's parquet.`path` is a file, or a folder of them.
            files = table.name if table.name.endswith(".parquet") else f"{table.name}/**/*.parquet"
            table.set("db", None)
            table.set(
                "this", exp.Anonymous(this="read_parquet", expressions=[exp.Literal.string(files)])
            )
    for collated in list(tree.find_all(exp.Collate)):
        if collated.expression.name.upper() == "UTF8_BINARY":  # as DuckDB compares unasked
            collated.replace(collated.this)
    return tree.sql("duckdb")
