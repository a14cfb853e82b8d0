"""The counts of itemsets, as a trie whose edges are in one hash table.

A node is a slot of the table. Its key is its parent and its last event, so no two can collide.
"""

from typing import Any

import numpy as np

from duckconfirm.counting.kernel.ingest.hashing import GOLDEN
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT
from duckconfirm.counting.kernel.runtime.jit import Array, inlined, looping

ROOT = -1
KEY, COUNT = range(2)  # the columns of the table


def trie_of(*counted: tuple[Array, Array]) -> Array:
    """From itemsets and their counts. Every prefix of an itemset must be among them."""
    nodes = sum(len(counts) for _, counts in counted)
    trie = np.zeros((nodes + nodes // 2 + 1, 2), np.int64)
    for itemsets, counts in counted:
        _insert(trie, np.ascontiguousarray(itemsets, np.int32), counts)
    return trie


@inlined
def _key(node: Any, event: Any) -> Any:
    return (np.int64(node + 1) << 32) + event + 1


@inlined
def child(trie: Array, node: Any, event: Any) -> Any:
    """The slot that has this node's child, or that is free for it."""
    key = _key(node, event)
    hashed = np.uint64(key) * GOLDEN
    hashed = ((hashed ^ (hashed >> np.uint64(29))) * GOLDEN) >> np.uint64(32)
    slot = np.int64((hashed * np.uint64(len(trie))) >> np.uint64(32))
    while trie[slot, KEY] != key and trie[slot, KEY]:
        slot = slot + 1 if slot + 1 < len(trie) else np.int64(0)
    return slot


@looping
def _insert(trie: Array, itemsets: Array, counts: Array) -> None:
    for at in range(len(itemsets)):
        node = ROOT
        for event in itemsets[at]:
            if event != NO_EVENT:
                key, node = _key(node, event), child(trie, node, event)
                trie[node, KEY] = key
        trie[node, COUNT] = counts[at]
