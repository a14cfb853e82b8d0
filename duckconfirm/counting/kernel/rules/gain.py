"""Compares each rule with every simpler rule inside it (Webb 2007, productive rules).

Among the units that hold a simpler premise, those that hold the rest of the premise are compared
with those that do not. A subset of an itemset is a mask, with a bit for each of its places.
"""

from collections.abc import Callable, Sequence
from math import lgamma
from typing import Any, NamedTuple

import numpy as np

from duckconfirm.counting.cells import cells_from_margins
from duckconfirm.counting.kernel.rules.bitsets import Runs, count_itemsets
from duckconfirm.counting.kernel.rules.eclat import Frequent
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions
from duckconfirm.counting.kernel.rules.trie import COUNT, ROOT, child, trie_of
from duckconfirm.counting.kernel.runtime.jit import Array, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import Workers

_cells = inlined(cells_from_margins)


class Counts(NamedTuple):
    """Of every frequent itemset and every premise."""

    trie: Array
    units: Array  # for each event, in its group

    @staticmethod
    def of(units: Transactions, frequent: Frequent, workers: Workers) -> "Counts":
        events = np.arange(len(units.support))[:, None]
        counted = [(events, units.support), (frequent.itemsets, frequent.counts)]
        if not units.is_symmetric and frequent.itemsets.shape[1] > 2:
            # The search saw these premises only among the units with a y.
            premises = frequent.itemsets[frequent.itemsets[:, 2] != NO_EVENT, 1:]
            groups = units.group_of_event[premises[:, 0]]
            counts, which = count_itemsets(units, Runs.of(units), premises, groups, workers)
            distinct = np.empty((counts.shape[1], premises.shape[1]), np.int32)
            distinct[which] = premises
            counted.append((distinct, counts[0]))
        return Counts(trie_of(*counted), units.units_by_group[units.group_of_event])


class Rules(NamedTuple):
    itemset: Array
    y_place: Array  # which of the itemset's events is y
    size: Array  # of the premise
    n11: Array
    x1: Array
    gain: Array

    @property
    def y(self) -> Array:
        return np.asarray(self.itemset[np.arange(len(self.size)), self.y_place])

    @property
    def premise(self) -> Array:
        is_x = np.arange(self.itemset.shape[1]) != self.y_place[:, None]
        return np.asarray(self.itemset[is_x].reshape(-1, self.itemset.shape[1] - 1))

    def take(self, which: Array | slice) -> "Rules":
        return Rules(*(column[which] for column in self))

    @staticmethod
    def joined(pieces: Sequence["Rules"]) -> "Rules":
        return Rules(*map(np.concatenate, zip(*pieces, strict=True)))


def rules_of(
    itemsets: Array, counts: Counts, is_symmetric: bool, must_improve: bool, log_limits: Array
) -> Rules:
    """The itemsets' rules, less those whose gain_p is plainly above the limit for their size."""
    most, width = len(itemsets) * (itemsets.shape[1] if is_symmetric else 1), itemsets.shape[1]
    out = Rules(
        itemset=np.empty((most, width), np.int32),
        y_place=np.empty(most, np.int8),
        size=np.empty(most, np.int8),
        n11=np.empty(most, np.int64),
        x1=np.empty(most, np.int64),
        gain=np.empty(most),
    )
    subsets = np.empty((2, 1 << width), np.int64)
    found = _screen(itemsets, counts, is_symmetric, must_improve, log_limits, subsets, out)
    return out.take(np.arange(found))


def gain_p(rules: Rules, counts: Counts, fisher_tail: Callable[..., Array]) -> Array:
    """The largest one-sided p of each rule's comparisons."""
    if not len(rules.size):
        return np.empty(0)
    comparisons = (1 << rules.size.astype(np.int64)) - 1
    tables = np.empty((4, comparisons.sum()))
    _tables(rules, counts, np.empty((2, 1 << rules.itemset.shape[1]), np.int64), tables)
    return np.maximum.reduceat(fisher_tail(*tables), comparisons.cumsum() - comparisons)


@inlined
def _look_up(itemset: Array, counts: Counts, subsets: Array) -> int:
    """Fill in the node and the count of each subset. Returns the number of events."""
    nodes, held = subsets[0], subsets[1]
    nodes[0], held[0], events = ROOT, counts.units[itemset[0]], 0
    while events < len(itemset) and itemset[events] != NO_EVENT:
        for mask in range(1 << events):
            node = child(counts.trie, nodes[mask], itemset[events])
            nodes[mask + (1 << events)], held[mask + (1 << events)] = node, counts.trie[node, COUNT]
        events += 1
    return events


@inlined
def _table(held: Array, premise: int, y: int, simpler: int) -> tuple[float, float, float, float]:
    n11, n10, n01, n00 = _cells(held[premise | y], held[premise], held[simpler | y], held[simpler])
    return float(n11), float(n10), float(n01), float(n00)


@inlined
def _is_plainly_above(log_limit: float, n11: float, n10: float, n01: float, n00: float) -> Any:
    """Whether the table alone is likelier than the limit, so that its tail must be too."""
    x1, x0, y1, y0, det = n11 + n10, n01 + n00, n11 + n01, n10 + n00, n11 * n00 - n10 * n01
    n = x1 + x0
    # By the method of types its chance is at least exp(-chi2) / n.
    if n * det * det < (-log_limit - np.log(n)) * x1 * x0 * y1 * y0:
        return True
    margins = lgamma(x1 + 1) + lgamma(x0 + 1) + lgamma(y1 + 1) + lgamma(y0 + 1) - lgamma(n + 1)
    cells = lgamma(n11 + 1) + lgamma(n10 + 1) + lgamma(n01 + 1) + lgamma(n00 + 1)
    return margins - cells > log_limit + 1e-6 + 1e-12 * n


@looping
def _screen(
    itemsets: Array,
    counts: Counts,
    is_symmetric: bool,
    must_improve: bool,
    log_limits: Array,
    subsets: Array,
    out: Rules,
) -> int:
    found, held = 0, subsets[1]
    for at in range(len(itemsets)):
        events = _look_up(itemsets[at], counts, subsets)
        for place in range(events if is_symmetric else 1):
            y, gain, is_kept = 1 << place, np.inf, True
            premise = simpler = (1 << events) - 1 - y
            while simpler and is_kept:
                simpler = (simpler - 1) & premise
                n11, n10, n01, n00 = _table(held, premise, y, simpler)
                gain = min(gain, n11 * (n01 + n00) / (n01 * (n11 + n10)) if n01 + n00 else 1.0)
                is_kept = gain > 1 or not must_improve
            simpler = premise if len(log_limits) else 0
            while simpler and is_kept:
                simpler = (simpler - 1) & premise
                n11, n10, n01, n00 = _table(held, premise, y, simpler)
                is_kept = not _is_plainly_above(log_limits[events - 1], n11, n10, n01, n00)
            if is_kept:
                for column in range(itemsets.shape[1]):
                    out.itemset[found, column] = itemsets[at, column]
                out.y_place[found], out.size[found], out.gain[found] = place, events - 1, gain
                out.n11[found], out.x1[found] = held[premise | y], held[premise]
                found += 1
    return found


@looping
def _tables(rules: Rules, counts: Counts, subsets: Array, tables: Array) -> None:
    found = 0
    for at in range(len(rules.size)):
        y = 1 << rules.y_place[at]
        premise = simpler = (1 << _look_up(rules.itemset[at], counts, subsets)) - 1 - y
        while simpler:
            simpler = (simpler - 1) & premise
            cells = _table(subsets[1], premise, y, simpler)
            for cell in range(4):
                tables[cell, found] = cells[cell]
            found += 1
