"""Takes a script to DuckDB, expanding each statement that needs it just before it runs."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import duckdb

from duckconfirm.binder.parameters import by_name
from duckconfirm.engines.duckdb.files import explain_file
from duckconfirm.engines.duckdb.held_tables import HeldTables
from duckconfirm.engines.duckdb.interrupts import interruptible
from duckconfirm.engines.duckdb.macro_registry import Functions, all_names
from duckconfirm.engines.duckdb.messages import reraise
from duckconfirm.engines.duckdb.prepared import Prepared
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.engines.duckdb.strategies import Counting, allowed
from duckconfirm.expansion.statements import expand_statement
from duckconfirm.expansion.table_macros import TABLE_MACROS
from duckconfirm.measures.catalogue import BUILT_IN, Catalogue
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.calls import defined_function
from duckconfirm.syntax.request import SPREADING_FUNCTIONS
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Unreadable

# Given a statement, its parameters, and its session if it was expanded.
type Run[R] = Callable[[Any, Any, Session | None], R]

# A quick look that lets most SQL through without being tokenized.
_MAYBE_CALLED = re.compile(r'\b(\w++)"?\s*+(?:\(|/\*|--)')
_OTHER_NAMES = frozenset({*SPREADING_FUNCTIONS, *TABLE_MACROS, "duckdb_functions"})


@dataclass
class Measures:
    """The catalogue that a connection shares with its cursors."""

    catalogue: Catalogue = BUILT_IN


def text_of(query: Any) -> str:
    """The SQL of a string or of a statement that DuckDB has parsed."""
    text = query if isinstance(query, str) else getattr(query, "query", "")
    return text if isinstance(text, str) else ""


class Runner:
    def __init__(self, native: duckdb.DuckDBPyConnection, measures: Measures) -> None:
        self.native, self.measures, self.functions = native, measures, Functions(native)
        self.counting: Counting = "auto"
        self.tells_screened = False  # how many pairs, for a report
        self.is_shared = False  # whether the user also runs SQL on the bare connection
        self.tables, self._prepared = HeldTables(native), Prepared(native)
        self.progress: float | None = None  # while the kernel works
        self.is_interrupted = False  # since the statement began

    def may_be_ours(self, query: Any) -> bool:
        text, functions = text_of(query).lower(), self.measures.catalogue.functions
        called = _MAYBE_CALLED.findall(text)
        if not (functions.keys().isdisjoint(called) and _OTHER_NAMES.isdisjoint(called)):
            return True
        # DROP MACRO names a function without calling it.
        return "drop" in text and ("macro" in text or "function" in text)

    def pass_through[R](self, query: Any, params: Any, run: Run[R]) -> R:
        """Run SQL that has none of our syntax, exactly as it was given."""
        if self.tables:
            self.tables.drop()
        try:
            return run(query, params, None)
        finally:
            self.functions.note_having_run(text_of(query))

    def run[R](self, caller: Caller, query: Any, params: Any, run: Run[R]) -> R:
        """As in DuckDB, parameters belong to the last statement."""
        statements = self._statements(text_of(query))
        if not any(self.may_be_ours(_outline(statement)) for statement in statements):
            return self.pass_through(query, params, run)
        with interruptible(self.native):
            for statement in statements[:-1]:
                _finish(self._run_one(statement, caller, None, run), self.native)
            return self._run_one(statements[-1], caller, params, run)

    def expand(self, caller: Caller, script: str, params: Any) -> str:
        statements = self._statements(script) if self.may_be_ours(script) else []
        for statement in statements:
            values = params if statement is statements[-1] else None
            self._expand(statement, self._session(statement, caller, values, is_plain=True))
        return "".join(statement.sql for statement in statements) or script

    def last_statement(self, query: Any) -> Any:
        statements = self._statements(text_of(query))
        return statements[-1].sql if statements else query

    def _statements(self, script: str) -> list[Statement]:
        self.native.extract_statements(script)  # reports a syntax error in the user's own words
        try:
            return Statement.all_in(script, DUCKDB)
        except Unreadable:
            return []

    def _run_one[R](self, statement: Statement, caller: Caller, params: Any, run: Run[R]) -> R:
        self.is_interrupted = False
        self.tables.drop()
        session = self._session(statement, caller, params, is_plain=False)
        try:
            self._provide_macros(statement, self._expand(statement, session), session)
            try:
                if not statement.is_edited:
                    return run(statement.sql, params, None)
                if statement.verb == "EXPLAIN" and session.chosen:
                    return run(*_explained(statement, session), session)
                is_prepared = statement.verb == "PREPARE"
                values = None if is_prepared else session.parameters_of(statement.sql)
                return run(statement.sql, values, session)
            except duckdb.Error as error:
                _blame_file(error, statement, session)
                reraise(error, was_expanded=statement.is_edited)
        finally:
            self.progress = None
            self.functions.note_having_run(_outline(statement))

    def _session(
        self, statement: Statement, caller: Caller, params: Any, *, is_plain: bool
    ) -> Session:
        if self.is_shared and self.measures.catalogue.functions.keys() & statement.names_called:
            self.functions.forget_users()
        may_lack_values = is_plain or statement.verb == "PREPARE"
        may_compile = not is_plain and (statement.runs_now or statement.verb == "EXPLAIN")
        return Session(
            self.native,
            self.functions,
            self.measures.catalogue,
            caller,
            by_name(statement, params, may_be_missing=may_lack_values)
            if self._our_names_in(statement)
            else {},
            runs_now=statement.runs_now and not is_plain,
            has_macros=not statement.is_stored and not is_plain,
            has_python=not is_plain and (not statement.is_stored or statement.is_temporary),
            strategies=allowed(self.counting if may_compile else "sql"),
            weighs_startup=self.counting == "auto",
            tables=self.tables,
            prepared=self._prepared,
            tells_screened=self.tells_screened,
            report=self._note_progress,
        )

    def _note_progress(self, percentage: float) -> None:
        if self.is_interrupted:
            raise duckdb.InterruptException("INTERRUPT Error: Interrupted!")
        self.progress = percentage

    def _our_names_in(self, statement: Statement) -> set[str]:
        """The functions of ours that it may call. The user's own of the same name come first."""
        functions, own = self.measures.catalogue.functions, defined_function(statement)
        return {
            name
            for name in statement.names_called
            if (name in functions or name in SPREADING_FUNCTIONS)
            and name != own
            and (name, False) not in self.functions.users
        }

    def _expand(self, statement: Statement, session: Session) -> Collection[str]:
        """Edit the statement. Returns the names that it still calls."""
        try:
            replaced = expand_statement(statement, session, self._our_names_in(statement))
        except duckdb.Error as error:
            _blame_file(error, statement, session)
            reraise(error, was_expanded=True)
        return statement.names_called - replaced

    def _provide_macros(
        self, statement: Statement, called: Collection[str], session: Session
    ) -> None:
        catalogue, own = self.measures.catalogue, defined_function(statement)
        ours = all_names(catalogue)
        # What is stored must not lean on a macro that will go with this connection.
        unwanted = {own} if session.has_python else {own, *called}
        for name in {name for name, _ in ours if name in unwanted}:
            self.functions.withdraw(name)
        wants_all = "duckdb_functions" in called
        wanted = [n for n in ours if (wants_all or n[0] in called) and n[0] not in unwanted]
        if wanted:
            self.functions.provide(wanted, catalogue)


def _explained(statement: Statement, session: Session) -> tuple[str, list[list[str]]]:
    """A query and its parameters for DuckDB's plan, with a last row that names the strategies."""
    lines = []
    for plan, strategy in session.chosen:
        line = f"{plan.question.value.upper()} is counted by {strategy.name}."
        if strategy.is_compiled and not session.runs_now:
            line += " That runs outside DuckDB, so the plan shows the strategy it falls back on:"
        lines.append(line)
    keys, values = zip(*session.rows(statement.sql), ("strategy", "\n".join(lines)), strict=True)
    query = "SELECT unnest($1) AS explain_key, unnest($2) AS explain_value"
    return query, [list(keys), list(values)]


def _blame_file(error: duckdb.Error, statement: Statement, session: Session) -> None:
    """Raise a better error if the cause is how a CSV file was read."""
    if better := explain_file(error, statement, lambda query: session.relation(query).columns):
        raise better from None


def _outline(statement: Statement) -> str:
    """Its first words and the names that it calls, which no string or comment can imitate."""
    words = (node.key for node in statement.nodes[:6] if node.name)
    return " ".join([*words, *(f"{name}()" for name in statement.names_called)])


def _finish(result: Any, native: duckdb.DuckDBPyConnection) -> None:
    """A query runs only as it is read, but a script's earlier statements must run now."""
    if isinstance(result, duckdb.DuckDBPyRelation):
        result.materialize()
    elif result is native:
        native.complete()
