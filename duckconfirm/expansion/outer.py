"""The user's SELECT around our result: its keys, other items, HAVING, QUALIFY and ORDER BY."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from duckconfirm.errors import Error
from duckconfirm.expansion.engine import Engine
from duckconfirm.expansion.source import Source
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import Function
from duckconfirm.syntax.expressions import Identity, Item, has_word, is_column, unwrapped
from duckconfirm.syntax.request import SPREADING_FUNCTIONS, Request
from duckconfirm.syntax.selects import ORDERING
from duckconfirm.syntax.tokens import Kind, Span, key_at, spans_within, split

_AFTER_COUNTING = ("HAVING", "WINDOW", "QUALIFY", *ORDERING)
_ARITHMETIC = frozenset("+-*/%^|&:")


@dataclass(frozen=True)
class Key:
    name: str  # in the source and in our steps
    identity: Identity
    length: int  # in nodes, as written

    @property
    def hidden_name(self) -> str:
        return f"duckconfirm_{self.name}"


class OuterSelect:
    def __init__(self, request: Request, source: Source, engine: Engine) -> None:
        self._request, self._source, self._engine = request, source, engine
        self._statement, self._clauses = request.statement, request.select.clauses
        self._tables = source.tables
        self._items = [Item.of(nodes, request.statement) for nodes in request.select.items]
        self._others = [item for item in self._items if list(item.nodes) != list(request.nodes)]
        self._refuse_aggregates()
        self.keys: list[Key] = []
        for span in self._grouping():
            if self._key_of(span) is None:
                name = source.add("key", request.statement.text(span))
                self.keys.append(Key(name, Identity.of(span, self._tables), len(unwrapped(span))))
        self._aliased = [i for i in self._others if i.alias and self._key_of(i.expression)]
        filtered = {
            node.name for span in spans_within(self._clauses.get("WHERE", [])) for node in span
        }
        source.aliases += [
            request.statement.text(item.nodes)
            for item in self._aliased
            if str(item.alias).lower() in filtered
        ]

    def around(self, result: str, columns: Collection[str], *, filtered: bool = False) -> str:
        """The SELECT over our result, which has the columns and each key's hidden name."""
        items = [text for item in self._items for text in self._item(item, columns)]
        quantifier = self._with_keys(self._request.select.quantifier, columns)
        tail = "".join(
            f"\n{'WHERE' if name == 'HAVING' else name} {self.clause(name, columns)}"
            for name in self._clauses
            if name in _AFTER_COUNTING and not (filtered and name == "HAVING")
        )
        selected = f"SELECT {quantifier + ' ' if quantifier else ''}{', '.join(items)}"
        return f"{selected}\nFROM (\n{result}\n) AS duckconfirm_result{tail}"

    def clause(self, name: str, columns: Collection[str]) -> str:
        return self._with_keys(self._clauses.get(name, []), columns)

    @property
    def takes_top_rows(self) -> bool:
        """Whether it keeps the first few rows by result columns, and computes nothing else."""
        clauses = self._clauses
        limit, order = clauses.get("LIMIT", []), clauses.get("ORDER BY", [])
        return (
            len(limit) == 1
            and limit[0].text.isdigit()
            and bool(order)
            and not {"OFFSET", "FETCH", "QUALIFY"} & clauses.keys()
            and not self._request.select.quantifier
            and all(self._key_of(item.expression) for item in self._others)
            and all(part[0].name and part[0].key != "ALL" for part in split(order))
            and not has_word(
                [*order, *clauses.get("HAVING", [])], "OVER", "SELECT", "FROM", "COLUMNS"
            )
        )

    def _grouping(self) -> Iterator[Span]:
        entries = split(self._clauses.get("GROUP BY", []))
        for entry in entries:
            if (
                (key_at(entry, 0) in ("ROLLUP", "CUBE", "GROUPING")
                and len(entry) > 1)
                or has_word(entry[1:][-1:], "ROLLUP", "CUBE")
            ):
                raise Error(
                    f"{self._request.title} cannot go with `{self._statement.typed(entry)}`. "
                    "Write a query for each grouping, and join them with UNION ALL BY NAME."
                )
            if len(entry) == 1 and entry[0].key in ("ALL", "*"):
                yield from (i.expression for i in self._others if not has_word(i.nodes, "OVER"))
            elif len(entry) == 1 and entry[0].key == "(" and not entry[0].is_subquery:
                yield from map(self._resolved, split(entry[0].items))
            else:
                yield self._resolved(entry)

    def _resolved(self, entry: Span) -> Span:
        """The expression that a position or an alias stands for. A source column beats an alias."""
        if len(entry) == 1 and entry[0].kind is Kind.LITERAL and entry[0].text.isdigit():
            item = dict(enumerate(self._items, start=1)).get(int(entry[0].text))
            if item not in self._others or item is None:
                raise Error(
                    f"GROUP BY {entry[0].text} names no key of the select list. Name the column instead."
                )
            return item.expression
        for item in self._others:
            if len(entry) == 1 and item.alias and item.alias.lower() == entry[0].name:
                in_source = self._engine.binds(
                    self._source.select_only([self._statement.text(entry)])
                )
                return entry if in_source else item.expression
        return entry

    def _key_of(self, span: Span) -> Key | None:
        identity = Identity.of(span, self._tables)
        return next((key for key in self.keys if key.identity.matches(identity)), None)

    def _item(self, item: Item, columns: Collection[str]) -> list[str]:
        quoted, typed = self._engine.dialect.identifier, self._statement.typed(item.expression)
        if item not in self._others:
            return [quoted(column) for column in columns]
        expression = unwrapped(item.expression)
        key = self._key_of(expression)
        name = item.alias or (
            expression[-1].text if is_column(expression) else self._engine.column_name(typed)
        )
        if key is None and (expression[-1].key == "*" or key_at(expression, 0) in ("*", "COLUMNS")):
            raise Error(
                f"`{typed}` cannot stand beside {self._request.title}. Name the GROUP BY keys instead."
            )
        if name.lower() in columns:
            raise Error(
                f"{self._request.title} returns a column named {name}, so `{typed}` needs another "
                f"name, as in `{typed} AS my_{name.lower()}`."
            )
        is_source_column = is_column(expression) and self._statement.text(
            expression
        ).lower() not in (*columns, "true", "false", "null")
        if (
            key is None
            and is_source_column
            and expression[-1].name not in columns
            and not expression[-1].key.startswith("CURRENT_")
        ):
            raise Error(
                f"`{typed}` stands beside {self._request.title}, so it must be in GROUP BY too."
            )
        return [
            f"{key.hidden_name if key else self._with_keys(item.expression, ())} AS {quoted(name)}"
        ]

    def _with_keys(self, span: Span, preferred: Collection[str]) -> str:
        """The text, with each mention of a key replaced. A preferred name keeps its meaning."""
        aliases = {item.alias.lower(): item for item in self._others if item.alias}
        found: list[tuple[Span, str]] = []
        for inner in spans_within(span, subqueries=False):
            position = 0
            while position < len(inner):
                mention, key = self._mention_at(inner, position)
                name = mention[0].name if len(mention) == 1 else None
                if name in aliases and preferred:
                    key = self._key_of(aliases[str(name)].expression)
                is_new = not any(s[0].start <= mention[0].start < s[-1].end for s, _ in found)
                if key and is_new and name not in preferred:
                    found.append((mention, key.hidden_name))
                position += len(mention)
        return self._statement.text(span, replacing=sorted(found, key=lambda f: f[0][0].start))

    def _mention_at(self, span: Span, start: int) -> tuple[Span, Key | None]:
        """The longest key that starts here, or else just this node."""
        longest = max((key.length for key in self.keys), default=0)
        before = key_at(span, start - 1)
        # Qualifiers can make a mention longer than the key as written.
        for end in range(min(len(span), start + 3 * longest), start, -1):
            mention, after = span[start:end], key_at(span, end)
            is_atom = is_column(mention) or (len(mention) <= 2 and mention[-1].key == "(")
            is_whole = (
                before not in (".", ":") and after not in (".", "(") and mention[0].key != "("
            )
            if is_whole and (is_atom or not {before, after} & _ARITHMETIC):
                if mention[0].kind is not Kind.LITERAL or len(mention) > 1:
                    if key := self._key_of(mention):
                        return mention, key
        return span[start : start + 1], None

    def _refuse_aggregates(self) -> None:
        spans = [item.nodes for item in self._others]
        spans += [self._clauses.get(name, []) for name in _AFTER_COUNTING]
        for inner in (inner for span in spans for inner in spans_within(span, subqueries=False)):
            for position, node in enumerate(inner):
                if (
                    not node.name
                    or key_at(inner, position + 1) != "("
                    or node.key in ("IN", "AND", "OR", "NOT", "OVER")
                ):
                    continue
                is_window = "OVER" in (key_at(inner, position + 2), key_at(inner, position + 4))
                if not is_window and self._is_aggregate(
                    node.name, len(split(inner[position + 1].items))
                ):
                    raise Error(
                        f"`{self._statement.typed(inner[position : position + 2])}` cannot share a "
                        f"SELECT with {self._request.title}, which is the only aggregate allowed there. "
                        "Use its result columns, such as n11, add `measures := [...]`, or join a second query."
                    )

    def _is_aggregate(self, name: str, argument_count: int) -> bool:
        engine = self._engine
        if name in SPREADING_FUNCTIONS:
            return True
        if name in engine.catalogue.functions:
            return Function.named(name, Formulas(engine.catalogue, engine.dialect)).is_aggregate(
                argument_count
            )
        return name in engine.aggregate_names()
