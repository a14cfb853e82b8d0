"""The user's FROM and WHERE, as a query with columns of our naming. All reading goes through it."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from duckconfirm.binder.engine import Described, Engine, Rereading
from duckconfirm.binder.scope import ctes_read, in_scope
from duckconfirm.binder.shared_reads import used_up
from duckconfirm.errors import Error
from duckconfirm.sqlgen.steps import with_steps
from duckconfirm.sqlgen.template import Sql, Step, revealed, sql, verbatim
from duckconfirm.syntax.calls import Scope
from duckconfirm.syntax.expressions import has_word
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.selects import parquet_path, table_names
from duckconfirm.syntax.tokens import Kind, names_called_in, nodes_within

_FILTERS = ("WHERE", "USING SAMPLE")
_COLUMN = re.compile(r'(?:\w+\.)?(?:(?P<word>\w+)|"(?P<quoted>[^"]+)")')
_MOST_HELD, _SMALL, _FIRST = 4_000_000, 200_000, 20_000  # values


class Source[E: Engine]:
    """A source that is small, or would not give the same rows again, is read once and held."""

    def __init__(self, request: Request, engine: E) -> None:
        self.engine, self._request, self._clauses = engine, request, request.select.clauses
        script = request.statement.script.lower()
        # The only name of ours that the user's text can see.
        names = (f"duckconfirm_source{suffix or ''}" for suffix in itertools.count())
        self.step = Step(next(name for name in names if name not in script), None)
        self.tables = table_names(self._clauses.get("FROM", []))
        self.expressions: dict[str, str] = {}
        self.aliases: list[str] = []  # select items that WHERE may name
        self.is_correlated = False
        self._added: Counter[str] = Counter()
        self._held: str | None = None
        self._head: str | None = None  # its first rows
        self._row_count: int | None = None  # if they are held
        self._more_rows_than = -1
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

    @property
    def is_stored(self) -> bool:
        """Whether its query is kept, to be run on whatever rows there are by then."""
        statement = self._request.statement
        return statement.is_stored or statement.verb == "PREPARE"

    @property
    def is_surveyed_as_read(self) -> bool:
        """Whether questions see the rows that will be counted, not those before WHERE."""
        return self._probes_filters and not self.is_correlated

    @property
    def is_cheap_to_ask(self) -> bool:
        return self.engine.runs_now and self.engine.is_local and self.is_surveyed_as_read

    @property
    def first_rows(self) -> int:
        """How many rows are looked at before any question is asked of them all."""
        return max(256, _FIRST // len(self.expressions))

    def require_rows(self, subject: str, remedy: str = "") -> None:
        """Refuse unless Python can read the rows now, or the statement is only to be shown."""
        is_shown = self.engine.has_python and not self.is_stored
        if not (self.engine.runs_now or is_shown) or self.is_correlated:
            raise Error(
                f"{subject} needs Python, so it cannot go into a view, a correlated subquery or "
                f"other plain SQL. Store the rows with CREATE TABLE AS{remedy}."
            )

    def describe(self, rows: Step | None = None) -> list[Described]:
        """The columns of a later step, or its own once all have been added."""
        if rows:
            query = with_steps(sql("SELECT * FROM {rows}", rows=rows), self.engine.dialect)
            return self.engine.describe(self._probe(query), with_collations=True)
        # It may name the columns of an outer query.
        if self._request.may_be_correlated and not self.engine.binds(self.everything):
            self.is_correlated, self._probes_filters = True, False
            if not self.engine.binds(self.everything):
                self._probes_outer_tables = True
                self._probes_filters = not self._request.statement.macro_parameters
        described = self.engine.describe(self.everything, with_collations=True)
        if len(described) != len(self.expressions) + len(self.aliases):
            raise Error(
                "An argument or key spreads into several columns. "
                "Write one column, a list of columns, or COLUMNS(...)."
            )
        return described

    def names_of(self, item: str) -> list[str]:
        """The columns that a select item gives over the FROM clause."""
        return [column.name for column in self.engine.describe(self._over_from(item))]

    def binds(self, item: str) -> bool:
        return self.engine.binds(self._over_from(item))

    def rows(self, query: Sql, *, only_first: bool = False) -> list[tuple[Any, ...]]:
        """The answer to a question about the source's rows, or only about the first ones."""
        self.is_small()
        if only_first and self._head:
            over_head = self._defined_as(self._head, with_steps(query, self.engine.dialect))
            return self.engine.rows(revealed(over_head.text))
        return self.engine.rows(self.statement(query))

    def is_small(self) -> bool:
        """If so, its rows are held from now on, and a question about them costs next to nothing."""
        most = max(self.first_rows, _SMALL // len(self.expressions))
        return self.row_count(most) <= most

    def row_count(self, most: int) -> int:
        """How many rows there are, or `most` + 1 if there may be more."""
        if self._row_count is None and most > self._more_rows_than:
            if self._rereading is Rereading.NOTHING and not self.engine.runs_now:
                return most + 1
            self._hold_if_unrepeatable()
            if self.engine.is_local and self.engine.scanned_rows(self.everything) <= 2 * most:
                self._head, count = self.engine.hold_first(self.everything, most + 1)
                if count <= most:
                    self._held, self._row_count = self._head, count
            self._more_rows_than = most
        return most + 1 if self._row_count is None else self._row_count

    def size(self, most: int) -> int:
        """About the same, where `most` rows may be too many to hold."""
        held = max(self.first_rows, _MOST_HELD // len(self.expressions))
        count = self.row_count(min(most, held))
        if count <= min(most, held):
            return count
        if most <= held or not self.engine.is_local or self._rereading is Rereading.NOTHING:
            return most + 1
        first = sql("SELECT 1 FROM {source} LIMIT {rows}", source=self.step, rows=str(most + 1))
        counted = sql("SELECT count(*) FROM ({first})", first=first)
        return self.engine.scanned_rows(self.everything) or int(self.rows(counted)[0][0])

    def hold(self) -> None:
        self._held = self._held or self.engine.hold(self.everything)

    def statement(self, query: Sql) -> str:
        """A whole statement that runs the query on the source, which may then be read again."""
        self._hold_if_unrepeatable()
        return self.last_statement(query)

    def last_statement(self, query: Sql) -> str:
        """The same, after which nothing reads the source."""
        return self._probe(with_steps(query, self.engine.dialect))

    def around(self, query: Sql) -> Sql:
        """The query after its steps, with the source defined for it, to stand in the statement."""
        query = with_steps(query, self.engine.dialect)
        if not query.reads:
            return query
        held = self._held if self.engine.runs_now and not self.is_correlated else None
        return self._defined_as(held or self._rows(_FILTERS), query)

    @cached_property
    def _rereading(self) -> Rereading:
        spans = [self._request.select.nodes, *(cte.nodes for ctes in self._scope for cte in ctes)]
        called = {name for span in spans for name in names_called_in(span)}
        return self.engine.rereading(self.everything, called)

    def _hold_if_unrepeatable(self) -> None:
        if self._rereading is not Rereading.SAME and self.engine.runs_now:
            self.hold()
        elif self._rereading is Rereading.NOTHING:
            raise used_up("Arrow stream")

    @property
    def everything(self) -> str:
        return self._probe(sql("SELECT * FROM {source}", source=self.step))

    @property
    def only_file(self) -> str | None:
        """The path, if the rows seem to be all those of one Parquet file, read with no options."""
        is_filtered = any(map(self._clauses.get, _FILTERS))
        return None if is_filtered else parquet_path(self._clauses.get("FROM", []))

    @property
    def file_names(self) -> str:
        """A query for the file of each row. It does not bind unless FROM reads files."""
        return self._over_from("filename")

    def column_read_by(self, name: str) -> str | None:
        """In lower case, if one of our columns is only a column of FROM."""
        found = _COLUMN.fullmatch(revealed(self.expressions.get(name, "")))
        return found and (found["word"] or found["quoted"]).lower()

    @property
    def _scope(self) -> Scope:
        outer = self._request.outer_tables if self._probes_outer_tables else ()
        return ctes_read(self._request, [self._request.select.nodes, *outer])

    def _probe(self, query: Sql) -> str:
        if self._held is not None:
            return revealed(self._defined_as(self._held, query).text)
        is_filtered = self._probes_filters and self.is_correlated == self._probes_outer_tables
        rows = self._rows(_FILTERS if is_filtered else ())
        if self._probes_outer_tables:
            rows = self._for_each_outer_row(rows)
        return in_scope(revealed(self._defined_as(rows, query).text), self._scope, self._request)

    def _over_from(self, item: str) -> str:
        return in_scope(revealed(self._select([item], ())), self._scope, self._request)

    def _defined_as(self, rows: str, query: Sql) -> Sql:
        # The steps have a WITH of their own, so that none can hide a table of the user's.
        return sql(
            """
            WITH {source}({names}) AS {hint}(
              {rows}
            )
            SELECT * FROM (
              {query}
            )
            """,
            source=self.step.name,
            names=[*self.expressions, *(f"alias{at}" for at in range(len(self.aliases)))],
            hint=self.engine.dialect.not_materialized,
            rows=rows,
            query=query.text,
        )

    def _rows(self, filters: Sequence[str]) -> str:
        return self._select([*self.expressions.values(), *self.aliases], filters)

    def _select(self, items: Sequence[str], filters: Sequence[str]) -> str:
        used = {"FROM", *filters}
        if has_word(self._request.nodes, "OVER"):
            used.add("WINDOW")
        tail = (
            f"\n{name} {verbatim(self._request.statement.text(nodes))}"
            for name in ("FROM", "WHERE", "WINDOW", "USING SAMPLE")
            if name in used and (nodes := self._clauses.get(name))
        )
        return f"SELECT {', '.join(map(verbatim, items))}{''.join(tail)}"

    def _for_each_outer_row(self, rows: str) -> str:
        statement, row = self._request.statement, f"{self.step.name}_row"
        outer = [statement.text(tables) for tables in self._request.outer_tables]
        if parameters := statement.macro_parameters:
            nulls = ", ".join(f"NULL AS {statement.typed([name])}" for name in parameters)
            outer.insert(0, f"(SELECT {nulls})")
        for tables in reversed(outer):
            rows = f"SELECT {row}.* FROM {verbatim(tables)}, LATERAL ({rows}) AS {row}"
        return rows
