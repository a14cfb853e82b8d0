"""The user's FROM and WHERE, as a query with columns of our naming."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count

from duckconfirm.errors import Error
from duckconfirm.syntax.expressions import has_word
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.selects import Cte, table_names
from duckconfirm.syntax.tokens import Kind, Span, folded, nodes_within

_FILTERS = ("WHERE", "USING SAMPLE")


class Source:
    def __init__(self, request: Request) -> None:
        self._request, self._clauses = request, request.select.clauses
        script = request.statement.script.lower()
        # The only name of ours that the user's text can see.
        names = (f"duckconfirm_source{suffix or ''}" for suffix in count())
        self.name = next(name for name in names if name not in script)
        self.tables = table_names(self._clauses.get("FROM", []))
        self.expressions: dict[str, str] = {}
        self.aliases: list[str] = []  # select items that WHERE may name
        self.is_correlated = False
        self._added: Counter[str] = Counter()
        self._replacement: str | None = None
        self._probes_outer_tables = False
        # A parameter without a value is NULL, and would leave a probe no rows to judge by.
        self._probes_filters = not request.statement.lacks_values or not any(
            node.kind is Kind.PARAMETER for node in nodes_within(self._clauses.get("WHERE", []))
        )

    def add(self, prefix: str, expression: str) -> str:
        """Read one more expression, and return the name of its column."""
        name = f"{prefix}{self._added[prefix]}"
        self._added[prefix] += 1
        self.expressions[name] = expression
        return name

    def replace_by(self, query: str) -> None:
        """Read rows already taken from the source, in place of the source."""
        self._replacement = query

    def find_outer_names(self, binds: Callable[[str], bool]) -> None:
        """Make probes work even if the source names columns of an outer query."""
        everything = f"SELECT * FROM {self.name}"
        if not self._request.may_be_correlated or binds(self.probe(everything)):
            return
        self.is_correlated, self._probes_filters = True, False
        if not binds(self.probe(everything)):
            self._probes_outer_tables = True
            self._probes_filters = not self._request.statement.macro_parameters

    def around(self, query: str) -> str:
        """The query, with the source defined for it."""
        if self._replacement is not None:
            return f"WITH {self.name} AS ({self._replacement})\nSELECT * FROM (\n{query}\n)"
        return self._defined_as(self._rows(_FILTERS), query)

    def probe(self, query: str) -> str:
        """A whole statement that runs the query on the source."""
        if self._replacement is not None:
            return self.around(query)
        is_filtered = self._probes_filters and self.is_correlated == self._probes_outer_tables
        rows = self._rows(_FILTERS if is_filtered else ())
        if self._probes_outer_tables:
            rows = self._for_each_outer_row(rows)
        return self._in_scope(self._defined_as(rows, query))

    def select_only(self, items: Sequence[str]) -> str:
        """A whole statement for these items over the FROM clause."""
        return self._in_scope(self._select(items, ()))

    def _defined_as(self, rows: str, query: str) -> str:
        aliases = [f"alias{position}" for position in range(len(self.aliases))]
        names = ", ".join([*self.expressions, *aliases])
        hint = self._request.statement.dialect.not_materialized
        return f"WITH {self.name}({names}) AS {hint}({rows})\nSELECT * FROM (\n{query}\n)"

    def _rows(self, filters: Sequence[str]) -> str:
        return self._select([*self.expressions.values(), *self.aliases], filters)

    def _select(self, items: Sequence[str], filters: Sequence[str]) -> str:
        used = {"FROM", *filters}
        if has_word(self._request.nodes, "OVER"):
            used.add("WINDOW")
        tail = (
            f" {name} {self._request.statement.text(nodes)}"
            for name in ("FROM", "WHERE", "WINDOW", "USING SAMPLE")
            if name in used and (nodes := self._clauses.get(name))
        )
        return f"SELECT {', '.join(items)}{''.join(tail)}"

    def _for_each_outer_row(self, rows: str) -> str:
        statement = self._request.statement
        outer = [statement.text(tables) for tables in self._request.outer_tables]
        if parameters := statement.macro_parameters:
            nulls = ", ".join(f"NULL AS {statement.typed([name])}" for name in parameters)
            outer.insert(0, f"(SELECT {nulls})")
        for tables in reversed(outer):
            rows = f"SELECT {self.name}_row.* FROM {tables}, LATERAL ({rows}) AS {self.name}_row"
        return rows

    def _in_scope(self, query: str) -> str:
        """After the CTEs that the SELECT reads, directly or through others."""
        mentioned = _names(self._request.select.nodes)
        if self._probes_outer_tables:
            mentioned.update(*map(_names, self._request.outer_tables))
        for ctes in reversed(self._request.scope):
            needed: list[Cte] = []
            for cte in reversed(ctes):
                if cte.name in mentioned:
                    needed.insert(0, cte)
                    mentioned |= _names(cte.nodes)
            if writer := next((cte for cte in needed if cte.writes), None):
                raise Error(
                    f"{self._request.title} cannot read the CTE {writer.name}, which changes data. "
                    "Run that as a statement of its own first."
                )
            if needed:
                definitions = ", ".join(self._request.statement.text(cte.nodes) for cte in needed)
                recursive = "RECURSIVE " * needed[0].is_recursive
                query = f"WITH {recursive}{definitions} SELECT * FROM ({query})"
        return query


def _names(span: Span) -> set[str]:
    # A table function can name a CTE in a string.
    return {folded(node.text).strip("'") for node in nodes_within(span)}
