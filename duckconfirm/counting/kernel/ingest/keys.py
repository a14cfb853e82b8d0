"""Units' keys as 64-bit words. They are kept whole, so a collision never merges two units.

An integer is one word. Other keys vary in length, and are their length and then their bytes.
Where a unit's rows come together, as in a sorted log, each run of rows has its key only once.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.hashing import as_words, mix
from duckconfirm.counting.kernel.runtime.arrow import to_numpy
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, read_only

NO_LENGTHS = np.empty(0, np.uint32)
_ONE = np.uint64(1)
_SAMPLED_ROWS, _RUN_WORTH_FINDING = 512, 3


class Runs(NamedTuple):
    """Runs of rows with the same unit."""

    keys: Array
    lengths: Array  # empty if each is one row

    @staticmethod
    def of(units: pa.Array, keys_vary: bool, joins_rows: bool) -> Runs:
        keys = read_only(as_words(units) if keys_vary else to_numpy(units, np.uint64))
        if not joins_rows:
            return Runs(keys, NO_LENGTHS)
        firsts, starts = np.empty_like(keys), np.empty(len(units) + 1, np.uint32)
        words, runs = _find_runs(keys, keys_vary, firsts, starts)
        return Runs(read_only(firsts[:words]), starts[1 : runs + 1] - starts[:runs])

    @staticmethod
    def are_long(units: pa.Array, keys_vary: bool) -> bool:
        """Whether the first are long enough to be worth finding."""
        sample = units[:_SAMPLED_ROWS]
        return _RUN_WORTH_FINDING * len(Runs.of(sample, keys_vary, True).lengths) <= len(sample)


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


@inlined
def are_same_key(keys: Array, first: Any, second: Any, words: Any) -> Any:
    """Whether the keys that start at two places are equal, given the words in one of them."""
    word = np.uint64(0)
    while word < words and keys[first + word] == keys[second + word]:
        word += _ONE
    return word == words


@compiled
def _find_runs(keys: Array, keys_vary: bool, firsts: Array, starts: Array) -> tuple[Any, Any]:
    """Write each run's key and its start, and the end. Returns the numbers of words and runs."""
    at = before = used = runs = np.uint64(0)
    rows = len(starts) - 1
    if keys_vary:
        for row in range(rows):
            words = key_words(keys, at, keys_vary)
            if not (row and are_same_key(keys, before, at, words)):
                for word in range(words):
                    firsts[used + word] = keys[at + word]
                starts[runs], used, runs = row, used + words, runs + _ONE
            before, at = at, at + words
    else:
        last = ~keys[0]
        for row in range(rows):  # with no branch, since a run's end is hard to predict
            key = keys[row]
            firsts[runs], starts[runs] = key, row
            runs, last = runs + np.uint64(key != last), key
        used = runs
    starts[runs] = rows
    return np.int64(used), np.int64(runs)
