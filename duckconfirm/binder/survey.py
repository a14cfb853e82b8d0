"""The few facts about the data that are fixed at expansion."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.quantiles import DEFAULT_BINS, MOST_UNCUT_VALUES
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Bins, Column, Kind, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.clauses import all_of, subquery
from duckconfirm.sqlgen.template import Sql, sql

# Over a column's values, each with the `weight` of those who hold it.
_MOSTLY_SHARED = "10 * sum(CASE WHEN weight > 1 THEN weight ELSE 0 END) >= 9 * sum(weight)"


def surveyed(plan: Plan, asked_bins: int | None, survey: "Survey") -> Plan:
    """The plan, knowing which numbers to cut and which candidates are columns of events."""
    valued = [c.column for c in plan.candidates if plan.unit and not c.is_condition]
    events = survey.varying(valued)
    # How each column is cut, unasked, if it turns out to have many values.
    unasked: dict[Column, Bins | None] = {}
    for side in (plan.x, plan.y):
        unasked |= {v.column: Bins(DEFAULT_BINS) if side.is_list else None for v in side.variables}
    for variable in (*plan.strata, *plan.candidates):
        unasked[variable.column] = None if variable.column in events else Bins(None)
    cuttable = [c for c, bins in unasked.items() if c.is_number and (bins or asked_bins)]
    binary, many = survey.numbers(cuttable)
    cuts = {column: unasked[column] for column in many}
    if asked_bins:
        cuts = {column: Bins(asked_bins) for column in cuttable if column not in binary}
    # Ranges of a store's or a matched set's number would leave its confounding in.
    for column in survey.repeating([c for c in cuts if unasked[c] == Bins(None)]):
        del cuts[column]
    if asked_bins and not cuts and survey.has_rows():
        raise Error(
            "`bins` has nothing to cut. It cuts numbers other than 0/1, but never a stratum or "
            "candidate of whole numbers that repeat. Leave it out, or write age // 10."
        )

    def settle(variable: Variable) -> Variable:
        column = variable.column
        variable = replace(variable, is_event_column=column in events, is_binary=column in binary)
        if bins := cuts.get(column):
            return replace(variable, bins=bins, may_be_indicator=False, tested_by=())
        return variable

    def settled(variables: Iterable[Variable]) -> tuple[Variable, ...]:
        return tuple(map(settle, variables))

    return replace(
        plan,
        x=replace(plan.x, variables=settled(plan.x.variables)),
        y=replace(plan.y, variables=settled(plan.y.variables)),
        strata=settled(plan.strata),
        candidates=settled(plan.candidates),
    )


class Survey:
    """Asks about many columns in one pass, and asks the cheapest question first."""

    def __init__(self, plan: Plan, source: Source[Engine]) -> None:
        self._plan, self._source = plan, source
        filters = [f"{part.name} IS NOT NULL" for part in plan.unit]
        filters += [f"TRY_CAST({plan.weight.name} AS DOUBLE) > 0"] if plan.weight else []
        self._rows = sql("{source}\nWHERE {filters}", source=source.step, filters=all_of(filters))

    def numbers(self, columns: Sequence[Column]) -> tuple[set[Column], set[Column]]:
        """Those that hold only 0 and 1, and those with too many values to leave uncut."""
        most = MOST_UNCUT_VALUES
        binary, wide = set(), []
        for column, (low, high) in self._ask(columns, self._rows, _extremes).items():
            if low is None or 0 <= low <= high <= 1:
                binary.add(column)
            elif column.kind is Kind.FRACTION or high - low >= most:
                wide.append(column)
        rough = self._ask(wide, self._rows, lambda c: [f"approx_count_distinct({c.name})"])
        many = {column for column, (count,) in rough.items() if count > 2 * most}
        close = [column for column, (count,) in rough.items() if most / 2 < count <= 2 * most]
        exact = self._ask(close, self._rows, lambda c: [f"count(DISTINCT {c.name})"])
        return binary, many | {column for column, (count,) in exact.items() if count > most}

    def repeating(self, columns: Sequence[Column]) -> set[Column]:
        """The whole numbers whose value nearly all those counted share with another."""
        fractions = [column for column in columns if column.kind is Kind.FRACTION]
        whole = self._ask(
            fractions, self._rows, lambda c: [f"bool_and({c.name} = round({c.name}))"]
        )
        plan, found = self._plan, set()
        for column in columns:
            if column in whole and not whole[column][0]:
                continue
            rows, size = self._rows, "count(*)"
            if plan.unit:
                named = [*plan.unit_names, column.name]
                rows = sql("(SELECT DISTINCT {named} FROM {rows})", named=named, rows=rows)
            elif plan.weight:
                size = f"sum(TRY_CAST({plan.weight.name} AS DOUBLE))"
            sizes = sql(
                "(SELECT {size} AS weight FROM {rows} GROUP BY {name} HAVING {name} IS NOT NULL)",
                size=size,
                rows=rows,
                name=column.name,
            )
            if self._ask([column], sizes, lambda _: [_MOSTLY_SHARED])[column][0]:
                found.add(column)
        return found

    def has_rows(self) -> bool:
        return bool(self._source.rows(sql("SELECT 1 FROM {rows} LIMIT 1", rows=self._rows)))

    def holds_events(self, column: Column) -> bool:
        """Whether it is more than a yes or no, and some unit has two of its values."""
        if column.is_number and self.numbers([column])[0]:
            return False
        # The first rows nearly always settle it.
        first_rows = sql("(SELECT * FROM {rows} LIMIT 50000)", rows=self._rows)
        return bool(self.varying([column], first_rows) or self.varying([column]))

    def varying(self, columns: Sequence[Column], rows: Sql | None = None) -> set[Column]:
        """Those with two values in some unit."""
        units = sql(
            "SELECT {differ} FROM {rows} GROUP BY {unit}",
            differ=[f"min({c.name}) <> max({c.name}) AS {c.name}" for c in columns],
            rows=rows or self._rows,
            unit=self._plan.unit_names,
        )
        answers = self._ask(columns, subquery(units), lambda c: [f"bool_or({c.name})"])
        return {column for column, (varies,) in answers.items() if varies}

    def _ask(
        self, columns: Sequence[Column], table: Sql, aggregates: Callable[[Column], list[str]]
    ) -> dict[Column, list[Any]]:
        if not columns:
            return {}
        asked = {column: aggregates(column) for column in columns}
        query = sql("SELECT {questions} FROM {table}", questions=asked.values(), table=table)
        answers = iter(self._source.rows(query)[0])
        return {column: [next(answers) for _ in questions] for column, questions in asked.items()}


def _extremes(column: Column) -> list[str]:
    name = column.name
    if column.kind is Kind.FRACTION:  # 0.5 lies between 0 and 1, yet is neither
        name = f"CASE WHEN {name} NOT IN (0, 1) THEN 2 WHEN {name} IS NOT NULL THEN 0 END"
    return [f"min({name})", f"max({name})"]
