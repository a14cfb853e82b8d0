"""Compares each rule with every simpler rule inside it (Webb 2007, productive rules).

Among the units that hold a simpler premise, those that hold the rest of the premise are compared
with those that do not. A subset of an itemset is a mask, with a bit for each of its places.
"""

from collections.abc import Callable, Sequence
from math import lgamma
from typing import NamedTuple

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
    """Of every itemset that is inside a frequent one."""

    trie: Array
    units: Array  # for each event, in its group

    @staticmethod
    def of(units: Transactions, frequent: Frequent, workers: Workers) -> Counts:
        events = np.arange(len(units.support))[:, None]
        inner = np.flatnonzero(frequent.itemsets[:, -1] == NO_EVENT)
        counted = [(events, units.support), (frequent.itemsets[inner], frequent.counts[inner])]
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

    def take(self, which: Array | slice) -> Rules:
        return Rules(*(column[which] for column in self))

    @staticmethod
    def joined(pieces: Sequence[Rules]) -> Rules:
        return Rules(*map(np.concatenate, zip(*pieces, strict=True)))


def rules_of(
    itemsets: Array,
    n11: Array,
    counts: Counts,
    is_symmetric: bool,
    must_improve: bool,
    log_limits: Array,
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
    found = _screen(itemsets, n11, counts, is_symmetric, must_improve, log_limits, subsets, out)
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
def _look_up(itemsets: Array, at: int, count: int, counts: Counts, subsets: Array) -> int:
    """Fill in the node and the count of each subset. Returns the number of events.

    The subsets of a prefix that is shared with the itemset before are there already.
    """
    nodes, held, width, events = subsets[0], subsets[1], itemsets.shape[1], 0
    while at and events < width - 1 and itemsets[at - 1, events] == itemsets[at, events] >= 0:
        events += 1
    nodes[0], held[0] = ROOT, counts.units[itemsets[at, 0]]
    while events < width and itemsets[at, events] != NO_EVENT:
        for mask in range((1 << events) - (events == width - 1)):
            node = child(counts.trie, nodes[mask], itemsets[at, events])
            nodes[mask + (1 << events)], held[mask + (1 << events)] = node, counts.trie[node, COUNT]
        events += 1
    held[(1 << events) - 1] = count
    return events


@inlined
def _table(held: Array, premise: int, y: int, simpler: int) -> tuple[float, float, float, float]:
    n11, n10, n01, n00 = _cells(held[premise | y], held[premise], held[simpler | y], held[simpler])
    return float(n11), float(n10), float(n01), float(n00)


@inlined
def _is_weak(least_chi2: float, n11: float, n10: float, n01: float, n00: float) -> bool:
    x1, x0, y1, y0, det = n11 + n10, n01 + n00, n11 + n01, n10 + n00, n11 * n00 - n10 * n01
    return (x1 + x0) * det * det < least_chi2 * x1 * x0 * y1 * y0


@inlined
def _log_chance(n11: float, n10: float, n01: float, n00: float) -> float:
    """Of the table alone, and so below its tail's. It errs low, by more than it is rounded."""
    x1, x0, y1, y0 = n11 + n10, n01 + n00, n11 + n01, n10 + n00
    margins = lgamma(x1 + 1) + lgamma(x0 + 1) + lgamma(y1 + 1) + lgamma(y0 + 1)
    cells = lgamma(n11 + 1) + lgamma(n10 + 1) + lgamma(n01 + 1) + lgamma(n00 + 1)
    return margins - lgamma(x1 + x0 + 1) - cells - 1e-6 - 1e-12 * (x1 + x0)


@looping
def _screen(
    itemsets: Array,
    n11: Array,
    counts: Counts,
    is_symmetric: bool,
    must_improve: bool,
    log_limits: Array,
    subsets: Array,
    out: Rules,
) -> int:
    """Three passes over a rule's comparisons, the cheapest first."""
    found, held, is_tested = 0, subsets[1], len(log_limits) > 0
    n, log_n = 1, 0.0
    for at in range(len(itemsets)):
        events = _look_up(itemsets, at, n11[at], counts, subsets)
        if held[0] != n:
            n, log_n = held[0], np.log(held[0])
        for place in range(events if is_symmetric else 1):
            y, gain, is_kept = 1 << place, np.inf, True
            premise = (1 << events) - 1 - y
            simpler = premise if is_tested else 0
            while simpler and is_kept:
                # By the method of types, a table's chance is at least exp(-chi2) / n.
                simpler = (simpler - 1) & premise
                a, b, c, d = _table(held, premise, y, simpler)
                is_kept = not _is_weak(-log_limits[events - 1] - log_n, a, b, c, d)
            simpler = premise
            while simpler and is_kept:
                simpler = (simpler - 1) & premise
                a, b, c, d = _table(held, premise, y, simpler)
                gain = min(gain, a * (c + d) / (c * (a + b)) if c + d else 1.0)
                is_kept = gain > 1 or not must_improve
            simpler = premise if is_tested else 0
            while simpler and is_kept:
                simpler = (simpler - 1) & premise
                a, b, c, d = _table(held, premise, y, simpler)
                is_kept = _log_chance(a, b, c, d) <= log_limits[events - 1]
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
        events = _look_up(rules.itemset, at, rules.n11[at], counts, subsets)
        premise = simpler = (1 << events) - 1 - y
        while simpler:
            simpler = (simpler - 1) & premise
            cells = _table(subsets[1], premise, y, simpler)
            for cell in range(4):
                tables[cell, found] = cells[cell]
            found += 1
