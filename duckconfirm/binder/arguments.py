"""An argument's columns: one expression, a list of them, or those of COLUMNS(...)."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.event_tests import Test, is_negated, tests_in
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.syntax.expressions import (
    Identity,
    is_column,
    is_star,
    parsed,
    plain_calls,
    unwrapped,
)
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Node, Span, key_at, spans_within, split

MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class Member:
    sql: str
    label: str
    identity: Identity
    tests: tuple[Test, ...] = ()
    is_negated: bool = False
    is_per_unit: bool = False  # it holds an aggregate


@dataclass(frozen=True)
class Argument:
    members: tuple[Member, ...]
    is_list: bool


class ArgumentReader:
    def __init__(self, statement: Statement, source: Source[Engine]) -> None:
        self._statement, self._source, self._engine = statement, source, source.engine
        self._tables = source.tables
        self._stars: dict[str, list[str]] = {}
        self._over: str | None = None

    def aggregate_by(self, unit: Sequence[str]) -> None:
        """From now on, an aggregate is computed for each unit."""
        self._over = f"OVER (PARTITION BY {', '.join(unit)})"

    def read(self, span: Span, *, combines: bool = False) -> Argument:
        """Where it `combines`, (a, b) is one value. Elsewhere it is a list, like [a, b]."""
        inner = unwrapped(span)
        is_tuple = len(inner) == 1 and _lists_expressions(inner[0])
        is_tuple &= not (combines and inner[0].key == "(")
        parts = split(inner[0].items) if is_tuple else [span]
        members = [member for part in parts for member in self._members(part)]
        typed = self._statement.typed(span)
        if not members:
            raise Error(f"`{typed}` holds no columns. Name at least one.")
        if len(members) > MAX_COLUMNS:
            raise Error(
                f"A list may hold {MAX_COLUMNS:,} columns, but this one has {len(members):,}. "
                "Split it over several queries."
            )
        return Argument(tuple(members), is_tuple or bool(columns_calls(span)))

    def _members(self, span: Span) -> list[Member]:
        statement, dialect = self._statement, self._engine.dialect
        if is_star(unwrapped(span)):
            raise Error(
                f"`{statement.typed(span)}` cannot be an argument. "
                "For many columns, write COLUMNS(*) or a list such as [a, b]."
            )
        calls = columns_calls(span)
        if not calls:
            return [self._member(span, statement)]
        if len({Identity.of(call, ()) for call in calls}) > 1:
            raise Error(
                f"`{statement.typed(span)}` has two different COLUMNS(...). "
                "Give each its own expression in a list."
            )
        inside = calls[0][1].items
        if any(node.key in ("REPLACE", "RENAME") for node in inside):
            raise Error(
                f"`{statement.typed(span)}` changes its columns. "
                "Do that in a subquery, and use a plain COLUMNS(...) here."
            )
        is_qualified = key_at(inside, 1) == "." and key_at(inside, 2) == "*"
        table = f"{statement.typed(inside[:1])}." if is_qualified else ""
        members = []
        for name in self._star_names(statement.text(inside)):
            column = table + dialect.identifier(name)
            sql = statement.text(span, replacing=[(call, column) for call in calls])
            label = statement.text(span, replacing=[(call, name) for call in calls])
            if list(span) == list(calls[0]):
                members.append(Member(sql, label, Identity.of_column(name)))
            else:
                (alone,) = Statement.all_in(sql, dialect)
                members.append(self._member(alone.nodes, alone, label))
        return members

    def _member(self, span: Span, statement: Statement, label: str | None = None) -> Member:
        if label is None:
            label = span[0].text if len(span) == 1 and is_column(span) else statement.typed(span)
        identity = Identity.of(span, self._tables)
        if is_column(span):
            return Member(statement.text(span), label, identity)
        if aggregates := self._aggregates(span, statement):
            windows = [(call, f"{statement.text(call)} {self._over}") for call in aggregates]
            return Member(statement.text(span, windows), label, identity, is_per_unit=True)
        tree = parsed(statement.typed(span), statement)
        tests = tuple(tests_in(span, tree, statement, self._tables))
        return Member(statement.text(span), label, identity, tests, is_negated(tree))

    def _aggregates(self, span: Span, statement: Statement) -> list[Span]:
        calls = [c for c in plain_calls(span) if c[0].name in self._engine.aggregate_names()]
        if calls and self._over is None:
            raise Error(
                f"`{statement.typed(span)}` holds an aggregate, but is read row by row. Aggregate "
                "in a subquery. In x, y, a stratum or a candidate, `per := unit` will also do."
            )
        return sorted(calls, key=lambda call: call[0].start)

    def _star_names(self, star: str) -> list[str]:
        if star not in self._stars:
            self._stars[star] = self._source.names_of(self._engine.star_columns(star))
        return self._stars[star]


def _lists_expressions(node: Node) -> bool:
    is_comprehension = any(item.key == "FOR" for item in node.items)
    return node.key in ("[", "(") and not node.is_subquery and not is_comprehension


def columns_calls(span: Span) -> list[Span]:
    """Each `COLUMNS(...)` that repeats the expression. `f(*COLUMNS(...))` does not."""
    calls = [
        inner[position : position + 2]
        for inner in spans_within(span, subqueries=False)
        for position, node in enumerate(inner)
        if node.key == "COLUMNS"
        and key_at(inner, position + 1) == "("
        and not _is_unpacked(inner, position)
    ]
    return sorted(calls, key=lambda call: call[0].start)


def _is_unpacked(span: Span, position: int) -> bool:
    return key_at(span, position - 1) == "*" and (position == 1 or span[position - 2].key == ",")
