"""What DuckDB's plan tells of a source: whether it can be read again, and how large it is."""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from duckconfirm.binder.engine import Rereading


def rereading_of(plan_json: str) -> Rereading:
    """From a physical plan. An Arrow source of unknown length may be a one-shot stream."""
    found = Rereading.SAME
    for operator in _operators(json.loads(plan_json)):
        rows = operator.get("extra_info", {}).get("Estimated Cardinality", 0)
        if "ARROW" in operator["name"] and int(rows) <= 1:
            return Rereading.NOTHING
        if "SAMPLE" in operator["name"] or "Sample Method" in operator.get("extra_info", {}):
            found = Rereading.OTHER_ROWS
    return found


def scanned_rows(plan_json: str) -> int:
    """About how many rows a plain scan gives, or 0 where the estimate would be a guess."""
    *above, scan = _operators(json.loads(plan_json))
    facts = scan.get("extra_info", {})
    is_plain = all(operator["name"] == "PROJECTION" for operator in above) and not any(
        "Filter" in fact for fact in facts
    )
    is_counted = scan["name"] in ("SEQ_SCAN", "PARQUET_SCAN", "READ_PARQUET", "PYTHON_ARROW_SCAN")
    return int(facts.get("Estimated Cardinality", 0)) if is_plain and is_counted else 0


def bare_columns(plan_json: str) -> list[str] | None:
    """The columns that a plan gives just as they are stored, if that is all that it does."""
    scan, *below = _operators(json.loads(plan_json))
    if below or not scanned_rows(plan_json):
        return None
    names = scan["extra_info"].get("Projections", [])
    return [names] if isinstance(names, str) else list(names)


def _operators(plan: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for operator in plan:
        yield operator
        yield from _operators(operator["children"])


def mentions_pipe(sql: str) -> bool:
    return any(map(is_pipe, re.findall(r"['\"]([^'\"]+)['\"]", sql)))


def is_pipe(path: str) -> bool:
    """Standard input counts even if it is a file, since some systems do not rewind it."""
    if path == "/dev/stdin" or path.startswith("/dev/fd/"):
        return True
    with suppress(OSError, ValueError):
        mode = os.stat(os.path.expanduser(path)).st_mode
        return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) or stat.S_ISSOCK(mode)
    return False
