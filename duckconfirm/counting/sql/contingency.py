"""Tallies: how many rows have each value of x with each value of y, NULL included.

A step of tallies has the keys, the strata, x_var, x_value, y_var, y_value and the count k.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product

from duckconfirm.counting.sql.variables import unpivoted, value_of
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Plan, Question
from duckconfirm.sqlgen.clauses import case, commas, of, subquery, union_all
from duckconfirm.sqlgen.template import Sql, Step, sql
from duckconfirm.sqlgen.values import tally

Pair = tuple[Variable, Variable]

# For candidates, x and y as one variable, which numbers the cells from 3 for n11 to 0 for n00.
CELL = Side("y", (Variable(Column("cell", "", "TINYINT", Kind.INTEGER), var=-1),), is_list=False)

_FIELDS = ("x_var", "x_value", "y_var", "y_value", "k")
_SETS_IN_A_PASS = 24  # every grouping set carries all the columns of its pass
_MOST_AGGREGATED = 1000


@dataclass(frozen=True)
class Contingency:
    """Which variables a tabular plan tallies against which."""

    plan: Plan
    x: Side
    y: Side

    @staticmethod
    def of(plan: Plan) -> Contingency:
        if plan.question is not Question.CANDIDATES:
            return Contingency(plan, plan.x, plan.y)
        columns = tuple(c for c in plan.candidates if not c.is_event_column)
        return Contingency(plan, Side("x", columns, is_list=True), CELL)

    @cached_property
    def conditions(self) -> list[Variable]:
        """Those of x that an aggregate counts, which is several times quicker than grouping."""
        found = [v for v in self.x.variables if v.is_condition and v.var not in self.y.vars]
        suits = len(self.y.variables) == 1 and self._count_type == "BIGINT"
        return found if suits and len(found) <= _MOST_AGGREGATED else []

    @cached_property
    def grouped(self) -> list[Variable]:
        """The rest of x."""
        aggregated = {v.var for v in self.conditions}
        return [v for v in self.x.variables if v.var not in aggregated and self.y.vars != {v.var}]

    @property
    def pair_count(self) -> int:
        """How many pairs of variables must be grouped by."""
        return len(self.grouped) * len(self.y.variables) - len(
            {v.var for v in self.grouped} & self.y.vars
        )

    def by_grouping_sets(self, rows: Step) -> Step:
        """A hash table for each pair of variables, in as few passes as will do."""
        # Counting y with aggregates takes differences, which only whole numbers keep exact.
        if self.y.is_one_event and self._count_type == "BIGINT":
            passes = [self._against_condition(rows, xs) for xs in _in_passes(self.grouped)]
            return self._tallies(rows, passes)
        # (a, b) and (b, a) are one grouping set, which is read out both ways.
        readings: dict[frozenset[str], list[Pair]] = {}
        for a, b in product(self.grouped, self.y.variables):
            if a.var != b.var:
                readings.setdefault(frozenset((a.name, b.name)), []).append((a, b))
        passes = [self._one_pass(rows, sets) for sets in _in_passes(list(readings.values()))]
        return self._tallies(rows, passes)

    def by_unpivoting(self, rows: Step) -> Step:
        """Slower for each row, but in one hash table however many pairs there are."""
        return self._tallies(rows, [self._unpivot(rows, self.grouped)] if self.grouped else [])

    def _tallies(self, rows: Step, queries: list[Sql]) -> Step:
        if self.conditions:
            queries = [self._by_aggregates(rows), *queries]
        return Step("tallies", union_all(queries or [self._unpivot(rows, self.x.variables)]))

    @property
    def _split_by(self) -> list[str]:
        return [*self.plan.key_names, *(stratum.name for stratum in self.plan.strata)]

    @property
    def _total(self) -> str:
        return f"CAST(sum(weight) AS {self._count_type})" if self._weight else "count(*)"

    @property
    def _count_type(self) -> str:
        return self.plan.population.count_type

    @property
    def _weight(self) -> str | None:
        return "weight" if self.plan.population.is_weighted else None

    def _one_pass(self, rows: Step, sets: list[list[Pair]]) -> Sql:
        entries = [[self._entry(a, a.name, b, b.name, "k") for a, b in pairs] for pairs in sets]
        return self._by_sets(rows, [[a.name, b.name] for (a, b), *_ in sets], [], entries)

    def _against_condition(self, rows: Step, xs: list[Variable]) -> Sql:
        y = self.y.only
        sums, parts = self._counts_of(y)
        entries = [[self._entry(x, x.name, y, *part) for part in parts.items()] for x in xs]
        return self._by_sets(rows, [[x.name] for x in xs], sums, entries)

    def _by_sets(
        self, rows: Step, sets: list[list[str]], sums: list[str], entries: list[list[str]]
    ) -> Sql:
        arrays = dict(enumerate(map(self.plan.dialect.make_array, entries)))
        if len(sets) == 1:
            return self._spread(self._counted(rows, sets[0], sums), arrays[0])
        which = " ".join(
            f"WHEN {' + '.join(f'grouping({name})' for name in names)} = 0 THEN {number}"
            for number, names in enumerate(sets)
        )
        counted = sql(
            """
            SELECT {split_by}, {variables}, {sums}, {total} AS k, CASE {which} END AS which
            FROM {rows}
            GROUP BY GROUPING SETS ({sets})
            """,
            split_by=self._split_by,
            variables=sorted(set(chain(*sets))),
            sums=sums,
            total=self._total,
            which=which,
            rows=rows,
            sets=[f"({commas(self._split_by, names)})" for names in sets],
        )
        return self._spread(counted, case("which", arrays))

    def _counted(self, rows: Step, by: list[str], sums: list[str]) -> Sql:
        return sql(
            """
            SELECT {grouped}, {sums}, {total} AS k
            FROM {rows}
            GROUP BY {grouped}
            """,
            grouped=[*self._split_by, *by],
            sums=sums,
            total=self._total,
            rows=rows,
        )

    def _counts_of(self, condition: Variable) -> tuple[list[str], dict[str, str]]:
        """Aggregates and, from those and k, the count of each of the condition's values."""
        name, weight = condition.name, self._weight
        known = tally(f"{name} IS NOT NULL", weight) if weight else f"count({name})"
        holds, knowns = f"{name}_true", f"{name}_known"
        sums = [f"{tally(name, weight)} AS {holds}", f"{known} AS {knowns}"]
        return sums, {"true": holds, "false": f"{knowns} - {holds}", "NULL": f"k - {knowns}"}

    def _by_aggregates(self, rows: Step) -> Sql:
        y, sums, entries = self.y.only, [], []
        for x in self.conditions:
            own_sums, parts = self._counts_of(x)
            sums += own_sums
            entries += [self._entry(x, value, y, y.name, count) for value, count in parts.items()]
        counted = self._counted(rows, [y.name], sums)
        return self._spread(counted, self.plan.dialect.make_array(entries))

    def _unpivot(self, rows: Step, xs: Sequence[Variable]) -> Sql:
        dialect, carried = self.plan.dialect, self._split_by + ["weight"] * bool(self._weight)
        y_names = [variable.name for variable in self.y.variables]
        with_x = unpivoted(rows, replace(self.x, variables=tuple(xs)), carried + y_names, dialect)
        return sql(
            """
            SELECT {grouped}, {total} AS k
            FROM (
              {with_both}
            )
            WHERE x_var <> y_var
            GROUP BY {grouped}
            """,
            grouped=[*self._split_by, *_FIELDS[:-1]],
            total=self._total,
            with_both=unpivoted(subquery(with_x), self.y, [*carried, "x_var", "x_value"], dialect),
        )

    def _entry(self, x: Variable, x_value: str, y: Variable, y_value: str, count: str) -> str:
        dialect = self.plan.dialect
        x_value, y_value = (
            value_of(x, self.x, dialect, x_value),
            value_of(y, self.y, dialect, y_value),
        )
        values = (str(x.var), x_value, str(y.var), y_value, count)
        return dialect.make_struct(dict(zip(_FIELDS, values, strict=True)))

    def _spread(self, counted: Sql, entries: str) -> Sql:
        return sql(
            """
            SELECT {split_by}, {fields}
            FROM (
              SELECT {split_by}, {each} AS entry
              FROM (
                {counted}
              )
            )
            WHERE entry.k > 0
            """,
            split_by=self._split_by,
            fields=of("entry", _FIELDS),
            each=self.plan.dialect.explode.format(entries),
            counted=counted,
        )


def _in_passes[T](sets: list[T]) -> list[list[T]]:
    return [sets[at : at + _SETS_IN_A_PASS] for at in range(0, len(sets), _SETS_IN_A_PASS)]
