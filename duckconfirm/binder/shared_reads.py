"""What must be read once for a whole statement, before any source in it is looked at.

A source is read by queries of its own, each of which would take its own copy of a CTE. And even
asking for a pipe's columns uses up its first rows.
"""

from collections import Counter
from collections.abc import Iterator

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.scope import ctes_read, in_scope
from duckconfirm.errors import Error
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.selects import Cte, file_alias, table_references
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Kind, Span, folded, key_at, spans_within, split


def used_up(what: str) -> Error:
    return Error(
        f"Expanding this query would use up its {what}, which can be read only once. "
        f"Read the {what.split()[-1]} into a table first."
    )


class SharedReads:
    def __init__(self, statement: Statement, engine: Engine) -> None:
        self._statement, self._engine = statement, engine
        self._held: set[int] = set()  # by where each CTE starts

    def hold_pipes(self) -> None:
        for table, _ in table_references(self._statement.nodes):
            if any(map(self._engine.is_pipe, [table[0].text, *self._paths(table)])):
                if not self._engine.runs_now:
                    raise used_up("pipe")
                rows = self._engine.hold(f"SELECT * FROM {self._statement.text(table)}")
                self._statement.replace(table, f"({rows})")

    def type_files(self, request: Request) -> None:
        """By default DuckDB types a CSV file by its first rows, and rounds a later fraction."""
        scope = ctes_read(request, [request.select.nodes])
        for span in [request.select.nodes, *(cte.nodes for ctes in scope for cte in ctes)]:
            for table, has_alias in table_references(span):
                path = table[0].text.strip("'")
                is_bare = len(table) == 1 and table[0].kind in (Kind.LITERAL, Kind.QUOTED_NAME)
                if not is_bare or self._statement.is_replaced(table):
                    continue
                if typed := self._engine.whole_file_types(path):
                    alias = self._statement.dialect.identifier(file_alias(path))
                    self._statement.replace(table, typed if has_alias else f"{typed} AS {alias}")

    def hold_ctes(self, request: Request) -> None:
        """Those that the request reads and that have another reader, as DuckDB would hold them."""
        scope = ctes_read(request, [request.select.nodes]) if self._engine.runs_now else ()
        readers = Counter(self._tables_named(self._statement.nodes)) if scope else Counter[str]()
        for depth, ctes in enumerate(scope):
            for at, cte in enumerate(ctes):
                own = Counter(self._tables_named(cte.nodes[-1:]))[cte.name]
                if readers[cte.name] - own > 1 and self._may_be_held(cte):
                    name = self._statement.typed(cte.nodes[:1])
                    visible = (*scope[:depth], ctes[: at + 1])
                    query = in_scope(f"SELECT * FROM {name}", visible, request)
                    if self._engine.binds(query):  # or else it names an outer query's columns
                        self._statement.replace(
                            cte.nodes, f"{name} AS ({self._engine.hold(query)})"
                        )
                    self._held.add(cte.nodes[0].start)

    def _may_be_held(self, cte: Cte) -> bool:
        is_inlined = any(node.key == "NOT" for node in cte.nodes)
        return cte.nodes[0].start not in self._held and not is_inlined

    def _tables_named(self, span: Span) -> Iterator[str]:
        """Every word that may name a table. One too many only costs time."""
        for inner in spans_within(span):
            for at, node in enumerate(inner):
                is_definition = key_at(inner, at + 1) == "AS" and key_at(inner, at + 2) in (
                    "(",
                    "MATERIALIZED",
                )
                is_column_list = key_at(inner, at + 1) == "(" and key_at(inner, at + 2) == "AS"
                is_qualified = "." in (key_at(inner, at - 1), key_at(inner, at + 1))
                if not (is_definition or is_column_list or is_qualified):
                    yield folded(node.text).strip("'")

    def _paths(self, table: Span) -> list[str]:
        """The files that a table reference names."""
        argument = split(table[1].items)[0] if len(table) == 2 and table[1].items else table
        if len(argument) == 1 and argument[0].kind in (Kind.LITERAL, Kind.QUOTED_NAME):
            return [argument[0].text.strip("'")]
        query = f"SELECT {self._statement.text(argument)}"
        if not str(table[0].name).startswith("read_") or not self._engine.binds(query):
            return []
        found = self._engine.rows(query)[0][0]
        return [p for p in (found if isinstance(found, list) else [found]) if isinstance(p, str)]
