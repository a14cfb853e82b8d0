"""Our own refusals, raised from Python or from inside a running query."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import duckdb

# Marks a message that our SQL raises, so that it can be told from the engine's own.
MARK = "duckconfirm: "


class Error(duckdb.Error):
    """A query or a call that duckconfirm refuses. The message names the cause and the remedy."""


class NoPairsWarning(UserWarning):
    """A query gives no rows, for the reason stated."""


def refusal_in(error: Exception) -> Error | None:
    """The refusal that an engine's error carries, if our SQL raised it."""
    found = re.search(f"^[^\n]*?{MARK}(.*)", str(error), flags=re.MULTILINE)
    if found is None or found[0].startswith("LINE "):
        return None
    return Error(found[1].split(" SQLSTATE: ")[0])


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing.

    >>> suggest("min_cuont", ["min_count", "level"])
    ' Did you mean min_count?'
    """
    nearest = get_close_matches(name.lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
