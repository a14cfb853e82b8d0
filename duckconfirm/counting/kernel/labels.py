"""Numbers for labels: events, groups and strata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.counting.kernel import texts
from duckconfirm.counting.kernel.machine import Array
from duckconfirm.counting.plan import Plan, Side


class Supplied(NamedTuple):
    """A counting step, as a select list over a table."""

    table: pa.Table
    columns: str = "*"


def to_numpy(array: pa.Array, dtype: type) -> Array:
    """A view of the values. Arrow's own conversion would import pandas."""
    if not len(array):
        return np.empty(0, dtype)
    start = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array), start)


def to_arrow(values: Array) -> pa.Array:
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)]
    )


def table_of(columns: Mapping[str, pa.Array | Array]) -> pa.Table:
    arrays = [to_arrow(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def is_set(booleans: pa.Array) -> Array:
    return to_numpy(booleans.cast(pa.uint8()), np.bool_)


def _encoded(column: pa.Array) -> tuple[Array, pa.Array]:
    """A number for each row, and the value of each number."""
    if len(column) and texts.is_text(column):
        is_known = is_set(column.is_valid()).copy() if column.null_count else np.empty(0, np.bool_)
        codes, first_rows = texts.encode(column, is_known)
        return codes, column.take(to_arrow(first_rows))
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    return to_numpy(encoded.indices, np.int32), encoded.dictionary


@dataclass(frozen=True)
class Numbered:
    """A number for each row, and the columns' values for each number."""

    codes: Array
    count: int
    values: dict[str, pa.Array]

    @staticmethod
    def of(columns: Mapping[str, pa.Array], rows: int) -> "Numbered":
        numbered = Numbered(np.zeros(rows, np.int32), 1, {})
        for name, column in columns.items():
            numbered = numbered.split_by(name, column)
        return numbered

    def split_by(self, name: str, column: pa.Array) -> "Numbered":
        codes, distinct = _encoded(column)
        size = len(distinct)
        if not self.values:
            return Numbered(codes, size, {name: distinct})
        combined = self.codes.astype(np.int64) * size + codes
        if self.count * size <= len(codes):
            is_used = np.zeros(self.count * size, np.bool_)
            is_used[combined] = True
            used, codes = (
                np.flatnonzero(is_used),
                (np.cumsum(is_used, dtype=np.int32) - 1)[combined],
            )
        else:
            both = pc.dictionary_encode(to_arrow(combined))
            used, codes = to_numpy(both.dictionary, np.int64), to_numpy(both.indices, np.int32)
        earlier, latest = map(to_arrow, np.divmod(used, max(size, 1)))
        values = {key: value.take(earlier) for key, value in self.values.items()}
        return Numbered(codes, len(used), values | {name: distinct.take(latest)})


@dataclass(frozen=True)
class Entries:
    """The distinct labels of one variable in one batch. Rows refer to them by number."""

    variable: str
    first: int
    values: dict[str, pa.Array]  # the keys, any stratum, and `value`
    rows: Array
    last_time: Array


@dataclass(frozen=True)
class Vocabulary:
    """What each entry stands for.

    Events are numbered with y's before x's, then by group, commonest first. A unit's sorted
    list then starts with exactly the events that a given x must be paired with.
    """

    group_of_entry: Array
    stratum_of_entry: Array
    event_of_entry: Array  # -1 for NULL
    groups: Numbered
    strata: Numbered
    last_time: Array  # of each group
    group_of_event: Array
    rows_of_event: Array
    y_count: int
    first_x: int
    tables: dict[str, pa.Table]  # each side's events

    @property
    def event_count(self) -> int:
        return len(self.group_of_event)

    @staticmethod
    def of(plan: Plan, entries: Sequence[Entries]) -> "Vocabulary":
        entries = sorted(entries, key=lambda part: part.first)
        rows = np.concatenate([part.rows for part in entries])
        groups = Numbered.of(_gathered(entries, plan.key_names), len(rows))
        stratum_names = [name for name in ("stratum", "is_reference") if name in entries[0].values]
        strata = Numbered.of(_gathered(entries, stratum_names), len(rows))
        last_time = np.full(groups.count, np.iinfo(np.int64).min)
        if plan.window:
            np.maximum.at(
                last_time, groups.codes, np.concatenate([part.last_time for part in entries])
            )
        event_of_entry = np.empty(len(rows), np.int32)
        tables, event_groups, event_rows, first = {}, [], [], 0
        for side in (plan.y,) if plan.is_symmetric else (plan.y, plan.x):
            positions, events = _events_of(side, entries, groups)
            group = (
                to_numpy(events.values["group"], np.int32)
                if "group" in events.values
                else np.zeros(events.count, np.int32)
            )
            sizes = np.bincount(events.codes, rows[positions], events.count)
            known = np.flatnonzero(is_set(events.values["value"].is_valid()))
            order = known[np.lexsort((-sizes[known], group[known]))]
            ids = np.full(events.count, -1, np.int32)
            ids[order] = first + np.arange(len(order))
            event_of_entry[positions] = ids[events.codes]
            keys = {name: key.take(to_arrow(group[order])) for name, key in groups.values.items()}
            own = {name: values.take(to_arrow(order)) for name, values in events.values.items()}
            own.setdefault("var", to_arrow(np.full(len(order), side.only.var, np.int32)))
            tables[side.name] = table_of(keys | own | {"id": ids[order]})
            event_groups.append(group[order])
            event_rows.append(sizes[order])
            first += len(order)
        y_count = len(event_groups[0])
        return Vocabulary(
            groups.codes.copy(),  # Numba compiles apart for read-only arrays
            strata.codes,
            event_of_entry,
            groups,
            strata,
            last_time,
            np.concatenate(event_groups),
            np.concatenate(event_rows),
            y_count,
            0 if plan.is_symmetric else y_count,
            {"x": tables["y"]} | tables,
        )


def _gathered(entries: Sequence[Entries], names: Sequence[str]) -> dict[str, pa.Array]:
    return {name: pa.concat_arrays([part.values[name] for part in entries]) for name in names}


def _events_of(side: Side, entries: Sequence[Entries], groups: Numbered) -> tuple[Array, Numbered]:
    """Which entries are the side's, and their distinct (group, var, value)."""
    var_of = {variable.name: variable.var for variable in side.variables}
    own = [part for part in entries if part.variable in var_of]
    positions = np.concatenate([part.first + np.arange(len(part.rows)) for part in own])
    columns = _gathered(own, ["value"])
    if groups.values:
        columns["group"] = to_arrow(groups.codes[positions])
    if len(var_of) > 1:
        vars_ = [np.full(len(part.rows), var_of[part.variable], np.int32) for part in own]
        columns["var"] = to_arrow(np.concatenate(vars_))
    return positions, Numbered.of(columns, len(positions))
