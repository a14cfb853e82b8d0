"""One statement of the user's, and the edits that we make to its text."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.syntax.tokens import (
    Kind,
    Node,
    Span,
    folded,
    key_at,
    names_called_in,
    nodes_within,
    read,
    split,
)

_CREATE_MODIFIERS = ("OR", "REPLACE", "TEMP", "TEMPORARY", "GLOBAL", "LOCAL", "RECURSIVE")


class Statement:
    def __init__(self, script: str, nodes: Span, start: int, end: int, dialect: Dialect) -> None:
        self.script, self.nodes, self.dialect = script, nodes, dialect
        self.start, self.end = start, end
        self.lacks_values = False  # for its parameters, as in PREPARE
        self._edits: list[tuple[int, int, str]] = []  # in order, and never overlapping

    @staticmethod
    def all_in(script: str, dialect: Dialect) -> list[Statement]:
        """The script's statements. Each takes in the comments before it, and its semicolon."""
        statements, start, first = [], 0, 0
        nodes = read(script, dialect)
        for position, node in enumerate(nodes):
            if node.key == ";":
                if position > first:
                    statements.append(
                        Statement(script, nodes[first:position], start, node.end, dialect)
                    )
                    start = node.end
                first = position + 1
        if first < len(nodes):
            statements.append(Statement(script, nodes[first:], start, len(script), dialect))
        elif statements:
            statements[-1].end = len(script)
        return statements

    @property
    def verb(self) -> str:
        return key_at(self.nodes, 0)

    @property
    def creates(self) -> str:
        """What a CREATE statement makes: TABLE, VIEW, MACRO and so on."""
        if self.verb != "CREATE":
            return ""
        return next((n.key for n in self.nodes[1:] if n.key not in _CREATE_MODIFIERS), "")

    @property
    def creates_macro(self) -> bool:
        return self.creates in ("MACRO", "FUNCTION")

    @property
    def macro_parameters(self) -> list[Node]:
        """The parameter names of the macro that it creates, over all its overloads."""
        lists = [
            node
            for position, node in enumerate(self.nodes)
            if self.creates_macro and node.key == "(" and key_at(self.nodes, position + 1) == "AS"
        ]
        names = {part[0].name: part[0] for node in lists for part in split(node.items)}
        return list(names.values())

    @cached_property
    def names_called(self) -> Counter[str]:
        return names_called_in(self.nodes)

    @property
    def is_stored(self) -> bool:
        """Whether its SQL is kept to be run later, perhaps by a client without us."""
        return self.creates == "VIEW" or self.creates_macro

    @property
    def is_temporary(self) -> bool:
        return any(node.key in ("TEMP", "TEMPORARY") for node in self.nodes[1:4])

    @property
    def runs_now(self) -> bool:
        if self.verb == "EXPLAIN":
            options = [*self.nodes[1:2], *self.nodes[1].items]
            is_kept = any(n.key in ("VIEW", "MACRO", "FUNCTION", "PREPARE") for n in self.nodes)
            return any(node.key in ("ANALYZE", "ANALYSE") for node in options) and not is_kept
        return not self.is_stored and self.verb not in ("PREPARE", "DESCRIBE")

    @property
    def is_edited(self) -> bool:
        return bool(self._edits)

    @property
    def sql(self) -> str:
        return self._between(self.start, self.end)

    def typed(self, span: Span) -> str:
        """The span as the user typed it."""
        return self.script[span[0].start : span[-1].end]

    def text(self, span: Span, replacing: Sequence[tuple[Span, str]] = ()) -> str:
        """The span with the edits made so far, and with these parts, in order, replaced."""
        if not span:
            return ""
        pieces, start = [], span[0].start
        for part, sql in replacing:
            earlier = self._first_edit(part[0].start)
            if earlier and self._edits[earlier - 1][1] > part[0].start:
                continue  # it went with an edit around it
            pieces += [self._between(start, part[0].start), sql]
            start = part[-1].end
        return "".join([*pieces, self._between(start, span[-1].end)])

    def is_replaced(self, span: Span) -> bool:
        last = self._first_edit(span[0].start + 1)
        return bool(last) and self._edits[last - 1][1] > span[0].start

    def append(self, span: Span, sql: str) -> None:
        self.replace(span, self.text(span) + sql)

    def replace(self, span: Span, sql: str) -> None:
        """Put new text in the span's place, in place of any edits within it too."""
        start, end = span[0].start, span[-1].end
        self._edits[self._first_edit(start) : self._first_edit(end)] = [(start, end, sql)]

    def parameters(self) -> dict[Node, str]:
        """Each parameter marker with its name, which for `?` is its number."""
        markers = (node for node in nodes_within(self.nodes) if node.kind is Kind.PARAMETER)
        highest, names = 0, {}
        for marker in sorted(markers, key=lambda node: node.start):
            name = names[marker] = folded(marker.text) or str(highest + 1)
            highest = max(highest, int(name)) if name.isascii() and name.isdigit() else highest
        return names

    def number_parameters(self) -> None:
        """Write each `?` by its number, so that text can be moved and repeated."""
        for marker, name in self.parameters().items():
            if self.script[marker.start] == "?":
                self.replace([marker], self.dialect.parameter.format(name))

    def _first_edit(self, position: int) -> int:
        return bisect_left(self._edits, position, key=lambda edit: edit[0])

    def _between(self, start: int, end: int) -> str:
        pieces = []
        for edit_start, edit_end, sql in self._edits[
            self._first_edit(start) : self._first_edit(end)
        ]:
            pieces += [self.script[start:edit_start], sql]
            start = edit_end
        return "".join([*pieces, self.script[start:end]])
