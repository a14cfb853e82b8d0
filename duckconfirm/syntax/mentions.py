"""Finds where given expressions are mentioned within a larger one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from duckconfirm.syntax.expressions import (
    Identity,
    assigned_name,
    is_column,
    is_subexpression,
    precedes_expression,
    qualifier_length,
)
from duckconfirm.syntax.selects import selects_in, table_names
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Kind, Node, Span, key_at, spans_within

# No operator reaches across these.
_BOUNDARIES = frozenset(
    {",", "AS", "BY", "ORDER", "ASC", "DESC", "NULLS", "ROWS", "RANGE", "GROUPS", "WHERE"}
    | {"CASE", "WHEN", "THEN", "ELSE", "END"}
)
_MOST_QUALIFIER_NODES = 6  # database.schema.table.


@dataclass(frozen=True)
class Mentions:
    statement: Statement
    tables: Collection[str | None]
    wanted: Sequence[Identity]

    def within(self, span: Span, opener: str = "") -> Iterator[tuple[Span, int]]:
        """Each mention, in order, with its position in `wanted`. The longest one wins."""
        position = 0
        while position < len(span):
            node = span[position]
            if found := self._starting_at(span, position, opener):
                yield found
                position += len(found[0])
                continue
            if node.is_subquery:
                yield from self._within_subquery(node)
            elif node.items:
                yield from self.within(node.items, _opener(span, position))
            position += 1

    def _starting_at(self, span: Span, start: int, opener: str) -> tuple[Span, int] | None:
        if not self.wanted or not _starts_operand(span, start, opener):
            return None
        longest = max(len(identity.tokens) for identity in self.wanted)
        for end in range(min(len(span), start + 3 * longest + _MOST_QUALIFIER_NODES), start, -1):
            number = self._number_of(span[start:end])
            if number is not None and self._is_whole(span, start, end):
                return span[start:end], number
        return None

    def _number_of(self, span: Span) -> int | None:
        identity = Identity.of(span, self.tables)
        return next((n for n, wanted in enumerate(self.wanted) if wanted.matches(identity)), None)

    def _is_whole(self, span: Span, start: int, end: int) -> bool:
        part = span[start:end]
        if len(part) == 1 and not part[0].name:  # a constant, or brackets to look inside
            return part[0].is_subquery or part[0].key in ("[", "{")
        if is_column(part):
            names_table = key_at(span, end) == "." and part[-1].name in self.tables
            return not names_table and not _is_function_or_type(span, end - 1)
        first, last = start, end
        while first and span[first - 1].key not in _BOUNDARIES:
            first -= 1
        while last < len(span) and span[last].key not in _BOUNDARIES:
            last += 1
        stands_alone = (first, last) == (start, end)
        return stands_alone or is_subexpression(
            span[first:start], part, span[end:last], self.statement
        )

    def _within_subquery(self, subquery: Node) -> list[tuple[Span, int]]:
        """A bare name there may be the subquery's own, so only `table.column` is taken."""
        spans = list(spans_within(subquery.items))
        tables = set(self.tables)
        for select in (select for span in spans for select in selects_in(span)):
            tables -= table_names(select.clauses.get("FROM", []))
        columns = [
            span[start : start + length + 1]
            for span in spans
            for start in range(len(span))
            if (length := qualifier_length(span, start, tables))
        ]
        numbered = ((column, self._number_of(column)) for column in columns)
        found = [(column, number) for column, number in numbered if number is not None]
        return sorted(found, key=lambda mention: mention[0][0].start)


def _starts_operand(span: Span, position: int, opener: str) -> bool:
    """Whether a value can start here, rather than a field, type, keyword or argument name."""
    before, second_before = key_at(span, position - 1), key_at(span, position - 2)
    if position == 0 or before == ",":
        is_field = opener == "{" or (opener == "EXTRACT" and key_at(span, position + 1) == "FROM")
        return not is_field and not assigned_name(span[position : position + 3])
    if before == "." or (second_before, before) == (":", ":"):
        return False
    return precedes_expression(span[position - 1]) or before in ("FROM", "LAMBDA")


def _is_function_or_type(span: Span, position: int) -> bool:
    """Whether the name is that of `date(...)` or `DATE '2024-01-01'`."""
    after = span[position + 1] if position + 1 < len(span) else None
    return after is not None and (after.key == "(" or after.kind is Kind.LITERAL)


def _opener(span: Span, position: int) -> str:
    """The opening bracket, or EXTRACT for that function's, which start with a field's name."""
    return "EXTRACT" if key_at(span, position - 1) == "EXTRACT" else span[position].key


def bare_names(span: Span, opener: str = "") -> Iterator[Node]:
    """The unqualified names that may be columns, outside subqueries."""
    for position, node in enumerate(span):
        if node.items and not node.is_subquery:
            yield from bare_names(node.items, _opener(span, position))
        elif node.name and _starts_operand(span, position, opener):
            is_qualifier = key_at(span, position + 1) == "."
            if not is_qualifier and not _is_function_or_type(span, position):
                yield node
