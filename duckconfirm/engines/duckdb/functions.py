"""Keeps our functions available on one DuckDB connection.

Creating every macro takes over a second, so each is created when a query first names it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from threading import Lock
from typing import Any

import duckdb

from duckconfirm.dialects import DUCKDB
from duckconfirm.expansion.table_macros import TABLE_MACROS
from duckconfirm.measures.catalogue import BUILT_IN, Catalogue
from duckconfirm.measures.record import Measure
from duckconfirm.render.formula import python_name
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import STRUCT_NAME, Function
from duckconfirm.render.macros import OWNER_MARK, Macro, macro_of

# DuckDB does not keep a function's callable alive for as long as the database can call it,
# and calling a freed one crashes the process. So none is ever freed.
_PYTHON_FUNCTIONS: dict[str, Callable[..., Any]] = {}
_REGISTERING = Lock()

IS_OURS = f"coalesce(contains(comment, {DUCKDB.text(OWNER_MARK)}), false)"

Name = tuple[str, bool]  # with whether it is a table macro, since those have names of their own


def all_names(catalogue: Catalogue) -> list[Name]:
    scalars = [(name, False) for name in (STRUCT_NAME, *catalogue.functions)]
    return scalars + [(name, True) for name in TABLE_MACROS]


def function_named(name: str, catalogue: Catalogue) -> Function:
    return Function.named(name, Formulas(catalogue, DUCKDB))


@lru_cache(maxsize=1024)
def macro_named(name: Name, catalogue: Catalogue = BUILT_IN) -> Macro:
    text, is_table = name
    return TABLE_MACROS[text]() if is_table else macro_of(function_named(text, catalogue))


def closed_form_names() -> list[Name]:
    """The macros that need no Python."""
    return [
        (name, is_table)
        for name, is_table in all_names(BUILT_IN)
        if is_table or not function_named(name, BUILT_IN).python_measures
    ]


class Functions:
    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self._native = native
        self._lasting: set[Name] = set()  # ours that no rollback can take away
        self._lasting_python: set[str] = set()
        self._users: set[Name] | None = None

    @property
    def users(self) -> set[Name]:
        """The user's own functions. Ours never hide them."""
        if self._users is None:
            found = self._native.sql(
                "SELECT DISTINCT lower(function_name), function_type = 'table_macro' "
                f"FROM duckdb_functions() WHERE NOT internal AND NOT {IS_OURS} "
                "AND in_search_path(database_name, schema_name)"
            )
            self._users = set(found.fetchall())
        return self._users

    def forget_users(self) -> None:
        self._users = None

    def provide(self, names: Iterable[Name], catalogue: Catalogue) -> None:
        names = set(names)
        for name in names & self.users & self._lasting:
            self.withdraw(name[0])
        missing = names - self.users - self._lasting
        for name, is_table in missing:
            if not is_table:
                self.provide_python(function_named(name, catalogue).python_measures)
        self.create([macro_named(name, catalogue) for name in sorted(missing)])

    def create(self, macros: Collection[Macro]) -> None:
        macros = [m for m in macros if (m.name, m.is_table) not in self._lasting]
        if macros:
            self._native.sql("".join(macro.statements(temporary=True) for macro in macros))
            if not self._is_in_transaction():
                self._lasting |= {(macro.name, macro.is_table) for macro in macros}

    def withdraw(self, name: str) -> None:
        """Drop our macros of this name, to make way for the user's."""
        found = self._native.sql(
            "SELECT DISTINCT function_type = 'table_macro' FROM duckdb_functions() "
            f"WHERE database_name = 'temp' AND function_name = {DUCKDB.text(name)} AND {IS_OURS}"
        )
        for (is_table,) in found.fetchall():
            self._native.sql(f"DROP MACRO {'TABLE ' * is_table}temp.main.{DUCKDB.identifier(name)}")
        self._lasting -= {(name, False), (name, True)}

    def provide_python(self, measures: Sequence[Measure]) -> None:
        for measure in measures:
            if (name := python_name(measure)) not in self._lasting_python:
                self._register(name, measure)
                self._lasting_python.add(name)

    def _register(self, name: str, measure: Measure) -> None:
        from duckconfirm.render.arrays import arrow_function

        # A cursor keeps this out of the user's transaction. Another may have registered it already.
        with (
            _REGISTERING,
            closing(self._native.cursor()) as cursor,
            suppress(duckdb.CatalogException),
        ):
            function = _PYTHON_FUNCTIONS.setdefault(name, arrow_function(measure))
            options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
            cursor.create_function(
                name, function, ["DOUBLE"] * len(measure.inputs), "DOUBLE", **options
            )

    def _is_in_transaction(self) -> bool:
        first, second = (self._native.sql("SELECT txid_current()").fetchall() for _ in range(2))
        return first == second
