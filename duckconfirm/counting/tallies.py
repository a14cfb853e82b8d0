"""Counts rows by the values of each pair of variables, in as few passes as will do."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from typing import TypeVar

from duckconfirm.counting.plan import Plan, Side, Variable
from duckconfirm.counting.records import unpivoted, value_of
from duckconfirm.counting.steps import Steps, case, commas, of, union_all
from duckconfirm.values import tally

Pair = tuple[Variable, Variable]
T = TypeVar("T")

_FIELDS = ("x_var", "x_value", "y_var", "y_value", "k")
_SETS_IN_A_PASS = 24  # every grouping set carries all the columns of its pass
_MOST_AGGREGATED = 1000
_MOST_GROUPING_SETS = 256  # each has a hash table of a few megabytes


def add_tallies(
    steps: Steps, plan: Plan, rows: str, x: Side, y: Side, split_by: Sequence[str]
) -> str:
    """A step with `split_by`, x_var, x_value, y_var, y_value and k. NULL values are counted too."""
    if steps.is_supplied("tallies"):
        return "tallies"
    tallies = _Tallies(plan, rows, x, y, split_by)
    pairs = [(a, b) for a, b in product(x.variables, y.variables) if a.var != b.var]
    queries = []
    # Counting a condition with an aggregate is several times quicker than grouping by it.
    conditions = [a for a, _ in pairs if a.is_condition]
    if len(y.variables) == 1 and 0 < len(conditions) <= _MOST_AGGREGATED:
        queries.append(tallies.by_aggregates(conditions))
        pairs = [(a, b) for a, b in pairs if not a.is_condition]
    if len(pairs) <= _MOST_GROUPING_SETS and y.is_one_event:
        queries += map(tallies.against_condition, _in_passes([a for a, _ in pairs]))
    elif len(pairs) <= _MOST_GROUPING_SETS:
        queries += tallies.by_grouping_sets(pairs)
    else:
        queries.append(tallies.by_unpivoting(list(dict.fromkeys(a for a, _ in pairs))))
    return steps.add("tallies", union_all(queries or [tallies.by_unpivoting(x.variables)]))


def _in_passes(sets: list[T]) -> list[list[T]]:
    return [sets[at : at + _SETS_IN_A_PASS] for at in range(0, len(sets), _SETS_IN_A_PASS)]


class _Tallies:
    def __init__(self, plan: Plan, rows: str, x: Side, y: Side, split_by: Sequence[str]) -> None:
        self.dialect, self.rows, self.x, self.y, self.split_by = plan.dialect, rows, x, y, split_by
        self.weight = "weight" if plan.weight else None
        self.total = "CAST(sum(weight) AS BIGINT)" if plan.weight else "count(*)"

    def by_grouping_sets(self, pairs: list[Pair]) -> list[str]:
        # (a, b) and (b, a) are one grouping set, which is read out both ways.
        readings: dict[frozenset[str], list[Pair]] = {}
        for a, b in pairs:
            readings.setdefault(frozenset((a.name, b.name)), []).append((a, b))
        return list(map(self._one_pass, _in_passes(list(readings.values()))))

    def _one_pass(self, sets: list[list[Pair]]) -> str:
        entries = [[self._entry(a, a.name, b, b.name, "k") for a, b in pairs] for pairs in sets]
        return self._by_sets([[a.name, b.name] for (a, b), *_ in sets], [], entries)

    def against_condition(self, xs: list[Variable]) -> str:
        y = self.y.only
        sums, parts = self._counts_of(y)
        entries = [[self._entry(x, x.name, y, *part) for part in parts.items()] for x in xs]
        return self._by_sets([[x.name] for x in xs], sums, entries)

    def _by_sets(self, sets: list[list[str]], sums: list[str], entries: list[list[str]]) -> str:
        grouped = commas(f"({commas(self.split_by, names)})" for names in sets)
        which = " ".join(
            f"WHEN {' + '.join(f'grouping({name})' for name in names)} = 0 THEN {number}"
            for number, names in enumerate(sets)
        )
        columns = commas(self.split_by, sorted(set(chain(*sets))), sums, f"{self.total} AS k")
        counted = (
            f"SELECT {columns}, CASE {which} END AS which "
            f"FROM {self.rows} GROUP BY GROUPING SETS ({grouped})"
        )
        arrays = dict(enumerate(map(self.dialect.make_array, entries)))
        return self._spread(counted, case("which", arrays))

    def _counts_of(self, condition: Variable) -> tuple[list[str], dict[str, str]]:
        """Aggregates and, from those and k, the count of each of the condition's values."""
        name = condition.name
        known = tally(f"{name} IS NOT NULL", self.weight) if self.weight else f"count({name})"
        holds, knowns = f"{name}_true", f"{name}_known"
        sums = [f"{tally(name, self.weight)} AS {holds}", f"{known} AS {knowns}"]
        return sums, {"true": holds, "false": f"{knowns} - {holds}", "NULL": f"k - {knowns}"}

    def by_aggregates(self, conditions: list[Variable]) -> str:
        y = self.y.only
        sums, entries = [f"{self.total} AS k"], []
        for x in conditions:
            own_sums, parts = self._counts_of(x)
            sums += own_sums
            entries += [self._entry(x, value, y, y.name, count) for value, count in parts.items()]
        grouped = commas(self.split_by, y.name)
        counted = f"SELECT {commas(grouped, sums)} FROM {self.rows} GROUP BY {grouped}"
        return self._spread(counted, self.dialect.make_array(entries))

    def by_unpivoting(self, xs: Sequence[Variable]) -> str:
        """Slower for each row, but in one hash table however many pairs there are."""
        x = replace(self.x, variables=tuple(xs))
        carried = [*self.split_by, *filter(None, [self.weight])]
        y_names = [variable.name for variable in self.y.variables]
        with_x = unpivoted(self.rows, x, [*carried, *y_names], self.dialect)
        with_both = unpivoted(f"({with_x})", self.y, [*carried, "x_var", "x_value"], self.dialect)
        grouped = commas(self.split_by, _FIELDS[:-1])
        return (
            f"SELECT {grouped}, {self.total} AS k FROM ({with_both}) "
            f"WHERE x_var <> y_var GROUP BY {grouped}"
        )

    def _entry(self, x: Variable, x_value: str, y: Variable, y_value: str, count: str) -> str:
        x_value, y_value = (
            value_of(x, self.x, self.dialect, x_value),
            value_of(y, self.y, self.dialect, y_value),
        )
        values = (str(x.var), x_value, str(y.var), y_value, count)
        return self.dialect.make_struct(dict(zip(_FIELDS, values, strict=True)))

    def _spread(self, counted: str, entries: str) -> str:
        exploded = commas(self.split_by, f"{self.dialect.explode.format(entries)} AS entry")
        return (
            f"SELECT {commas(self.split_by, of('entry', _FIELDS))} "
            f"FROM (SELECT {exploded} FROM ({counted})) WHERE entry.k > 0"
        )
