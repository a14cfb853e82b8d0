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
# The mark is gone if the script has emptied the log.
_MARK_THE_LOG = "SELECT write_log('duckconfirm', log_type := 'FileSystem')"
_LOG_STATE = """
    SELECT name, value FROM duckdb_settings() WHERE regexp_matches(name, 'logging|log_types')
    UNION ALL (SELECT 'mark', message FROM duckdb_logs WHERE message = 'duckconfirm' LIMIT 1)
    ORDER BY ALL
"""
_OPENED = """
    SELECT DISTINCT message ->> 'path' FROM duckdb_logs
    WHERE type = 'FileSystem' AND contains(message, '"op":"OPEN"')
"""
_DOTTED_NAME = re.compile(r"\w++(?:\.\w++)++")  # DuckDB reads FROM sales.csv without quotes


class Guard:
    """Asks DuckDB which files it has opened, and reads the script for those that it may skip.

    A LIMIT, or a filter on a hive folder, leaves some of a source's files unopened.
    """

    def __init__(self, output: Path | None, script: Script, con: Connection) -> None:
        self._output, self._script, self._native = output, script, con.native
        self._is_logging = output is not None and output.exists()
        if self._is_logging:
            self._native.execute("CALL enable_logging('FileSystem')")
            self._native.sql(_MARK_THE_LOG).fetchall()
            self._log_state = self._native.sql(_LOG_STATE).fetchall()

    def check(self) -> None:
        """Refuse an output that the script has read, or may read."""
        output = self._output
        if output is None or not output.exists():
            return
        for role, file in self._inputs(output):
            if os.path.exists(file) and output.samefile(file):
                raise Error(f"{output} is {role}, so it was not replaced. Give -o another name.")

    def _inputs(self, output: Path) -> Iterator[tuple[str, str | Path]]:
        if self._script.file:
            yield "the query's own file", self._script.file
        yield "the command's standard input", "/dev/stdin"
        for (file,) in self._native.sql(_DATABASE_FILES).fetchall():
            yield "the query's database", file
        opened = self._opened(output)
        for file in opened:
            yield f"an input of the query ('{file}')", file
        definitions = self._native.sql(_DEFINITIONS).fetchall()
        ((search_path,),) = self._native.sql(
            "SELECT current_setting('file_search_path')"
        ).fetchall()
        for name in _names_reached(self._script.text, definitions):
            role = f"an input of the query ('{name}')"
            for folder in {"", *(search_path or "").split(",")}:
                for file in _files_named(name, folder):
                    is_source = re.search(r"\w", name) and _is_among(output, opened, file)
                    yield role, output if is_source else file

    def _opened(self, output: Path) -> list[str]:
        if not self._is_logging:
            return []
        if self._native.sql(_LOG_STATE).fetchall() != self._log_state:
            raise Error(
                f"The script changes DuckDB's log, which would show whether it reads {output}, "
                "so that was not replaced. Remove the file first, or give -o another name."
            )
        files = (file for (file,) in self._native.sql(_OPENED).fetchall())
        return [_local(file) for file in files]


def _is_among(output: Path, opened: list[str], folder: str) -> bool:
    """Whether the folder holds the output, and DuckDB has read a file of that kind from it."""

    def holds(file: Path) -> bool:
        return file.resolve().is_relative_to(os.path.realpath(folder))

    alike = (Path(file) for file in opened if file.endswith(output.suffix))
    return os.path.isdir(folder) and holds(output) and any(map(holds, alike))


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


def _files_named(name: str, folder: str) -> Iterator[str]:
    pattern = os.path.join(_local(folder), _local(name))
    yield pattern
    yield from glob.iglob(pattern, recursive=True, include_hidden=True)


def _local(path: str) -> str:
    return os.path.expanduser(path.removeprefix("file://"))
