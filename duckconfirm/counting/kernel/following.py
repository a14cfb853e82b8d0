"""Order in time, for all pairs of one event column.

In one unit, let `hits` be the moments of x that y follows, `own` the moments of x, `follows` the
moments other than y's that y follows, and `others` all the moments other than y's. The unit's
n11, x1, n01 and x0 are differences of these four, and so are the sums of their products.
"""

from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.dealing import Rows
from duckconfirm.counting.kernel.instructions import prefetch
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.listing import Lists, Units
from duckconfirm.counting.kernel.machine import Array, Machine, Scratch, compiled
from duckconfirm.counting.kernel.pairing import LOOK_AHEAD, Block, Matrix
from duckconfirm.counting.moments import PRODUCTS

# Of a block's sums, only those that every co-occurrence touches need to stay in cache.
CELL_BYTES = 16
# Beside each item of a list: its event's kept moments, `follows`, and its last kept moment.
# Beside the slot before the list, _OWN is all the unit's kept moments.
_OWN, _FOLLOWS, _LATEST = range(3)
# Of each moment: its event's place in the list, its window, and the event's previous kept moment.
_PLACE, _FIRST, _END, _PREVIOUS = range(4)


@dataclass(frozen=True)
class Timelines:
    lists: Lists
    vocabulary: Vocabulary
    ties: bool
    facts: Array  # parallel to the items
    moments: Array  # in parts, like the holders

    @staticmethod
    def of(lists: Lists, vocabulary: Vocabulary, machine: Machine, *, ties: bool) -> "Timelines":
        size = 32 * len(lists.holders)
        facts = machine.allocate((len(lists.items), 3), total_bytes=size)
        return Timelines(
            lists,
            vocabulary,
            ties,
            facts,
            machine.allocate((len(lists.holders), 4), total_bytes=size),
        )

    def list_part(self, part: int, rows: Rows, unit_of_row: Array, units: Units) -> None:
        """By now `rows.entries` holds events."""
        lists, vocabulary = self.lists, self.vocabulary
        _list_moments(
            rows.entries.reshape(-1),
            rows.clock,
            np.argsort(rows.clock[:, 0]),
            unit_of_row,
            units.start,
            units.size,
            vocabulary.last_time[vocabulary.group_of_entry[units.entry]],
            self.ties,
            vocabulary.event_count,
            lists.items_of(part),
            self.facts[lists.item_starts[part] :],
            self.moments[lists.holder_starts[part] :],
        )

    def event_sums(self) -> dict[str, Array]:
        """For each event, the sums over its group's units that involve no second event."""
        lists, vocabulary = self.lists, self.vocabulary
        by_event, by_group = (
            np.zeros((vocabulary.event_count, 6)),
            np.zeros((vocabulary.groups.count, 3)),
        )
        for part, units in enumerate(lists.units):
            facts, groups = (
                self.facts[lists.item_starts[part] :],
                vocabulary.group_of_entry[units.entry],
            )
            _add_event_sums(
                lists.items_of(part), facts, units.start, units.size, groups, by_event, by_group
            )
        names = (
            "own",
            "own_own",
            "own_all",
            "follows",
            "follows_follows",
            "follows_others",
            "units",
            "all",
            "all_all",
        )
        return dict(
            zip(
                names,
                np.hstack([by_event, by_group[vocabulary.group_of_event]]).T.copy(),
                strict=True,
            )
        )

    def count_block(
        self, block: Block, matrix: Matrix, least: int, sums: dict[str, Array], scratch: Scratch
    ) -> dict[str, Array]:
        lists = self.lists
        hit_sums = scratch.zeros("hit_sums", 5 * block.cells, np.float64).reshape(-1, 5)
        unit_sums = scratch.zeros("unit_sums", 2 * block.cells, np.float64).reshape(-1, 2)
        cells = scratch.zeros("cells", block.cells + 1, np.uint32)
        is_listed = scratch.zeros("is_listed", block.cells * block.is_sparse, np.bool_)
        touched = _count(
            block.first_row,
            block.end_row,
            matrix.first,
            matrix.limit,
            matrix.starts,
            lists.items,
            lists.item_starts,
            lists.holders,
            lists.holder_starts,
            lists.event_starts,
            self.facts,
            self.moments,
            scratch.zeros("hits", 3 * self.vocabulary.event_count + 3, np.uint32).reshape(-1, 3),
            hit_sums,
            unit_sums,
            is_listed,
            cells,
        )
        used = cells[:touched] if block.is_sparse else slice(None)
        kept = np.flatnonzero(hit_sums[used, 0] >= least)
        kept = cells[kept] if block.is_sparse else kept
        x, y = matrix.pairs_at(block, kept)
        pair = np.hstack([hit_sums[kept], unit_sums[kept]]).T
        hit_sums[used] = unit_sums[used] = is_listed[used] = 0
        return {"x_id": x, "y_id": y} | _pair_sums(x, y, pair, sums)


def _pair_sums(x: Array, y: Array, pair: Array, sums: dict[str, Array]) -> dict[str, Array]:
    hits, hits_hits, hits_own, hits_follows, hits_others, own_follows, own_y = pair
    own, own_own = sums["own"][x], sums["own_own"][x]
    follows, others = sums["follows"][y], sums["all"][y] - sums["own"][y]
    own_others = sums["own_all"][x] - own_y
    others_others = sums["all_all"][y] - 2 * sums["own_all"][y] + sums["own_own"][y]
    # x's own moments leave the baseline, unless x is y and they have left it already.
    leaves = x != y
    n11_n01, x1_n01 = hits_follows - leaves * hits_hits, own_follows - leaves * hits_own
    n11_x0, x1_x0 = hits_others - leaves * hits_own, own_others - leaves * own_own
    products = (
        *(hits_hits, hits_own, n11_n01, n11_x0),
        *(own_own, x1_n01, x1_x0),
        sums["follows_follows"][y] - leaves * (hits_follows + n11_n01),
        sums["follows_others"][y] - leaves * (own_follows + n11_x0),
        others_others - leaves * (own_others + x1_x0),
    )
    n01, x0 = follows - leaves * hits, others - leaves * own
    cells = {"n11": hits, "n10": own - hits, "n01": n01, "n00": x0 - n01}
    found = {name: cell.astype(np.int64) for name, cell in cells.items()}
    return found | dict(zip(PRODUCTS, products, strict=True)) | {"units": sums["units"][x]}


@compiled
def _list_moments(
    events: Array,
    clock: Array,
    in_time_order: Array,
    unit_of_row: Array,
    start: Array,
    size: Array,
    last_time: Array,
    ties: bool,
    event_count: int,
    items: Array,
    facts: Array,
    moments: Array,
) -> None:
    ends = np.zeros(len(start) + 1, np.int64)
    for row in range(len(events)):
        ends[unit_of_row[row] + 1] += 1
    for unit in range(len(start)):
        ends[unit + 1] += ends[unit]
    by_unit = np.empty(len(events), np.int64)
    for row in in_time_order:
        by_unit[ends[unit_of_row[row]]] = row
        ends[unit_of_row[row]] += 1

    place_of = np.empty(event_count, np.int32)
    seen = np.full((event_count, 2), -1, np.int64)  # by place: its last moment, and last window
    times = np.empty((len(events), 2), np.int64)
    count = 0
    for unit in range(len(start)):
        listed, begin = start[unit], count
        facts[listed - 1, _OWN] = 0
        for place in range(size[unit]):
            place_of[items[listed + place]] = place
            facts[listed + place, _OWN] = facts[listed + place, _FOLLOWS] = 0
            facts[listed + place, _LATEST] = -1
        for at in range(ends[unit - 1] if unit else 0, ends[unit]):
            row = by_unit[at]
            if events[row] >= 0:
                place = place_of[events[row]]
                if seen[place, 0] < begin or times[seen[place, 0], 0] != clock[row, 0]:
                    seen[place, 0], moments[count, _PLACE] = count, place
                    times[count, 0], times[count, 1] = clock[row, 0], clock[row, 1]
                    count += 1
        first = begin
        for moment in range(begin, count):
            time, deadline, own = times[moment, 0], times[moment, 1], moments[moment, _PLACE]
            if deadline > last_time[unit]:
                continue
            while first < count and (times[first, 0] < time if ties else times[first, 0] <= time):
                first += 1
            end = first
            while end < count and times[end, 0] <= deadline:
                place = moments[end, _PLACE]
                facts[listed + place, _FOLLOWS] += place != own and seen[place, 1] != moment
                seen[place, 1] = moment
                end += 1
            moments[moment, _FIRST], moments[moment, _END] = first, end
            moments[moment, _PREVIOUS] = facts[listed + own, _LATEST]
            facts[listed + own, _LATEST] = moment
            facts[listed + own, _OWN] += 1
            facts[listed - 1, _OWN] += 1


@compiled
def _add_event_sums(
    items: Array,
    facts: Array,
    start: Array,
    size: Array,
    groups: Array,
    by_event: Array,
    by_group: Array,
) -> None:
    for unit in range(len(start)):
        everything = float(facts[start[unit] - 1, _OWN])
        for position, value in enumerate((1.0, everything, everything * everything)):
            by_group[groups[unit], position] += value
        for at in range(start[unit], start[unit] + size[unit]):
            own, follows = float(facts[at, _OWN]), float(facts[at, _FOLLOWS])
            values = (
                own,
                own * own,
                own * everything,
                follows,
                follows * follows,
                follows * (everything - own),
            )
            for position, value in enumerate(values):
                by_event[items[at], position] += value


@compiled
def _count(
    first_row: int,
    end_row: int,
    first: Array,
    limit: Array,
    starts: Array,
    all_items: Array,
    item_starts: Array,
    all_holders: Array,
    holder_starts: Array,
    event_starts: Array,
    all_facts: Array,
    all_moments: Array,
    hits: Array,
    hit_sums: Array,
    unit_sums: Array,
    is_listed: Array,
    cells: Array,
) -> int:
    """Adds up each pair's sums. Lists the cells that it touches if `is_listed` has room.

    By place in the unit's list, `hits` has a count and the last moment counted. Its third
    column lists the places that were hit.
    """
    touched, is_sparse, one = 0, len(is_listed) > 0, np.uint64(1)
    for part in range(len(event_starts)):
        items, facts = all_items[item_starts[part] :], all_facts[item_starts[part] :]
        holders, moments = all_holders[holder_starts[part] :], all_moments[holder_starts[part] :]
        last = event_starts[part, end_row] - 1
        for x in range(first_row, end_row):
            end, origin = limit[x], starts[x] - starts[first_row] - first[x]
            if end == first[x]:
                continue
            for holder in range(event_starts[part, x], event_starts[part, x + 1]):
                ahead = holders[min(holder + LOOK_AHEAD, last)]
                prefetch(items, ahead)
                for line in range(3):
                    prefetch(facts, 3 * (ahead - 1) + 16 * line)
                near = holders[min(holder + LOOK_AHEAD // 2, last)]
                prefetch(moments, 4 * max(facts[near, _LATEST], 0))
                listed = at = np.int64(holders[holder])
                while items[np.uint64(at)] != x:
                    at += 1
                own, moment = float(facts[at, _OWN]), facts[at, _LATEST]
                if moment < 0:
                    continue
                places = 0
                while moment >= 0:
                    for later in range(moments[moment, _FIRST], moments[moment, _END]):
                        place = np.uint32(moments[np.uint32(later), _PLACE])
                        if later != moment and hits[place, 1] != moment + 1:
                            hits[np.uint64(places), 2] = place
                            places += hits[place, 0] == 0
                            hits[place, 0] += 1
                            hits[place, 1] = moment + 1
                    moment = moments[moment, _PREVIOUS]
                everything = facts[listed - 1, _OWN]
                for position in range(places):
                    place = hits[position, 2]
                    item, hit = np.uint64(listed + place), float(hits[place, 0])
                    hits[place, 0] = hits[place, 1] = 0
                    cell = np.uint64(origin + items[item])
                    hit_sums[cell, 0] += hit
                    hit_sums[cell, 1] += hit * hit
                    hit_sums[cell, 2] += hit * own
                    hit_sums[cell, 3] += hit * facts[item, _FOLLOWS]
                    hit_sums[cell, 4] += hit * (everything - facts[item, _OWN])
                item = np.uint64(listed)
                while items[item] < end:
                    cell = np.uint64(origin + items[item])
                    unit_sums[cell, 0] += own * facts[item, _FOLLOWS]
                    unit_sums[cell, 1] += own * facts[item, _OWN]
                    if is_sparse:
                        cells[np.uint64(touched)] = cell
                        touched += not is_listed[cell]
                        is_listed[cell] = True
                    item += one
    return touched
