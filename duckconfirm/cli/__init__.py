"""The `duckconfirm` command."""

from duckconfirm.cli.program import main, run

__all__ = ["main", "run"]
