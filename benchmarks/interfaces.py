"""Contenders that run SQL: through each of our interfaces, or on DuckDB alone."""

import csv
import io
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.harness import output_of

Call = Callable[[], Any]


def _column(relation: duckdb.DuckDBPyRelation, name: str | None) -> list[Any]:
    if name is None:
        return relation.fetchall()
    position = relation.columns.index(name)
    return [row[position] for row in relation.fetchall()]


def python(query: str, column: str | None = None, **config: str) -> Call:
    import duckconfirm

    con = duckconfirm.connect(config=config)
    return lambda: _column(con.sql(query), column)


def native(query: str, column: str | None = None) -> Call:
    con = duckdb.connect()
    con.execute("SET enable_progress_bar = false")
    return lambda: _column(con.sql(query), column)


def as_arrow(query: str) -> Call:
    con = duckdb.connect()
    return lambda: len(con.sql(query).to_arrow_table())


def stored(query: str, column: str | None = None, *, as_view: bool = False) -> Call:
    """A BI tool's way: DuckDB alone, on a file with our macros or a view in it."""
    import duckconfirm

    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "stored.duckdb")
    if as_view:
        with duckconfirm.connect(path) as ours:
            ours.execute(f"CREATE VIEW pairs AS {query}")
    else:
        duckconfirm.install(path)
    con = duckdb.connect(path, read_only=True)
    con.execute("SET enable_progress_bar = false")
    return lambda: folder and _column(con.sql("FROM pairs" if as_view else query), column)


def command_line(query: str, column: str, folder: Path | None = None) -> Call:
    """The whole process, from start-up to exit. `folder` may hold another version of ours."""
    command = (sys.executable, "-m", "duckconfirm", "query", query, "--format", "csv")

    def run() -> list[float]:
        rows = csv.DictReader(io.StringIO(output_of(*command, folder=folder)))
        return [float(row[column]) for row in rows]

    return run


def script(module: str, query: str, column: str) -> Call:
    """The whole process of a script that imports duckconfirm, or duckdb alone."""
    code = (
        f"import sys, {module}; rows = {module}.sql(sys.argv[1]); at = "
        "rows.columns.index(sys.argv[2])\n"
        "print(*(row[at] for row in rows.fetchall()))"
    )
    return lambda: list(map(float, output_of(sys.executable, "-c", code, query, column).split()))
