"""Radix-partitions a stream of rows by a hash of the unit, so that a unit's rows end up together.

Each batch takes two passes: a histogram of its partitions, and then a scatter. Later stages can
then work on a few partitions at a time, in cache and with no locks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.keys import NO_LENGTHS, Runs, key_hash, key_words
from duckconfirm.counting.kernel.ingest.labels import (
    NO_TIME,
    LabelSequence,
    LocalDictionary,
    LocalLabels,
)
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.arrow import to_numpy, validity
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping, read_only
from duckconfirm.counting.kernel.runtime.memory import RowReader
from duckconfirm.counting.kernel.runtime.workers import PerThread, Scratch, Workers
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments

PARTITIONS = 256
TIME, DEADLINE = range(2)  # the columns of `clock`
_NO_TIMES = read_only(np.empty(0, np.int64))
_ONE = np.uint64(1)


@dataclass(frozen=True)
class Rows:
    """Encoded input rows."""

    keys: Array  # of each run's unit, one after another
    keys_vary: bool  # in length
    lengths: Array  # of each run, or empty if each is one row
    labels: Array  # by row and variable
    clock: Array  # by row: its time and the end of its window. No columns without time order.


@dataclass(frozen=True)
class PartitionedBatch:
    """The arrays of `Rows` for one batch, in order of partition. They may be on disk."""

    row_starts: Array  # of each partition, and the end
    key_starts: Array  # the same, in words of `keys`
    run_starts: Array  # the same, in runs
    keys_vary: bool
    keys: RowReader
    lengths: RowReader | None  # None if each run is one row
    labels: RowReader
    clock: RowReader

    def lengths_in(self, first: int, end: int) -> Array:
        start, stop = self.run_starts[first], self.run_starts[end]
        return self.lengths(start, stop) if self.lengths else np.ones(stop - start, np.uint32)


def partition(
    plan: Plan, stream: Iterable[pa.RecordBatch], workers: Workers
) -> tuple[list[PartitionedBatch], list[LocalLabels]]:
    """Read the whole stream. Returns its encoded rows, and what their labels stand for."""
    sequence, scratch, has_clock = LabelSequence(), Scratch(), isinstance(plan.population, Moments)
    dictionaries = PerThread(lambda: LocalDictionary(plan, sequence, workers.memory))

    def work(pieces: list[pa.RecordBatch]) -> PartitionedBatch:
        keys_vary = not pa.types.is_integer(pieces[0]["unit"].type)
        # A run is one unit, but the same key in another group is another.
        has_runs = not plan.keys and Runs.are_long(pieces[0]["unit"], keys_vary)
        runs = [Runs.of(piece["unit"], keys_vary, has_runs) for piece in pieces]
        sizes = (len(own.lengths) for own in runs) if has_runs else map(len, pieces)
        homes = [np.empty(size, np.uint8) for size in sizes]
        counts = np.zeros((3, PARTITIONS + 1), np.int64)
        for own_runs, own_homes in zip(runs, homes, strict=True):
            _histogram(own_runs, keys_vary, own_homes, counts)
        row_starts, key_starts, run_starts = starts = counts.cumsum(axis=1)
        next_places = starts.astype(np.uint64)

        scattered = Runs(
            scratch.shaped("keys", (key_starts[-1],), np.uint64),
            scratch.shaped("lengths", (run_starts[-1] * has_runs,), np.uint32),
        )
        labels = scratch.shaped("labels", (row_starts[-1], len(plan.variables)), np.int32)
        clock = scratch.shaped("clock", (row_starts[-1], 2 if has_clock else 0), np.int64)
        for piece, own_runs, own_homes in zip(pieces, runs, homes, strict=True):
            places = scratch.zeros("places", len(piece), np.uint32)
            _scatter_runs(own_runs, keys_vary, own_homes, next_places, scattered, places)
            times = _ticks(piece["time"]) if has_clock else _NO_TIMES
            dictionaries.own.encode(piece, times, places, labels)
            if has_clock:
                _scatter_clock(times, _ticks(piece["deadline"]), places, clock)
        keep = workers.memory.keep_narrowed
        return PartitionedBatch(
            row_starts,
            key_starts,
            run_starts,
            keys_vary,
            keep(scattered.keys),
            keep(scattered.lengths) if has_runs else None,
            keep(labels),
            keep(clock),
        )

    batches = list(workers.map(work, _in_batches(stream, workers.resources)))
    return batches, [part for local in dictionaries.values() for part in local.contents()]


def gather(batches: Sequence[PartitionedBatch], first: int, end: int, scratch: Scratch) -> Rows:
    """The rows of the partitions from `first` up to `end`, from all batches."""
    spans = [(batch, batch.row_starts[first], batch.row_starts[end]) for batch in batches]
    has_runs = any(batch.lengths for batch in batches)
    lengths = [b.lengths_in(first, end) for b in batches] if has_runs else [NO_LENGTHS]
    keys = [b.keys(b.key_starts[first], b.key_starts[end]) for b in batches]
    return Rows(
        scratch.joined("keys", keys, np.uint64),
        batches[0].keys_vary,
        scratch.joined("lengths", lengths, np.uint32),
        scratch.joined("labels", [b.labels(start, stop) for b, start, stop in spans], np.int32),
        scratch.joined("clock", [b.clock(start, stop) for b, start, stop in spans], np.int64),
    )


def _in_batches(
    stream: Iterable[pa.RecordBatch], resources: Resources
) -> Iterator[list[pa.RecordBatch]]:
    """Engines hand over small pieces, but each batch costs a little for every partition."""
    pieces, rows = [], 0
    for piece in filter(len, stream):
        pieces.append(piece)
        rows += len(piece)
        if rows >= resources.batch_rows(piece.num_columns):
            yield pieces
            pieces, rows = [], 0
    if pieces:
        yield pieces


def _ticks(times: pa.Array) -> Array:
    """Integers in the same order as the times."""
    ticks = to_numpy(times, np.int64)
    if pa.types.is_floating(times.type):
        ticks = np.where(ticks < 0, NO_TIME - ticks, ticks)  # also makes -0.0 equal 0.0
    if times.null_count:
        ticks = np.where(validity(times), ticks, NO_TIME)
    return read_only(ticks)


@looping
def _histogram(runs: Runs, keys_vary: bool, homes: Array, counts: Array) -> None:
    """Find each run's partition, and count the rows, key words and runs in each, after a zero."""
    if keys_vary or len(runs.lengths):
        _count_runs(runs.keys, keys_vary, runs.lengths, homes, counts)
    else:  # compiled apart, with no test for the others in its loop
        _count_runs(runs.keys, False, runs.lengths[:0], homes, counts)


@inlined
def _count_runs(keys: Array, keys_vary: bool, lengths: Array, homes: Array, counts: Array) -> None:
    rows_in, words_in, runs_in = counts[0, 1:], counts[1, 1:], counts[2, 1:]
    at = np.uint64(0)
    for run in range(len(homes)):
        words = key_words(keys, at, keys_vary)
        homes[run] = home = key_hash(keys, at, words) >> np.uint64(56)
        runs_in[home] += 1
        if len(lengths):
            rows_in[home] += lengths[run]
        if keys_vary:
            words_in[home] += words
        at += words
    for each in range(PARTITIONS):
        rows_in[each] = rows_in[each] if len(lengths) else runs_in[each]
        words_in[each] = words_in[each] if keys_vary else runs_in[each]


@compiled
def _scatter_runs(
    runs: Runs, keys_vary: bool, homes: Array, next_places: Array, target: Runs, places: Array
) -> None:
    """Copy each run to its partition, and write each row's new place in `places`."""
    (keys, lengths), (new_keys, new_lengths) = runs, target
    next_row, next_word, next_run = next_places[0], next_places[1], next_places[2]
    at = row = np.uint64(0)
    for run in range(len(homes)):
        home = homes[run]
        place = next_run[home]
        next_run[home] += _ONE
        if len(lengths):
            new_lengths[place] = length = lengths[run]
            first = next_row[home]
            for each in range(np.uint64(length)):
                places[row + each] = first + each
            next_row[home], row = first + length, row + length
        else:
            places[run] = place
        if not keys_vary:
            new_keys[place] = keys[run]
            continue
        words, to = key_words(keys, at, keys_vary), next_word[home]
        for word in range(words):
            new_keys[to + word] = keys[at + word]
        next_word[home] += words
        at += words


@compiled
def _scatter_clock(times: Array, deadlines: Array, places: Array, clock: Array) -> None:
    for row in range(len(places)):
        clock[places[row], TIME], clock[places[row], DEADLINE] = times[row], deadlines[row]
