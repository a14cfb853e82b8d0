"""Counts many columns of any type against one, over rows, in a single pass over the input."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.count.contingency import Contingency, RowContexts
from duckconfirm.counting.kernel.count.quantiles import QuantileBins
from duckconfirm.counting.kernel.ingest.dictionary import NO_CONTEXT, Dictionary
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow, to_numpy, validity
from duckconfirm.counting.kernel.runtime.jit import Array, read_only
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.planner.columns import Variable
from duckconfirm.planner.strategy import FallBack

_BYTES_TO_SORT_A_ROW = 32
_MOST_WEIGHT = 9e18  # just within an int64
_UNWEIGHTED = np.empty(0, np.int64)

_Held = Callable[[], Array]  # reads back an array that may be on disk


def count(
    variables: Sequence[Variable],
    context_names: Sequence[str],
    batches: Iterable[pa.RecordBatch],
    workers: Workers,
) -> pa.Table | None:
    """How often each variable takes each value in each context, or None if there are no rows.

    A context is a combination of the columns `context_names`, of which there is at least one:
    the outcome, with any group keys and strata. The batches have those columns, a column for each
    variable (of doubles if it has bins), and optionally an int64 `weight`.

    The result has a row for each combination that occurs:

    - the context columns
    - `var`: the variable's number
    - `text`: the value, unless it is binned or floating-point
    - `low`, `high`: the least and greatest number in the bin, or a floating-point value twice
    - `k`: the number of rows, or the sum of their weights

    For NULL, all of `text`, `low` and `high` are NULL. Raises `FallBack` if the counts would
    outgrow the memory limit or an int64.
    """
    scan = _Scan(variables, context_names, workers)
    if not list(workers.map(scan.add, scan.with_contexts(batches))):
        return None
    table = pa.concat_tables(workers.each(scan.table, variables, progress=(50, 95)))
    contexts = pa.Table.from_batches(scan.contexts).take(table["context"])
    columns = {name: contexts[name] for name in context_names}
    columns |= {name: table[name] for name in ("var", "text", "low", "high", "k")}
    return table_of(columns).combine_chunks()


class _Batch(NamedTuple):
    columns: pa.RecordBatch
    rows: RowContexts


@dataclass(frozen=True)
class _HeldBatch:
    """What is needed to count a batch's binned columns, once their bins are known."""

    contexts: _Held
    weights: _Held
    numbers: dict[str, _Held]


class _Scan:
    """The state of one scan: the contexts seen so far, and a contingency table for each column."""

    def __init__(
        self, variables: Sequence[Variable], context_names: Sequence[str], workers: Workers
    ) -> None:
        self._workers, self._variables = workers, variables
        self._context_names = list(context_names)
        self._dictionaries: dict[str, Dictionary] = defaultdict(Dictionary)
        self._tables = {variable.name: Contingency() for variable in variables}
        self.contexts: list[pa.RecordBatch] = []  # the context columns, in order of code
        self._context_count = 0
        # Quantiles depend on all the rows, so the columns with bins are held until the end.
        self._has_bins = any(variable.bins for variable in variables)
        self._held: list[_HeldBatch] = []

    def with_contexts(self, batches: Iterable[pa.RecordBatch]) -> Iterator[_Batch]:
        """Encode each batch's contexts. One thread does this, so that all share the codes."""
        resources, row_count, weight = self._workers.resources, 0, 0.0
        for batch in filter(len, batches):
            contexts, weights = NO_CONTEXT, _UNWEIGHTED
            for name in self._context_names:
                contexts, first_rows = self._dictionaries[name].encode(batch[name], contexts)
            self.contexts.append(batch.select(self._context_names).take(to_arrow(first_rows)))
            self._context_count += len(first_rows)
            if "weight" in batch.schema.names:
                weights = to_numpy(batch["weight"], np.int64).copy()
            row_count, weight = row_count + len(batch), weight + weights.sum(dtype=np.float64)
            needed = sum(table.bytes_needed for table in self._tables.values())
            needed += _BYTES_TO_SORT_A_ROW * row_count * resources.threads * self._has_bins
            if needed > resources.memory // 2 or weight > _MOST_WEIGHT:
                raise FallBack
            yield _Batch(batch, RowContexts(contexts, self._context_count, weights))

    def add(self, batch: _Batch) -> None:
        """Count the columns without bins, and hold the others."""
        rows, held_numbers = batch.rows, {}
        for variable in self._variables:
            values = batch.columns[variable.name]
            if variable.bins:
                numbers, is_valid = to_numpy(values, np.float64).copy(), validity(values)
                if len(is_valid):
                    numbers[~is_valid] = np.nan
                held_numbers[variable.name] = self._hold(numbers)
            else:
                self._tables[variable.name].add(values, rows)
        if self._has_bins:
            contexts, weights = self._hold(rows.codes), self._hold(rows.weights)
            self._held.append(_HeldBatch(contexts, weights, held_numbers))

    def table(self, variable: Variable) -> pa.Table:
        """One variable's rows of the result, with the code `context` for the context columns."""
        bins = self._count_in_bins(variable)
        table = self._tables[variable.name].table()
        values = table["value"].combine_chunks()
        if bins:
            described = bins.bounds_of(values)
        elif pa.types.is_floating(values.type):
            described = {"low": values, "high": values}
        else:
            described = {"text": values.cast(pa.string())}
        blanks = {"text": pa.string(), "low": pa.float64(), "high": pa.float64()}
        return table_of(
            {name: pa.nulls(len(table), type_) for name, type_ in blanks.items()}
            | described
            | {"context": table["context"], "k": table["k"]}
            | {"var": np.full(len(table), variable.var, np.int32)}
        )

    def _hold(self, array: Array) -> _Held:
        read, size = self._workers.memory.keep(array), len(array)
        return lambda: read(0, size)

    def _count_in_bins(self, variable: Variable) -> QuantileBins | None:
        """If the variable has bins, find them and count its held rows by bin."""
        if not variable.bins:
            return None
        name = variable.name
        bins = QuantileBins.of(
            np.concatenate([held.numbers[name]() for held in self._held]),
            np.concatenate([held.weights() for held in self._held]),
            variable.bins,
        )
        for held in self._held:
            codes = bins.codes(read_only(held.numbers[name]()))
            rows = RowContexts(held.contexts(), self._context_count, held.weights())
            self._tables[name].add(to_arrow(codes), rows)
        return bins
