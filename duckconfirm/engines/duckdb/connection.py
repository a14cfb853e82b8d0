"""A DuckDB connection that understands CONFIRM."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any

import duckdb

from duckconfirm.engines.duckdb.macro_registry import Functions, all_names
from duckconfirm.engines.duckdb.messages import reraise
from duckconfirm.engines.duckdb.provenance import remember
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.engines.duckdb.script import Measures, Runner
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.engines.duckdb.strategies import Counting, allowed
from duckconfirm.errors import Error
from duckconfirm.render.user_measures import name_taken, user_measure
from duckconfirm.sqlgen.dialects import DUCKDB

# The methods that can change which functions the user has.
_AS_STATEMENTS = {
    "remove_function": "DROP FUNCTION",
    "commit": "COMMIT",
    "rollback": "ROLLBACK",
}


class Connection:
    """Runs CONFIRM and the measure functions. Everything else goes to DuckDB unchanged."""

    # Polars picks its Arrow reader by this name, and would otherwise fetch rows and guess types.
    __module__ = duckdb.DuckDBPyConnection.__module__

    def __init__(
        self,
        native: duckdb.DuckDBPyConnection,
        measures: Measures | None = None,
        *,
        is_shared: bool = False,
    ) -> None:
        self.native = native
        self._runner = Runner(native, measures or Measures())
        self._runner.is_shared = is_shared
        self._open_session: Session | None = None  # keeps alive what an open result reads
        self._rows_changed: int | None = None  # by all the runs of our last executemany

    @property
    def counting(self) -> Counting:
        """How to count: "auto", "kernel" where it can, "sql", or only the named strategies."""
        return self._runner.counting

    @counting.setter
    def counting(self, way: Counting) -> None:
        allowed(way)
        self._runner.counting = way

    @classmethod
    def in_memory(cls) -> Connection:
        """To a new database that nothing else will reach."""
        con = cls(duckdb.connect())
        con._runner.functions.note_no_users()
        return con

    def tell_screened(self) -> None:
        """Have each result note how many pairs were screened, as a report says."""
        self._runner.tells_screened = True

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Notebook tools admit a connection by `isinstance`, and DuckDB's cannot be subclassed."""
        return duckdb.DuckDBPyConnection

    def sql(self, query: Any, *, alias: str = "", params: Any = None) -> duckdb.DuckDBPyRelation:
        """Run a query, as DuckDB's `sql` does."""
        return self.sql_for(Caller.of_this_function(), query, alias, params)

    query = from_query = sql

    def sql_for(
        self, caller: Caller, query: Any, alias: str = "", params: Any = None
    ) -> duckdb.DuckDBPyRelation:
        """`sql`, finding DataFrames among the given caller's variables."""

        def run(text: Any, values: Any, session: Session | None) -> duckdb.DuckDBPyRelation:
            relation: duckdb.DuckDBPyRelation = caller(
                self.native.sql, text, alias=alias, params=values
            )
            # A relation cannot keep our counts alive, nor turn a later error into ours.
            if relation is not None and session and (session.holds_rows or session.may_refuse):
                relation = relation.materialize()
            if relation is not None and session and len(session.origins) == 1:
                remember(relation, session.origins[0])
            self._runner.tables.drop()
            return relation

        runner = self._runner
        if runner.may_be_ours(query):
            return runner.run(caller, query, params, run)
        return runner.pass_through(query, params, run)

    def execute(self, query: Any, parameters: Any = None) -> Connection:
        """Run a query, as DuckDB's `execute` does."""
        return self._execute(Caller.of_this_function(), query, parameters)

    def executemany(self, query: Any, parameters: Iterable[Any] | None = None) -> Connection:
        """As in DuckDB, only the last statement of a script is repeated."""
        caller, runner = Caller.of_this_function(), self._runner
        self._rows_changed, sets = None, []
        is_listed = isinstance(parameters, Iterable) and not isinstance(parameters, str | Mapping)
        if parameters is not None and is_listed and runner.may_be_ours(query):
            parameters = sets = list(parameters)
        if not sets:  # it is not ours, or DuckDB will refuse it
            runner.pass_through(
                query, parameters, lambda *given: caller(self.native.executemany, *given[:2])
            )
            return self
        counts = [self._execute(caller, query, sets[0]).rowcount]
        last = runner.last_statement(query)
        counts += [self._execute(caller, last, values).rowcount for values in sets[1:]]
        self._rows_changed = sum(counts) if min(counts) >= 0 else None
        return self

    @property
    def rowcount(self) -> int:
        return self.native.rowcount if self._rows_changed is None else self._rows_changed

    def expand(self, query: str, params: Any = None) -> str:
        """The query as plain SQL, which runs on any DuckDB connection. Nothing is run."""
        return self.expand_for(Caller.of_this_function(), query, params)

    def expand_for(self, caller: Caller, query: str, params: Any = None) -> str:
        return self._runner.expand(caller, query, params)

    def add_measure(
        self, name: str, definition: str | Callable[..., Any], description: str = ""
    ) -> None:
        """Add a measure, with all the forms of a built-in one, to this connection and its cursors.

        The definition is a SQL formula of n11, n10, n01 and n00, or a function of four arrays.
        """
        measure = user_measure(name, definition, description, self._runner.measures.catalogue)
        if self._runner.functions.exists(measure.name):
            raise name_taken(measure.name)
        catalogue = self._runner.measures.catalogue.plus(measure)
        try:
            with self.native.cursor() as trial:  # an error there cannot spoil an open transaction
                Functions(trial).provide([(measure.name, False)], catalogue)
                trial.sql(
                    f"SELECT {DUCKDB.identifier(measure.name)}(n, n, n, n) FROM range(0) AS t(n)"
                )
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise Error(
                f"DuckDB cannot compute the formula of {name}, {definition!r}: {cause}"
            ) from None
        self._runner.measures.catalogue = catalogue

    def create_function(self, name: str, *args: Any, **kwargs: Any) -> Connection:
        """As DuckDB's, but the function may take the name of one of ours."""
        if (name.lower(), False) in all_names(self._runner.measures.catalogue):
            self._runner.functions.withdraw(name.lower())
            self._runner.functions.note_having_run("CREATE FUNCTION")
        self.native.create_function(name, *args, **kwargs)
        return self

    def provide_all_functions(self) -> None:
        catalogue = self._runner.measures.catalogue
        self._runner.functions.forget_users()
        self._runner.functions.provide(all_names(catalogue), catalogue)

    def cursor(self) -> Connection:
        cursor = Connection(self.native.cursor(), self._runner.measures)
        cursor.counting = self.counting
        return cursor

    duplicate = cursor

    def interrupt(self) -> None:
        """Stop the running query from another thread, also while the kernel works on it."""
        self._runner.is_interrupted = True
        self.native.interrupt()

    def query_progress(self) -> float:
        """The percentage done, or -1 if that is unknown."""
        progress = self._runner.progress
        return self.native.query_progress() if progress is None else progress

    def __getattr__(self, name: str) -> Any:
        if name == "native":  # not yet set, as while being copied
            raise AttributeError(name)
        attribute = getattr(self.native, name)
        if not callable(attribute):
            return attribute

        @wraps(attribute)
        def delegate(*args: Any, **kwargs: Any) -> Any:
            try:
                result = Caller.of_this_function()(attribute, *args, **kwargs)
            except duckdb.Error as error:
                reraise(error, was_expanded=self._open_session is not None)
            finally:
                if name in _AS_STATEMENTS:
                    self._runner.functions.note_having_run(_AS_STATEMENTS[name])
            return self if result is self.native else result

        return delegate

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_session = None
        self.native.close()

    def _execute(self, caller: Caller, query: Any, parameters: Any) -> Connection:
        def run(text: Any, values: Any, session: Session | None) -> Any:
            native = caller(self.native.execute, text, values)
            self._open_session = session
            return native

        self._rows_changed = None
        if not self._runner.may_be_ours(query):
            self._runner.pass_through(query, parameters, run)
            return self
        self.native.execute("")  # drops an unread result, which would block our probes
        try:
            self._runner.run(caller, query, parameters, run)
        except duckdb.Error:
            # A failed execute() fails the open transaction, even if we refused before DuckDB could.
            with suppress(duckdb.Error):
                self.native.execute("SELECT duckconfirm_refused")
            raise
        return self
