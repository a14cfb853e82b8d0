"""Remembers which call a relation came from, so that sentences and charts can name its columns."""

from typing import Any
from weakref import finalize

from duckconfirm.binder.engine import Origin

_ORIGINS: dict[int, Origin] = {}  # by the id of each relation that is alive


def remember(relation: Any, origin: Origin) -> None:
    _ORIGINS[id(relation)] = origin
    finalize(relation, _ORIGINS.pop, id(relation), None)


def origin_of(result: Any) -> Origin | None:
    """None unless `sql` returned it, for a statement with one call of ours."""
    return _ORIGINS.get(id(result))
