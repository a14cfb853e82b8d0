"""Finds the calls to our functions in a statement."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import takewhile

from duckconfirm.errors import Error
from duckconfirm.syntax.expressions import has_word, precedes_expression
from duckconfirm.syntax.selects import Cte, Select, changed_table, ctes_in, selects_in
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Kind, Node, Span, key_at, names_called_in, split

Scope = tuple[tuple[Cte, ...], ...]  # the visible CTEs of each WITH clause, outermost first

VOLATILE_FUNCTIONS = frozenset(
    {"random", "rand", "randn", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval"}
)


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
    outer_tables: tuple[Span, ...]  # the parts of enclosing FROM clauses that it may refer to
    select: Select | None  # set if the call is a whole select item, without an alias

    @property
    def arguments(self) -> list[Span]:
        """With the receiver first."""
        return [self.receiver] * bool(self.receiver) + split(self.brackets.items)

    def check_has_no_modifiers(self, statement: Statement) -> None:
        """Refuse what only the engine's own aggregates take."""
        keys = [node.key for node in self.brackets.items]
        if key_at(self.brackets.items, 0) in ("DISTINCT", "ALL") or "ORDER" in keys:
            raise Error(
                f"`{statement.typed(self.nodes)}` takes no DISTINCT or ORDER BY. "
                "To count each unit once, use CONFIRM with `per := unit`."
            )

    def check_is_repeatable(self) -> None:
        """A measure's SQL reads each argument several times, and must get one value."""
        called = names_called_in(self.nodes)
        if volatile := next((name for name in called if name in VOLATILE_FUNCTIONS), None):
            raise Error(
                f"{self.name} reads its arguments more than once, and {volatile}() would differ "
                "each time. Compute it in a subquery, and pass that column."
            )


def defined_function(statement: Statement) -> str | None:
    """The name of the macro that the statement creates or drops."""
    is_drop = statement.verb == "DROP" and key_at(statement.nodes, 1) in ("MACRO", "FUNCTION")
    if not is_drop and not statement.creates_macro:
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
    """What surrounds the inside of a pair of brackets."""

    scope: Scope = ()
    items: tuple[Span, ...] = ()
    in_pivot: bool = False
    outer_tables: tuple[Span, ...] = ()


class _Level:
    """The SELECTs and CTEs of one span, which give each pair of brackets in it a place."""

    def __init__(self, span: Span, place: _Place) -> None:
        self._place, self._withs = place, ctes_in(span)
        selects = selects_in(span)
        self.select_of = {node: select for select in selects for node in select.nodes}
        self.item_of = {node: item for select in selects for item in select.items for node in item}
        self.table_names = {cte.nodes[0] for ctes in self._withs for cte in ctes}
        self.table_names |= {
            part[0] for select in selects for part in split(select.clauses.get("FROM", []))
        }
        self._pivoted = _pivot_aggregates(span)
        # The table of an UPDATE is no SELECT's, but subqueries can refer to it.
        self._target = changed_table(span)

    def inside(self, brackets: Node) -> _Place:
        outer, item = self._place, self.item_of.get(brackets)
        visible = (
            tuple(cte for cte in ctes if cte.nodes[-1].end <= brackets.start)
            for ctes in self._withs
        )
        select = self.select_of.get(brackets)
        tables = (self._target, select.tables_seen_from(brackets) if select else ())
        return _Place(
            scope=(*outer.scope, *filter(None, visible)),
            items=(*outer.items, item) if item else outer.items,
            in_pivot=(outer.in_pivot or brackets in self._pivoted) and not brackets.is_subquery,
            outer_tables=(*outer.outer_tables, *filter(None, tables)),
        )

    def select_listing(self, call: Span) -> Select | None:
        """The SELECT that has just this as an item."""
        is_item = list(self.item_of.get(call[0], ())) == list(call)
        return self.select_of[call[0]] if is_item else None


@dataclass(frozen=True)
class _Finder:
    statement: Statement
    names: Collection[str]

    def within(self, span: Span, place: _Place) -> Iterator[Call]:
        if not any(node.kind is Kind.BRACKETS for node in span):
            return
        level = _Level(span, place)
        for position, node in enumerate(span):
            if node.kind is not Kind.BRACKETS:
                continue
            inside = level.inside(node)
            yield from self.within(node.items, inside)
            if self._is_call(span, position - 1, level):
                yield self._call(span, position - 1, level, place, inside)

    def _is_call(self, span: Span, at: int, level: _Level) -> bool:
        if at < 0 or span[at + 1].key != "(" or span[at].name not in self.names:
            return False
        start = _receiver_start(span, at)
        return span[start] not in level.table_names and self._expects_expression(span, start)

    def _call(self, span: Span, at: int, level: _Level, place: _Place, inside: _Place) -> Call:
        start = _receiver_start(span, at)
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
            scope=inside.scope,
            items=inside.items,
            in_pivot=inside.in_pivot,
            outer_tables=place.outer_tables,
            select=level.select_listing(span[at : at + 2]),
        )

    def _expects_expression(self, span: Span, position: int) -> bool:
        if position == 0:
            return True
        before = span[position - 1]
        if before.key == "AS":
            return span is self.statement.nodes and self.statement.creates_macro
        if before.key == "FROM":
            return key_at(span, position - 2) == "DISTINCT"
        if before.kind is Kind.BRACKETS:
            return key_at(span, position - 2) == "ON" and key_at(span, position - 3) == "DISTINCT"
        return precedes_expression(before)


def _receiver_start(span: Span, position: int) -> int:
    """Where the chain `a.b(c).name` starts."""
    while position >= 2 and key_at(span, position - 1) == ".":
        position -= 2
        while position and span[position].kind is Kind.BRACKETS:
            if precedes_expression(span[position - 1]):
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
