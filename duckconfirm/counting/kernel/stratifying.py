"""Each pair's table in each stratum, pooled a few pairs at a time."""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.activity import band
from duckconfirm.counting.kernel.dictionary import Numbered
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.listing import Lists
from duckconfirm.counting.kernel.machine import Array, Machine, compiled, looping
from duckconfirm.counting.kernel.running import LANES, copy, loaded, run
from duckconfirm.counting.kernel.tables import is_set
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.strata import ARMS, has_one_less
from duckconfirm.errors import Error
from duckconfirm.program import Op, Program

_BYTES_FOR_A_MARGIN = 16


@dataclass(frozen=True)
class Strata:
    """Units are counted in slices: by stratum, reference arm and activity."""

    totals: Array  # by group and slice
    margins: Array  # by event and slice
    group_of_event: Array
    targets: Array  # the stratum of each slice's units with x, then of those without; or -1

    @property
    def slices(self) -> int:
        return int(self.totals.shape[1])

    @staticmethod
    def of(plan: Plan, vocabulary: Vocabulary, lists: Lists, machine: Machine) -> "Strata":
        """Also writes each unit's slice before its list."""
        span = 1 + max(int(units.size.max(initial=0)) for units in lists.units)
        # Counts in the same bands, with and without x, can share a slice.
        first_alike: dict[tuple[int, int], int] = {}
        alike = np.array([first_alike.setdefault((band(k), band(k - 1)), k) for k in range(span)])
        codes = [
            vocabulary.stratum_of_entry[units.entry].astype(np.int64) * span
            + alike[_activity(plan, vocabulary, lists, part)]
            for part, units in enumerate(lists.units)
        ]
        slices = np.unique(np.concatenate([np.unique(part) for part in codes]))
        events, groups = vocabulary.event_count, vocabulary.groups.count
        if (events + groups + 2 * LANES * machine.resources.threads) * len(
            slices
        ) * _BYTES_FOR_A_MARGIN > machine.resources.memory:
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
            totals, margins, vocabulary.group_of_event, _targets(plan, vocabulary, slices, span)
        )

    def pooled(self, x: Array, y: Array, split: Array, pooling: Program) -> dict[str, Array]:
        """The pairs' cells and sums, from their n11 in each slice."""
        found = np.empty((len(pooling.outputs), len(x)))
        _pool(
            (x, y, split),
            (self.margins, self.totals, self.group_of_event, self.targets),
            loaded(pooling),
            np.array(list(pooling.outputs.values())),
            np.empty((max(1, self.targets.max() + 1), 4, LANES)),
            found,
        )
        return dict(zip(pooling.outputs, found, strict=True))


def _activity(plan: Plan, vocabulary: Vocabulary, lists: Lists, part: int) -> Array:
    """Each unit's number of events in the column that activity counts."""
    units = lists.units[part]
    if plan.activity is None or plan.is_symmetric:
        return units.size * (plan.activity is not None)
    ys = _count_below(lists.items_of(part), units.start, vocabulary.y_count)
    return ys if plan.activity.side.name == "y" else units.size - ys


def _targets(plan: Plan, vocabulary: Vocabulary, slices: Array, span: int) -> Array:
    context, activity = np.divmod(slices, span)
    labels = vocabulary.strata.values
    stratum = np.zeros(len(slices), np.int64)
    if "stratum" in labels:
        stratum += Numbered.of({"stratum": labels["stratum"]}, vocabulary.strata.count).codes[
            context
        ]
    bands = np.array([band(count) for count in range(-1, span)]) + 1
    codes = np.stack(
        [stratum * (span + 1) + bands[activity + 1 - has_one_less(plan, has_x)] for has_x in ARMS]
    )
    targets = np.unique(codes, return_inverse=True)[1].reshape(codes.shape)
    if plan.versus is not None:
        is_reference = is_set(labels["is_reference"])[context]
        targets[0, is_reference] = targets[1, ~is_reference] = -1
    return targets


@compiled
def _count_below(items: Array, starts: Array, limit: int) -> Array:
    counts = np.zeros(len(starts), np.int32)
    for unit in range(len(starts)):
        while items[starts[unit] + counts[unit]] < limit:
            counts[unit] += 1
    return counts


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


@looping
def _pool(
    pairs: tuple[Array, Array, Array],
    strata: tuple[Array, Array, Array, Array],
    program: tuple[Array, Array, Array],
    outputs: Array,
    tables: Array,
    found: Array,
) -> None:
    (xs, ys, split), (margins, totals, group_of_event, targets) = pairs, strata
    code, pass_starts, registers = program
    for start in range(0, len(xs), LANES):
        tables[:] = 0
        for lane in range(min(LANES, len(xs) - start)):
            x, y = xs[start + lane], ys[start + lane]
            both, of_x, of_y = split[start + lane], margins[x], margins[y]
            everyone = totals[group_of_event[x]]
            for at in range(targets.shape[1]):
                n11, x1, y1 = float(both[at]), float(of_x[at]), float(of_y[at])
                with_x, without_x = targets[0, at], targets[1, at]
                if with_x >= 0:
                    tables[np.uint64(with_x), 0, lane] += n11
                    tables[np.uint64(with_x), 1, lane] += x1 - n11
                if without_x >= 0:
                    tables[np.uint64(without_x), 2, lane] += y1 - n11
                    tables[np.uint64(without_x), 3, lane] += everyone[at] - x1 - y1 + n11
        for step in range(len(code)):
            if code[step, 0] == Op.ACCUMULATE:
                registers[code[step, 1]] = 0
        for number in range(len(pass_starts) - 1):
            for stratum in range(len(tables)):
                for cell in range(4):
                    copy(tables[stratum, cell], registers[cell])
                run(code[pass_starts[number] : pass_starts[number + 1]], registers)
        for output in range(len(outputs)):
            copy(registers[outputs[output]], found[output, start:])
