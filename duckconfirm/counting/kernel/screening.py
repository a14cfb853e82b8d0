"""Tallies many columns against one, over rows.

A row's context is its keys, its strata and its value of y.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pyarrow as pa

from duckconfirm.counting.bins import range_label
from duckconfirm.counting.kernel.dictionary import NO_CONTEXT, Dictionary
from duckconfirm.counting.kernel.inputs import LeftToSql, Screening, from_label
from duckconfirm.counting.kernel.machine import Array, Machine, compiled, read_only, with_room
from duckconfirm.counting.kernel.ranging import Ranges
from duckconfirm.counting.kernel.tables import Supplied, known_rows, table_of, to_arrow, to_numpy
from duckconfirm.counting.plan import Variable
from duckconfirm.counting.steps import commas

# Integers below this, in so few contexts, are counted in a plain array without hashing.
_SMALL, _FEW_CONTEXTS = 128, 64
_BYTES_FOR_A_TALLY, _BYTES_TO_SORT_A_ROW = 512, 32
_COPIES_OF_A_LABEL = 4
_MOST_WEIGHT = 9e18
_UNWEIGHTED = np.empty(0, np.int64)
_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}

_Held = Callable[[], Array]


@dataclass(frozen=True)
class _Rows:
    contexts: Array
    context_count: int
    weights: Array  # empty if each row counts once


@dataclass(frozen=True)
class _HeldBatch:
    contexts: _Held
    weights: _Held
    numbers: dict[str, _Held]
    is_known: dict[str, _Held]


class _Tally:
    """One column's counts, by context and value."""

    def __init__(self) -> None:
        self._count, self._lock = 0, Lock()
        self.bytes_needed = 0
        self._dictionary = Dictionary()
        self._labels: list[pa.Table] = []
        self._counts, self._small = np.empty(0, np.int64), np.empty((0, _SMALL), np.int64)

    def add(self, values: pa.Array, rows: _Rows) -> None:
        is_plain = pa.types.is_integer(values.type) and not values.null_count
        with self._lock:
            if is_plain and rows.context_count <= _FEW_CONTEXTS:
                self._small = with_room(self._small, rows.context_count)
                unsigned = read_only(to_numpy(values, _UNSIGNED[values.type.byte_width]))
                if _add_small(unsigned, rows.contexts, rows.weights, self._small):
                    return
            self._add_any(values, rows.contexts, rows.weights)

    def table(self) -> pa.Table:
        """Has `context`, `value` and `k`."""
        contexts, values = np.nonzero(self._small)
        if len(values):
            counts = self._small[contexts, values]
            self._add_any(to_arrow(values), contexts.astype(np.int32), counts)
        return pa.concat_tables(self._labels).append_column(
            "k", to_arrow(self._counts[: self._count])
        )

    def _add_any(self, values: pa.Array, contexts: Array, weights: Array) -> None:
        if pa.types.is_integer(values.type):
            values = values.cast(pa.int64())
        codes, first_rows = self._dictionary.encode(values, contexts)
        if len(first_rows):
            new_values = values.take(to_arrow(first_rows))
            self._labels.append(table_of({"context": contexts[first_rows], "value": new_values}))
            self._count += len(first_rows)
            self._counts = with_room(self._counts, self._count)
            self.bytes_needed += max(
                _BYTES_FOR_A_TALLY * len(first_rows), _COPIES_OF_A_LABEL * new_values.nbytes
            )
        _add_codes(codes, weights, self._counts)


class _Counter:
    def __init__(self, screening: Screening, machine: Machine) -> None:
        self._machine, self._variables = machine, screening.x.variables
        self._context_names = [column.name for column in screening.context]
        self._dictionaries: dict[str, Dictionary] = defaultdict(Dictionary)
        self._tallies = {variable.name: _Tally() for variable in self._variables}
        self.contexts: list[pa.RecordBatch] = []
        self._context_count = 0
        # Ranges depend on all the rows, so what is to be cut is held until the end.
        self._cuts = any(variable.bins for variable in self._variables)
        self._held: list[_HeldBatch] = []

    def in_context(
        self, stream: Iterable[pa.RecordBatch]
    ) -> Iterator[tuple[pa.RecordBatch, _Rows]]:
        resources, row_count, weight = self._machine.resources, 0, 0.0
        for batch in filter(len, stream):
            contexts, weights = NO_CONTEXT, _UNWEIGHTED
            for name in self._context_names:
                contexts, first_rows = self._dictionaries[name].encode(batch[name], contexts)
            self.contexts.append(batch.select(self._context_names).take(to_arrow(first_rows)))
            self._context_count += len(first_rows)
            if "weight" in batch.schema.names:
                weights = to_numpy(batch["weight"], np.int64).copy()
            row_count, weight = row_count + len(batch), weight + weights.sum(dtype=np.float64)
            needed = sum(tally.bytes_needed for tally in self._tallies.values())
            needed += _BYTES_TO_SORT_A_ROW * row_count * resources.threads * self._cuts
            if needed > resources.memory // 2 or weight > _MOST_WEIGHT:
                raise LeftToSql
            yield batch, _Rows(contexts, self._context_count, weights)

    def add(self, piece: tuple[pa.RecordBatch, _Rows]) -> None:
        (batch, rows), held_numbers, held_known = piece, {}, {}
        for variable in self._variables:
            values = batch[variable.name]
            if variable.bins:
                numbers, is_known = to_numpy(values, np.float64).copy(), known_rows(values)
                if len(is_known):
                    numbers[~is_known] = np.nan
                held_numbers[variable.name] = self._hold(numbers)
                held_known[variable.name] = self._hold(is_known)
            else:
                self._tallies[variable.name].add(values, rows)
        if self._cuts:
            contexts, weights = self._hold(rows.contexts), self._hold(rows.weights)
            self._held.append(_HeldBatch(contexts, weights, held_numbers, held_known))

    def table(self, variable: Variable) -> pa.Table:
        """Has `context`, `k`, `x_var`, and either `text`, or `low` and `high`."""
        ranges = self._cut(variable)
        table = self._tallies[variable.name].table()
        values = table["value"].combine_chunks()
        if ranges:
            labels = ranges.ends_of(values)
        elif pa.types.is_floating(values.type):
            labels = {"low": values, "high": values}
        else:
            labels = {"text": values.cast(pa.string())}
        blanks = {"text": pa.string(), "low": pa.float64(), "high": pa.float64()}
        return table_of(
            {name: pa.nulls(len(table), type_) for name, type_ in blanks.items()}
            | labels
            | {"context": table["context"], "k": table["k"]}
            | {"x_var": np.full(len(table), variable.var, np.int32)}
        )

    def _hold(self, array: Array) -> _Held:
        read, size = self._machine.keep(array), len(array)
        return lambda: read(0, size)

    def _cut(self, variable: Variable) -> Ranges | None:
        if not variable.bins:
            return None
        name = variable.name
        ranges = Ranges.of(
            np.concatenate([held.numbers[name]() for held in self._held]),
            np.concatenate([held.weights() for held in self._held]),
            variable.bins,
        )
        for held in self._held:
            levels = ranges.levels(read_only(held.numbers[name]()), held.is_known[name]())
            rows = _Rows(held.contexts(), self._context_count, held.weights())
            self._tallies[name].add(to_arrow(levels), rows)
        return ranges


def count_screened(
    screening: Screening, stream: Iterable[pa.RecordBatch], machine: Machine
) -> dict[str, Supplied] | None:
    """The step `tallies`, or None if there are no rows."""
    counter, variables = _Counter(screening, machine), screening.x.variables
    if not list(machine.map(counter.add, counter.in_context(stream))):
        return None
    table = pa.concat_tables(machine.each(counter.table, variables, progress=(50, 95)))
    contexts = pa.Table.from_batches(counter.contexts).take(table["context"])
    for name in contexts.column_names:
        table = table.append_column(name, contexts[name])
    label = range_label("x_var", {variable.var: variable for variable in variables})
    columns = commas(
        map(from_label, screening.context),
        f"x_var, coalesce(text, {label}) AS x_value",
        f"{screening.y.only.var} AS y_var, k",
    )
    return {"tallies": Supplied(table.combine_chunks(), columns)}


@compiled
def _add_small(values: Array, contexts: Array, weights: Array, counts: Array) -> bool:
    """Adds nothing unless all the values are small."""
    all_bits = np.uint64(0)
    for row in range(len(values)):
        all_bits |= np.uint64(values[row])
    if all_bits >= _SMALL:
        return False
    flat = counts.reshape(-1)
    for row in range(len(values)):
        at = np.uint64(contexts[row]) * np.uint64(_SMALL) + np.uint64(values[row])
        flat[at] += weights[row] if len(weights) else 1
    return True


@compiled
def _add_codes(codes: Array, weights: Array, counts: Array) -> None:
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += weights[row] if len(weights) else 1
