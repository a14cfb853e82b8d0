"""Reads a wide table as transactions: each row is a unit, and each known value an event.

A number gives `>= cut` or `< cut` for each of its cut points, or `= value` if it has only two.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.counting.kernel.count.quantiles import QuantileBins
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.incidence import END_OF_ROW, Csc, Csr
from duckconfirm.counting.kernel.ingest.labels import LabelSequence, LocalDictionary
from duckconfirm.counting.kernel.rules.transactions import NO_WEIGHTS, Transactions
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow, to_numpy, validity
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, read_only
from duckconfirm.counting.kernel.runtime.memory import RowReader
from duckconfirm.counting.kernel.runtime.workers import PerThread, Scratch, Workers
from duckconfirm.planner.columns import Bins
from duckconfirm.planner.plan import Plan

_NO_TIMES = read_only(np.empty(0, np.int64))
_ROWS_IN_A_BLOCK = 1 << 17
_OPERATORS = ("=", ">=", "<")
_EQUAL, _AT_LEAST, _BELOW = range(3)


class _Block(NamedTuple):
    rows: int
    labels: RowReader  # by variable and row, with some padding
    numbers: RowReader  # by number and row, with NaN for NULL
    weights: Array


class _Tests(NamedTuple):
    """The events that the numbers give. Every group has them all."""

    number: Array
    operator: Array
    cut: Array


def of_rows(
    plan: Plan,
    cuts: Mapping[str, int | tuple[float, ...]],
    batches: Iterable[pa.RecordBatch],
    workers: Workers,
) -> Transactions | None:
    """None if there are no rows."""
    blocks, vocabulary = _read(plan, list(cuts), batches, workers)
    if vocabulary is None:
        return None
    weight = np.concatenate([block.weights for block in blocks])
    tests = _tests(list(cuts.values()), blocks, weight)
    var_of = {variable.name: variable.var for variable in plan.variables}
    x_events = _x_events(vocabulary, tests, np.array([var_of[name] for name in cuts], np.int32))
    y_count, groups = vocabulary.y_count, np.arange(vocabulary.groups.count, dtype=np.int32)
    events, first_test = y_count + len(x_events), y_count + len(vocabulary.x_events)

    # A list against itself has one label for both sides, and here each side needs its own id.
    variables, x_shift = plan.variables, y_count - vocabulary.first_x
    columns = np.array(
        [
            (variables.index(variable), shift)
            for side, shift in ((plan.y, 0), (plan.x, x_shift))
            for variable in side.variables
            if variable.name not in cuts
        ],
        np.int64,
    ).reshape(-1, 2)
    width = 2 + len(columns) + int(np.sum(tests.operator != _BELOW))
    firsts = np.cumsum([0, *(block.rows for block in blocks)])
    units, ys = int(firsts[-1]), len(plan.y.variables)
    total_bytes = 4 * units * (width + ys)
    csr = Csr(workers.memory.allocate((units * width,), total_bytes=total_bytes), firsts * width)
    csc = Csc(
        workers.memory.allocate((units * ys,), total_bytes=total_bytes),
        firsts * ys,
        np.zeros((len(blocks), y_count + 1), np.int32),
    )
    size, label = np.empty((2, units), np.int32)
    supports = PerThread(lambda: np.zeros(events, np.int64))

    def work(at: int) -> None:
        block, own = blocks[at], slice(firsts[at], firsts[at + 1])
        labels, rows = block.labels(0, len(variables)), csr.block(at).reshape(-1, width)
        label[own], rows[:, 0] = labels[0, : block.rows], np.arange(own.start, own.stop)
        _write_rows(
            read_only(labels),
            columns,
            vocabulary.event_of_label,
            read_only(block.numbers(0, len(cuts))),
            tests,
            first_test + len(tests.cut) * vocabulary.group_of_label.take(label[own]).astype(int),
            block.weights,
            rows,
            size[own],
            supports.own,
        )
        _write_columns(rows, csc.block(at), csc.column_starts[at])

    list(workers.each(work, range(len(blocks)), progress=(50, 70)))
    var = np.concatenate(
        [to_numpy(t["var"].combine_chunks(), np.int32) for t in (vocabulary.y_events, x_events)]
    )
    is_below = (
        np.concatenate([np.zeros(first_test), np.tile(tests.operator, len(groups))]) == _BELOW
    )
    of_labels = vocabulary.group_of_event
    return Transactions(
        vocabulary,
        x_events,
        csr,
        csc,
        start=np.arange(1, units * width, width),
        size=size,
        label=label,
        weight=weight,
        support=np.sum(list(supports.values()), axis=0),
        group_of_event=np.concatenate(
            [of_labels[:y_count], of_labels[vocabulary.first_x :], groups.repeat(len(tests.cut))]
        ).astype(np.int32),
        kind=2 * var + is_below,
        subject=var,
    )


def _read(
    plan: Plan, numbers: list[str], batches: Iterable[pa.RecordBatch], workers: Workers
) -> tuple[list[_Block], Vocabulary | None]:
    sequence, scratch = LabelSequence(), Scratch()
    dictionaries = PerThread(lambda: LocalDictionary(plan, sequence, workers.memory))
    places = np.arange(_ROWS_IN_A_BLOCK, dtype=np.uint32)

    def work(batch: pa.RecordBatch) -> _Block:
        values = np.empty((len(numbers), len(batch)))
        for own, name in zip(values, numbers, strict=True):
            own[:] = to_numpy(batch[name], np.float64)
            if batch[name].null_count:
                own[~validity(batch[name])] = np.nan
            no_labels = pa.nulls(len(batch), pa.string())
            batch = batch.set_column(batch.schema.get_field_index(name), name, no_labels)
        # Columns that lie a multiple of 4 kB apart would push each other out of the cache.
        labels = scratch.shaped("labels", (len(plan.variables), len(batch) | 32), np.int32)
        dictionaries.own.encode(batch, _NO_TIMES, places, labels.T)
        weights = to_numpy(batch["weight"], np.int64).copy() if plan.weight else NO_WEIGHTS
        kept = workers.memory.keep_narrowed(labels)
        return _Block(len(batch), kept, workers.memory.keep(values), weights)

    if plan.weight:
        batches = (batch.filter(pc.greater(batch["weight"], 0)) for batch in batches)
    step = _ROWS_IN_A_BLOCK
    pieces = (batch.slice(at, step) for batch in batches for at in range(0, len(batch), step))
    blocks = list(workers.map(work, pieces))
    parts = [part for local in dictionaries.values() for part in local.contents()]
    return blocks, Vocabulary.of(plan, parts) if blocks else None


def _tests(cuts: list[int | tuple[float, ...]], blocks: list[_Block], weight: Array) -> _Tests:
    found: list[tuple[int, int, float]] = []
    for number, asked in enumerate(cuts):
        if isinstance(asked, int):
            values = np.concatenate([block.numbers(number, number + 1)[0] for block in blocks])
            if np.isnan(values).all():
                continue
            bins = QuantileBins.of(values, weight, Bins(asked))
            low, high = bins.lows[0], bins.highs[-1]
            if not np.any((values > low) & (values < high)):
                found += [(number, _EQUAL, value) for value in sorted({low, high})]
                continue
            asked = tuple(bins.lows[1:])
        found += [(number, op, cut) for op in (_AT_LEAST, _BELOW) for cut in sorted(set(asked))]
    columns = np.array(found).reshape(-1, 3).T
    return _Tests(columns[0].astype(np.int64), columns[1].astype(np.int64), columns[2].copy())


def _x_events(vocabulary: Vocabulary, tests: _Tests, var_of_number: Array) -> pa.Table:
    """The labels, whose `operator` and `cut` are NULL, and then the tests, whose `value` is."""
    group, test = np.indices((vocabulary.groups.count, len(tests.cut))).reshape(2, -1)
    columns = {name: key.take(to_arrow(group)) for name, key in vocabulary.groups.values.items()}
    columns["var"] = var_of_number[tests.number[test]]
    columns["operator"] = pa.array(_OPERATORS).take(to_arrow(tests.operator[test]))
    columns["cut"] = tests.cut[test]
    both = [vocabulary.x_events.drop_columns("id"), table_of(columns)]
    events = pa.concat_tables(both, promote_options="default").combine_chunks()
    ids = vocabulary.y_count + np.arange(len(events), dtype=np.int32)
    return events.append_column("id", to_arrow(ids))


@compiled
def _write_rows(
    labels: Array,
    columns: Array,
    event_of_label: Array,
    numbers: Array,
    tests: _Tests,
    first_test: Array,
    weights: Array,
    rows: Array,
    size: Array,
    support: Array,
) -> None:
    """Write each row's y's and then its x's. `columns` has a row of `labels` and a shift of ids."""
    number, operator, cut = tests
    for row in range(len(rows)):
        at, weight = np.uint64(1), weights[row] if len(weights) else 1
        for column in range(len(columns)):
            event = event_of_label[np.uint32(labels[np.uint64(columns[column, 0]), row])]
            if event >= 0:
                rows[row, at] = event + columns[column, 1]
                support[np.uint64(event + columns[column, 1])] += weight
                at += np.uint64(1)
        for test in range(len(cut)):
            value, op = numbers[np.uint64(number[test]), row], operator[test]
            holds = value >= cut[test] if op == _AT_LEAST else value < cut[test]
            holds = value == cut[test] if op == _EQUAL else holds
            rows[row, at] = first_test[row] + test
            support[np.uint64(first_test[row] + test)] += weight * holds
            at += np.uint64(holds)
        rows[row, at], size[row] = END_OF_ROW, at - 1


@compiled
def _write_columns(rows: Array, csc: Array, column_starts: Array) -> None:
    """A counting sort of the rows by each y that they hold."""
    ys = len(column_starts) - 1
    for row in range(len(rows)):
        at = 1
        while rows[row, at] < ys:
            column_starts[rows[row, at] + 1] += 1
            at += 1
    for y in range(ys):
        column_starts[y + 1] += column_starts[y]
    next_place = column_starts.copy()
    for row in range(len(rows)):
        at = 1
        while rows[row, at] < ys:
            csc[next_place[rows[row, at]]] = row * rows.shape[1] + 1
            next_place[rows[row, at]] += 1
            at += 1
