"""Deals a stream of rows into partitions, so that all of a unit's rows land in one.

A unit's key is kept whole, as 64-bit words, so two units are never merged by a collision.
An integer is one word. Other keys are their length and then their bytes.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.labels import Entries, Numbered, is_set, to_numpy
from duckconfirm.counting.kernel.machine import Array, Machine, compiled
from duckconfirm.counting.plan import Plan

PARTITIONS = 256
_NO_TIME = np.iinfo(np.int64).min
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
    labels: list[Entries]


def gather(batches: Sequence[Batch], first: int, end: int) -> Rows:
    """The rows of a run of partitions."""
    spans = [(batch, batch.row_starts[first], batch.row_starts[end]) for batch in batches]
    return Rows(
        np.concatenate([b.keys(b.key_starts[first], b.key_starts[end]) for b in batches]),
        batches[0].keys_vary,
        np.concatenate([batch.entries(start, stop) for batch, start, stop in spans]),
        np.concatenate([batch.clock(start, stop) for batch, start, stop in spans]),
    )


def deal(plan: Plan, stream: Iterable[pa.RecordBatch], machine: Machine) -> list[Batch]:
    lock, entry_count = Lock(), 0

    def deal_batch(batch: pa.RecordBatch) -> Batch:
        nonlocal entry_count
        names = [n for n in (*plan.key_names, "stratum", "is_reference") if n in batch.schema.names]
        context = Numbered.of({name: batch[name] for name in names}, len(batch))
        keys, keys_vary = _keys(batch["unit"])
        places, dealt_keys = np.empty(len(batch), np.uint32), np.empty_like(keys)
        row_starts, key_starts = np.zeros((2, PARTITIONS + 1), np.int64)
        _deal_keys(keys, keys_vary, places, dealt_keys, row_starts, key_starts)

        clock = np.empty((len(batch), 2 if plan.window else 0), np.int64)
        times = [_ticks(batch[name]) for name in ("time", "deadline") if plan.window]
        for column, ticks in enumerate(times):
            clock[places, column] = ticks
        entries, labels = np.empty((len(batch), len(plan.variables)), np.int32), []
        for column, variable in enumerate(plan.variables):
            own = context.split_by("value", batch[variable.name])
            with lock:
                first, entry_count = entry_count, entry_count + own.count
            rows, last_time = (
                np.zeros(own.count, np.int64),
                np.full(own.count * bool(times), _NO_TIME),
            )
            _deal_entries(own.codes.astype(np.int32), first, places, entries, column, rows)
            if times:
                np.maximum.at(last_time, own.codes, times[0])
            labels.append(Entries(variable.name, first, own.values, rows, last_time))
        keep = machine.keep
        return Batch(
            row_starts, key_starts, keys_vary, keep(dealt_keys), keep(entries), keep(clock), labels
        )

    return list(machine.map(deal_batch, (batch for batch in stream if len(batch))))


def _keys(units: pa.Array) -> tuple[Array, bool]:
    if pa.types.is_integer(units.type):
        return to_numpy(units, np.uint64).copy(), False
    units = units.cast(pa.large_binary())
    _, offset_buffer, data_buffer = units.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(units) + 1, units.offset * 8).copy()
    data = np.frombuffer(data_buffer or b"", np.uint8).copy()
    words = np.zeros(int(((np.diff(offsets) + 15) >> 3).sum()), np.uint64)
    _pack_bytes(data, offsets, words, words.view(np.uint8))
    return words, True


def _ticks(times: pa.Array) -> Array:
    """Integers in the same order as the times."""
    ticks = to_numpy(times, np.int64)
    if pa.types.is_floating(times.type):
        ticks = np.where(ticks < 0, _NO_TIME - ticks, ticks)  # also makes -0.0 equal 0.0
    if times.null_count:
        ticks = np.where(is_set(times.is_valid()), ticks, _NO_TIME)
    return ticks


@compiled
def _pack_bytes(data: Array, offsets: Array, words: Array, word_bytes: Array) -> None:
    at = 0
    for row in range(len(offsets) - 1):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        words[at] = length
        for position in range(length):
            word_bytes[np.uint64(8 * at + 8 + position)] = data[np.uint64(start + position)]
        at += (length + 15) >> 3


@compiled
def key_words(keys: Array, at: int, keys_vary: bool) -> Any:
    return (np.int64(keys[at]) + 15) >> 3 if keys_vary else 1


@compiled
def key_hash(keys: Array, at: int, words: int) -> np.uint64:
    """Its top byte picks the partition, and its low bits the slot within it."""
    mixed = np.uint64(0)
    for word in range(at, at + words):
        mixed = (mixed ^ keys[word]) * _GOLDEN
        mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN
    return mixed ^ (mixed >> np.uint64(29))


@compiled
def _deal_keys(
    keys: Array, keys_vary: bool, places: Array, dealt: Array, row_starts: Array, key_starts: Array
) -> None:
    """A counting sort by partition, which leaves each row's new place in `places`."""
    at = 0
    for row in range(len(places)):
        words = key_words(keys, at, keys_vary)
        partition = np.int64(key_hash(keys, at, words) >> np.uint64(56))
        places[row] = partition
        row_starts[partition + 1] += 1
        key_starts[partition + 1] += words
        at += words
    for earlier in range(PARTITIONS):
        row_starts[earlier + 1] += row_starts[earlier]
        key_starts[earlier + 1] += key_starts[earlier]
    next_row, next_word = row_starts.copy(), key_starts.copy()
    at = 0
    for row in range(len(places)):
        words, partition = key_words(keys, at, keys_vary), places[row]
        places[row] = next_row[partition]
        next_row[partition] += 1
        for word in range(words):
            dealt[next_word[partition] + word] = keys[at + word]
        next_word[partition] += words
        at += words


@compiled
def _deal_entries(
    codes: Array, first: int, places: Array, entries: Array, column: int, rows: Array
) -> None:
    for row in range(len(codes)):
        entries[places[row], column] = first + codes[row]
        rows[codes[row]] += 1
