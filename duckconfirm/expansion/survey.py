"""The few facts about the data that are fixed at expansion."""

from collections.abc import Callable, Sequence
from typing import Any

from duckconfirm.counting.bins import MOST_UNCUT_VALUES
from duckconfirm.counting.plan import Column, Kind
from duckconfirm.counting.steps import commas, where
from duckconfirm.expansion.engine import Engine
from duckconfirm.expansion.source import Source


class Survey:
    """Asks about many columns in one pass, and asks the cheapest question first."""

    def __init__(
        self, source: Source, engine: Engine, unit: Sequence[Column], weight: Column | None
    ) -> None:
        self._source, self._engine, self._unit = source, engine, unit
        filters = [f"{part.name} IS NOT NULL" for part in unit]
        filters += [f"TRY_CAST({weight.name} AS DOUBLE) > 0"] if weight else []
        self._rows = f"{source.name}{where(*filters)}"
        self._is_reading = False

    def numbers(self, columns: Sequence[Column]) -> tuple[set[Column], set[Column]]:
        """Those that hold only 0 and 1, and those with too many values to leave uncut."""
        lows = self._ask(columns, self._rows, _extremes)
        binary = {c for c, ends in lows.items() if ends[0] is None or 0 <= ends[0] <= ends[1] <= 1}
        wide = [
            column
            for column, (low, high) in lows.items()
            if column not in binary
            and (column.kind is Kind.FRACTION or high - low >= MOST_UNCUT_VALUES)
        ]
        rough = self._ask(wide, self._rows, lambda c: [f"approx_count_distinct({c.name})"])
        many = {column for column, (count,) in rough.items() if count > 2 * MOST_UNCUT_VALUES}
        close = [
            c for c, (count,) in rough.items() if count > MOST_UNCUT_VALUES / 2 and c not in many
        ]
        exact = self._ask(close, self._rows, lambda c: [f"count(DISTINCT {c.name})"])
        return binary, many | {c for c, (count,) in exact.items() if count > MOST_UNCUT_VALUES}

    def varying(self, columns: Sequence[Column], keys: Sequence[Column]) -> set[Column]:
        """Those with two values in some unit."""
        differ = commas(f"min({c.name}) <> max({c.name}) AS {c.name}" for c in columns)
        unit = commas(column.name for column in (*keys, *self._unit))
        units = f"(SELECT {differ} FROM {self._rows} GROUP BY {unit})"
        answers = self._ask(columns, units, lambda c: [f"bool_or({c.name})"])
        return {column for column, (varies,) in answers.items() if varies}

    def _ask(
        self, columns: Sequence[Column], table: str, aggregates: Callable[[Column], list[str]]
    ) -> dict[Column, list[Any]]:
        if not columns:
            return {}
        if not self._is_reading:
            self._engine.before_reading(self._source)
            self._is_reading = True
        asked = {column: aggregates(column) for column in columns}
        (row,) = self._engine.rows(
            self._source.probe(f"SELECT {commas(*asked.values())} FROM {table}")
        )
        answers = iter(row)
        return {column: [next(answers) for _ in questions] for column, questions in asked.items()}


def _extremes(column: Column) -> list[str]:
    name = column.name
    if column.kind is Kind.FRACTION:
        name = f"CASE WHEN {name} NOT IN (0, 1) THEN 2 WHEN {name} IS NOT NULL THEN 0 END"
    return [f"min({name})", f"max({name})"]
