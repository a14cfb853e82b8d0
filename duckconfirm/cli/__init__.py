"""The `duckconfirm` command."""

from duckconfirm.cli.program import main

__all__ = ["main"]
