"""DuckDB as the engine of one statement."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import duckdb

from duckconfirm.binder.engine import Described, Origin, Rereading, needs_python
from duckconfirm.counting.kernel.resources import BYTES_FOR_A_PAIR, Resources
from duckconfirm.engines.duckdb.column_types import described, kind_of, parts_of
from duckconfirm.engines.duckdb.files import is_csv
from duckconfirm.engines.duckdb.held_tables import HeldTables
from duckconfirm.engines.duckdb.macro_registry import Functions
from duckconfirm.engines.duckdb.prepared import Prepared
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.engines.duckdb.rereading import (
    bare_columns,
    is_pipe,
    mentions_pipe,
    rereading_of,
    scanned_rows,
)
from duckconfirm.engines.duckdb.warmup import TO_LOAD, WARMUP
from duckconfirm.errors import Error
from duckconfirm.fitting.request import Estimate, Request
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.measures.record import Measure
from duckconfirm.planner.columns import Kind
from duckconfirm.planner.plan import MAX_PAIRS, Plan
from duckconfirm.planner.strategy import Size, Strategy
from duckconfirm.render.functions import Function
from duckconfirm.render.macros import pivot_macro_of
from duckconfirm.sqlgen.dialects import DUCKDB, Dialect
from duckconfirm.syntax.calls import VOLATILE_FUNCTIONS

_FEW_ROWS = 2000
_PLAIN_TYPES = frozenset({"BOOLEAN", "INTEGER", "UINTEGER", "BIGINT", "HUGEINT", "DOUBLE"})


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
    strategies: Sequence[Strategy[Any]]
    weighs_startup: bool  # unless the user has chosen how to count
    tables: HeldTables
    prepared: Prepared
    report: Callable[[float], None]
    dialect: Dialect = DUCKDB
    tells_screened: bool = False
    is_local: bool = True
    kept: list[duckdb.DuckDBPyRelation] = field(default_factory=list)  # read by the expansion
    may_refuse: bool = False
    origins: list[Origin] = field(default_factory=list)
    chosen: list[tuple[Plan, Strategy[Any]]] = field(default_factory=list)
    _plans: dict[str, str] = field(default_factory=dict)

    @cached_property
    def resources(self) -> Resources:
        ((threads, memory, directory, disk, is_encrypted),) = self.rows(
            "SELECT current_setting('threads'), "
            "try(parse_formatted_bytes(current_setting('memory_limit'))), "
            "current_setting('temp_directory'), "
            "try(parse_formatted_bytes(current_setting('max_temp_directory_size'))), "
            "current_setting('temp_file_encryption')"
        )
        # The kernel cannot encrypt, so it then leaves whatever must spill to DuckDB.
        spill_directory = None if is_encrypted else directory or None
        return Resources(
            threads, memory or sys.maxsize, spill_directory, sys.maxsize if disk is None else disk
        )

    @property
    def startup(self) -> float:
        return WARMUP.cost(self.resources.memory) if self.weighs_startup else 0

    @property
    def max_pairs(self) -> int:
        """Never fewer than SQL may be chosen for, so that the choice decides no refusal."""
        return (
            max(TO_LOAD, self.resources.memory // BYTES_FOR_A_PAIR) if self.runs_now else MAX_PAIRS
        )

    def note_strategy(self, plan: Plan, strategy: Strategy[Any], size: Size) -> None:
        self.chosen.append((plan, strategy))
        if self.runs_now and not strategy.is_compiled:
            WARMUP.spend(strategy.cost(plan).of(size))

    def note_origin(self, origin: Origin) -> None:
        self.origins.append(origin)

    @property
    def holds_rows(self) -> bool:
        return bool(self.kept or self.tables)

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

    def keep(self, relation: duckdb.DuckDBPyRelation) -> str:
        """A query for rows that are in memory. Nothing enters the catalog, so nothing is left."""
        self.kept.append(relation)
        return relation.sql_query()

    def hold(self, query: str) -> str:
        name = self.tables.new_name()
        self.relation(f"CREATE TEMP TABLE {name} AS {query}")
        return f"SELECT * FROM temp.main.{name}"

    def hold_first(self, query: str, most: int) -> tuple[str, int]:
        first_rows = self.relation(f"{query} LIMIT {most}").materialize()
        return self.keep(first_rows), len(first_rows)

    def rereading(self, query: str, called: Collection[str]) -> Rereading:
        plan = self._plan_of(query)
        if '"READ_' in plan and any(map(mentions_pipe, self._views_named_in(query))):
            return Rereading.NOTHING
        found, is_volatile = rereading_of(plan), not VOLATILE_FUNCTIONS.isdisjoint(called)
        return Rereading.OTHER_ROWS if is_volatile and found is Rereading.SAME else found

    def scanned_rows(self, query: str) -> int:
        return scanned_rows(self._plan_of(query))

    def parquet_rows(self, query: str) -> int:
        """The same, or 0 unless the scan is of Parquet."""
        return self.scanned_rows(query) if "PARQUET" in self._plan_of(query) else 0

    def bare_columns(self, query: str) -> list[str] | None:
        return bare_columns(self._plan_of(query))

    def scans_in_order(self, file_names: str, path: str) -> bool:
        """Whether the query for a row's file gives this one, and DuckDB keeps the order of rows."""
        with suppress(duckdb.BinderException):
            query = f"SELECT *, current_setting('preserve_insertion_order') FROM ({file_names})"
            return self.rows(f"{query} LIMIT 1") == [(path, True)]
        return False

    def _plan_of(self, query: str) -> str:
        if query not in self._plans:
            self._plans[query] = self.rows(f"EXPLAIN (FORMAT JSON) {query}")[-1][1]
        return self._plans[query]

    def _views_named_in(self, query: str) -> list[str]:
        """The SQL of each view whose name is in the query, or in another such view."""
        waiting = self.rows("SELECT lower(view_name), sql FROM duckdb_views() WHERE NOT internal")
        texts = [query]
        for text in texts:
            texts += [sql for name, sql in waiting if name in text.lower() and sql not in texts]
        return texts[1:]

    def is_pipe(self, name: str) -> bool:
        if (name.lower(), True) not in self.functions.users:
            return is_pipe(name)
        bodies = self.rows(
            "SELECT macro_definition FROM duckdb_functions() "
            "WHERE function_type = 'table_macro' "
            f"AND lower(function_name) = {DUCKDB.text(name.lower())}"
        )
        return any(mentions_pipe(body) for (body,) in bodies)

    def whole_file_types(self, path: str) -> str | None:
        if not is_csv(path):
            return None
        quoted = DUCKDB.text(path)
        whole = f"read_csv({quoted}, sample_size = -1)"
        if not self.runs_now:
            return whole
        sampled, right = (self.describe(f"FROM {table}") for table in (quoted, whole))
        if [column.name for column in sampled] != [column.name for column in right]:
            return whole
        types = (f"{DUCKDB.text(c.name)}: {DUCKDB.text(c.type)}" for c in right if c not in sampled)
        changed = ", ".join(types)
        return f"read_csv({quoted}, types = {{{changed}}})" if changed else None

    def describe(self, query: str, *, with_collations: bool = False) -> list[Described]:
        relation = self.relation(f"{query} LIMIT 0")
        columns = list(map(described, relation.columns, relation.types, strict=True))
        texts = {
            value: name
            for name, type_ in zip(relation.columns, relation.types, strict=True)
            for value, part in parts_of(name, type_)
            if with_collations and kind_of(part) is Kind.TEXT
        }
        collated = {texts[value] for value in self._collated(relation, [*texts])} if texts else ()
        return [c._replace(is_canonical=False) if c.name in collated else c for c in columns]

    def binds(self, query: str) -> bool:
        with suppress(duckdb.BinderException):
            return bool(self.describe(query))
        return False

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.relation(query).fetchall()

    def fit(self, query: str, requests: Mapping[int, Request]) -> dict[int, list[Estimate]]:
        from duckconfirm.engines.duckdb.fitting import fit

        return fit(lambda: self.relation(query), requests, self.resources)

    def with_columns(
        self,
        held: str,
        inputs: Sequence[str],
        function: Callable[..., Mapping[str, Any]],
        names: Sequence[str],
    ) -> str:
        from duckconfirm.engines.duckdb.fitting import computed

        found = computed(self.relation(_with_places(held, inputs)), function)
        return self._beside(held, self.native.from_arrow(found))

    def with_scores(self, held: str, inputs: Sequence[str], scoring: str) -> str | None:
        first = self.relation(f"{_with_places(held, inputs)} LIMIT {_FEW_ROWS + 1}")
        types, rows = dict(zip(first.columns, map(str, first.types), strict=True)), first.fetchall()
        if not 0 < len(rows) <= _FEW_ROWS or not _PLAIN_TYPES.issuperset(types.values()):
            return None
        return self._beside(held, self.prepared.run(scoring, "inputs", types, rows))

    def _beside(self, held: str, columns: duckdb.DuckDBPyRelation) -> str:
        table = held.removeprefix("SELECT * FROM ")
        return (
            f"SELECT * EXCLUDE place FROM {table} t JOIN ({self.keep(columns)}) ON place = t.rowid"
        )

    def star_columns(self, star: str) -> str:
        return f"COLUMNS({star})"

    def _collated(self, no_rows: duckdb.DuckDBPyRelation, columns: Sequence[str]) -> set[str]:
        # A type does not show its collation, but hash() applies it, and each one changes this text.
        sample = "'A\u00e9e\u0301'"
        tests = (
            f'hash(coalesce(CAST({name} AS VARCHAR), {sample})) <> hash({sample} COLLATE "binary")'
            for name in columns
        )
        typed = no_rows.materialize()
        (row,) = self.rows(
            f"SELECT {', '.join(tests)} FROM (SELECT 1) LEFT JOIN ({typed.sql_query()}) ON true"
        )
        return {name for name, differs in zip(columns, row, strict=True) if differs}

    def aggregate_names(self) -> Collection[str]:
        return _aggregate_names()

    def schema_names(self) -> Collection[str]:
        query = "SELECT lower(unnest([database_name, schema_name])) FROM duckdb_schemas()"
        return {name for (name,) in self.rows(query)}

    def column_name(self, expression: str) -> str:
        with suppress(duckdb.Error):  # a named window cannot be parsed apart from its query
            return duckdb.SQLExpression(expression).get_name()
        return expression

    def provide(self, measures: Sequence[Measure]) -> None:
        if measures and not self.has_python:
            raise needs_python(measures[0].name)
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

    def expect_refusals(self) -> None:
        self.may_refuse = True


def _with_places(held: str, columns: Sequence[str]) -> str:
    return held.replace("*", ", ".join(["rowid AS place", *columns]), 1)


@cache
def _aggregate_names() -> frozenset[str]:
    query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    with duckdb.connect() as fresh:
        return frozenset(name for (name,) in fresh.sql(query).fetchall())
