"""Finds the calls to our functions in a statement."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from duckconfirm.syntax.expressions import has_word
from duckconfirm.syntax.selects import Cte, Select, ctes_in, selects_in
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Kind, Node, Span, key_at, spans_within, split

# After any other word, `name(...)` is a table, an alias or a definition.
_BEFORE_EXPRESSION = frozenset(
    ["SELECT", "DISTINCT", "ALL", "WHERE", "HAVING", "QUALIFY", "BY", "AND", "OR", "NOT", "CASE", "WHEN", "THEN", "ELSE", "ON", "USING", "IN", "BETWEEN", "LIKE", "ILIKE", "TO", "RETURNING", "LIMIT", "OFFSET", "DEFAULT", "FOR", "IF"]
)

Scope = tuple[tuple[Cte, ...], ...]  # the visible CTEs of each WITH clause, outermost first


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    nodes: Span  # the whole call, with any receiver, FILTER and OVER
    brackets: Node
    receiver: Span  # the `x` of `x.rr(y)`, which may also be a schema
    suffix: Span  # FILTER and OVER
    scope: Scope
    items: tuple[Span, ...]  # the select items that it is part of, outermost first
    in_pivot: bool
    depth: int  # of brackets
    select: Select | None = None  # set if the call is a whole select item, without an alias

    @property
    def arguments(self) -> list[Span]:
        return split(self.brackets.items)


def names_called(statement: Statement) -> Counter[str]:
    """Every name that is followed by parentheses, whatever its role."""
    return Counter(
        node.name
        for span in spans_within(statement.nodes)
        for position, node in enumerate(span)
        if node.name and key_at(span, position + 1) == "("
    )


def defined_function(statement: Statement) -> str | None:
    """The name of the macro that the statement creates or drops."""
    is_drop = statement.verb == "DROP" and key_at(statement.nodes, 1) in ("MACRO", "FUNCTION")
    if not is_drop and statement.creates not in ("MACRO", "FUNCTION"):
        return None
    before_brackets = takewhile(
        lambda node: node.key not in ("(", "CASCADE", "RESTRICT"), statement.nodes
    )
    return list(before_brackets)[-1].name


def find_calls(statement: Statement, names: Collection[str]) -> list[Call]:
    """The calls to these names, inner ones first."""
    if statement.creates in ("INDEX", "UNIQUE"):
        return []
    return list(_Finder(statement, names).within(statement.nodes, _Place()))


@dataclass(frozen=True)
class _Place:
    scope: Scope = ()
    items: tuple[Span, ...] = ()
    in_pivot: bool = False
    depth: int = -1


@dataclass(frozen=True)
class _Finder:
    statement: Statement
    names: Collection[str]

    def within(self, span: Span, outer: _Place) -> Iterator[Call]:
        withs, selects = ctes_in(span), selects_in(span)
        tables = {cte.nodes[0] for ctes in withs for cte in ctes}
        tables |= {part[0] for select in selects for part in split(select.clauses.get("FROM", []))}
        items = [(select, item) for select in selects for item in select.items]
        owners = {node: (select, item) for select, item in items for node in item}
        pivoted = _pivot_aggregates(span)
        for position, node in enumerate(span):
            if node.kind is not Kind.BRACKETS:
                continue
            select, item = owners.get(node, (None, None))
            visible = (tuple(c for c in ctes if c.nodes[-1].end <= node.start) for ctes in withs)
            place = _Place(
                (*outer.scope, *filter(None, visible)),
                (*outer.items, item) if item else outer.items,
                (outer.in_pivot or node in pivoted) and not node.is_subquery,
                outer.depth + 1,
            )
            yield from self.within(node.items, place)
            name = span[position - 1] if position and node.key == "(" else None
            if name and name.name in self.names and name not in tables:
                if call := self._call(span, position - 1, place):
                    alone = item is not None and list(item) == [name, node]
                    yield replace(call, select=select) if alone else call

    def _call(self, span: Span, at: int, place: _Place) -> Call | None:
        start = _receiver_start(span, at)
        if not self._expects_expression(span, start):
            return None
        end = at + 2
        if key_at(span, end) == "FILTER" and key_at(span, end + 1) == "(":
            end += 2
        if key_at(span, end) == "OVER" and end + 1 < len(span):
            end += 2
        return Call(
            name=span[at].text.lower(),
            nodes=span[start:end],
            brackets=span[at + 1],
            receiver=span[start : max(start, at - 1)],
            suffix=span[at + 2 : end],
            scope=place.scope,
            items=place.items,
            in_pivot=place.in_pivot,
            depth=place.depth,
        )

    def _expects_expression(self, span: Span, position: int) -> bool:
        if position == 0:
            return True
        before = span[position - 1]
        if before.key == "AS":
            return span is self.statement.nodes and self.statement.creates in ("MACRO", "FUNCTION")
        if before.key == "FROM":
            return key_at(span, position - 2) == "DISTINCT"
        if before.kind is Kind.BRACKETS:
            return key_at(span, position - 2) == "ON" and key_at(span, position - 3) == "DISTINCT"
        return before.kind is Kind.SYMBOL or before.key in _BEFORE_EXPRESSION


def _receiver_start(span: Span, position: int) -> int:
    """Where the chain `a.b(c).name` starts."""
    while position >= 2 and key_at(span, position - 1) == ".":
        position -= 2
        while position and span[position].kind is Kind.BRACKETS:
            before = span[position - 1]
            if before.kind is Kind.SYMBOL or before.key in _BEFORE_EXPRESSION:
                break
            position -= 1
    return position


def _pivot_aggregates(span: Span) -> set[Node]:
    """The nodes of `PIVOT t ON ... USING here`, and the brackets of `t PIVOT (here FOR ...)`."""
    found: set[Node] = set()
    seen_pivot = using = False
    for position, node in enumerate(span):
        if node.key in ("PIVOT", "PIVOT_WIDER"):
            seen_pivot = True
        elif node.key == "USING":
            using = seen_pivot
        elif node.key in ("GROUP", "ORDER", "SELECT"):
            seen_pivot = using = False
        elif using or (key_at(span, position - 1) == "PIVOT" and has_word(node.items, "FOR")):
            found.add(node)
            seen_pivot = using
    return found
