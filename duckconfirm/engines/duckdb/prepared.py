"""Prepared statements over a few rows, which are given to them as text.

DuckDB takes ten times as long to plan our formulas as to run them on a few rows. It keeps a plan
only if the statement reads no table, so each column comes in as a parameter.
"""

from collections.abc import Sequence
from typing import Any

import duckdb

from duckconfirm.sqlgen.clauses import commas

_MOST_STATEMENTS = 32


class Prepared:
    """Those of one connection."""

    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self._native = native
        self._names: dict[str, str] = {}  # by the statement's text

    def run(
        self, query: str, table: str, types: dict[str, str], rows: Sequence[tuple[Any, ...]]
    ) -> duckdb.DuckDBPyRelation:
        """The query's result, where `table` is these rows of numbers and booleans."""
        columns = (
            f"unnest(CAST(CAST(${place} AS VARCHAR) AS {type_}[])) AS {name}"
            for place, (name, type_) in enumerate(types.items(), start=1)
        )
        name = self._name_of(f"WITH {table} AS (SELECT {commas(columns)}) FROM ({query})")
        lists = (str(list(column)).replace("None", "NULL") for column in zip(*rows, strict=True))
        return self._native.sql(f"EXECUTE {name}({commas(map(repr, lists))})")

    def _name_of(self, statement: str) -> str:
        if statement not in self._names:
            if len(self._names) == _MOST_STATEMENTS:
                self._native.sql("; ".join(f"DEALLOCATE {name}" for name in self._names.values()))
                self._names.clear()
            name = f"duckconfirm_{id(self):x}_{len(self._names)}"
            self._native.sql(f"PREPARE {name} AS {statement}")
            self._names[statement] = name
        return self._names[statement]
