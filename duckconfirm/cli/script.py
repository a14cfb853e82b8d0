"""The user's SQL, and the database opened as that SQL needs it."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb

from duckconfirm.engines.duckdb.api import connect
from duckconfirm.engines.duckdb.connection import Connection
from duckconfirm.errors import Error
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.tokens import Span, key_at, nodes_within, read, split

# A shell word such as `pairs.sql` or `my queries/pairs.sql`, not a query that ends in `.sql`.
_SQL_FILE = re.compile(r"(?!\s*(select|from|with)\s)[^\n]*\.sql", re.IGNORECASE)
_CREATING = {"CREATE", "IMPORT"}
_CHANGING = {"ALTER", "ANALYZE", "CHECKPOINT", "COMMENT", "DROP", "FORCE", "TRUNCATE", "VACUUM"}
_CHANGING_ROWS = {"INSERT", "UPDATE", "DELETE", "MERGE"}  # these may also stand inside a SELECT


@dataclass(frozen=True)
class Script:
    text: str
    file: Path | None

    @staticmethod
    def read(argument: str) -> Script:
        """The SQL that a command-line argument holds or names."""
        file = Path(argument) if _SQL_FILE.fullmatch(argument) else None
        if file:
            data = file.read_bytes()
        else:
            data = sys.stdin.buffer.read() if argument == "-" else os.fsencode(argument)
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Error(f"{file or 'The SQL'} is not UTF-8. Save it as UTF-8.") from None
        if not text.strip():
            raise Error(f"{file or 'The SQL'} is empty.")
        return Script(text, file)

    def connect(self, database: Path | None, *, only_to_read: bool = False) -> Connection:
        """Read-only where that will do, so that other readers can have the file too."""
        if database is None:
            return Connection.in_memory()
        statements = [] if only_to_read else split(read(self.text, DUCKDB), ";")
        creates = any(map(_creates, statements))
        if not creates and not database.exists():
            raise Error(f"There is no database at {database}. Check the path.")
        try:
            return connect(database, read_only=not (creates or any(map(_changes, statements))))
        except duckdb.IOException as error:
            if "lock" not in str(error):
                raise
            raise Error(
                f"{database} is in use. Close the program that has it open, and try again."
            ) from None


def _creates(statement: Span) -> bool:
    kind = key_at(statement, 3 if key_at(statement, 1) == "OR" else 1)
    return statement[0].key in _CREATING and kind not in ("TEMP", "TEMPORARY")


def _changes(statement: Span) -> bool:
    if statement[0].key == "COPY":
        return any(node.key == "FROM" for node in statement)
    return statement[0].key in _CHANGING or any(
        node.key in _CHANGING_ROWS or node.key == "NEXTVAL" for node in nodes_within(statement)
    )
