"""The user's FROM and WHERE, as a query with columns of our naming."""

from collections.abc import Sequence
from itertools import count

from duckconfirm.errors import Error
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.selects import Cte
from duckconfirm.syntax.tokens import Span, nodes_within


class Source:
    def __init__(self, request: Request) -> None:
        self._request = request
        script = request.statement.script.lower()
        # The only name of ours that the user's text can see.
        names = (f"duckconfirm_source{suffix or ''}" for suffix in count())
        self.name = next(name for name in names if name not in script)
        self.expressions: dict[str, str] = {}
        self.aliases: list[str] = []  # select items that WHERE may name
        self.is_correlated = False
        self._replacement: str | None = None

    @property
    def tables(self) -> set[str | None]:
        """Every name in the FROM clause, which takes in the tables and their aliases."""
        return {node.name for node in nodes_within(self._request.select.clauses.get("FROM", []))}

    def add(self, prefix: str, expression: str) -> str:
        """Read one more expression, and return the name of its column."""
        name = f"{prefix}{sum(n.rstrip('0123456789') == prefix for n in self.expressions)}"
        self.expressions[name] = expression
        return name

    def replace_by(self, query: str) -> None:
        """Read rows already taken from the source, in place of the source."""
        self._replacement = query

    def around(self, query: str, *, alone: bool = False) -> str:
        """The query, with the source defined for it. Alone, it cannot see an outer query."""
        if self._replacement is not None:
            return f"WITH {self.name} AS ({self._replacement})\nSELECT * FROM (\n{query}\n)"
        aliases = [f"alias{position}" for position in range(len(self.aliases))]
        names = ", ".join([*self.expressions, *aliases])
        filters = () if alone and self.is_correlated else ("WHERE", "USING SAMPLE")
        rows = self._select([*self.expressions.values(), *self.aliases], filters)
        hint = self._request.statement.dialect.not_materialized
        return f"WITH {self.name}({names}) AS {hint}({rows})\nSELECT * FROM (\n{query}\n)"

    def probe(self, query: str) -> str:
        """A whole statement that runs the query on the source."""
        sql = self.around(query, alone=True)
        return sql if self._replacement is not None else self._in_scope(sql)

    def select_only(self, items: Sequence[str]) -> str:
        """A whole statement for these items over the FROM clause."""
        return self._in_scope(self._select(items, ()))

    def _select(self, items: Sequence[str], filters: Sequence[str]) -> str:
        clauses, text = self._request.select.clauses, self._request.statement.text
        tail = (f" {name} {text(clauses[name])}" for name in ("FROM", *filters) if name in clauses)
        return f"SELECT {', '.join(items)}{''.join(tail)}"

    def _in_scope(self, query: str) -> str:
        """After the CTEs that the SELECT reads, directly or through others."""
        mentioned = _names(self._request.select.nodes)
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
    return {node.text.lower().strip("'") for node in nodes_within(span)}
