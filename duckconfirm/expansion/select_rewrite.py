"""The user's SELECT around our result: its keys, other items, HAVING, QUALIFY and ORDER BY."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from duckconfirm.binder.arguments import columns_calls
from duckconfirm.binder.engine import Engine
from duckconfirm.binder.grouping import Grouping
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.measures.record import CELLS
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import Function
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.result import Result
from duckconfirm.sqlgen.template import Sql, sql, verbatim
from duckconfirm.syntax.expressions import (
    AGGREGATES,
    KEYWORDS,
    Identity,
    Item,
    has_word,
    is_column,
    is_star,
    plain_calls,
    unwrapped,
    upper_bound,
)
from duckconfirm.syntax.mentions import Mentions, bare_names
from duckconfirm.syntax.request import SPREADING_FUNCTIONS, Request
from duckconfirm.syntax.selects import ORDERING
from duckconfirm.syntax.tokens import Node, Span, folded, nodes_within, split

_AFTER_COUNTING = ("HAVING", "WINDOW", "QUALIFY", *ORDERING)
# A statement with one of these, outside our SELECT, would undo an order or has no use for it.
_REARRANGES = frozenset(
    {"ORDER", "GROUP", "JOIN", "DISTINCT", "UNION", "EXCEPT", "INTERSECT", "PIVOT", "INSERT"}
) | set(AGGREGATES)
_SORTING_WORDS = {"ASC", "DESC", "NULLS", "FIRST", "LAST"}


@dataclass(frozen=True)
class Key:
    name: str  # in the source and in our steps
    identity: Identity

    @property
    def hidden_name(self) -> str:
        return f"duckconfirm_{self.name}"


class OuterSelect:
    def __init__(self, request: Request, source: Source[Engine]) -> None:
        self._request, self._engine, self._tables = request, source.engine, source.tables
        self._statement, self._clauses = request.statement, request.select.clauses
        self._items = [
            None if nodes[0] is request.nodes[0] else Item.of(nodes, request.statement)
            for nodes in request.select.items
        ]
        self._others = [item for item in self._items if item]
        self._aliases = {folded(item.alias): item for item in self._others if item.alias}
        self._grouping = Grouping(request, self._items, source)
        self._refuse_aggregates()
        for item in self._others:
            self._refuse_many_columns(item.expression)
        self.keys: list[Key] = []
        for span in self._grouping.expressions():
            self._refuse_many_columns(span)
            if self._key_of(span) is None:
                name = source.add("key", request.statement.text(span))
                self.keys.append(Key(name, Identity.of(span, self._tables)))
        self._mentions = Mentions(self._statement, self._tables, [k.identity for k in self.keys])
        self._refuse_results_in_where()
        filtered = {node.name for node in nodes_within(self._clauses.get("WHERE", []))}
        source.aliases += [
            request.statement.text(item.nodes)
            for alias, item in self._aliases.items()
            if alias in filtered and self._key_of(item.expression)
        ]

    @property
    def names_after_counting(self) -> list[str]:
        """The bare names in HAVING, QUALIFY and ORDER BY that are no key or alias."""
        spans = (self._clauses.get(name, []) for name in ("HAVING", "QUALIFY", "ORDER BY"))
        return [
            str(node.name)
            for span in spans
            if not has_word(span, "LAMBDA", "FOR")
            for node in bare_names(span)
            if node.name not in self._aliases
            and not any(_is_inside(node, key) for key, _ in self._mentions.within(span))
        ]

    def order(self, result: Result) -> list[SortKey]:
        clause = self._clauses.get("ORDER BY", [])
        keys = [SortKey.of(key.hidden_name, "ASC", breaks_ties=True) for key in self.keys]
        written = [self._sort_key(part, result.names) for part in split(clause)]
        if self._request.select.quantifier:  # DISTINCT can be ordered only by its own columns
            return written
        if written:
            return result.refined(written, keys)
        is_limited = "LIMIT" in self._clauses or "FETCH" in self._clauses
        return (
            result.default_order(keys, is_limited=is_limited) if _shows_order(self._request) else []
        )

    def _sort_key(self, part: Span, names: Collection[str]) -> SortKey:
        words = [node.key for node in part[1:]]
        is_result_column = part[0].name in names and set(words) <= _SORTING_WORDS
        if not is_result_column:
            return SortKey(verbatim(self._with_keys(part, names)))
        direction = next((word for word in words if word in ("ASC", "DESC")), None)
        return SortKey(" ".join([self._statement.typed(part[:1]), *words]), part[0].name, direction)

    def around(
        self, rows: Sql, result: Result, order: Sequence[SortKey], *, filtered: bool = False
    ) -> Sql:
        """The SELECT over our rows, which have the result's outputs and each key's hidden name."""
        self._refuse_lost_columns(result.names)
        spread = list(map(self._engine.dialect.identifier, result.columns))
        quantifier = self._with_keys(self._request.select.quantifier, result.names)
        written = [name for name in self._clauses if name in _AFTER_COUNTING]
        clauses = {name: self.clause(name, result.names) for name in written}
        if order:
            clauses["ORDER BY"] = ", ".join(key.sql for key in order)
        if filtered:
            clauses.pop("HAVING", None)
        return sql(
            """
            SELECT {quantifier}{items}
            FROM (
              {rows}
            ) AS duckconfirm_result
            {clauses}
            """,
            quantifier=f"{verbatim(quantifier)} " if quantifier else "",
            items=[verbatim(self._item(i, result.columns)) if i else spread for i in self._items],
            rows=rows,
            clauses="\n".join(
                f"{'WHERE' if name == 'HAVING' else name} {clauses[name]}"
                for name in sorted(clauses, key=lambda name: name in ORDERING[1:])
            ),
        )

    def clause(self, name: str, columns: Collection[str]) -> str:
        return verbatim(self._with_keys(self._clauses.get(name, []), columns))

    def upper_bound(self, name: str) -> float | None:
        """A number that HAVING keeps this result column at or below."""
        having = self._clauses.get("HAVING", [])
        if not having or name not in self.names_after_counting:
            return None
        return upper_bound(name, having, self._statement)

    @property
    def top_rows(self) -> int | None:
        """How many, if it keeps the first few rows by result columns and computes nothing else."""
        limit, order, having = (self._clauses.get(n, []) for n in ("LIMIT", "ORDER BY", "HAVING"))
        keeps_first_rows = len(limit) == 1 and limit[0].is_whole_number
        drops_other_rows = self._request.select.quantifier or any(
            name in self._clauses for name in ("OFFSET", "FETCH", "QUALIFY")
        )
        if not keeps_first_rows or drops_other_rows or self._request.may_be_correlated:
            return None
        orders_by_names = all(part[0].name and part[0].key != "ALL" for part in split(order))
        reads_more = has_word([*order, *having], "OVER", "SELECT", "FROM", "COLUMNS", "#")
        lists_only_keys = all(self._key_of(item.expression) for item in self._others)
        is_plain = orders_by_names and lists_only_keys and not reads_more
        return int(self._statement.typed(limit)) if is_plain else None

    @property
    def is_bare(self) -> bool:
        """Whether it is the whole query, and lists only keys beside the call."""
        statement, nodes = self._statement, self._request.select.nodes
        is_whole = statement.verb in ("SELECT", "FROM", "WITH") and nodes[-1] is statement.nodes[-1]
        return is_whole and all(self._key_of(item.expression) for item in self._others)

    def _key_of(self, span: Span) -> Key | None:
        identity = Identity.of(span, self._tables)
        return next((key for key in self.keys if key.identity.matches(identity)), None)

    def _item(self, item: Item, columns: Collection[str]) -> str:
        typed, expression = self._statement.typed(item.expression), unwrapped(item.expression)
        name = item.alias or (
            expression[-1].text if is_column(expression) else self._engine.column_name(typed)
        )
        if folded(name) in columns:
            raise Error(
                f"{self._request.title} returns a column named {name}, so `{typed}` needs another "
                f"name, as in `{typed} AS my_{name.lower()}`."
            )
        key = self._key_of(expression)
        value = key.hidden_name if key else self._with_keys(item.expression, ())
        return f"{value} AS {self._engine.dialect.identifier(name)}"

    def _with_keys(self, span: Span, preferred: Collection[str]) -> str:
        """The text, with each mention of a key replaced. A preferred name keeps its meaning."""
        found = [
            (mention, self.keys[number].hidden_name)
            for mention, number in self._mentions.within(span)
            if not (preferred and self._names_result(mention, preferred))
        ]
        if preferred:
            found += self._aliased_keys(span, [mention for mention, _ in found])
        return self._statement.text(span, replacing=sorted(found, key=lambda f: f[0][0].start))

    def _names_result(self, span: Span, columns: Collection[str]) -> bool:
        return len(span) == 1 and (span[0].name in columns or span[0].name in self._aliases)

    def _aliased_keys(self, span: Span, taken: list[Span]) -> Iterator[tuple[Span, str]]:
        keys = {
            alias: key
            for alias, item in self._aliases.items()
            if (key := self._key_of(item.expression))
        }
        aliases = Mentions(self._statement, (), [Identity.of_column(alias) for alias in keys])
        for mention, number in aliases.within(span):
            if not any(_is_inside(mention[0], other) for other in taken):
                yield mention, list(keys.values())[number].hidden_name

    @property
    def _spans_after_counting(self) -> list[Span]:
        clauses = (self._clauses.get(name, []) for name in _AFTER_COUNTING if name != "WINDOW")
        return [*(item.expression for item in self._others), *clauses]

    def _refuse_lost_columns(self, columns: Collection[str]) -> None:
        """Explain a source column or a measure that is named where only the result is left."""
        if self._request.may_be_correlated:
            return
        for span in self._spans_after_counting:
            if has_word(span, "LAMBDA", "FOR"):  # these bring names of their own
                continue
            keys = [mention for mention, _ in self._mentions.within(span)]
            for node in bare_names(span):
                is_known = self._names_result([node], columns) or node.key in KEYWORDS
                if not is_known and not any(_is_inside(node, key) for key in keys):
                    self._refuse_lost_column(node)

    def _refuse_results_in_where(self) -> None:
        where = self._clauses.get("WHERE", [])
        if self._request.may_be_correlated or has_word(where, "LAMBDA", "FOR"):
            return
        for node in bare_names(where):
            is_result = node.name in self._engine.catalogue or node.name in CELLS
            if (
                is_result
                and node.name not in self._aliases
                and not self._grouping.is_in_source([node])
            ):
                raise Error(
                    f"{node.text} is a result of {self._request.title}, but WHERE chooses the rows "
                    "that are counted. To choose among the results, use HAVING."
                )

    def _refuse_lost_column(self, node: Node) -> None:
        typed, title = self._statement.typed([node]), self._request.title
        if self._grouping.is_in_source([node]):
            raise Error(
                f"`{typed}` is not a result column of {title}, so it must be in GROUP BY. "
                "To choose the rows that are counted, use WHERE."
            )
        if node.name in self._engine.catalogue.functions:
            raise Error(f"{title} has no column {typed} yet. Add `measures := ['{node.name}']`.")

    def _refuse_many_columns(self, span: Span) -> None:
        if is_star(unwrapped(span)) or columns_calls(span):
            raise Error(
                f"`{self._statement.typed(span)}` cannot stand beside {self._request.title}. "
                "Name each GROUP BY key instead."
            )

    def _refuse_aggregates(self) -> None:
        for call in (call for span in self._spans_after_counting for call in plain_calls(span)):
            if self._is_aggregate(str(call[0].name), len(split(call[1].items))):
                raise Error(
                    f"`{self._statement.typed(call)}` cannot share a SELECT with "
                    f"{self._request.title}, which is the only aggregate allowed there. Use its "
                    "result columns, such as n11, add `measures := [...]`, or join a second query."
                )

    def _is_aggregate(self, name: str, argument_count: int) -> bool:
        engine = self._engine
        if name in engine.catalogue.functions:
            function = Function.named(name, Formulas(engine.catalogue, engine.dialect))
            return function.is_aggregate(argument_count)
        return name in SPREADING_FUNCTIONS or name in engine.aggregate_names()


def _shows_order(request: Request) -> bool:
    """Whether the order of the SELECT's rows would reach the user, or decide which are kept."""
    select, statement = request.select, request.statement
    if "LIMIT" in select.clauses or "FETCH" in select.clauses:
        return True
    if statement.is_stored or request.may_be_correlated:
        return False
    read_first = [select.nodes, *(cte.nodes for ctes in request.scope for cte in ctes)]
    ours = {node for span in read_first for node in nodes_within(span)}
    return not any(n.key in _REARRANGES for n in nodes_within(statement.nodes) if n not in ours)


def _is_inside(node: Node, span: Span) -> bool:
    return span[0].start <= node.start < span[-1].end
