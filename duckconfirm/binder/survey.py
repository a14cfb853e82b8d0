"""Questions about the source's rows, whose answers shape the plan.

SQL that is stored outlives those answers, so it gets a check for each one that it relies on.
"""

from collections.abc import Callable, Sequence
from typing import Any

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.planner.columns import Column
from duckconfirm.sqlgen.clauses import all_of, literal, subquery, union_all
from duckconfirm.sqlgen.template import Sql, Step, sql, step


class Survey:
    """`rows` is the source as far as it has been read: each reading replaces it by a later step."""

    def __init__(
        self,
        source: Source[Engine],
        rows: Step,
        keys: Sequence[str],
        unit: Sequence[str],
        weight: str | None,
    ) -> None:
        self.source, self.dialect, self.rows = source, source.engine.dialect, rows
        self.unit, self.weight = [*keys, *unit] if unit else [], weight
        self._filters = [f"{part} IS NOT NULL" for part in unit]
        self._filters += [f"TRY_CAST({weight} AS DOUBLE) > 0"] if weight else []
        self._checks: list[Sql] = []

    def counted(self, *, only_first: bool = False) -> Step:
        """The rows that count, or the first few of them, which often settle a question."""
        return Step(
            f"{'first' if only_first else 'counted'}_of_{self.rows.name}",
            sql(
                "SELECT *\nFROM {rows}\nWHERE {filters}\n{limit}",
                rows=self.rows,
                filters=all_of(self._filters),
                limit=f"LIMIT {self.source.first_rows}" if only_first else "",
            ),
            is_cheap=not only_first,
        )

    def ask(
        self,
        columns: Sequence[Column],
        aggregates: Callable[[Column], list[str]],
        *,
        only_first: bool = False,
    ) -> dict[Column, list[Any]]:
        """Some aggregates of each column, in one pass."""
        if not columns:
            return {}
        asked = {column: aggregates(column) for column in columns}
        rows = self.counted(only_first=only_first)
        query = sql("SELECT {questions} FROM {rows}", questions=asked.values(), rows=rows)
        answers = iter(self.source.rows(query, only_first=only_first)[0])
        return {column: [next(answers) for _ in questions] for column, questions in asked.items()}

    def varying(self, columns: Sequence[Column], *, is_relied_on: bool = False) -> set[Column]:
        """Those with two values in some unit."""
        found: set[Column] = set()
        for only_first in (True, False):
            if rest := {column.name: column for column in columns if column not in found}:
                query = self._varying(list(rest.values()), only_first=only_first)
                found |= {rest[name] for (name,) in self.source.rows(query, only_first=only_first)}
        if is_relied_on and columns:
            then = ", ".join(f"('{c.name}', {str(c in found).lower()})" for c in columns)
            self.rely_on(
                sql(
                    """
                    SELECT name
                    FROM (VALUES {then}) AS surveyed(name, varied)
                    WHERE varied <> (name IN {now})
                    """,
                    then=then,
                    now=subquery(self._varying(columns, only_first=False)),
                )
            )
        return found

    def _varying(self, columns: Sequence[Column], *, only_first: bool) -> Sql:
        """A query for the names of those that vary."""
        names = self.dialect.make_array(
            f"CASE WHEN bool_or({c.name}) THEN '{c.name}' END" for c in columns
        )
        return sql(
            """
            SELECT name
            FROM (
              SELECT {each} AS name
              FROM (
                SELECT {names} AS names
                FROM (SELECT {differ} FROM {rows} GROUP BY {unit})
              )
            )
            WHERE name IS NOT NULL
            """,
            each=self.dialect.explode.format("names"),
            names=names,
            differ=[f"min({c.name}) <> max({c.name}) AS {c.name}" for c in columns],
            rows=self.counted(only_first=only_first),
            unit=self.unit,
        )

    def rely_on(self, changed: Sql) -> None:
        """`changed` is a query for the `name` of each column whose answer would now differ."""
        self._checks.append(changed)

    def checked(self, columns: Sequence[Column]) -> Step:
        """`rows`, which in stored SQL fail if an answer or a column's given type has changed."""
        dialect = self.dialect
        if not self.source.is_stored or not self.source.is_surveyed_as_read:
            return self.rows
        checks = list(self._checks)
        if dialect.type_of:
            # An ENUM may gain values, and a DECIMAL digits.
            retyped = " ".join(
                f"WHEN split_part({dialect.type_of.format(f'any_value({c.name})')}, '(', 1) "
                f"<> {literal(dialect, c.type.split('(')[0])} THEN '{c.name}'"
                for c in columns
            )
            checks.append(
                sql(
                    "SELECT CASE {retyped} END FROM (SELECT * FROM {source} LIMIT 0)",
                    retyped=retyped,
                    source=self.source.step,
                )
            )
        if not checks:
            return self.rows
        labels = " ".join(f"WHEN '{c.name}' THEN {literal(dialect, c.label)}" for c in columns)
        refusal = dialect.fail(
            "The column {} has changed its type or its kind of values since this view or macro "
            "was made, so it would now be read another way. Create the view or macro again.",
            f"CASE min(name) {labels} END",
        )
        changed = step(
            "changed_columns",
            "SELECT * FROM (\n  {checks}\n) AS changed(name)",
            checks=union_all(checks),
        )
        body = sql(
            """
            SELECT *
            FROM {rows}
            WHERE (SELECT CASE WHEN count(name) > 0 THEN {refusal} ELSE true END FROM {changed})
            """,
            rows=self.rows,
            refusal=refusal,
            changed=changed,
        )
        return Step("checked_source", body, is_cheap=True)
