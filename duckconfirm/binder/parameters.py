"""A statement's parameter values by name, since expansion moves, repeats and uses up markers."""

from collections.abc import Mapping
from typing import Any

from duckconfirm.errors import Error
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import folded


def by_name(statement: Statement, given: Any, *, may_be_missing: bool) -> dict[str, Any]:
    """Where values may be missing, NULL stands in while the query's types are found."""
    needed = set(statement.parameters().values())
    if isinstance(given, Mapping):
        values = {folded(str(name)): value for name, value in given.items()}
    else:
        values = {
            str(number): value
            for number, value in enumerate(() if given is None else given, start=1)
        }
    if not values and may_be_missing:
        statement.lacks_values = bool(needed)
        return dict.fromkeys(needed)
    if values.keys() != needed:
        wanted, got = (
            ", ".join(f"${name}" for name in sorted(names)) or "none" for names in (needed, values)
        )
        raise Error(f"The query's parameters are {wanted}, but values were given for {got}.")
    return values
