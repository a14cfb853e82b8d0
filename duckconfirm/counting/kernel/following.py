"""Order in time, for all pairs of one event column.

In one unit, let `hits` be the moments of x that y follows. With x's `own`, and y's `follows` and
`others`, that makes four counts. The unit's n11, x1, n01 and x0 are differences of these four,
and so are the sums of their products.
"""

from collections.abc import Iterator

import numpy as np

from duckconfirm.counting.kernel.instructions import prefetch
from duckconfirm.counting.kernel.machine import Array, Scratch, compiled, inlined
from duckconfirm.counting.kernel.pairing import LOOK_AHEAD, PAIRS_IN_A_PIECE, Matrix
from duckconfirm.counting.kernel.timelines import (
    END,
    EVENT,
    FIRST,
    FOLLOWS,
    ITS_FOLLOWS,
    ITS_OTHERS,
    OPENER,
    OWN,
    OWN_IF_FIRST,
    Timelines,
)
from duckconfirm.counting.moments import PRODUCTS

# A y's sums over units: hits, and hits times each of hits, own, follows and others. Then the
# last window and the last unit that it was hit in, and its hits so far in that unit.
_HIT_SUMS = 5
_LAST_WINDOW, _LAST_UNIT, _SO_FAR = range(_HIT_SUMS, _HIT_SUMS + 3)


def count_rows(
    rows: range,
    matrix: Matrix,
    timelines: Timelines,
    least: int,
    sums: dict[str, Array],
    scratch: Scratch,
) -> Iterator[dict[str, Array]]:
    """The cells and sums of the pairs with `least` hits, in at least one piece."""
    events, row = timelines.vocabulary.event_count, rows.start
    room = PAIRS_IN_A_PIECE + matrix.widest + 1
    ids = scratch.zeros("ids", 2 * room, np.int32).reshape(2, room)
    found = scratch.zeros("found", 7 * room, np.float64).reshape(7, room)
    while True:
        row, pairs = _count(
            (row, rows.stop, least),
            matrix.limit > matrix.first,
            timelines.lists.arrays,
            (timelines.window_starts, timelines.windows, timelines.moments, timelines.is_stopping),
            (timelines.own_of_holder, timelines.facts),
            scratch.zeros("hits", 8 * events, np.float64).reshape(events, 8),
            scratch.zeros("shared", 2 * events, np.float64).reshape(events, 2),
            ids,
            found,
        )
        x, y = ids[:, :pairs].copy()
        yield {"x_id": x, "y_id": y} | _pair_sums(x, y, found[:, :pairs].copy(), sums)
        if row == rows.stop:
            return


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
def _count(
    task: tuple[int, int, int],
    is_wanted: Array,
    lists: tuple[Array, ...],
    windows: tuple[Array, ...],
    holdings: tuple[Array, Array],
    hits: Array,
    shared: Array,
    ids: Array,
    found: Array,
) -> tuple[int, int]:
    """Stops once it has a piece's worth of pairs. Leaves `hits` zero again."""
    (x, end_row, least), pairs, ys = task, 0, ids[1]
    while x < end_row and pairs < PAIRS_IN_A_PIECE:
        begin, last_y = pairs, -1
        touched = _add_hits(x, lists[3], windows, hits, ys, begin) if is_wanted[x] else begin
        for position in range(begin, touched):
            y = ys[position]
            if hits[y, 0] >= least:
                ids[0, pairs], ids[1, pairs], last_y = x, y, max(last_y, y)
                for field in range(_HIT_SUMS):
                    found[field, pairs] = hits[y, field]
                shared[y, 0] = shared[y, 1] = 0
                pairs += 1
            for field in range(8):
                hits[y, field] = 0
        if pairs > begin:
            _add_shared(x, last_y, lists, holdings, shared)
        for pair in range(begin, pairs):
            found[_HIT_SUMS, pair] = shared[ys[pair], 0]
            found[_HIT_SUMS + 1, pair] = shared[ys[pair], 1]
        x += 1
    return x, pairs


@inlined
def _add_hits(
    x: int,
    part_starts: Array,
    all_windows: tuple[Array, ...],
    hits: Array,
    ys: Array,
    touched: int,
) -> int:
    """Goes through the windows that x opens. Lists the y's that it meets, from `touched` on."""
    starts, windows, moments, is_stopping = all_windows
    own, unit = 0.0, 0.0
    for part in range(len(starts)):
        base = part_starts[part]
        last = base + starts[part, -1] - 1
        for at in range(base + starts[part, x], base + starts[part, x + 1]):
            if is_stopping[0]:
                return touched
            prefetch(moments, 3 * (base + windows[np.uint64(min(at + LOOK_AHEAD, last)), FIRST]))
            window, stamp = np.uint64(at), float(at + 1)
            if windows[window, OWN_IF_FIRST]:
                own, unit = float(windows[window, OWN_IF_FIRST]), stamp
            for later in range(windows[window, FIRST], windows[window, END]):
                moment = np.uint64(base + later)
                y = np.uint32(moments[moment, EVENT])
                if later == windows[window, OPENER] or hits[y, _LAST_WINDOW] == stamp:
                    continue
                ys[np.uint64(touched)] = y
                touched += hits[y, 0] == 0
                so_far = hits[y, _SO_FAR] * (hits[y, _LAST_UNIT] == unit)
                hits[y, _LAST_WINDOW], hits[y, _LAST_UNIT], hits[y, _SO_FAR] = (
                    stamp,
                    unit,
                    so_far + 1,
                )
                hits[y, 0] += 1
                hits[y, 1] += 2 * so_far + 1  # takes the square from so_far to so_far + 1
                hits[y, 2] += own
                hits[y, 3] += moments[moment, ITS_FOLLOWS]
                hits[y, 4] += moments[moment, ITS_OTHERS]
    return touched


@inlined
def _add_shared(
    x: int, last_y: int, lists: tuple[Array, ...], holdings: tuple[Array, Array], shared: Array
) -> None:
    """Over the units that hold both, adds up x's `own` times y's `follows` and y's `own`."""
    items, item_starts, holders, holder_starts, event_starts = lists
    own_of_holder, facts = holdings
    for part in range(len(event_starts)):
        base, offset = item_starts[part], holder_starts[part]
        last = offset + event_starts[part, -1] - 1
        for holder in range(offset + event_starts[part, x], offset + event_starts[part, x + 1]):
            ahead = base + holders[np.uint64(min(holder + LOOK_AHEAD, last))]
            prefetch(items, ahead)
            prefetch(items, ahead + 12)
            prefetch(facts, 2 * ahead)
            prefetch(facts, 2 * ahead + 16)
            prefetch(facts, 2 * ahead + 26)
            own = float(own_of_holder[np.uint64(holder)])
            item = np.uint64(base + holders[np.uint64(holder)])
            while items[item] <= last_y:
                y = np.uint32(items[item])
                shared[y, 0] += own * facts[item, FOLLOWS]
                shared[y, 1] += own * facts[item, OWN]
                item += np.uint64(1)
