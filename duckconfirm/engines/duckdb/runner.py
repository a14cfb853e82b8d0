"""Takes a script to DuckDB, expanding each statement that needs it just before it runs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import duckdb

from duckconfirm.dialects import DUCKDB
from duckconfirm.engines.duckdb.caller import Caller
from duckconfirm.engines.duckdb.functions import Functions, all_names
from duckconfirm.engines.duckdb.messages import reraise
from duckconfirm.engines.duckdb.session import Counting, Session
from duckconfirm.expansion.parameters import by_name
from duckconfirm.expansion.statements import expand_statement
from duckconfirm.expansion.table_macros import TABLE_MACROS
from duckconfirm.measures.catalogue import BUILT_IN, Catalogue
from duckconfirm.render.functions import STRUCT_NAME
from duckconfirm.syntax.calls import defined_function, names_called
from duckconfirm.syntax.request import SPREADING_FUNCTIONS
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Unreadable

R = TypeVar("R")
# Given a statement, its parameters, and its session if it was expanded.
Run = Callable[[Any, Any, Session | None], R]

# A quick look that lets most SQL through without being tokenized.
_MAYBE_CALLED = re.compile(r'\b(\w++)"?\s*+(?:\(|/\*|--)')
_MAYBE_CHANGES_FUNCTIONS = re.compile(
    r"\b(?:macro|function|attach|detach|use|import|search_path|schema|rollback|abort)\b"
)
_OTHER_NAMES = frozenset({*SPREADING_FUNCTIONS, *TABLE_MACROS, "duckdb_functions"})


@dataclass
class Measures:
    """The catalogue that a connection shares with its cursors."""

    catalogue: Catalogue = BUILT_IN


class Runner:
    def __init__(self, native: duckdb.DuckDBPyConnection, measures: Measures) -> None:
        self.native, self.measures, self.functions = native, measures, Functions(native)
        self.counting: Counting = "auto"
        self.progress: float | None = None  # while the kernel works

    def may_be_ours(self, query: Any) -> bool:
        text = getattr(query, "query", query)
        if not isinstance(text, str):
            return False
        text, functions = text.lower(), self.measures.catalogue.functions
        if any(name in functions or name in _OTHER_NAMES for name in _MAYBE_CALLED.findall(text)):
            return True
        return _MAYBE_CHANGES_FUNCTIONS.search(text) is not None

    def run(self, caller: Caller, query: Any, params: Any, run: Run[R]) -> R:
        """As in DuckDB, parameters belong to the last statement."""
        statements = (
            self._statements(getattr(query, "query", query)) if self.may_be_ours(query) else []
        )
        if not statements:
            return run(query, params, None)
        for statement in statements[:-1]:
            self._run_one(statement, caller, None, lambda *arguments: _finish(run(*arguments)))
        return self._run_one(statements[-1], caller, params, run)

    def expand(self, caller: Caller, script: str, params: Any) -> str:
        statements = self._statements(script)
        for statement in statements:
            self._expand(
                statement, caller, params if statement is statements[-1] else None, is_plain=True
            )
        return "".join(statement.sql for statement in statements) or script

    def _run_one(self, statement: Statement, caller: Caller, params: Any, run: Run[R]) -> R:
        try:
            session = self._expand(statement, caller, params, is_plain=False)
            if not statement.is_edited:
                return _told_plainly(lambda: run(statement.sql, params, None), was_expanded=False)
            values = None if statement.verb == "PREPARE" else session.parameters_of(statement.sql)
            return _told_plainly(lambda: run(statement.sql, values, session), was_expanded=True)
        finally:
            self.progress = None
            if _MAYBE_CHANGES_FUNCTIONS.search(
                " ".join(n.key.lower() for n in statement.nodes[:5])
            ):
                self.functions.forget_users()

    def _statements(self, script: str) -> list[Statement]:
        self.native.extract_statements(script)  # reports a syntax error in the user's own words
        try:
            return Statement.all_in(script, DUCKDB)
        except Unreadable:
            return []

    def _expand(
        self, statement: Statement, caller: Caller, params: Any, *, is_plain: bool
    ) -> Session:
        catalogue, called, own = (
            self.measures.catalogue,
            names_called(statement),
            defined_function(statement),
        )
        ours = {
            name for name in called if name in catalogue.functions or name in SPREADING_FUNCTIONS
        }
        ours = {name for name in ours - {own} if (name, False) not in self.functions.users}
        is_unbound = is_plain or statement.verb == "PREPARE"
        session = Session(
            self.native,
            self.functions,
            catalogue,
            caller,
            by_name(statement, params, may_be_missing=is_unbound) if ours else {},
            runs_now=statement.runs_now and not is_plain,
            has_macros=not statement.is_stored and not is_plain,
            has_python=not is_plain and (not statement.is_stored or statement.is_temporary),
            counting=self.counting,
            report=lambda percentage: setattr(self, "progress", percentage),
        )
        expanded = _told_plainly(
            lambda: expand_statement(statement, session, ours), was_expanded=True
        )
        if not is_plain:
            self._provide_macros(called - expanded, own, is_lasting=not session.has_python)
        return session

    def _provide_macros(
        self, called: Mapping[str, int], own: str | None, *, is_lasting: bool
    ) -> None:
        catalogue = self.measures.catalogue
        names = [
            (name, False) for name in called if name in catalogue.functions or name == STRUCT_NAME
        ]
        names += [(name, True) for name in called if name in TABLE_MACROS]
        if "duckdb_functions" in called:
            names = all_names(catalogue)
        # What is stored must not lean on a macro that will go with this connection.
        unwanted = {own, *(name for name, _ in names if is_lasting and name in called)}
        for name in (
            unwanted & {name for name, _ in all_names(catalogue)} if unwanted != {None} else ()
        ):
            self.functions.withdraw(name)
        if wanted := [name for name in names if name[0] not in unwanted]:
            self.functions.provide(wanted, catalogue)


def _finish(result: Any) -> None:
    """A relation runs only when read, but a script's earlier statements must run now."""
    if isinstance(result, duckdb.DuckDBPyRelation):
        result.materialize()


def _told_plainly(action: Callable[[], R], *, was_expanded: bool) -> R:
    try:
        return action()
    except duckdb.Error as error:
        reraise(error, was_expanded=was_expanded)
