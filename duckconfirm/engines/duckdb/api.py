"""The ways to get a connection, and the functions that use a default one."""

from functools import lru_cache
from typing import Any

import duckdb

from duckconfirm.engines.duckdb.connection import Connection
from duckconfirm.engines.duckdb.replacement_scans import Caller


def connect(
    database: Any = ":memory:", read_only: bool = False, config: dict[str, Any] | None = None
) -> Connection:
    """Open a database as `duckdb.connect` does. Nothing is written into the file."""
    return Connection(duckdb.connect(database, read_only, config or {}))


def wrap(connection: duckdb.DuckDBPyConnection | Connection) -> Connection:
    """Our connection over an existing one. They share their transaction and temporary tables."""
    if isinstance(connection, Connection):
        return connection
    return Connection(connection, is_shared=True)


def register(connection: duckdb.DuckDBPyConnection | Connection) -> None:
    """Create every function as a temporary macro, for SQL that does not pass through us."""
    wrap(connection).provide_all_functions()


@lru_cache(maxsize=1)
def _over(native: duckdb.DuckDBPyConnection) -> Connection:
    return wrap(native)


def default_connection() -> Connection:
    """Our connection over DuckDB's default one, so that it sees what `duckdb.sql` has made."""
    return _over(duckdb.default_connection())


def sql(query: str, *, alias: str = "", params: Any = None) -> duckdb.DuckDBPyRelation:
    """Run a query on the default connection."""
    return default_connection().sql_for(Caller.of_this_function(), query, alias, params)


def expand(query: str, params: Any = None) -> str:
    """The query as plain SQL, with its sources read on the default connection."""
    return default_connection().expand_for(Caller.of_this_function(), query, params)
