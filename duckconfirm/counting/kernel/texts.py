"""Arrow text, read eight bytes at a time. This is quicker than Arrow's own hashing."""

from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.instructions import load_word
from duckconfirm.counting.kernel.machine import Array, compiled, inlined, read_only

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NULL_LENGTH = np.uint64(1 << 40)


def _buffers(texts: pa.Array) -> tuple[Array, Array]:
    """The bytes, and the offset of each text and of the end."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return read_only(np.frombuffer(data or b"", np.uint8)), read_only(starts)


def is_text(array: pa.Array) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_binary(array.type))


def as_words(texts: pa.Array) -> Array:
    """Each text as its length and then its bytes, padded with zeros to whole words."""
    data, offsets = _buffers(texts.cast(pa.binary()))
    words = np.empty(2 * len(texts) + len(data) // 8, np.uint64)
    return words[: _pack(data, offsets, words)]


def encode(texts: pa.Array, is_known: Array) -> tuple[Array, Array]:
    """A number for each text, and a row where each number occurs. NULL has a number too."""
    data, offsets = _buffers(texts)
    codes, first_rows = np.empty((2, len(texts)), np.int32)
    table, row, count = np.zeros((1 << 15, 4), np.uint64), 0, 0
    while True:
        row, count = _encode(data, offsets, is_known, table, codes, first_rows, row, count)
        if row == len(texts):
            return codes, first_rows[:count]
        table, full = np.zeros((4 * len(table), 4), np.uint64), table
        _move(full, table)


@inlined
def mix(hashed: np.uint64, word: np.uint64) -> np.uint64:
    product = (hashed ^ word) * _GOLDEN
    product = (product ^ (product >> np.uint64(32))) * _GOLDEN
    return product ^ (product >> np.uint64(29))


@inlined
def _word(data: Array, start: Any, end: Any) -> np.uint64:
    """Up to eight bytes. Nothing past the end of the array is read."""
    size = np.uint64(min(max(end - start, 0), 8))
    word = np.uint64(0)
    if start + 8 <= len(data):
        half = np.uint64(4) * size  # a shift by all 64 bits would be undefined
        word = load_word(data, start) & (((np.uint64(1) << half) << half) - np.uint64(1))
    else:
        for byte in range(min(end - start, 8)):
            word |= np.uint64(data[start + byte]) << np.uint64(8 * byte)
    return word


@compiled
def _pack(data: Array, offsets: Array, words: Array) -> int:
    used = 0
    for row in range(len(offsets) - 1):
        at, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        words[np.uint64(used)] = end - at
        used += 1
        while at < end:
            words[np.uint64(used)] = _word(data, at, end)
            used, at = used + 1, at + 8
    return used


@compiled
def _encode(
    data: Array,
    offsets: Array,
    is_known: Array,
    table: Array,
    codes: Array,
    first_rows: Array,
    first: int,
    count: int,
) -> tuple[Any, int]:
    """Stops early when the table is a third full.

    A slot holds a text's first two words, its length plus one, and its hash over its number.
    """
    at: Any
    mask, low_half = np.uint64(len(table) - 1), np.uint64(0xFFFFFFFF)
    for row in range(np.uint64(first), np.uint64(len(codes))):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + np.uint64(1)])
        length = np.uint64(end - start + 1)
        if len(is_known) and not is_known[row]:
            end, length = start, _NULL_LENGTH
        head, neck = _word(data, start, end), _word(data, start + 8, end)
        hashed = mix(head * _GOLDEN + length, neck)
        for at in range(start + 16, end, 8):
            hashed = mix(hashed, _word(data, at, end))
        slot = (hashed >> np.uint64(32)) & mask
        while table[slot, 2]:
            if (table[slot, 0] == head) & (table[slot, 1] == neck) & (table[slot, 2] == length):
                at = start + 16
                if at < end:
                    shift = offsets[first_rows[table[slot, 3] & low_half]] - start
                    while at < end and _word(data, at, end) == _word(data, at + shift, end + shift):
                        at += 8
                if at >= end:
                    break
            slot = (slot + np.uint64(1)) & mask
        else:
            if 3 * count > len(table):
                return np.int64(row), count
            table[slot, 0], table[slot, 1], table[slot, 2] = head, neck, length
            table[slot, 3] = (hashed & ~low_half) | np.uint64(count)
            first_rows[count] = row
            count += 1
        codes[row] = table[slot, 3] & low_half
    return len(codes), count


@compiled
def _move(full: Array, table: Array) -> None:
    mask = np.uint64(len(table) - 1)
    for old in range(len(full)):
        if full[old, 2]:
            slot = (full[old, 3] >> np.uint64(32)) & mask
            while table[slot, 2]:
                slot = (slot + np.uint64(1)) & mask
            for field in range(4):
                table[slot, field] = full[old, field]
