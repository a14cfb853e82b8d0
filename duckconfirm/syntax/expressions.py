"""What can be told about an expression from its tokens."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import sqlglot
from sqlglot import exp

from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import (
    Kind,
    Node,
    Span,
    folded,
    key_at,
    nodes_within,
    spans_within,
    split,
)

# After any other word comes a table, a type, an alias or a definition.
_BEFORE_EXPRESSION = frozenset(
    {"SELECT", "DISTINCT", "ALL", "WHERE", "HAVING", "QUALIFY", "BY", "LIMIT", "OFFSET"}
    | {"AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "ILIKE", "GLOB", "TO", "ZONE"}
    | {"CASE", "WHEN", "THEN", "ELSE", "ON", "USING", "RETURNING", "DEFAULT", "FOR", "IF"}
)
# Words that can stand where a column or a function can.
KEYWORDS = frozenset(
    {"TRUE", "FALSE", "NULL", "NOT", "AND", "OR", "IN", "BETWEEN", "LIKE", "ILIKE", "ALL", "ON"}
    | {"CASE", "WHEN", "OVER", "PARTITION", "ORDER", "DISTINCT", "FROM", "INTERVAL", "AS"}
    | {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "CURRENT_SCHEMA"}
)
AGGREGATES = ("COUNT", "COUNT_IF", "SUM", "AVG", "MIN", "MAX", "BOOL_OR", "BOOL_AND", "ANY_VALUE")


@dataclass(frozen=True)
class Item:
    """One entry of a select list."""

    nodes: Span
    expression: Span
    alias: str | None

    @staticmethod
    def of(nodes: Span, statement: Statement) -> Item:
        if len(nodes) > 2 and key_at(nodes, 1) == ":" and key_at(nodes, 2) not in (":", "="):
            return Item(nodes, nodes[2:], nodes[0].text.strip("'"))
        if len(nodes) > 2 and key_at(nodes, len(nodes) - 2) == "AS":
            return Item(nodes, nodes[:-2], nodes[-1].text.strip("'"))
        if len(nodes) > 1 and nodes[-1].name and isinstance(_tree(nodes, statement), exp.Alias):
            return Item(nodes, nodes[:-1], nodes[-1].text)
        return Item(nodes, nodes, None)


def _tree(span: Span, statement: Statement) -> exp.Expr | None:
    return parsed(statement.typed(span), statement)


def parsed(sql: str, statement: Statement) -> exp.Expr | None:
    # Given a malformed call, sqlglot's builders of function nodes can raise anything.
    with suppress(Exception):
        tree: exp.Expr = sqlglot.parse_one(f"SELECT {sql}", read=statement.dialect.name)
        return cast(exp.Expr, tree.expressions[0])
    return None


def upper_bound(name: str, condition: Span, statement: Statement) -> float | None:
    """The number in `name < 0.05`, where that is the condition or is joined to the rest by AND."""
    tree = _tree(condition, statement)
    tree = tree and tree.unnest()
    for part in tree.flatten() if isinstance(tree, exp.And) else [tree]:
        if isinstance(part, exp.LT | exp.LTE) and part.left == exp.column(name):
            return float(part.right.to_py()) if part.right.is_number else None
    return None


def unwrapped(span: Span) -> Span:
    """Without redundant outer parentheses."""
    while len(span) == 1 and span[0].key == "(" and len(split(span[0].items)) == 1:
        if span[0].is_subquery:
            break
        span = span[0].items
    return span


def is_column(span: Span) -> bool:
    """Whether it is a name, perhaps qualified."""
    names, dots = span[::2], span[1::2]
    return len(span) % 2 == 1 and all(n.name for n in names) and all(d.key == "." for d in dots)


def is_star(span: Span) -> bool:
    """Whether it is `*`, `t.*` or `*COLUMNS(...)`, with any EXCLUDE or the like."""
    return any(
        node.key == "*" and (position == 0 or key_at(span, position - 1) == ".")
        for position, node in enumerate(span)
    )


def assigned_name(span: Span) -> str | None:
    """The name in `name := value` or `name => value`."""
    is_assignment = (key_at(span, 1), key_at(span, 2)) in ((":", "="), ("=", ">"))
    return span[0].name if is_assignment else None


def precedes_expression(node: Node) -> bool:
    return node.kind is Kind.SYMBOL or node.key in _BEFORE_EXPRESSION


def has_word(span: Span, *words: str) -> bool:
    return any(node.key in words for node in nodes_within(span))


@dataclass(frozen=True)
class Identity:
    """An expression apart from its case, quotes, spacing and table qualifiers."""

    tokens: tuple[str, ...]
    qualifiers: tuple[str, ...]  # one for each token, and mostly empty

    @staticmethod
    def of(span: Span, tables: Collection[str | None]) -> Identity:
        pairs = _qualified_tokens(unwrapped(span), tables)
        return Identity(tuple(token for token, _ in pairs), tuple(table for _, table in pairs))

    @staticmethod
    def of_column(name: str) -> Identity:
        return Identity((f'"{folded(name)}',), ("",))

    def mentions(self, part: Identity) -> bool:
        size = len(part.tokens)
        return any(self.tokens[at : at + size] == part.tokens for at in range(len(self.tokens)))

    def matches(self, other: Identity) -> bool:
        """`item` is `s.item`, but `a.item` is not `b.item`."""
        return self.tokens == other.tokens and all(
            ours == theirs or not ours or not theirs
            for ours, theirs in zip(self.qualifiers, other.qualifiers, strict=True)
        )


def _qualified_tokens(span: Span, tables: Collection[str | None]) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    qualifier, position = "", 0
    while position < len(span):
        node = span[position]
        if length := qualifier_length(span, position, tables):
            position += length
            qualifier = span[position - 2].name or ""
            continue
        pairs.append((_spelling(node), qualifier))
        if node.kind is Kind.BRACKETS:
            pairs += [*_qualified_tokens(node.items, tables), (")", "")]
        qualifier, position = "", position + 1
    return pairs


def qualifier_length(span: Span, start: int, tables: Collection[str | None]) -> int:
    """How many nodes the `t.`, `schema.t.` or `database.schema.t.` that starts here takes."""
    if key_at(span, start - 1) == ".":
        return 0
    for dot in (start + 1, start + 3, start + 5):
        if key_at(span, dot) != "." or not span[dot - 1].name:
            break
        if span[dot - 1].name in tables:
            return dot + 1 - start
    return 0


def _spelling(node: Node) -> str:
    if node.kind is Kind.PARAMETER:
        return f"${node.text or -node.start}"
    return f'"{node.name}' if node.name else node.text


def sides_of_equality(span: Span) -> list[Span]:
    """What stands before and after its first `=`, IN or LIKE."""
    keys = [node.key for node in span]
    for operator in (["=", "="], ["="], ["IS", "NOT", "DISTINCT", "FROM"], ["IN"], ["LIKE"]):
        for start in range(1, len(keys) - len(operator)):
            if keys[start : start + len(operator)] == operator:
                return [span[:start], span[start + len(operator) :]]
    return []


def is_constant(span: Span, statement: Statement) -> bool:
    tree = _tree(span, statement)
    return tree is not None and not tree.find(exp.Column, exp.Query, exp.Tuple, exp.Array)


def plain_calls(span: Span) -> Iterator[Span]:
    """The function calls that have no OVER, outside subqueries, each with any FILTER."""
    for inner in spans_within(span, subqueries=False):
        for position, node in enumerate(inner):
            is_call = node.name and node.key not in KEYWORDS and key_at(inner, position + 1) == "("
            end = position + (4 if key_at(inner, position + 2) == "FILTER" else 2)
            if is_call and key_at(inner, end) != "OVER":
                yield inner[position:end]


def is_subexpression(before: Span, part: Span, after: Span, statement: Statement) -> bool:
    """Whether brackets around the part would change nothing: `a + b` is not one of `a + b * c`."""
    head, middle, tail = (statement.typed(span) if span else "" for span in (before, part, after))
    bare, bracketed = (
        parsed(f"[{head} {sql} {tail}]", statement) for sql in (middle, f"({middle})")
    )
    if bare is None or bracketed is None:
        return False
    for brackets in [*bare.find_all(exp.Paren), *bracketed.find_all(exp.Paren)]:
        brackets.replace(brackets.this)
    return bare == bracketed
