"""Keeps our functions available on one DuckDB connection.

Creating every macro takes over a second, so each is created when a query first names it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from threading import Lock
from typing import Any
from uuid import uuid4

import duckdb

from duckconfirm.expansion.table_macros import TABLE_MACROS
from duckconfirm.measures.catalogue import BUILT_IN, Catalogue
from duckconfirm.measures.record import Measure
from duckconfirm.render.formula import python_name
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import STRUCT_NAME, Function
from duckconfirm.render.macros import OWNER_MARK, Macro, macro_of
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.calls import VOLATILE_FUNCTIONS

# DuckDB does not keep a function's callable alive for as long as the database can call it,
# and calling a freed one crashes the process. So none is ever freed.
_PYTHON_FUNCTIONS: dict[str, Callable[..., Any]] = {}
_REGISTERING = Lock()

_CHANGES_FUNCTIONS = re.compile(
    r"\b(?:macro|function|attach|detach|use|import|search_path|schema)\b"
)
_ENDS_TRANSACTION = re.compile(r"\b(?:commit|rollback|abort)\b|(?:^|;)\s*end\b")

IS_OURS = f"coalesce(contains(comment, {DUCKDB.text(OWNER_MARK)}), false)"
# A function that the user wrote in Python is listed as an internal scalar.
_VISIBLE_FUNCTIONS = (
    "SELECT DISTINCT lower(function_name), function_type = 'table_macro', "
    f"{IS_OURS}, database_name = 'temp' FROM duckdb_functions() "
    "WHERE (NOT internal OR function_type = 'scalar') "
    "AND in_search_path(database_name, schema_name)"
)

Name = tuple[str, bool]  # with whether it is a table macro, since those have names of their own


def all_names(catalogue: Catalogue) -> list[Name]:
    scalars = [(name, False) for name in (STRUCT_NAME, *catalogue.functions)]
    return scalars + [(name, True) for name in TABLE_MACROS]


def function_named(name: str, catalogue: Catalogue) -> Function:
    return Function.named(name, Formulas(catalogue, DUCKDB))


@lru_cache(maxsize=1024)
def macro_named(name: Name, catalogue: Catalogue = BUILT_IN) -> Macro:
    text, is_table = name
    if is_table:
        return TABLE_MACROS[text]()
    return macro_of(function_named(text, catalogue), VOLATILE_FUNCTIONS)


def closed_form_names() -> list[Name]:
    """The macros that need no Python."""
    return [
        (name, is_table)
        for name, is_table in all_names(BUILT_IN)
        if is_table or not function_named(name, BUILT_IN).python_measures
    ]


class Functions:
    # Counts the statements, on any connection, that may have changed which functions exist.
    _changes = 0

    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self._native = native
        self._created: set[Name] = set()  # ours that may exist
        self._lasting: set[Name] = set()  # those that no rollback can take away
        self._python: set[str] = set()
        self._users: set[Name] = set()
        self._users_read_at: int | None = None
        self._has_changed_any = False

    @property
    def users(self) -> set[Name]:
        """The user's own functions. Ours never hide them."""
        if self._users_read_at != (changes := Functions._changes):
            found = self._native.sql(_VISIBLE_FUNCTIONS).fetchall()
            self._users = {(name, is_table) for name, is_table, ours, _ in found if not ours}
            # Another wrapper of the same connection may have created some.
            self._created |= {(name, table) for name, table, ours, temp in found if ours and temp}
            self._users_read_at = changes
        return self._users

    def note_no_users(self) -> None:
        """For a new database, whose functions then need not be listed."""
        self._users, self._users_read_at = set(), Functions._changes

    def forget_users(self) -> None:
        self._users_read_at = None

    def note_having_run(self, sql: str) -> None:
        """Listing the user's functions is slow, so it is repeated only after SQL like this."""
        sql = sql.lower()
        if _CHANGES_FUNCTIONS.search(sql):
            self._has_changed_any = True
            Functions._changes += 1
        elif self._has_changed_any and _ENDS_TRANSACTION.search(sql):
            Functions._changes += 1

    def exists(self, name: str) -> bool:
        """Whether the name is that of any scalar or aggregate function."""
        found = self._native.sql(
            f"SELECT 1 FROM duckdb_functions() WHERE lower(function_name) = {DUCKDB.text(name)} "
            "AND function_type NOT LIKE 'table%'"
        )
        return bool(found.fetchall())

    def provide(self, names: Iterable[Name], catalogue: Catalogue) -> None:
        names = set(names)
        if names - self.users - self._lasting:
            self.forget_users()  # a macro made behind our back must not be replaced
        users = self.users
        for name, _ in users & self._created:
            self.withdraw(name)
        missing = names - users - self._lasting
        for name, is_table in missing:
            if not is_table:
                self.provide_python(function_named(name, catalogue).python_measures)
        self.create([macro_named(name, catalogue) for name in sorted(missing)])

    def create(self, macros: Collection[Macro]) -> None:
        missing = {(m.name, m.is_table): m for m in macros}
        missing = {name: macro for name, macro in missing.items() if name not in self._lasting}
        if missing:
            self._native.sql("".join(m.statements(temporary=True) for m in missing.values()))
            self._created.update(missing)
            if not self._is_in_transaction():
                self._lasting.update(missing)

    def withdraw(self, name: str) -> None:
        """Drop our macros of this name, to make way for the user's."""
        found = self._native.sql(
            "SELECT DISTINCT function_type = 'table_macro' FROM duckdb_functions() "
            f"WHERE database_name = 'temp' AND function_name = {DUCKDB.text(name)} AND {IS_OURS}"
        )
        for (is_table,) in found.fetchall():
            self._native.sql(f"DROP MACRO {'TABLE ' * is_table}temp.main.{DUCKDB.identifier(name)}")
        names = {(name, False), (name, True)}
        self._lasting -= names
        if not self._is_in_transaction():  # or else a rollback may bring them back
            self._created -= names

    def provide_python(self, measures: Sequence[Measure]) -> None:
        for measure in measures:
            if (name := python_name(measure)) in self._python:
                continue
            # A cursor keeps this out of the user's transaction. Another may have done it already.
            with (
                _REGISTERING,
                closing(self._native.cursor()) as cursor,
                suppress(duckdb.CatalogException),
            ):
                _register(cursor, name, measure)
            if self._is_in_transaction():
                self._show_to_transaction(name, measure)
            self._python.add(name)

    def _show_to_transaction(self, name: str, measure: Measure) -> None:
        """A transaction cannot see a function newer than itself, so it gets a copy of its own."""
        copy, inputs = f"{name}_{uuid4().hex}", ", ".join(map(DUCKDB.identifier, measure.inputs))
        _register(self._native, copy, measure)
        self._native.sql(f"CREATE OR REPLACE TEMP MACRO {name}({inputs}) AS {copy}({inputs})")

    def _is_in_transaction(self) -> bool:
        first, second = (self._native.sql("SELECT txid_current()").fetchall() for _ in range(2))
        return first == second


def _register(native: duckdb.DuckDBPyConnection, name: str, measure: Measure) -> None:
    from duckconfirm.render.arrays import arrow_function

    function = _PYTHON_FUNCTIONS.setdefault(python_name(measure), arrow_function(measure))
    options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
    native.create_function(name, function, ["DOUBLE"] * len(measure.inputs), "DOUBLE", **options)
