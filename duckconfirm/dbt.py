"""A plugin for dbt-duckdb, with which any model can use CONFIRM."""

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin

from duckconfirm.engines.duckdb.api import wrap
from duckconfirm.engines.duckdb.connection import Connection


class Plugin(BasePlugin):  # type: ignore[misc]
    def modify_cursor(self, cursor: duckdb.DuckDBPyConnection) -> Connection:
        return wrap(cursor)
