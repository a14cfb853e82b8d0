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

from duckconfirm.counting.kernel import texts
from duckconfirm.counting.kernel.labels import Entries, Numbered, is_set, to_numpy
from duckconfirm.counting.kernel.machine import (
    Array,
    Machine,
    Scratch,
    compiled,
    inlined,
    read_only,
)
from duckconfirm.counting.plan import Plan

PARTITIONS = 256
_NO_TIME = np.iinfo(np.int64).min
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
    labels: list[Entries]


def gather(batches: Sequence[Batch], first: int, end: int, scratch: Scratch) -> Rows:
    """The rows of a run of partitions."""
    spans = [(batch, batch.row_starts[first], batch.row_starts[end]) for batch in batches]
    return Rows(
        scratch.joined("keys", [b.keys(b.key_starts[first], b.key_starts[end]) for b in batches]),
        batches[0].keys_vary,
        scratch.joined("entries", [batch.entries(start, stop) for batch, start, stop in spans]),
        scratch.joined("clock", [batch.clock(start, stop) for batch, start, stop in spans]),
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
            _deal_entries(read_only(own.codes), first, places, entries[:, column], rows)
            if times:
                np.maximum.at(last_time, own.codes, times[0])
            labels.append(Entries(variable.name, first, own.values, rows, last_time))
        keep = machine.keep
        return Batch(
            row_starts, key_starts, keys_vary, keep(dealt_keys), keep(entries), keep(clock), labels
        )

    return list(machine.map(deal_batch, (batch for batch in stream if len(batch))))


def _keys(units: pa.Array) -> tuple[Array, bool]:
    keys_vary = not pa.types.is_integer(units.type)
    return read_only(texts.as_words(units) if keys_vary else to_numpy(units, np.uint64)), keys_vary


def _ticks(times: pa.Array) -> Array:
    """Integers in the same order as the times."""
    ticks = to_numpy(times, np.int64)
    if pa.types.is_floating(times.type):
        ticks = np.where(ticks < 0, _NO_TIME - ticks, ticks)  # also makes -0.0 equal 0.0
    if times.null_count:
        ticks = np.where(is_set(times.is_valid()), ticks, _NO_TIME)
    return ticks


@inlined
def key_words(keys: Array, at: Any, keys_vary: bool) -> Any:
    return (keys[at] + np.uint64(15)) >> np.uint64(3) if keys_vary else _ONE


@inlined
def key_hash(keys: Array, at: Any, words: Any) -> Any:
    """Its top byte picks the partition, and its low bits the slot within it."""
    hashed = texts.mix(np.uint64(0), keys[at])
    for word in range(at + _ONE, at + words):
        hashed = texts.mix(hashed, keys[word])
    return hashed


@compiled
def _deal_keys(
    keys: Array, keys_vary: bool, places: Array, dealt: Array, row_starts: Array, key_starts: Array
) -> None:
    """A counting sort by partition, which leaves each row's new place in `places`."""
    next_row, next_word = np.zeros(PARTITIONS, np.uint32), np.zeros(PARTITIONS, np.uint64)
    at = np.uint64(0)
    for row in range(len(places)):
        words = key_words(keys, at, keys_vary)
        places[row] = partition = key_hash(keys, at, words) >> np.uint64(56)
        next_row[partition] += 1
        if keys_vary:
            next_word[partition] += words
        at += words
    for each in range(PARTITIONS):
        row_starts[each + 1] = row_starts[each] + next_row[each]
        key_starts[each + 1] = key_starts[each] + np.int64(
            next_word[each] if keys_vary else next_row[each]
        )
        next_row[each], next_word[each] = row_starts[each], key_starts[each]
    at = np.uint64(0)
    for row in range(len(places)):
        partition = places[row]
        places[row] = place = next_row[partition]
        next_row[partition] += 1
        if not keys_vary:
            dealt[place] = keys[row]
            continue
        words, to = key_words(keys, at, keys_vary), next_word[partition]
        for word in range(words):
            dealt[to + word] = keys[at + word]
        next_word[partition] += words
        at += words


@compiled
def _deal_entries(codes: Array, first: int, places: Array, entries: Array, rows: Array) -> None:
    for row in range(len(codes)):
        entries[places[row]] = first + codes[row]
        rows[np.uint32(codes[row])] += 1
