"""Reads Arrow values of any type as 64-bit words, to hash and compare eight bytes at a time."""

from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.runtime.intrinsics import load_word
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, read_only

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing
# By a value's length: which bytes of its first two words are its own.
_MASKS = np.array([divmod((1 << 8 * n) - 1, 1 << 64)[::-1] for n in range(17)], np.uint64)
_FIRST_WORD, _SECOND_WORD = range(2)


def bytes_of(values: pa.Array) -> tuple[Array, Array]:
    """Any column in the layout of a string column: its bytes, and each value's offset in them."""
    if pa.types.is_null(values.type):
        values = values.cast(pa.uint8())
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        width, data = values.type.byte_width, values.buffers()[1]
        start = values.offset * width
        starts = np.arange(start, start + width * len(values) + 1, width, dtype=np.int32)
    else:
        values = values if pa.types.is_string(values.type) else values.cast(pa.binary())
        _, offsets, data = values.buffers()
        starts = np.frombuffer(offsets, np.int32, len(values) + 1, 4 * values.offset)
    return read_only(np.frombuffer(data or b"", np.uint8)), read_only(starts)


def as_words(values: pa.Array) -> Array:
    """Each value as its length and then its bytes, padded with zeros to whole words."""
    data, offsets = bytes_of(values)
    words = np.empty(2 * len(values) + (offsets[-1] - offsets[0]) // 8, np.uint64)
    return words[: _pack(data, offsets, words)]


@inlined
def mix(hashed: np.uint64, word: np.uint64) -> np.uint64:
    """Fold one more word into a hash."""
    product = (hashed ^ word) * GOLDEN
    product = (product ^ (product >> np.uint64(32))) * GOLDEN
    return product ^ (product >> np.uint64(29))


@inlined
def word_at(data: Array, start: Any, end: Any) -> np.uint64:
    """The first word of `data[start:end]`, padded with zeros. Reads nothing past the array."""
    word = np.uint64(0)
    if start + 8 <= len(data):
        word = load_word(data, start) & _MASKS[np.uint64(min(max(end - start, 0), 8)), _FIRST_WORD]
    else:
        for byte in range(min(end - start, 8)):
            word |= np.uint64(data[start + byte]) << np.uint64(8 * byte)
    return word


@inlined
def two_words_at(data: Array, start: Any, end: Any) -> tuple[np.uint64, np.uint64]:
    """The first two words of `data[start:end]`, padded with zeros."""
    if start + 16 > len(data):
        return word_at(data, start, end), word_at(data, start + 8, end)
    size = np.uint64(min(end - start, 16))
    first = load_word(data, start) & _MASKS[size, _FIRST_WORD]
    return first, load_word(data, start + 8) & _MASKS[size, _SECOND_WORD]


@compiled
def _pack(data: Array, offsets: Array, words: Array) -> int:
    used = 0
    for row in range(len(offsets) - 1):
        at, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        words[np.uint64(used)] = end - at
        used += 1
        while at < end:
            words[np.uint64(used)] = word_at(data, at, end)
            used, at = used + 1, at + 8
    return used
