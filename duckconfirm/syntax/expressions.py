"""What can be told about an expression from its tokens."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Kind, Node, Span, key_at, nodes_within, split


@dataclass(frozen=True)
class Item:
    """One entry of a select list."""

    nodes: Span
    expression: Span
    alias: str | None

    @staticmethod
    def of(nodes: Span, statement: Statement) -> "Item":
        if len(nodes) > 2 and key_at(nodes, 1) == ":" and key_at(nodes, 2) not in (":", "="):
            return Item(nodes, nodes[2:], nodes[0].text.strip("'"))
        if len(nodes) > 2 and key_at(nodes, len(nodes) - 2) == "AS":
            return Item(nodes, nodes[:-2], nodes[-1].text.strip("'"))
        if len(nodes) > 1 and nodes[-1].name and isinstance(_tree(nodes, statement), exp.Alias):
            return Item(nodes, nodes[:-1], nodes[-1].text)
        return Item(nodes, nodes, None)


def _tree(span: Span, statement: Statement) -> exp.Expr | None:
    try:
        query = sqlglot.parse_one(f"SELECT {statement.typed(span)}", read=statement.dialect.name)
    except (SqlglotError, RecursionError):
        return None
    return query.expressions[0] if query.expressions else None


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


def has_word(span: Span, *words: str) -> bool:
    return any(node.key in words for node in nodes_within(span))


@dataclass(frozen=True)
class Identity:
    """An expression apart from its case, quotes, spacing and table qualifiers."""

    tokens: tuple[str, ...]
    qualifiers: tuple[str, ...]  # one for each token, and mostly empty

    @staticmethod
    def of(span: Span, tables: Collection[str | None]) -> "Identity":
        pairs = _qualified_tokens(unwrapped(span), tables)
        return Identity(tuple(token for token, _ in pairs), tuple(table for _, table in pairs))

    @staticmethod
    def of_column(name: str) -> "Identity":
        return Identity((f'"{name.lower()}',), ("",))

    def matches(self, other: "Identity") -> bool:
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
        if node.name and node.name in tables and key_at(span, position + 1) == ".":
            qualifier, position = node.name, position + 2
            continue
        pairs.append((_spelling(node), qualifier))
        if node.kind is Kind.BRACKETS:
            pairs += [*_qualified_tokens(node.items, tables), (")", "")]
        qualifier, position = "", position + 1
    return pairs


def _spelling(node: Node) -> str:
    if node.kind is Kind.PARAMETER:
        return f"${node.text or -node.start}"
    return f'"{node.name}' if node.name else node.text


def tested_value(condition: Span, statement: Statement) -> tuple[Span, Span] | None:
    """The expression and the constant, if the condition only tests the one for the other."""
    condition = unwrapped(condition)
    keys = [node.key for node in condition]
    for operator in (["=", "="], ["="], ["IS", "NOT", "DISTINCT", "FROM"], ["IN"]):
        for start in range(1, len(keys) - len(operator)):
            if keys[start : start + len(operator)] == operator:
                if not isinstance(_tree(condition, statement), (exp.EQ, exp.NullSafeEQ, exp.In)):
                    return None
                left, right = condition[:start], unwrapped(condition[start + len(operator) :])
                if is_constant(right, statement):
                    return left, right
                return (right, left) if is_constant(left, statement) else None
    return None


def is_constant(span: Span, statement: Statement) -> bool:
    tree = _tree(span, statement)
    return tree is not None and not tree.find(exp.Column, exp.Query, exp.Tuple, exp.Array)
