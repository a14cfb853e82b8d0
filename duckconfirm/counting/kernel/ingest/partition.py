"""Radix-partitions a stream of rows by a hash of the unit, so that a unit's rows end up together.

Each batch takes two passes: a histogram of its partitions, and then a scatter. Later stages can
then work on a few partitions at a time, in cache and with no locks.

A unit's key is kept whole, as 64-bit words, so two units are never merged by a collision.
An integer is one word. Other keys vary in length, and are their length and then their bytes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.hashing import as_words, mix
from duckconfirm.counting.kernel.ingest.labels import (
    NO_TIME,
    LabelSequence,
    LocalDictionary,
    LocalLabels,
)
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.arrow import to_numpy, validity
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, read_only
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

    keys: Array  # of each row's unit, one after another
    keys_vary: bool  # in length
    labels: Array  # by row and variable
    clock: Array  # by row: its time and the end of its window. No columns without time order.


@dataclass(frozen=True)
class PartitionedBatch:
    """The arrays of `Rows` for one batch, in order of partition. They may be on disk."""

    row_starts: Array  # of each partition, and the end
    key_starts: Array  # the same, in words of `keys`
    keys_vary: bool
    keys: RowReader
    labels: RowReader
    clock: RowReader


def partition(
    plan: Plan, stream: Iterable[pa.RecordBatch], workers: Workers
) -> tuple[list[PartitionedBatch], list[LocalLabels]]:
    """Read the whole stream. Returns its encoded rows, and what their labels stand for."""
    sequence, has_clock = LabelSequence(), isinstance(plan.population, Moments)
    dictionaries = PerThread(lambda: LocalDictionary(plan, sequence, workers.memory))

    def work(pieces: list[pa.RecordBatch]) -> PartitionedBatch:
        keys_vary = not pa.types.is_integer(pieces[0]["unit"].type)
        keys = [_keys(piece["unit"], keys_vary) for piece in pieces]
        places = [np.empty(len(piece), np.uint32) for piece in pieces]
        row_counts, word_counts = np.zeros((2, PARTITIONS + 1), np.int64)
        for own_keys, own_places in zip(keys, places, strict=True):
            _histogram(own_keys, keys_vary, own_places, row_counts[1:], word_counts[1:])
        row_starts, key_starts = row_counts.cumsum(), word_counts.cumsum()
        next_row, next_word = row_starts.astype(np.uint64), key_starts.astype(np.uint64)

        scattered = np.empty(key_starts[-1], np.uint64)
        labels = np.empty((row_starts[-1], len(plan.variables)), np.int32)
        clock = np.empty((row_starts[-1], 2 if has_clock else 0), np.int64)
        for piece, own_keys, own_places in zip(pieces, keys, places, strict=True):
            _scatter_keys(own_keys, keys_vary, own_places, scattered, next_row, next_word)
            times = _ticks(piece["time"]) if has_clock else _NO_TIMES
            dictionaries.own.encode(piece, times, own_places, labels)
            if has_clock:
                _scatter_clock(times, _ticks(piece["deadline"]), own_places, clock)
        keep = workers.memory.keep
        return PartitionedBatch(
            row_starts, key_starts, keys_vary, keep(scattered), keep(labels), keep(clock)
        )

    batches = list(workers.map(work, _in_batches(stream, workers.resources)))
    return batches, [part for local in dictionaries.values() for part in local.contents()]


def gather(batches: Sequence[PartitionedBatch], first: int, end: int, scratch: Scratch) -> Rows:
    """The rows of the partitions from `first` up to `end`, from all batches."""
    spans = [(batch, batch.row_starts[first], batch.row_starts[end]) for batch in batches]
    return Rows(
        scratch.joined("keys", [b.keys(b.key_starts[first], b.key_starts[end]) for b in batches]),
        batches[0].keys_vary,
        scratch.joined("labels", [batch.labels(start, stop) for batch, start, stop in spans]),
        scratch.joined("clock", [batch.clock(start, stop) for batch, start, stop in spans]),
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


def _keys(units: pa.Array, keys_vary: bool) -> Array:
    return read_only(as_words(units) if keys_vary else to_numpy(units, np.uint64))


def _ticks(times: pa.Array) -> Array:
    """Integers in the same order as the times."""
    ticks = to_numpy(times, np.int64)
    if pa.types.is_floating(times.type):
        ticks = np.where(ticks < 0, NO_TIME - ticks, ticks)  # also makes -0.0 equal 0.0
    if times.null_count:
        ticks = np.where(validity(times), ticks, NO_TIME)
    return read_only(ticks)


@inlined
def key_words(keys: Array, at: Any, keys_vary: bool) -> Any:
    """The number of words in the key that starts at `at`."""
    return (keys[at] + np.uint64(15)) >> np.uint64(3) if keys_vary else _ONE


@inlined
def key_hash(keys: Array, at: Any, words: Any) -> Any:
    """A key's hash. Its top byte picks the partition, and its low bits a hash table's slot."""
    hashed = mix(np.uint64(0), keys[at])
    for word in range(at + _ONE, at + words):
        hashed = mix(hashed, keys[word])
    return hashed


@compiled
def _histogram(
    keys: Array, keys_vary: bool, partitions: Array, rows_in: Array, words_in: Array
) -> None:
    """Find each row's partition, and count the rows and key words in each partition."""
    at = np.uint64(0)
    for row in range(len(partitions)):
        words = key_words(keys, at, keys_vary)
        partitions[row] = own = key_hash(keys, at, words) >> np.uint64(56)
        rows_in[own] += 1
        if keys_vary:
            words_in[own] += words
        at += words
    if not keys_vary:
        for each in range(PARTITIONS):
            words_in[each] = rows_in[each]


@compiled
def _scatter_keys(
    keys: Array, keys_vary: bool, places: Array, target: Array, next_row: Array, next_word: Array
) -> None:
    """Copy each key to its partition. `places` goes from each row's partition to its new row."""
    at = np.uint64(0)
    for row in range(len(places)):
        own = places[row]
        places[row] = place = next_row[own]
        next_row[own] += _ONE
        if not keys_vary:
            target[place] = keys[row]
            continue
        words, to = key_words(keys, at, keys_vary), next_word[own]
        for word in range(words):
            target[to + word] = keys[at + word]
        next_word[own] += words
        at += words


@compiled
def _scatter_clock(times: Array, deadlines: Array, places: Array, clock: Array) -> None:
    for row in range(len(places)):
        clock[places[row], TIME], clock[places[row], DEADLINE] = times[row], deadlines[row]
