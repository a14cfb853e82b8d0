"""SQL text as a tree of tokens and brackets, each knowing its place in the text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from string import ascii_lowercase, ascii_uppercase

import sqlglot
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from duckconfirm.errors import Error
from duckconfirm.sqlgen.dialects import Dialect

MAX_NESTING = 200
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
# DuckDB takes these as spaces, and a byte order mark is common at the start of a .sql file.
_INVISIBLE_SPACES = dict.fromkeys([*range(0x200B, 0x2010), 0x2060, 0xFEFF], " ")
_QUERY_WORDS = ("SELECT", "FROM", "WITH", "VALUES")


class Kind(Enum):
    WORD = auto()
    QUOTED_NAME = auto()
    LITERAL = auto()
    PARAMETER = auto()
    SYMBOL = auto()
    BRACKETS = auto()


@dataclass(eq=False, slots=True)
class Node:
    """A token, or a pair of brackets with all that is between them."""

    kind: Kind
    text: str  # without quotes
    start: int
    end: int
    key: str = ""  # a word in capitals, a symbol, or an opening bracket
    items: list[Node] = field(default_factory=list)

    @property
    def name(self) -> str | None:
        """What it names, in lower case, if it can be a name."""
        return folded(self.text) if self.kind in (Kind.WORD, Kind.QUOTED_NAME) else None

    @property
    def is_subquery(self) -> bool:
        return self.key == "(" and key_at(self.items, 0) in _QUERY_WORDS

    @property
    def is_whole_number(self) -> bool:
        return self.kind is Kind.LITERAL and self.text.isascii() and self.text.isdigit()


Span = Sequence[Node]


class Unreadable(Error):
    """Text with an open quote or bracket. The engine's parser can say where."""


def folded(name: str) -> str:
    """A name as the engine compares it. Only ASCII letters lose their case.

    >>> folded("Été"), folded("ITEM")
    ('Été', 'item')
    """
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def key_at(span: Span, position: int) -> str:
    return span[position].key if 0 <= position < len(span) else ""


def split(span: Span, separator: str = ",") -> list[Span]:
    """The parts between separators. Empty parts, as after a trailing comma, are left out."""
    parts: list[list[Node]] = [[]]
    for node in span:
        if node.key == separator:
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def spans_within(span: Span, *, subqueries: bool = True) -> Iterator[Span]:
    """The span, and the contents of all brackets in it."""
    yield span
    for node in span:
        if node.items and (subqueries or not node.is_subquery):
            yield from spans_within(node.items, subqueries=subqueries)


def nodes_within(span: Span) -> Iterator[Node]:
    return (node for inner in spans_within(span) for node in inner)


def names_called_in(span: Span) -> Counter[str]:
    """Every name that is followed by parentheses, whatever its role."""
    return Counter(
        node.name
        for inner in spans_within(span)
        for position, node in enumerate(inner)
        if key_at(inner, position + 1) == "(" and node.name
    )


def read(text: str, dialect: Dialect) -> list[Node]:
    open_brackets = [Node(Kind.BRACKETS, "", 0, len(text))]
    for node in _flat_nodes(text, dialect):
        if node.key in _CLOSERS.values():
            if _CLOSERS.get(open_brackets[-1].key) != node.key:
                raise Unreadable(f"The {node.key} at character {node.end} closes nothing.")
            open_brackets.pop().end = node.end
            continue
        open_brackets[-1].items.append(node)
        if node.key in _CLOSERS:
            node.kind = Kind.BRACKETS
            open_brackets.append(node)
            if len(open_brackets) > MAX_NESTING + 1:
                raise Error(
                    f"The query nests more than {MAX_NESTING} brackets deep. "
                    "Move some of its subqueries into CTEs."
                )
    if len(open_brackets) > 1:
        bracket = open_brackets[-1]
        raise Unreadable(f"The {bracket.key} at character {bracket.start + 1} is never closed.")
    return open_brackets[0].items


def _flat_nodes(text: str, dialect: Dialect) -> list[Node]:
    try:
        tokens = _tokenizer(dialect)(dialect=dialect.name).tokenize(
            text.translate(_INVISIBLE_SPACES)
        )
    except sqlglot.TokenError, ValueError, IndexError:
        raise Unreadable("The query has a quote or comment that is never closed.") from None
    nodes: list[Node] = []
    for token in tokens:
        node = _node(token, text[token.start : token.end + 1])
        if nodes and _continues_parameter(nodes[-1], node, dialect):
            nodes[-1] = Node(Kind.PARAMETER, node.text, nodes[-1].start, node.end)
        else:
            nodes.append(node)
    return nodes


def _node(token: Token, typed: str) -> Node:
    start, end = token.start, token.end + 1
    if token.token_type == TokenType.VAR:
        return Node(Kind.WORD, typed, start, end, typed.upper() if typed.isascii() else typed)
    if token.token_type == TokenType.IDENTIFIER:
        quote = typed[-1]
        return Node(Kind.QUOTED_NAME, typed[1:-1].replace(quote * 2, quote), start, end)
    if typed == "?":
        return Node(Kind.PARAMETER, "", start, end)
    if len(typed) == 1 and not typed.isdigit():
        return Node(Kind.SYMBOL, typed, start, end, typed)
    return Node(Kind.LITERAL, typed, start, end)


def _continues_parameter(previous: Node, node: Node, dialect: Dialect) -> bool:
    """Whether the two make `$1`, `$name` or `?1`, in which DuckDB allows a space."""
    if dialect.name != "duckdb":
        return False
    if previous.kind is Kind.PARAMETER:
        return not previous.text and node.is_whole_number
    return previous.key == "$" and (node.kind is Kind.WORD or node.is_whole_number)


@cache
def _tokenizer(dialect: Dialect) -> type[Tokenizer]:
    """The dialect's tokenizer, made to yield every word and symbol alone, even after EXPLAIN."""
    base = sqlglot.Dialect.get_or_raise(dialect.name).tokenizer_class
    plain: type[Tokenizer] = type("PlainTokenizer", (base,), {"KEYWORDS": {}, "COMMANDS": set()})
    plain._COMMENTS.pop("{#", None)  # a template comment to sqlglot, but not to an engine
    return plain
