"""DuckDB as the engine of one statement."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import duckdb

from duckconfirm.counting.plan import Kind, Plan
from duckconfirm.counting.strata import Pooling
from duckconfirm.dialects import DUCKDB, Dialect
from duckconfirm.engines.duckdb import quick
from duckconfirm.engines.duckdb.caller import Caller
from duckconfirm.engines.duckdb.functions import Functions
from duckconfirm.errors import Error
from duckconfirm.expansion.engine import Described, Readable, needs_python
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.measures.record import Measure
from duckconfirm.program import Shortlist
from duckconfirm.render.functions import Function
from duckconfirm.render.macros import pivot_macro_of

Counting = Literal["auto", "kernel", "sql"]

_KINDS = {
    Kind.CONDITION: "boolean",
    Kind.INTEGER: (
        "tinyint smallint integer bigint hugeint utinyint usmallint uinteger ubigint uhugeint"
    ),
    Kind.FRACTION: "float double decimal",
    Kind.TEXT: "varchar enum",
    Kind.TIME: "date timestamp timestamp_s timestamp_ms timestamp_ns timestamp_with_time_zone",
}
_KIND_OF_TYPE = {name: kind for kind, names in _KINDS.items() for name in names.split()}


@dataclass
class Session:
    native: duckdb.DuckDBPyConnection
    functions: Functions
    catalogue: Catalogue
    caller: Caller
    parameters: Mapping[str, Any]
    runs_now: bool
    has_macros: bool
    has_python: bool
    counting: Counting
    report: Callable[[float], None]
    dialect: Dialect = DUCKDB
    held: list[duckdb.DuckDBPyRelation] = field(default_factory=list)  # read by the expansion
    may_refuse: bool = False

    def relation(self, query: str) -> duckdb.DuckDBPyRelation:
        relation: duckdb.DuckDBPyRelation = self.caller(
            self.native.sql, query, params=self.parameters_of(query)
        )
        return relation

    def parameters_of(self, query: str) -> dict[str, Any] | None:
        """DuckDB refuses values for parameters that a query does not have."""
        if not self.parameters:
            return None
        names = self.native.extract_statements(query)[-1].named_parameters
        return {name: self.parameters[name.lower()] for name in names} or None

    def hold(self, relation: duckdb.DuckDBPyRelation) -> str:
        """A query for rows that are in memory. Nothing enters the catalog, so nothing is left."""
        self.held.append(relation)
        return relation.sql_query()

    def describe(self, query: str) -> list[Described]:
        relation = self.relation(f"{query} LIMIT 0")
        return [
            _described(name, type_)
            for name, type_ in zip(relation.columns, relation.types, strict=True)
        ]

    def binds(self, query: str) -> bool:
        with suppress(duckdb.BinderException):
            return bool(self.describe(query))
        return False

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.relation(query).fetchall()

    def star_columns(self, star: str) -> str:
        return f"COLUMNS({star})"

    def collated(self, query: str, columns: Sequence[str]) -> Collection[str]:
        # A type does not show its collation, but hash() applies it, and each one changes this text.
        sample = "'A\u00e9e\u0301'"
        tests = (
            f'hash(coalesce(CAST({name} AS VARCHAR), {sample})) <> hash({sample} COLLATE "binary")'
            for name in columns
        )
        (row,) = self.rows(
            f"SELECT {', '.join(tests)} FROM (SELECT 1) LEFT JOIN ({query} LIMIT 0) ON true"
        )
        return [name for name, differs in zip(columns, row, strict=True) if differs]

    def aggregate_names(self) -> Collection[str]:
        return _aggregate_names()

    def schema_names(self) -> Collection[str]:
        query = "SELECT lower(unnest([database_name, schema_name])) FROM duckdb_schemas()"
        return {name for (name,) in self.rows(query)}

    def column_name(self, expression: str) -> str:
        with suppress(duckdb.Error):  # a named window cannot be parsed apart from its query
            return duckdb.SQLExpression(expression).get_name()
        return expression

    def before_reading(self, source: Readable) -> None:
        everything = source.probe(f"SELECT * FROM {source.name}")
        ((_, plan),) = self.rows(f"EXPLAIN (FORMAT JSON) {everything}")
        if not quick.reads_a_stream(plan):
            return
        if not self.runs_now:
            raise Error(
                "Expanding this query would use up its Arrow stream, which can be read only once. "
                "Read the stream into a table first."
            )
        source.replace_by(self.hold(self.relation(everything).materialize()))

    def provide(self, measures: Sequence[Measure]) -> None:
        if measures and not self.has_python:
            raise needs_python(measures[0])
        self.functions.provide_python(measures)

    def pivot_function(self, function: Function) -> str:
        if not self.has_macros:
            raise Error(
                f"PIVOT ... USING {function.name}(...) cannot be written as plain SQL. "
                "Compute the measure with GROUP BY in a subquery, and pivot that USING first(...)."
            )
        macro = pivot_macro_of(function)
        self.functions.create([macro])
        return macro.name

    def count_quickly(
        self, plan: Plan, source: Readable, pooling: Pooling, shortlist: Shortlist | None
    ) -> Mapping[str, str]:
        return quick.count(self, plan, source, pooling, shortlist)

    def expect_refusals(self) -> None:
        self.may_refuse = True


@cache
def _aggregate_names() -> frozenset[str]:
    query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    with duckdb.connect() as fresh:
        return frozenset(name for (name,) in fresh.sql(query).fetchall())


def _described(name: str, type_: duckdb.sqltypes.DuckDBPyType) -> Described:
    id_ = type_.id.replace(" ", "_")
    kind = _KIND_OF_TYPE.get(id_, Kind.OTHER)
    # 0.0 equals -0.0, and a month equals 30 days.
    is_canonical = id_ not in ("float", "double") and (
        kind is not Kind.OTHER or id_ in ("uuid", "time", "blob")
    )
    return Described(name, str(type_), kind, is_canonical)
