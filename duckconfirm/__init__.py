"""Which events go with which, how strongly, and could something else explain it? In SQL.

>>> sql("SELECT rr(30, 70, 10, 90)").fetchall()
[(3.0,)]
"""

from typing import Any

from duckconfirm.display.charts import plot
from duckconfirm.display.sentences import explain
from duckconfirm.engines.duckdb.api import connect, expand, register, sql, wrap
from duckconfirm.engines.duckdb.connection import Connection
from duckconfirm.engines.duckdb.install import install, uninstall
from duckconfirm.errors import Error, NoPairsWarning
from duckconfirm.version import VERSION as __version__

__all__ = [
    "Connection",
    "Error",
    "NoPairsWarning",
    "__version__",
    "connect",
    "expand",
    "explain",
    "install",
    "load_ipython_extension",
    "plot",
    "register",
    "sql",
    "uninstall",
    "wrap",
]


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext duckconfirm` calls, to add the `%%confirm` cell magic."""
    from duckconfirm.notebook import ConfirmMagics

    shell.register_magics(ConfirmMagics)
