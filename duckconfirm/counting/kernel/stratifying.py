"""Each pair's table in each stratum, handed to the pooling a few pairs at a time."""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.labels import Numbered, Vocabulary, is_set
from duckconfirm.counting.kernel.listing import Lists
from duckconfirm.counting.kernel.machine import Array, Machine, compiled
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.strata import CELL_NAMES, IN_REFERENCE_ARM, OWN_EVENTS, Pooling
from duckconfirm.errors import Error

_CELLS_IN_CACHE = 49_152
_BYTES_FOR_A_MARGIN = 16


@dataclass(frozen=True)
class Strata:
    """Units are counted in slices: by stratum, reference arm and activity."""

    totals: Array  # by group and slice
    margins: Array  # by event and slice
    group_of_event: Array
    sources: Array  # for each cell and stratum, the slice that it comes from, or -1

    @property
    def slices(self) -> int:
        return int(self.totals.shape[1])

    @staticmethod
    def of(plan: Plan, vocabulary: Vocabulary, lists: Lists, machine: Machine) -> "Strata":
        """Also writes each unit's slice before its list."""
        span = 1 + max(int(units.size.max(initial=0)) for units in lists.units)
        codes = [
            vocabulary.stratum_of_entry[units.entry].astype(np.int64) * span
            + units.size * plan.by_activity
            for units in lists.units
        ]
        slices = np.unique(np.concatenate([np.unique(part) for part in codes]))
        events, groups = vocabulary.event_count, vocabulary.groups.count
        if (events + groups) * len(slices) * _BYTES_FOR_A_MARGIN > machine.resources.memory:
            raise Error(
                f"{events:,} events in {len(slices):,} strata will not fit in memory_limit. "
                "Adjust for fewer or coarser columns, or raise memory_limit."
            )
        totals = np.zeros((groups, len(slices)), np.int64)
        margins = np.zeros((events, len(slices)), np.int64)
        for part, units in enumerate(lists.units):
            own = np.searchsorted(slices, codes[part])
            _add_units(
                lists.items_of(part),
                units.start,
                units.size,
                own,
                vocabulary.group_of_entry[units.entry],
                totals,
                margins,
            )
        return Strata(
            totals, margins, vocabulary.group_of_event, _sources(plan, vocabulary, slices, span)
        )

    def pooled(self, x: Array, y: Array, split: Array, pooling: Pooling) -> dict[str, Array]:
        """The pairs' cells and sums, from their n11 in each slice."""
        found: dict[str, Array] = {name: np.empty(len(x), np.int64) for name in CELL_NAMES}
        found |= {name: np.empty(len(x)) for name in pooling.sums}
        step = max(1, _CELLS_IN_CACHE // self.sources.shape[1])
        for start in range(0, len(x), step):
            some = slice(start, start + step)
            cells = np.empty((*self.sources.shape, len(x[some])))
            _fill_cells(
                x[some],
                y[some],
                split[some],
                self.margins,
                self.totals,
                self.group_of_event,
                self.sources,
                cells,
            )
            named = dict(zip(CELL_NAMES, cells, strict=True))
            totals = {name: cell.sum(axis=0) for name, cell in named.items()}
            for name, values in (totals | dict(pooling.of_arrays(named))).items():
                found[name][some] = values
        return found


def _sources(plan: Plan, vocabulary: Vocabulary, slices: Array, span: int) -> Array:
    context, activity = np.divmod(slices, span)
    labels = vocabulary.strata.values
    stratum = np.zeros(len(slices), np.int64)
    if "stratum" in labels:
        stratum = Numbered.of({"stratum": labels["stratum"]}, vocabulary.strata.count).codes[
            context
        ]
    targets = np.stack(
        [
            stratum.astype(np.int64) * (span + 2)
            + activity
            + 2
            - OWN_EVENTS[cell] * plan.by_activity
            for cell in CELL_NAMES
        ]
    )
    strata = np.unique(targets)
    sources = np.full((len(CELL_NAMES), len(strata)), -1)
    for position, cell in enumerate(CELL_NAMES):
        own = np.arange(len(slices))
        if plan.versus is not None:
            own = own[is_set(labels["is_reference"])[context] == IN_REFERENCE_ARM[cell]]
        sources[position, np.searchsorted(strata, targets[position, own])] = own
    return sources


@compiled
def _add_units(
    items: Array,
    start: Array,
    size: Array,
    slices: Array,
    groups: Array,
    totals: Array,
    margins: Array,
) -> None:
    for unit in range(len(start)):
        items[start[unit] - 1] = slices[unit]
        totals[groups[unit], slices[unit]] += 1
        for at in range(start[unit], start[unit] + size[unit]):
            margins[items[at], slices[unit]] += 1


@compiled
def _fill_cells(
    x: Array,
    y: Array,
    split: Array,
    margins: Array,
    totals: Array,
    group_of_event: Array,
    sources: Array,
    cells: Array,
) -> None:
    for cell in range(4):
        # Inclusion and exclusion, for n11, n10, n01 and n00 in turn.
        both, of_x, of_y, of_all = ((1, 0, 0, 0), (-1, 1, 0, 0), (-1, 0, 1, 0), (1, -1, -1, 1))[
            cell
        ]
        for stratum in range(sources.shape[1]):
            source, row = sources[cell, stratum], cells[cell, stratum]
            if source < 0:
                row[:] = 0
                continue
            for pair in range(len(x)):
                first, second = np.uint32(x[pair]), np.uint32(y[pair])
                row[pair] = (
                    both * np.int64(split[pair, source])
                    + of_x * margins[first, source]
                    + of_y * margins[second, source]
                    + of_all * totals[np.uint32(group_of_event[first]), source]
                )
