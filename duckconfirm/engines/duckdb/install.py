"""Stores the macros in a database file, for clients without Python."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from duckconfirm.engines.duckdb import stored_views
from duckconfirm.engines.duckdb.macro_registry import IS_OURS, Name, closed_form_names, macro_named
from duckconfirm.errors import Error
from duckconfirm.sqlgen.dialects import DUCKDB

# DuckDB 2.0 would otherwise write a new file in a format that 1.4 and 1.5 cannot open.
_OLDEST_STORAGE = "v1.4.0"
# How DuckDB says that a file is held: by another process, by this one, and on Windows.
_IN_USE = ("Could not set lock", "already attached", "used by another process")


@dataclass(frozen=True)
class Installation:
    stored: list[str]
    skipped: list[str]  # because the user has a macro of that name
    outdated_views: list[str]  # to be created again


def install(path: str | os.PathLike[str]) -> Installation:
    """Store the closed-form functions and the table macros in the file, or upgrade them."""
    path = Path(path).expanduser()
    if path.exists():
        with _transaction(path) as con:
            installation = _replace_macros(con)
            con.commit()  # so that a view which cannot be created again spoils nothing else
            stored_views.refresh_columns(con)
            con.begin()
        return installation
    # A new file appears only once it is whole.
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            with _transaction(Path(folder, "new.duckdb"), storage=_OLDEST_STORAGE) as con:
                installation = _replace_macros(con)
            Path(folder, "new.duckdb").rename(path)
    except OSError as error:
        raise Error(f"Cannot create {path}: {error.strerror}. Check its folder.") from None
    return installation


def uninstall(path: str | os.PathLike[str]) -> list[str]:
    """Remove our macros from the file, and return their names. Views need none of them."""
    path = Path(path).expanduser()
    if not path.exists():
        raise Error(f"There is no database at {path}. Check the path.")
    with _transaction(path) as con:
        return sorted({name for name, _ in _drop_ours(con)})


def _replace_macros(con: duckdb.DuckDBPyConnection) -> Installation:
    _drop_ours(con)
    users, names = _macros(con, "true"), closed_form_names()
    stored = [name for name in names if name not in users]
    macros, with_types = map(macro_named, stored), _can_store_types(con)
    con.execute("".join(m.statements(temporary=False, with_types=with_types) for m in macros))
    return Installation(
        sorted({n for n, _ in stored}),
        sorted({n for n, _ in users.intersection(names)}),
        stored_views.with_old_activity(con),
    )


def _can_store_types(con: duckdb.DuckDBPyConnection) -> bool:
    ((version,),) = con.sql(
        "SELECT tags['storage_version'] FROM duckdb_databases() "
        "WHERE database_name = current_database()"
    ).fetchall()
    return [int(part) for part in re.findall(r"\d+", version)] >= [1, 4]


def _macros(con: duckdb.DuckDBPyConnection, condition: str) -> set[Name]:
    return set(
        con.sql(
            "SELECT lower(function_name), function_type = 'table_macro' FROM duckdb_functions() "
            f"WHERE database_name = current_database() AND schema_name = 'main' AND {condition}"
        ).fetchall()
    )


def _drop_ours(con: duckdb.DuckDBPyConnection) -> set[Name]:
    ours = _macros(con, IS_OURS)
    for name, is_table in ours:
        con.execute(f"DROP MACRO {'TABLE ' * is_table}{DUCKDB.identifier(name)}")
    return ours


@contextmanager
def _transaction(path: Path, storage: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    options = f", STORAGE_VERSION {DUCKDB.text(storage)}" if storage else ""
    location = DUCKDB.text(str(path.absolute()))
    with duckdb.connect() as con:
        try:
            con.execute(f"ATTACH {location} AS target (TYPE duckdb{options}); USE target")
        except duckdb.Error as error:
            raise Error(_why_not_opened(path, str(error).splitlines()[0])) from None
        con.begin()
        yield con
        con.commit()
        con.execute("CHECKPOINT")


def _why_not_opened(path: Path, cause: str) -> str:
    if path.is_dir() or "not a valid DuckDB database" in cause:
        return f"{path} is not a DuckDB database. Name a .duckdb file, or a new one to create."
    if any(words in cause for words in _IN_USE):
        return (
            f"{path} is in use. Close the BI tool, shell or connection that has it open, "
            "even read-only, and try again."
        )
    return f"Cannot open {path} for writing: {cause}"
