"""Numbers for the distinct rows of some Arrow columns. Quicker than Arrow's own hashing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.instructions import prefetch
from duckconfirm.counting.kernel.machine import Array, compiled, inlined, read_only, with_room
from duckconfirm.counting.kernel.tables import known_rows, to_arrow, to_numpy
from duckconfirm.counting.kernel.words import GOLDEN, bytes_of, mix, two_words_at, word_at

NO_CONTEXT = np.empty(0, np.int32)
_NO_NULLS = np.empty(0, np.bool_)
# A slot holds its hash over its number, a tag that is 0 only if it is free, and the first word.
# A text's also holds its second word or, if it is longer, where the rest is kept.
_NUMBER, _TAG, _HEAD, _REST = range(4)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
_LOOK_AHEAD = 16


class _Table:
    def __init__(self, fields: int) -> None:
        self.count = 0
        self._slots = np.zeros((1 << 10, fields), np.uint64)

    def encode(self, rows: int, fill: Callable[..., Any], *column: Array) -> tuple[Array, Array]:
        codes, first_rows = np.empty((2, rows), np.int32)
        row, before = 0, self.count
        while True:
            # Nearly empty, a table needs no second guesses. That pays while it fits in cache.
            most = len(self._slots) // (16 if len(self._slots) <= 1 << 16 else 3)
            new_rows = first_rows[self.count - before :]
            row, self.count = fill(column, self._slots, codes, new_rows, (row, self.count, most))
            if row == rows:
                return codes, first_rows[: self.count - before]
            full = self._slots
            self._slots = np.zeros((4 * len(full), full.shape[1]), np.uint64)
            _move(full, self._slots)


class Dictionary:
    """Gives a value the same number in every batch. NULL has a number too."""

    def __init__(self) -> None:
        self._texts, self._integers = _Table(4), _Table(3)
        self._rests = np.ones(1, np.uint64)  # its first word says how many are used

    def encode(self, column: pa.Array, context: Array = NO_CONTEXT) -> tuple[Array, Array]:
        """Each row's number, and a row for each new one. Contexts keep equal values apart."""
        rows, is_known = len(column), known_rows(column)
        if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
            integers = to_numpy(column.cast(pa.int64()), np.uint64)
        else:
            data, offsets = bytes_of(column)
            room = int(self._rests[0]) + (offsets[-1] - offsets[0]) // 8
            self._rests = with_room(self._rests, room)
            found = self._texts.encode(rows, _encode_texts, data, offsets, is_known, self._rests)
            if not len(context):
                return found
            integers, is_known = found[0].astype(np.uint64), _NO_NULLS
        return self._integers.encode(rows, _encode_integers, read_only(integers), is_known, context)


@dataclass(frozen=True)
class Numbered:
    """A number for each row, and the columns' values for each number."""

    codes: Array
    count: int
    values: dict[str, pa.Array]

    @staticmethod
    def of(columns: Mapping[str, pa.Array], rows: int) -> "Numbered":
        if not columns:
            return Numbered(np.zeros(rows, np.int32), 1, {})
        codes = NO_CONTEXT
        for column in columns.values():
            codes, first_rows = Dictionary().encode(column, codes)
        values = {name: column.take(to_arrow(first_rows)) for name, column in columns.items()}
        return Numbered(codes, len(first_rows), values)


@inlined
def _hash(head: Any, tag: Any, neck: Any) -> Any:
    """Its high half picks the slot."""
    hashed = (head + (tag << np.uint64(48)) + (tag << np.uint64(24))) * GOLDEN
    return (hashed ^ (hashed >> _HALF) ^ neck) * GOLDEN


@inlined
def _integer_at(column: tuple[Array, ...], row: Any) -> tuple[Any, Any]:
    integers, is_known, context = column
    tag = np.uint64(2 * context[row] + 2) if len(context) else np.uint64(2)
    if len(is_known) and not is_known[row]:
        return np.uint64(0), tag - np.uint64(1)
    return integers[row], tag


@compiled
def _encode_integers(
    column: tuple[Array, ...],
    slots: Array,
    codes: Array,
    new_rows: Array,
    task: tuple[int, int, int],
) -> tuple[Any, int]:
    """Stops early if it would have more than the most numbers."""
    (first, count, most), mask, zero = task, np.uint64(len(slots) - 1), np.uint64(0)
    for row in range(np.uint64(first), np.uint64(len(codes))):
        if len(slots) > 1 << 16:
            ahead = np.minimum(np.int64(row) + _LOOK_AHEAD, len(codes) - 1)
            head, tag = _integer_at(column, np.uint64(ahead))
            prefetch(slots, 3 * np.int64((_hash(head, tag, zero) >> _HALF) & mask))
        head, tag = _integer_at(column, row)
        hashed = _hash(head, tag, zero)
        slot = (hashed >> _HALF) & mask
        while slots[slot, _TAG]:
            if (slots[slot, _HEAD] == head) & (slots[slot, _TAG] == tag):
                break
            slot = (slot + np.uint64(1)) & mask
        else:
            if count >= most:
                return np.int64(row), count
            slots[slot, _NUMBER] = (hashed & ~_LOW_HALF) | np.uint64(count)
            slots[slot, _TAG], slots[slot, _HEAD], new_rows[count - task[1]] = tag, head, row
            count += 1
        codes[row] = slots[slot, _NUMBER] & _LOW_HALF
    return len(codes), count


@compiled
def _encode_texts(
    column: tuple[Array, ...],
    slots: Array,
    codes: Array,
    new_rows: Array,
    task: tuple[int, int, int],
) -> tuple[Any, int]:
    """The same for text, whose tag is its length plus one."""
    at: Any
    (data, offsets, is_known, rests), (first, count, most) = column, task
    mask, one = np.uint64(len(slots) - 1), np.uint64(1)
    for row in range(np.uint64(first), np.uint64(len(codes))):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + one])
        tag = np.uint64(end - start + 1)
        if len(is_known) and not is_known[row]:
            end, tag = start, _LOW_HALF
        head, neck = two_words_at(data, start, end)
        is_long = end - start > 16
        if is_long:
            for at in range(start + 16, end, 8):
                neck = mix(neck * GOLDEN, word_at(data, at, end))
        hashed = _hash(head, tag, neck ^ (neck >> _HALF))
        slot = (hashed >> _HALF) & mask
        while slots[slot, _TAG]:
            if (slots[slot, _HEAD] == head) & (slots[slot, _TAG] == tag):
                is_same = slots[slot, _REST] == neck
                if is_long:
                    is_same, kept = True, slots[slot, _REST]
                    for at in range(start + 8, end, 8):
                        is_same &= rests[kept] == word_at(data, at, end)
                        kept += one
                if is_same:
                    break
            slot = (slot + one) & mask
        else:
            if count >= most:
                return np.int64(row), count
            slots[slot, _NUMBER] = (hashed & ~_LOW_HALF) | np.uint64(count)
            slots[slot, _TAG], slots[slot, _HEAD], new_rows[count - task[1]] = tag, head, row
            slots[slot, _REST] = rests[0] if is_long else neck
            for at in range(start + 8, end if is_long else start, 8):
                rests[rests[0]] = word_at(data, at, end)
                rests[0] += one
            count += 1
        codes[row] = slots[slot, _NUMBER] & _LOW_HALF
    return len(codes), count


@compiled
def _move(full: Array, slots: Array) -> None:
    mask = np.uint64(len(slots) - 1)
    for old in range(len(full)):
        if full[old, _TAG]:
            slot = (full[old, _NUMBER] >> _HALF) & mask
            while slots[slot, _TAG]:
                slot = (slot + np.uint64(1)) & mask
            for field in range(full.shape[1]):
                slots[slot, field] = full[old, field]
