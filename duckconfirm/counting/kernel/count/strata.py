"""Builds each pair's 2x2 table in each stratum, and pools the tables into sums.

A unit's stratum can depend on the pair: x itself does not count towards a unit's activity, and
with `versus` a unit serves in only one arm. So units are counted in slices, which do not depend
on the pair. A slice is a combination of the strata's values, the reference flag and activity.
Each slice sends its units with x to one stratum, and its units without x to one stratum.
"""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.cells import cells_from_margins
from duckconfirm.counting.kernel.count.pairs import Pairs
from duckconfirm.counting.kernel.ingest.dictionary import Factorized
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.incidence import Incidence
from duckconfirm.counting.kernel.runtime.arrow import is_set
from duckconfirm.counting.kernel.runtime.interpreter import (
    LANES,
    LoadedProgram,
    load,
    pool_lanes,
)
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.counting.strata import activity_band, arms
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import FallBack
from duckconfirm.program import Program

_BYTES_FOR_A_MARGIN = 16
_LEFT_OUT = -1  # in place of a stratum
# The cells of a table, in the order of a pooling program's first registers.
_CELLS = 4
_N11, _N10, _N01, _N00 = range(_CELLS)
_cells_from_margins = inlined(cells_from_margins)


class Strata(NamedTuple):
    """The margins of every slice, and the strata that the slices make up."""

    totals: Array  # units, by group and slice
    support: Array  # by event and slice
    group_of_event: Array
    stratum_with_x: Array  # for each slice, the stratum of its units that hold x
    stratum_without_x: Array

    @property
    def slices(self) -> int:
        return int(self.totals.shape[1])

    @staticmethod
    def of(plan: Plan, vocabulary: Vocabulary, matrix: Incidence, workers: Workers) -> Strata:
        """Count the margins, and write each unit's slice in the header of its CSR row."""
        span = 1 + matrix.largest_unit
        # Counts in the same bands, with and without x, can share a slice.
        first_alike: dict[tuple[int, int], int] = {}
        bands = ((activity_band(k), activity_band(k - 1)) for k in range(span))
        alike = np.array([first_alike.setdefault(both, k) for k, both in enumerate(bands)])
        codes = [
            vocabulary.stratum_of_label[units.label].astype(np.int64) * span
            + alike[_activity(plan, vocabulary, matrix, block)]
            for block, units in enumerate(matrix.units)
        ]
        slices = np.unique(np.concatenate([np.unique(own) for own in codes]))
        events, groups = vocabulary.event_count, vocabulary.groups.count
        margins = (events + groups + 2 * LANES * workers.resources.threads) * len(slices)
        if margins * _BYTES_FOR_A_MARGIN > workers.memory.limit:
            raise FallBack
        totals = np.zeros((groups, len(slices)), np.int64)
        support = np.zeros((events, len(slices)), np.int64)
        for block, units in enumerate(matrix.units):
            _add_units(
                matrix.csr.block(block),
                units.start,
                units.size,
                np.searchsorted(slices, codes[block]),
                vocabulary.group_of_label[units.label],
                totals,
                support,
            )
        with_x, without_x = _strata_of_slices(plan, vocabulary, slices, span)
        return Strata(totals, support, vocabulary.group_of_event, with_x, without_x)

    def pooled(self, pairs: Pairs, program: Program) -> dict[str, Array]:
        """The program's outputs for each pair: its four cells, and its sums over the strata."""
        strata = 1 + max(0, self.stratum_with_x.max(), self.stratum_without_x.max())
        tables = np.empty((strata, _CELLS, LANES))
        out = np.empty((len(program.outputs), len(pairs.x)))
        _pool(pairs, self, load(program), np.array(list(program.outputs.values())), tables, out)
        return dict(zip(program.outputs, out, strict=True))


def _activity(plan: Plan, vocabulary: Vocabulary, matrix: Incidence, block: int) -> Array:
    """Each unit's number of events in the column that activity counts."""
    units = matrix.units[block]
    if plan.activity is None or plan.is_symmetric:
        return units.size * (plan.activity is not None)
    ys = count_below(matrix.csr.block(block), units.start, vocabulary.y_count)
    return ys if plan.activity.side.name == "y" else units.size - ys


def _strata_of_slices(
    plan: Plan, vocabulary: Vocabulary, slices: Array, span: int
) -> tuple[Array, Array]:
    """The stratum of each slice's units with x, and of its units without x."""
    context, activity = np.divmod(slices, span)
    values = vocabulary.strata.values
    stratum = np.zeros(len(slices), np.int64)
    if "stratum" in values:
        without_arm = Factorized.of({"stratum": values["stratum"]}, vocabulary.strata.count)
        stratum += without_arm.codes[context]
    bands = np.array([activity_band(count) for count in range(-1, span)]) + 1
    codes = np.stack(
        [stratum * (span + 1) + bands[activity + 1 - arm.has_one_less] for arm in arms(plan)]
    )
    with_x, without_x = np.unique_inverse(codes).inverse_indices.reshape(codes.shape)
    for arm, strata in zip(arms(plan), (with_x, without_x), strict=True):
        if arm.is_reference is not None:
            strata[is_set(values["is_reference"])[context] != arm.is_reference] = _LEFT_OUT
    return with_x, without_x


@compiled
def count_below(events: Array, starts: Array, limit: int) -> Array:
    """How many events of each CSR row have an id below `limit`."""
    counts = np.zeros(len(starts), np.int32)
    for unit in range(len(starts)):
        while events[starts[unit] + counts[unit]] < limit:
            counts[unit] += 1
    return counts


@compiled
def _add_units(
    events: Array,
    start: Array,
    size: Array,
    slices: Array,
    groups: Array,
    totals: Array,
    support: Array,
) -> None:
    for unit in range(len(start)):
        events[start[unit] - 1] = slices[unit]
        totals[groups[unit], slices[unit]] += 1
        for at in range(start[unit], start[unit] + size[unit]):
            support[events[at], slices[unit]] += 1


@looping
def _pool(
    pairs: Pairs, strata: Strata, program: LoadedProgram, outputs: Array, tables: Array, out: Array
) -> None:
    """Fill `tables`, by stratum, cell and lane, for `LANES` pairs at a time and run the program."""
    for start in range(0, len(pairs.x), LANES):
        tables[:] = 0
        for lane in range(min(LANES, len(pairs.x) - start)):
            x, y = pairs.x[start + lane], pairs.y[start + lane]
            both, of_x, of_y = pairs.by_slice[start + lane], strata.support[x], strata.support[y]
            everyone = strata.totals[strata.group_of_event[x]]
            for at in range(len(everyone)):
                n11, n10, n01, n00 = _cells_from_margins(
                    float(both[at]), float(of_x[at]), float(of_y[at]), float(everyone[at])
                )
                with_x, without_x = strata.stratum_with_x[at], strata.stratum_without_x[at]
                if with_x != _LEFT_OUT:
                    tables[np.uint64(with_x), _N11, lane] += n11
                    tables[np.uint64(with_x), _N10, lane] += n10
                if without_x != _LEFT_OUT:
                    tables[np.uint64(without_x), _N01, lane] += n01
                    tables[np.uint64(without_x), _N00, lane] += n00
        pool_lanes(tables, 0, program, outputs, out[:, start:])
