"""Temporary tables for sources that are read once. Unlike a relation's rows, they can spill."""

from contextlib import suppress
from uuid import uuid4

import duckdb


class HeldTables:
    """Those of one connection. An open result reads them, so they may outlast their statement."""

    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self._native = native
        self._names: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._names)

    def new_name(self) -> str:
        self._names.append(f"duckconfirm_held_{uuid4().hex}")
        return self._names[-1]

    def drop(self) -> None:
        """Where the connection is busy or its transaction has failed, they wait for next time."""
        with suppress(duckdb.Error):
            while self._names:
                self._native.sql(f"DROP TABLE IF EXISTS temp.main.{self._names[-1]}")
                self._names.pop()
