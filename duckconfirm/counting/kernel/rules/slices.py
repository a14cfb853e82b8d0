"""A rule's comparisons within strata, and at equal activity.

The events that a rule adds do not count towards a unit's activity, so a unit's stratum depends
on the comparison. Units are therefore counted in slices, which do not.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.rules.bitsets import Runs, count_itemsets
from duckconfirm.counting.kernel.rules.exact_tail import is_significant
from duckconfirm.counting.kernel.rules.gain import Rules
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions, distinct_rows
from duckconfirm.counting.kernel.runtime.interpreter import (
    LANES,
    LoadedProgram,
    copy,
    load,
    pool_lanes,
)
from duckconfirm.counting.kernel.runtime.intrinsics import population_count
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.counting.strata import activity_band
from duckconfirm.planner.plan import Activity
from duckconfirm.program import Program

_MOST_COUNTS = 1 << 24  # in hand at once
_RULES_IN_A_TASK = 256
_PROGRESS = (80, 12)  # of the test: where it starts, and how far it goes


class Slices(NamedTuple):
    of_unit: Array
    context: Array  # of each slice: its stratum before activity
    band: Array  # of activity, by slice and by how many of the unit's events are left out
    stratum: Array  # the same

    @property
    def strata(self) -> int:
        return int(self.stratum.max()) + 1

    @staticmethod
    def of(units: Transactions, activity: Activity | None, most_left_out: int) -> Slices:
        counts = units.activity(activity) if activity else np.zeros(len(units.label), np.int32)
        left_out = np.arange(most_left_out + 1) * bool(activity and activity.counts_x)
        seen = np.flatnonzero(np.bincount(counts))
        bands = np.array([[activity_band(int(k)) for k in row] for row in seen[:, None] - left_out])
        bands = bands.clip(0).astype(np.int64)
        # Counts that are in the same bands, whatever is left out, can share a slice.
        first, alike = distinct_rows(bands)
        slice_of_count = np.zeros(seen[-1] + 1, np.int64)
        slice_of_count[seen] = alike
        codes, slices = slice_of_count.take(counts), np.arange(len(first))
        if units.vocabulary.strata.count > 1:
            contexts = units.vocabulary.stratum_of_label.take(units.label).astype(np.int64)
            slices, codes = np.unique_inverse(contexts * len(first) + codes)
        context, band = slices // len(first), bands[first][slices % len(first)]
        strata = np.unique_inverse(context[:, None] * (band.max() + 1) + band).inverse_indices
        return Slices(codes, context, band, strata.reshape(band.shape))


def hold_within_strata(
    units: Transactions, rules: Rules, slices: Slices, limits: Array, workers: Workers
) -> Array:
    """Whether each rule beats every simpler one, by the exact test at the limit for its size."""
    holds = np.zeros(len(rules.size), np.bool_)

    def work(task: tuple[Array, Array, Array]) -> None:
        which, counts, subsets = task
        limit = limits[rules.size[which[0]]]
        holds[which] = _test(counts, subsets, slices.stratum, limit, workers.stop_flag)

    done, step = 0, _PROGRESS[1] / max(1, len(holds))
    for tasks in _counted(units, rules, slices, workers):
        before, done = done, done + sum(len(which) for which, _, _ in tasks)
        list(workers.each(work, tasks, (_PROGRESS[0] + step * before, _PROGRESS[0] + step * done)))
    return holds


def pooled_sums(
    units: Transactions, rules: Rules, slices: Slices, program: Program, workers: Workers
) -> dict[str, Array]:
    """The program's outputs for the table of each rule's whole premise against its y."""
    sums = np.empty((len(program.outputs), len(rules.size)))
    loaded, outputs = load(program), np.array(list(program.outputs.values()))
    for which, tables in whole_tables(units, rules, slices, workers):
        own = np.empty((len(outputs), len(which)))
        pool(tables, loaded, outputs, own)
        sums[:, which] = own
    return dict(zip(program.outputs, sums, strict=True))


def whole_tables(
    units: Transactions, rules: Rules, slices: Slices, workers: Workers
) -> Iterator[tuple[Array, Array]]:
    """The places of some rules, and their tables by stratum, cell and rule."""

    def work(task: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        which, counts, subsets = task
        return which, _whole_tables(counts, subsets, slices.stratum)

    return workers.map(work, chain.from_iterable(_counted(units, rules, slices, workers)))


def _counted(
    units: Transactions, rules: Rules, slices: Slices, workers: Workers
) -> Iterator[list[tuple[Array, Array, Array]]]:
    """The tasks that each pass over the units gives.

    A task has some rules of one size, counts by itemset and slice, and each rule's itemset for
    each mask. The lowest bit of a mask is y.
    """
    runs, events = Runs.of(units, slices.of_unit), np.column_stack([rules.y, rules.premise])
    room = min(_MOST_COUNTS, workers.memory.limit // (32 * (workers.resources.threads + 2)))
    for size in range(1, events.shape[1]):
        of_size = np.flatnonzero(rules.size == size)
        masks = (np.arange(2 << size)[:, None] >> np.arange(size + 1)) & 1
        step = max(1, room // (len(masks) * (runs.slices + 8)))
        for start in range(0, len(of_size), step):
            which = of_size[start : start + step]
            itemsets = np.where(masks, events[which, None, : size + 1], NO_EVENT)
            itemsets = -np.sort(-itemsets.reshape(-1, size + 1))
            groups = units.group_of_event[events[which, 0]].repeat(len(masks))
            counts, subsets = count_itemsets(units, runs, itemsets, groups, workers)
            counts, subsets = np.ascontiguousarray(counts.T), subsets.reshape(len(which), -1)
            tasks = (
                slice(at, at + _RULES_IN_A_TASK) for at in range(0, len(which), _RULES_IN_A_TASK)
            )
            yield [(which[task], counts, subsets[task]) for task in tasks]


@inlined
def _patterns(counts: Array, subsets: Array, exactly: Array) -> None:
    """By inclusion and exclusion: the units that hold each subset and none of the other events."""
    for mask in range(len(subsets)):
        copy(counts[subsets[mask]], exactly[mask])
    bit = 1
    while bit < len(subsets):
        for mask in range(len(subsets)):
            if not mask & bit:
                for at in range(exactly.shape[1]):
                    exactly[mask, at] -= exactly[mask | bit, at]
        bit *= 2


@inlined
def _compare(exactly: Array, simpler: int, stratum: Array, tables: Array) -> None:
    """Fill `tables`, by stratum and cell, from the units that hold the simpler premise."""
    tables[:] = 0
    for mask in range(len(exactly)):
        if mask & simpler == simpler:
            added = population_count(np.uint64(mask & ~simpler & ~1))
            cell = 2 * (mask | 1 != len(exactly) - 1) + 1 - (mask & 1)
            for at in range(len(stratum)):
                tables[np.uint64(stratum[at, added]), cell] += exactly[mask, at]


@compiled
def _test(counts: Array, subsets: Array, stratum: Array, limit: float, stop_flag: Array) -> Array:
    holds = np.ones(len(subsets), np.bool_)
    exactly = np.empty((subsets.shape[1], len(stratum)), np.int64)
    tables = np.empty((stratum.max() + 1, 4))
    for rule in range(len(subsets)):
        _patterns(counts, subsets[rule], exactly)
        for simpler in range(len(exactly) - 4, -1, -2):
            _compare(exactly, simpler, stratum, tables)
            if stop_flag[0] or not is_significant(tables, limit):
                holds[rule] = False
                break
    return holds


@compiled
def _whole_tables(counts: Array, subsets: Array, stratum: Array) -> Array:
    exactly = np.empty((subsets.shape[1], len(stratum)), np.int64)
    tables = np.empty((stratum.max() + 1, 4, len(subsets)))
    for rule in range(len(subsets)):
        _patterns(counts, subsets[rule], exactly)
        _compare(exactly, 0, stratum, tables[:, :, rule])
    return tables


@looping
def pool(tables: Array, program: LoadedProgram, outputs: Array, sums: Array) -> None:
    """Run a pooling program on tables by stratum, cell and row, into sums by output and row."""
    for start in range(0, tables.shape[2], LANES):
        pool_lanes(tables, start, program, outputs, sums[:, start:])
