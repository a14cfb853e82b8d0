"""Counts many yes-or-no columns against many, over rows, as a product of bitsets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.count.bitset_product import BitColumns
from duckconfirm.counting.kernel.ingest.dictionary import Factorized
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import FallBack

_TALLIES_FOR_A_PAIR = 9


class _Run(NamedTuple):
    """The counts over some consecutive rows with the same context."""

    context: pa.RecordBatch  # of one row
    tables: Array  # by x's value, y's value, x and y


def count(
    plan: Plan, context_names: Sequence[str], batches: Iterable[pa.RecordBatch], workers: Workers
) -> pa.Table | None:
    """Each pair of columns' table in each context, or None if there are no rows.

    A context is a combination of the columns `context_names`, such as group keys and strata.
    The batches have those columns, with each context's rows together, and a byte of 0, 1 or NULL
    for each of the plan's variables.

    The result has a row for each cell that is not zero:

    - the context columns
    - `x_var`, `x_bit`, `y_var`, `y_bit`: the two variables' numbers and values, with 2 for NULL
    - `k`: the number of rows
    """
    names, context_columns = [variable.name for variable in plan.variables], list(context_names)
    xs, ys = (np.array([names.index(v.name) for v in side.variables]) for side in (plan.x, plan.y))

    def work(batch: pa.RecordBatch) -> list[_Run]:
        columns, contexts = BitColumns.of(batch, names), batch.select(context_columns)
        return [
            _Run(contexts.take(to_arrow(np.array([start]))), columns.tables(start, end, xs, ys))
            for start, end in _run_bounds(batch, context_columns)
        ]

    runs: list[_Run] = []
    for found in workers.map(work, filter(len, batches)):
        for run in found:
            if runs and run.context.equals(runs[-1].context):
                runs[-1].tables[:] += run.tables
            else:
                runs.append(run)
                if not workers.memory.holds_pairs(
                    len(runs) * run.tables.size / _TALLIES_FOR_A_PAIR
                ):
                    raise FallBack
    return _as_table(plan, context_columns, runs) if runs else None


def _run_bounds(batch: pa.RecordBatch, context_names: list[str]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of rows with the same context."""
    codes = Factorized.of({name: batch[name] for name in context_names}, len(batch)).codes
    return pairwise([0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(batch)])


def _as_table(plan: Plan, context_names: list[str], runs: list[_Run]) -> pa.Table:
    tallies = np.stack([run.tables for run in runs])
    is_listed = tallies > 0
    run_number, x_bit, y_bit, x, y = np.nonzero(is_listed)
    x_var, y_var = (
        np.array([v.var for v in side.variables], np.int32) for side in (plan.x, plan.y)
    )
    contexts = {
        name: pa.concat_arrays([run.context[name] for run in runs]).take(to_arrow(run_number))
        for name in context_names
    }
    cells = {"x_var": x_var[x], "x_bit": x_bit, "y_var": y_var[y], "y_bit": y_bit}
    return table_of(contexts | cells | {"k": tallies[is_listed]})
