"""The expressions that a GROUP BY beside CONFIRM stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.measures.record import CELLS
from duckconfirm.syntax.expressions import Item, has_word
from duckconfirm.syntax.mentions import bare_names
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.tokens import Kind, Span, folded, key_at, split

_LABELS = ("x", "y", "x_column", "y_column", "candidate", "value", "n")


@dataclass(frozen=True)
class Grouping:
    request: Request
    items: Sequence[Item | None]  # the select list, with None in CONFIRM's place
    source: Source[Engine]

    def expressions(self) -> Iterator[Span]:
        for entry in split(self.request.select.clauses.get("GROUP BY", [])):
            lone_key = entry[0].key if len(entry) == 1 else None
            if _makes_several_groupings(entry):
                raise Error(
                    f"{self.request.title} cannot go with `{self.request.statement.typed(entry)}`. "
                    "Write a query for each grouping, and join them with UNION ALL BY NAME."
                )
            if lone_key in ("ALL", "*"):
                yield from (item.expression for item in self.items if item and self._is_key(item))
            elif lone_key == "(" and not entry[0].is_subquery:
                yield from map(self._resolved, split(entry[0].items))
            else:
                yield self._resolved(entry)

    def is_in_source(self, span: Span) -> bool:
        return self.source.binds(self.request.statement.text(span))

    def _is_key(self, item: Item) -> bool:
        """Under GROUP BY ALL, an item is a key unless it is constant or reads the result."""
        span = item.expression
        if has_word(span, "OVER") or (len(span) == 1 and span[0].kind is Kind.LITERAL):
            return False
        aliases = (
            folded(other.alias)
            for other in self.items
            if other and other.alias and other is not item
        )
        result_names = {*_LABELS, *CELLS, *self.source.engine.catalogue.definitions, *aliases}
        may_read_result = any(node.name in result_names for node in bare_names(span))
        return not may_read_result or self.is_in_source(span)

    def _resolved(self, entry: Span) -> Span:
        """What a position or an alias stands for. A source column beats an alias."""
        if len(entry) > 1:
            return entry
        if entry[0].is_whole_number:
            item = dict(enumerate(self.items, start=1)).get(int(entry[0].text))
            if item is None:
                raise Error(
                    f"GROUP BY {entry[0].text} names no key of the select list. "
                    "Name the column instead."
                )
            return item.expression
        for item in self.items:
            if item and item.alias and folded(item.alias) == entry[0].name:
                return entry if self.is_in_source(entry) else item.expression
        return entry


def _makes_several_groupings(entry: Span) -> bool:
    first, last = entry[0].key, (key_at(entry, len(entry) - 2), entry[-1].key)
    is_call = first in ("ROLLUP", "CUBE", "GROUPING") and len(entry) > 1
    return is_call or last in (("WITH", "ROLLUP"), ("WITH", "CUBE"))
