"""The CTEs that a SELECT can read, for a query that runs apart from its statement."""

from collections.abc import Iterable

from duckconfirm.errors import Error
from duckconfirm.syntax.calls import Scope
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.selects import Cte
from duckconfirm.syntax.tokens import Span, folded, nodes_within


def ctes_read(request: Request, spans: Iterable[Span]) -> Scope:
    """Those that the spans read, directly or through others. Each comes after those it reads."""
    mentioned = {name for span in spans for name in names_in(span)}
    scope: list[tuple[Cte, ...]] = []
    for ctes in reversed(request.scope):
        needed: list[Cte] = []
        for cte in reversed(ctes):
            if cte.name in mentioned:
                needed.insert(0, cte)
                mentioned.update(names_in(cte.nodes))
        if writer := next((cte for cte in needed if cte.writes), None):
            raise Error(
                f"{request.title} cannot read the CTE {writer.name}, which changes data. "
                "Run that as a statement of its own first."
            )
        scope.insert(0, tuple(needed))
    return tuple(filter(None, scope))


def in_scope(query: str, scope: Scope, request: Request) -> str:
    """A whole statement: the query after these CTEs."""
    for ctes in reversed(scope):
        definitions = ", ".join(request.statement.text(cte.nodes) for cte in ctes)
        query = f"WITH {'RECURSIVE ' * ctes[0].is_recursive}{definitions} SELECT * FROM ({query})"
    return query


def names_in(span: Span) -> list[str]:
    # A table function can name a CTE in a string.
    return [folded(node.text).strip("'") for node in nodes_within(span)]
