"""Keeps a result from replacing a file that it was computed from."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from duckconfirm.cli.script import Script
from duckconfirm.engines.duckdb.connection import Connection
from duckconfirm.errors import Error
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.tokens import Kind, nodes_within, read

_DATABASE_FILES = (
    "SELECT unnest([path, path || '.wal']) FROM duckdb_databases() WHERE path IS NOT NULL"
)
_DEFINITIONS = """
    SELECT view_name, sql FROM duckdb_views() WHERE NOT internal
    UNION ALL
    SELECT function_name, macro_definition FROM duckdb_functions()
    WHERE NOT internal AND macro_definition IS NOT NULL
"""
_DOTTED_NAME = re.compile(r"\w++(?:\.\w++)++")  # DuckDB reads FROM sales.csv without quotes


def protect(output: Path | None, script: Script, con: Connection) -> None:
    """Refuse an output that the script may read. Any string that names the file counts."""
    if output is None or not output.exists():
        return
    for role, file in _inputs(script, con):
        if os.path.exists(file) and output.samefile(file):
            raise Error(f"{output} is {role}, so it was not replaced. Give -o another name.")


def _inputs(script: Script, con: Connection) -> Iterator[tuple[str, str | Path]]:
    if script.file:
        yield "the query's own file", script.file
    for (file,) in con.native.sql(_DATABASE_FILES).fetchall():
        yield "the query's database", file
    for name in _names_reached(script.text, con.native.sql(_DEFINITIONS).fetchall()):
        for file in _files_named(name):
            yield f"an input of the query ('{name}')", file


def _names_reached(sql: str, definitions: list[tuple[str, str]]) -> set[str]:
    """The names and strings in the SQL, and in the views and macros that those lead to."""
    names: set[str] = set()
    texts = [sql]
    for text in texts:
        new = set(_names_in(text)) - names
        names |= new
        folded = {name.lower() for name in new}
        texts += [definition for name, definition in definitions if name.lower() in folded]
    return names


def _names_in(sql: str) -> Iterator[str]:
    yield from _DOTTED_NAME.findall(sql)
    for node in nodes_within(read(sql, DUCKDB)):
        if node.name:
            yield node.text
        elif node.kind is Kind.LITERAL:
            yield node.text.strip("'$").replace("''", "'")


def _files_named(name: str) -> Iterator[str]:
    pattern = os.path.expanduser(name.removeprefix("file://"))
    yield pattern
    yield from glob.iglob(pattern, recursive=True, include_hidden=True)
