"""The order of a result: the user's ORDER BY, or else the strongest rows first."""

from typing import NamedTuple

from duckconfirm.syntax.expressions import AGGREGATES
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.tokens import nodes_within

# A statement with one of these, outside our SELECT, would undo an order or has no use for it.
_REARRANGES = frozenset(
    {"ORDER", "GROUP", "JOIN", "DISTINCT", "UNION", "EXCEPT", "INTERSECT", "PIVOT", "INSERT"}
) | set(AGGREGATES)


class SortKey(NamedTuple):
    sql: str
    column: str | None = None  # if it is just a result column
    direction: str | None = None  # ASC or DESC, if stated
    breaks_ties: bool = False  # it is ours, and only makes the order repeatable

    @staticmethod
    def of(column: str, direction: str, *, breaks_ties: bool = False) -> "SortKey":
        return SortKey(f"{column} {direction} NULLS LAST", column, direction, breaks_ties)


# How far rr_safe is from 1, on either side.
STRONGEST_FIRST = SortKey("abs(ln(rr_safe)) DESC", "rr_safe", "DESC")


def shows_order(request: Request) -> bool:
    """Whether the order of the SELECT's rows would reach the user, or decide which are kept."""
    select, statement = request.select, request.statement
    if "LIMIT" in select.clauses or "FETCH" in select.clauses:
        return True
    if statement.is_stored or request.may_be_correlated:
        return False
    read_first = [select.nodes, *(cte.nodes for ctes in request.scope for cte in ctes)]
    ours = {node for span in read_first for node in nodes_within(span)}
    return not any(n.key in _REARRANGES for n in nodes_within(statement.nodes) if n not in ours)
