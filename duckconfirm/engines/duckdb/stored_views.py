"""What an upgrade of the stored macros means for the views in the same file."""

import re
from contextlib import suppress

import duckdb

from duckconfirm.expansion.table_macros import TABLE_MACROS
from duckconfirm.sqlgen.dialects import DUCKDB

_DEFINITIONS = """
    SELECT schema_name, view_name AS name, sql, view_oid AS oid FROM duckdb_views()
    WHERE database_name = current_database() AND NOT internal
    UNION
    SELECT schema_name, function_name, macro_definition, NULL FROM duckdb_functions()
    WHERE database_name = current_database() AND macro_definition IS NOT NULL
    ORDER BY ALL
"""
_COMMENTS = """
    SELECT NULL, comment FROM duckdb_views() WHERE view_oid = $view AND comment IS NOT NULL
    UNION ALL
    SELECT column_name, comment FROM duckdb_columns()
    WHERE table_oid = $view AND comment IS NOT NULL
"""


def with_old_activity(con: duckdb.DuckDBPyConnection) -> list[str]:
    """Version 0.1.0 left both x and y out of a unit's activity, which makes every ratio too low."""
    return [
        name if schema == "main" else f"{schema}.{name}"
        for schema, name, sql, _ in con.sql(_DEFINITIONS).fetchall()
        if "duckconfirm_source" in sql and "(activity - 2) AS activity" in sql
    ]


def refresh_columns(con: duckdb.DuckDBPyConnection) -> None:
    """Create again each view that reads a table macro, directly or not.

    A view records its columns, and DuckDB 1.4 refuses to read it once the macro has gained one.
    """
    waiting, changed = con.sql(_DEFINITIONS).fetchall(), list(TABLE_MACROS)
    for read in changed:
        mention = re.compile(rf"(?<!\w){re.escape(read)}(?!\w)", re.IGNORECASE)
        for definition in [each for each in waiting if mention.search(each[2])]:
            waiting.remove(definition)
            schema, name, sql, view_oid = definition
            changed.append(name)
            if view_oid is not None:
                # A view whose source is out of reach just now stays as it is.
                with suppress(duckdb.Error):
                    _create_again(
                        con, ".".join(map(DUCKDB.identifier, (schema, name))), sql, view_oid
                    )


def _create_again(con: duckdb.DuckDBPyConnection, view: str, sql: str, oid: int) -> None:
    comments = con.execute(_COMMENTS, {"view": oid}).fetchall()
    con.begin()
    try:
        con.execute(sql.replace("CREATE", "CREATE OR REPLACE", 1))
        for column, comment in comments:
            on = f"VIEW {view}" if column is None else f"COLUMN {view}.{DUCKDB.identifier(column)}"
            con.execute(f"COMMENT ON {on} IS {DUCKDB.text(comment)}")
    except duckdb.Error:
        con.rollback()
        raise
    con.commit()
