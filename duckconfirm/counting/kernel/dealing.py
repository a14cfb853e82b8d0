"""Deals a stream of rows into partitions, so that all of a unit's rows land in one.

A unit's key is kept whole, as 64-bit words, so two units are never merged by a collision.
An integer is one word. Other keys are their length and then their bytes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.entries import NO_TIME, Counter, Entries, Ledger
from duckconfirm.counting.kernel.machine import (
    Array,
    Machine,
    PerThread,
    Scratch,
    compiled,
    inlined,
    read_only,
)
from duckconfirm.counting.kernel.tables import known_rows, to_numpy
from duckconfirm.counting.kernel.words import as_words, mix
from duckconfirm.counting.plan import Plan

PARTITIONS = 256
_NO_TIMES = read_only(np.empty(0, np.int64))
_ONE = np.uint64(1)  # unsigned positions spare Numba its test for a negative index


@dataclass(frozen=True)
class Rows:
    keys: Array
    keys_vary: bool  # in length
    entries: Array  # a column for each variable
    clock: Array  # time and deadline, or no columns


@dataclass(frozen=True)
class Batch:
    """A batch's rows in order of partition."""

    row_starts: Array
    key_starts: Array
    keys_vary: bool
    keys: Callable[[int, int], Array]
    entries: Callable[[int, int], Array]
    clock: Callable[[int, int], Array]


def gather(batches: Sequence[Batch], first: int, end: int, scratch: Scratch) -> Rows:
    """The rows of a run of partitions."""
    spans = [(batch, batch.row_starts[first], batch.row_starts[end]) for batch in batches]
    return Rows(
        scratch.joined("keys", [b.keys(b.key_starts[first], b.key_starts[end]) for b in batches]),
        batches[0].keys_vary,
        scratch.joined("entries", [batch.entries(start, stop) for batch, start, stop in spans]),
        scratch.joined("clock", [batch.clock(start, stop) for batch, start, stop in spans]),
    )


def deal(
    plan: Plan, stream: Iterable[pa.RecordBatch], machine: Machine
) -> tuple[list[Batch], list[Entries]]:
    counter = Counter()
    ledgers = PerThread(lambda: Ledger(plan, counter))

    def deal_batch(pieces: list[pa.RecordBatch]) -> Batch:
        keys_vary = not pa.types.is_integer(pieces[0]["unit"].type)
        keys = [_keys(piece["unit"], keys_vary) for piece in pieces]
        places = [np.empty(len(piece), np.uint32) for piece in pieces]
        starts = np.zeros((2, PARTITIONS + 1), np.int64)  # in rows and in words
        for own_keys, own_places in zip(keys, places, strict=True):
            _find_partitions(own_keys, keys_vary, own_places, starts[0, 1:], starts[1, 1:])
        row_starts, key_starts = starts = starts.cumsum(axis=1)
        next_row, next_word = starts.astype(np.uint64)

        dealt_keys = np.empty(key_starts[-1], np.uint64)
        entries = np.empty((row_starts[-1], len(plan.variables)), np.int32)
        clock = np.empty((row_starts[-1], 2 if plan.window else 0), np.int64)
        for piece, own_keys, own_places in zip(pieces, keys, places, strict=True):
            _deal_keys(own_keys, keys_vary, own_places, dealt_keys, next_row, next_word)
            times = _ticks(piece["time"]) if plan.window else _NO_TIMES
            ledgers.own.enter(piece, times, own_places, entries)
            if plan.window:
                _deal_clock(times, _ticks(piece["deadline"]), own_places, clock)
        keep = machine.keep
        return Batch(
            row_starts, key_starts, keys_vary, keep(dealt_keys), keep(entries), keep(clock)
        )

    batches = list(machine.map(deal_batch, _in_batches(stream, machine)))
    return batches, [entries for ledger in ledgers.values() for entries in ledger.entries()]


def _in_batches(
    stream: Iterable[pa.RecordBatch], machine: Machine
) -> Iterator[list[pa.RecordBatch]]:
    """Engines hand over small pieces, but each batch costs a little for every partition."""
    pieces, rows = [], 0
    for piece in filter(len, stream):
        pieces.append(piece)
        rows += len(piece)
        if rows >= machine.resources.batch_rows(piece.num_columns):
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
        ticks = np.where(known_rows(times), ticks, NO_TIME)
    return read_only(ticks)


@inlined
def key_words(keys: Array, at: Any, keys_vary: bool) -> Any:
    return (keys[at] + np.uint64(15)) >> np.uint64(3) if keys_vary else _ONE


@inlined
def key_hash(keys: Array, at: Any, words: Any) -> Any:
    """Its top byte picks the partition, and its low bits the slot within it."""
    hashed = mix(np.uint64(0), keys[at])
    for word in range(at + _ONE, at + words):
        hashed = mix(hashed, keys[word])
    return hashed


@compiled
def _find_partitions(
    keys: Array, keys_vary: bool, partitions: Array, rows_in: Array, words_in: Array
) -> None:
    at = np.uint64(0)
    for row in range(len(partitions)):
        words = key_words(keys, at, keys_vary)
        partitions[row] = partition = key_hash(keys, at, words) >> np.uint64(56)
        rows_in[partition] += 1
        if keys_vary:
            words_in[partition] += words
        at += words
    if not keys_vary:
        for each in range(PARTITIONS):
            words_in[each] = rows_in[each]


@compiled
def _deal_keys(
    keys: Array, keys_vary: bool, places: Array, dealt: Array, next_row: Array, next_word: Array
) -> None:
    """Replaces each row's partition, in `places`, by its new place."""
    at = np.uint64(0)
    for row in range(len(places)):
        partition = places[row]
        places[row] = place = next_row[partition]
        next_row[partition] += _ONE
        if not keys_vary:
            dealt[place] = keys[row]
            continue
        words, to = key_words(keys, at, keys_vary), next_word[partition]
        for word in range(words):
            dealt[to + word] = keys[at + word]
        next_word[partition] += words
        at += words


@compiled
def _deal_clock(times: Array, deadlines: Array, places: Array, clock: Array) -> None:
    for row in range(len(places)):
        clock[places[row], 0], clock[places[row], 1] = times[row], deadlines[row]
