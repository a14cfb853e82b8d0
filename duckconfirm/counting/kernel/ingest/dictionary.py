"""Dictionary encoding: gives each distinct value of a column a code, counting up from 0.

It uses hash tables with linear probing, and is quicker than Arrow's own encoding.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.hashing import GOLDEN, bytes_of, mix, two_words_at, word_at
from duckconfirm.counting.kernel.runtime.arrow import to_arrow, to_numpy, validity, values_at
from duckconfirm.counting.kernel.runtime.intrinsics import prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, read_only, with_room

NO_CONTEXT = np.empty(0, np.int32)
_NO_NULLS = np.empty(0, np.bool_)
# The columns of a slot: half of the hash above the code, a tag that is 0 only if the slot is free,
# and the value's first word. A text also has its second word or, if longer, its place in `rests`.
_CODE, _TAG, _HEAD, _REST = range(4)
_INTEGER_FIELDS, _TEXT_FIELDS = 3, 4
_USED = 0  # the word of `rests` that says how many of its words are used
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
_LOOK_AHEAD, _SLOTS_IN_CACHE = 16, 1 << 16
_ROWS_FOR_AN_ENTRY = 8  # for a table of codes by context and index to pay


class Encoded(NamedTuple):
    codes: Array  # of each row
    first_rows: Array  # the first row with each code that is new in this batch


class _Integers(NamedTuple):
    values: Array
    is_valid: Array  # empty if no row is NULL
    context: Array  # empty if there is none


class _Texts(NamedTuple):
    data: Array
    offsets: Array
    is_valid: Array  # empty if no row is NULL
    rests: Array  # the words after the first, of each text that is too long for a slot


class _HashTable:
    def __init__(self, fields: int, encode: Callable[..., tuple[int, int]]) -> None:
        self._size, self._encode = 0, encode
        self._slots = np.zeros((1 << 10, fields), np.uint64)

    def encode(self, column: _Integers | _Texts, rows: int) -> Encoded:
        codes, first_rows = np.empty((2, rows), np.int32)
        row, before = 0, self._size
        while True:
            # A nearly empty table rarely needs a second probe. That pays while it fits in cache.
            capacity = len(self._slots) // (16 if len(self._slots) <= _SLOTS_IN_CACHE else 2)
            new_rows = first_rows[self._size - before :]
            row, self._size = self._encode(
                column, self._slots, codes, new_rows, row, self._size, capacity
            )
            if row == rows:
                return Encoded(codes, first_rows[: self._size - before])
            full = self._slots
            self._slots = np.zeros((4 * len(full), full.shape[1]), np.uint64)
            _rehash(full, self._slots)


class Dictionary:
    """Gives a value the same code in every batch. NULL has a code too."""

    def __init__(self) -> None:
        self._texts = _HashTable(_TEXT_FIELDS, _encode_texts)
        self._integers = _HashTable(_INTEGER_FIELDS, _encode_integers)
        self._rests = np.ones(1, np.uint64)
        self._entries: tuple[pa.Array, bool] | None = None  # of `_code_of_entry`, and if by context
        self._code_of_entry = np.empty(0, np.int32)  # plus one, so that 0 is for none yet

    def encode(self, column: pa.Array, context: Array = NO_CONTEXT) -> Encoded:
        """With the codes of other columns as `context`, this encodes the pairs (context, value).

        A dictionary array must be of text, and come from `as_codes`.
        """
        if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
            integers = read_only(to_numpy(column.cast(pa.int64()), np.uint64))
            return self._integers.encode(
                _Integers(integers, validity(column), context), len(column)
            )
        if pa.types.is_dictionary(column.type):
            entries = len(column.dictionary) * (int(context.max(initial=0)) + 1)
            if _ROWS_FOR_AN_ENTRY * entries <= len(column):
                return self._encode_indices(column, context, entries)
            encoded = self._encode_indices(column, NO_CONTEXT, len(column.dictionary))
        else:
            data, offsets = bytes_of(column)
            room = int(self._rests[_USED]) + (offsets[-1] - offsets[0]) // 8
            self._rests = with_room(self._rests, room)
            texts = _Texts(data, offsets, validity(column), self._rests)
            encoded = self._texts.encode(texts, len(column))
        if not len(context):
            return encoded
        codes = read_only(encoded.codes.astype(np.uint64))
        return self._integers.encode(_Integers(codes, _NO_NULLS, context), len(column))

    def _encode_indices(self, column: pa.DictionaryArray, context: Array, entries: int) -> Encoded:
        """Each entry that occurs is hashed once, for as long as the dictionary stays the same."""
        size, meaning = len(column.dictionary), (column.dictionary, len(context) > 0)
        if meaning != self._entries:
            self._entries, self._code_of_entry = meaning, np.zeros(entries, np.int32)
        known = self._code_of_entry = with_room(self._code_of_entry, entries)
        indices = read_only(to_numpy(column.indices, np.uint32))
        codes, rows = np.empty((2, len(column)), np.int32)
        rows = rows[: _new_entries(indices, context, size, known[:entries], rows)]
        if len(rows):
            own_context = context[rows] if len(context) else context
            new = self.encode(values_at(column, rows), own_context)
            known[indices[rows] + (size * own_context if len(context) else 0)] = new.codes + 1
            rows = rows[new.first_rows]
        _look_up(indices, context, size, known, codes)
        return Encoded(codes, rows)


@dataclass(frozen=True)
class Factorized:
    """Several columns encoded together, with a code for each distinct combination of values."""

    codes: Array  # of each row
    count: int  # of codes
    values: dict[str, pa.Array]  # of each column, by code

    @staticmethod
    def of(columns: Mapping[str, pa.Array], rows: int) -> Factorized:
        if not columns:
            return Factorized(np.zeros(rows, np.int32), 1, {})
        codes = NO_CONTEXT
        for column in columns.values():
            codes, first_rows = Dictionary().encode(column, codes)
        values = {name: column.take(to_arrow(first_rows)) for name, column in columns.items()}
        return Factorized(codes, len(first_rows), values)


@inlined
def _entry(indices: Array, context: Array, size: int, row: int) -> np.uint64:
    entry = np.uint64(indices[row])
    return entry + np.uint64(context[row]) * np.uint64(size) if len(context) else entry


@compiled
def _new_entries(indices: Array, context: Array, size: int, known: Array, new_rows: Array) -> int:
    """Note the first row of each entry that has no code, and return how many there are."""
    count = unknown = 0
    for code in known:
        unknown += code == 0
    for row in range(len(indices)):
        entry = _entry(indices, context, size, row)
        if not known[entry]:
            known[entry], new_rows[count] = -1, row
            count += 1
            if count == unknown:
                break
    return count


@compiled
def _look_up(indices: Array, context: Array, size: int, known: Array, codes: Array) -> None:
    for row in range(len(indices)):
        codes[row] = known[_entry(indices, context, size, row)] - 1


@inlined
def _hash(head: Any, tag: Any, neck: Any) -> Any:
    """A value's hash, whose high half picks the slot. `neck` stands for all after the head."""
    hashed = (head + (tag << np.uint64(48)) + (tag << np.uint64(24))) * GOLDEN
    return (hashed ^ (hashed >> _HALF) ^ neck) * GOLDEN


@inlined
def _integer_at(column: _Integers, row: Any) -> tuple[Any, Any]:
    """A row's head, which is its value, and its tag, which tells its context and if it is NULL."""
    is_valid, context = column.is_valid, column.context
    tag = np.uint64(2 * context[row] + 2) if len(context) else np.uint64(2)
    if len(is_valid) and not is_valid[row]:
        return np.uint64(0), tag - np.uint64(1)
    return column.values[row], tag


@compiled
def _encode_integers(
    column: _Integers,
    slots: Array,
    codes: Array,
    new_rows: Array,
    first_row: int,
    size: int,
    capacity: int,
) -> tuple[Any, int]:
    """Encode from `first_row` on, until done or full. Returns the next row and the new size."""
    count, mask, zero = size, np.uint64(len(slots) - 1), np.uint64(0)
    for row in range(np.uint64(first_row), np.uint64(len(codes))):
        if len(slots) > _SLOTS_IN_CACHE:
            ahead = np.minimum(np.int64(row) + _LOOK_AHEAD, len(codes) - 1)
            head, tag = _integer_at(column, np.uint64(ahead))
            prefetch(slots, _INTEGER_FIELDS * np.int64((_hash(head, tag, zero) >> _HALF) & mask))
        head, tag = _integer_at(column, row)
        hashed = _hash(head, tag, zero)
        slot = (hashed >> _HALF) & mask
        while slots[slot, _TAG]:
            if (slots[slot, _HEAD] == head) & (slots[slot, _TAG] == tag):
                break
            slot = (slot + np.uint64(1)) & mask
        else:
            if count >= capacity:
                return np.int64(row), count
            slots[slot, _CODE] = (hashed & ~_LOW_HALF) | np.uint64(count)
            slots[slot, _TAG], slots[slot, _HEAD], new_rows[count - size] = tag, head, row
            count += 1
        codes[row] = slots[slot, _CODE] & _LOW_HALF
    return len(codes), count


@inlined
def _text_at(data: Array, offsets: Array, is_valid: Array, row: Any) -> tuple[Any, ...]:
    """A row's start and end in `data`, and its tag, head, neck and hash."""
    start, end = np.int64(offsets[row]), np.int64(offsets[row + np.uint64(1)])
    tag = np.uint64(end - start + 1)
    if len(is_valid) and not is_valid[row]:
        end, tag = start, _LOW_HALF
    head, neck = two_words_at(data, start, end)
    if end - start > 16:
        for at in range(start + 16, end, 8):
            neck = mix(neck * GOLDEN, word_at(data, at, end))
    return start, end, tag, head, neck, _hash(head, tag, neck ^ (neck >> _HALF))


@compiled
def _encode_texts(
    column: _Texts,
    slots: Array,
    codes: Array,
    new_rows: Array,
    first_row: int,
    size: int,
    capacity: int,
) -> tuple[Any, int]:
    """Like `_encode_integers`, for text. A text's tag is its length plus one."""
    at: Any
    data, offsets, is_valid, rests = column.data, column.offsets, column.is_valid, column.rests
    count, mask, one = size, np.uint64(len(slots) - 1), np.uint64(1)
    for row in range(np.uint64(first_row), np.uint64(len(codes))):
        if len(slots) > _SLOTS_IN_CACHE:
            ahead = np.uint64(np.minimum(np.int64(row) + _LOOK_AHEAD, len(codes) - 1))
            hashed = _text_at(data, offsets, is_valid, ahead)[-1]
            prefetch(slots, _TEXT_FIELDS * np.int64((hashed >> _HALF) & mask))
        start, end, tag, head, neck, hashed = _text_at(data, offsets, is_valid, row)
        is_long = end - start > 16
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
            if count >= capacity:
                return np.int64(row), count
            slots[slot, _CODE] = (hashed & ~_LOW_HALF) | np.uint64(count)
            slots[slot, _TAG], slots[slot, _HEAD], new_rows[count - size] = tag, head, row
            slots[slot, _REST] = rests[_USED] if is_long else neck
            for at in range(start + 8, end if is_long else start, 8):
                rests[rests[_USED]] = word_at(data, at, end)
                rests[_USED] += one
            count += 1
        codes[row] = slots[slot, _CODE] & _LOW_HALF
    return len(codes), count


@compiled
def _rehash(full: Array, slots: Array) -> None:
    mask = np.uint64(len(slots) - 1)
    for old in range(len(full)):
        if full[old, _TAG]:
            slot = (full[old, _CODE] >> _HALF) & mask
            while slots[slot, _TAG]:
                slot = (slot + np.uint64(1)) & mask
            for field in range(full.shape[1]):
                slots[slot, field] = full[old, field]
