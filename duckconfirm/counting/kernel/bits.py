"""Counts many yes-or-no columns against many, 64 rows to a machine word."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.dictionary import Numbered
from duckconfirm.counting.kernel.inputs import from_label, split_columns
from duckconfirm.counting.kernel.instructions import population_count
from duckconfirm.counting.kernel.machine import Array, Machine, compiled
from duckconfirm.counting.kernel.tables import Supplied, table_of, to_arrow, to_numpy
from duckconfirm.counting.plan import Kind, Plan, Side
from duckconfirm.counting.records import value_of
from duckconfirm.counting.steps import case, commas

_WORDS_IN_CACHE = 256
# Each pair of columns makes up to four tallies, of which each costs about as much as a pair.
_TALLIES_FOR_A_PAIR = 4


def count_bits(
    plan: Plan, stream: Iterable[pa.RecordBatch], machine: Machine
) -> dict[str, Supplied] | None:
    """The step `tallies`, or None if there are no rows."""
    names = [variable.name for variable in plan.variables]
    split = [column.name for column in split_columns(plan)]
    xs, ys = (np.array([names.index(v.name) for v in side.variables]) for side in (plan.x, plan.y))

    def work(batch: pa.RecordBatch) -> list[tuple[pa.RecordBatch, Array]]:
        bits, known_rows = _bit_rows(batch, names)
        return [
            (
                batch.select(split).take(to_arrow(np.array([start]))),
                _tallies(bits, known_rows, start, end, xs, ys),
            )
            for start, end in _runs(batch, split)
        ]

    labels: list[pa.RecordBatch] = []
    tallies: list[Array] = []
    for runs in machine.map(work, (batch for batch in stream if len(batch))):
        for label, counts in runs:
            if labels and label.equals(labels[-1]):
                tallies[-1] += counts
            else:
                labels.append(label)
                tallies.append(counts)
                machine.check_pairs(len(tallies) * counts.size / _TALLIES_FOR_A_PAIR)
    return {"tallies": _as_step(plan, labels, np.stack(tallies))} if tallies else None


def _runs(batch: pa.RecordBatch, split: list[str]) -> Iterator[tuple[int, int]]:
    codes = Numbered.of({name: batch[name] for name in split}, len(batch)).codes
    cuts = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(batch)]
    return pairwise(cuts)


def _bit_rows(batch: pa.RecordBatch, names: list[str]) -> tuple[Array, Array]:
    """Rows of bits for where each column is true and is known, and the row of each "known"."""
    columns = [pa.concat_arrays([c]) if c.offset else c for c in map(batch.column, names)]
    gappy = [position for position, column in enumerate(columns) if column.null_count]
    size = (len(batch) + 7) // 8
    bits = np.full((len(names) + 1 + len(gappy), (size + 7) // 8 * 8), 255, np.uint8)
    known_rows = np.full(len(names), len(names))  # columns without NULL share a row of ones
    known_rows[gappy] += 1 + np.arange(len(gappy))
    for position, column in enumerate(columns):
        bits[position, :size] = np.packbits(to_numpy(column, np.uint8), bitorder="little")
        if column.null_count:
            bits[known_rows[position], :size] = np.frombuffer(column.buffers()[0], np.uint8, size)
            bits[position] &= bits[known_rows[position]]
    return bits.view(np.uint64), known_rows


def _tallies(bits: Array, known_rows: Array, start: int, end: int, xs: Array, ys: Array) -> Array:
    """Counts by x's value, y's value, x and y, over a run of rows."""
    run = bits[:, start // 64 : (end + 63) // 64].copy()
    run[:, 0] &= np.uint64((1 << 64) - (1 << start % 64))
    run[:, -1] &= np.uint64((1 << (end - 1) % 64 + 1) - 1)
    shared = np.zeros((len(bits), len(bits)), np.int64)
    count_shared_bits(run, shared)
    shared += np.tril(shared, -1).T
    both, x_true, y_true, known = (
        shared[np.ix_(rows, columns)]
        for rows, columns in (
            (xs, ys),
            (xs, known_rows[ys]),
            (known_rows[xs], ys),
            (known_rows[xs], known_rows[ys]),
        )
    )
    return np.array([[known - x_true - y_true + both, y_true - both], [x_true - both, both]])


def _as_step(plan: Plan, labels: list[pa.RecordBatch], tallies: Array) -> Supplied:
    # A pair with no complete row keeps one tally, so that its group still appears.
    is_listed = tallies > 0
    is_empty = ~is_listed.any(axis=(1, 2))
    is_listed[:, 0, 0] |= is_empty
    run, x_bit, y_bit, x, y = np.nonzero(is_listed)
    x_var, y_var = (
        np.array([v.var for v in side.variables], np.int32) for side in (plan.x, plan.y)
    )
    columns = {
        "x_var": x_var[x],
        "x_bit": x_bit,
        "y_var": y_var[y],
        "y_bit": y_bit,
        "k": tallies[is_listed],
    }
    split = split_columns(plan)
    keys = {
        c.name: pa.concat_arrays([label[c.name] for label in labels]).take(to_arrow(run))
        for c in split
    }
    values = (_value(plan, side) for side in (plan.x, plan.y))
    return Supplied(table_of(keys | columns), commas(map(from_label, split), values, "k"))


def _value(plan: Plan, side: Side) -> str:
    """The bit as the side's text, such as '1.0' for a DOUBLE column."""
    var, bit = f"{side.name}_var", f"{side.name}_bit"
    fractions = {
        v.var: value_of(v, side, plan.dialect, f"CAST({bit} AS {v.column.type})")
        for v in side.variables
        if v.column.kind is Kind.FRACTION
    }
    text = case(var, fractions, f"CASE {bit} WHEN 1 THEN '1' ELSE '0' END")
    return f"{var}, CASE WHEN k > 0 THEN {text} END AS {side.name}_value"


@compiled
def count_shared_bits(bits: Array, shared: Array) -> None:
    """Adds to the lower triangle."""
    for start in range(0, bits.shape[1], _WORDS_IN_CACHE):
        for first in range(len(bits)):
            ours = bits[first, start : start + _WORDS_IN_CACHE]
            for second in range(first + 1):
                theirs = bits[second, start : start + _WORDS_IN_CACHE]
                total = 0
                for word in range(len(ours)):
                    total += population_count(ours[word] & theirs[word])
                shared[first, second] += total
