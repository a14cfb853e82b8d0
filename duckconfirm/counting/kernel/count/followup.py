"""Counts how often y follows x within a window of time, for all pairs of one event column.

Like the sparse product it works on one x at a time, with a dense accumulator over y, but it adds
up the windows that x opens in place of the units that hold x.

A unit's n11, x1, n01 and x0 are differences of its `hits`, `own`, `follows` and `others`, which
`UnitMoments` defines. So the sums of their products, which standard errors clustered by unit need,
come from the sums of products of these four.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.clustered import UnitMoments, cells_from_arms
from duckconfirm.counting.kernel.count.pairs import PAIRS_IN_A_PIECE, Piece
from duckconfirm.counting.kernel.count.sparse_product import LOOK_AHEAD, Mask
from duckconfirm.counting.kernel.count.timelines import EventSums, TimeIndex, Timelines
from duckconfirm.counting.kernel.count.windows import (
    COUNT_FIELDS,
    END,
    EVENT,
    FIRST,
    FOLLOWS,
    ITS_FOLLOWS,
    ITS_OTHERS,
    MOMENT_FIELDS,
    OPENER,
    OWN,
    OWN_IF_FIRST,
)
from duckconfirm.counting.kernel.ingest.incidence import Csc, Csr
from duckconfirm.counting.kernel.runtime.intrinsics import prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined
from duckconfirm.counting.kernel.runtime.workers import Scratch
from duckconfirm.planner.population import PRODUCTS, UNIT_COUNTS

_BASIS = ("hits", "own", "follows", "others")
# The columns of the accumulator `hits`, which has a row for each y. First come sums over units,
# where two names stand for their product. Then come the last window and the last unit that y was
# hit in, and its hits so far in that unit.
_HIT_FIELDS = 8
_HITS, _HITS_HITS, _HITS_OWN, _HITS_FOLLOWS, _HITS_OTHERS = range(5)
_LAST_WINDOW, _LAST_UNIT, _SO_FAR = range(5, _HIT_FIELDS)
# The columns of the accumulator `shared`: x's `own` times y's `follows`, and times y's `own`.
_SHARED_FIELDS = 2
_OWN_FOLLOWS, _OWN_Y = range(_SHARED_FIELDS)


class _Found(NamedTuple):
    """Some pairs, and each column of the two accumulators that is a sum over units."""

    x: Array
    y: Array
    hits: Array
    hits_hits: Array
    hits_own: Array
    hits_follows: Array
    hits_others: Array
    own_follows: Array
    own_y: Array


def count_pairs(
    xs: range, mask: Mask, timelines: Timelines, min_count: int, sums: EventSums, scratch: Scratch
) -> Iterator[Piece]:
    """The cells and sums of the pairs of `xs` with `min_count` hits, in at least one piece."""
    events, matrix, x = timelines.vocabulary.event_count, timelines.matrix, xs.start
    room = PAIRS_IN_A_PIECE + mask.widest + 1
    out = _Found._make(
        scratch.zeros(f"found_{name}", room, np.int32 if name in ("x", "y") else np.float64)
        for name in _Found._fields
    )
    hits = scratch.zeros("hits", events * _HIT_FIELDS, np.float64)
    shared = scratch.zeros("shared", events * _SHARED_FIELDS, np.float64)
    while True:
        x, pairs = _count_rows(
            x,
            xs.stop,
            min_count,
            mask.limit > mask.first,
            matrix.csr,
            matrix.csc,
            timelines.index,
            timelines.stop_flag,
            hits.reshape(events, _HIT_FIELDS),
            shared.reshape(events, _SHARED_FIELDS),
            out,
        )
        found = _Found._make(column[:pairs].copy() for column in out)
        yield {"x_id": found.x, "y_id": found.y} | _pair_sums(found, sums)
        if x == xs.stop:
            return


def _pair_sums(pairs: _Found, sums: EventSums) -> dict[str, Array]:
    """The four cells, the sums over units of each product in `PRODUCTS`, and `units`."""
    # Each count as a combination of the four. Where x is y, its moments are not among `others`.
    basis = UnitMoments(*np.eye(len(_BASIS), dtype=int))
    found = _combined(pairs, sums, basis._replace(x_follows=basis.hits, x_others=basis.own))
    is_itself = np.flatnonzero(pairs.x == pairs.y)
    of_itself = _combined(_Found._make(column[is_itself] for column in pairs), sums, basis)
    for name, column in found.items():
        column[is_itself] = of_itself[name]
    return found | {"units": sums.units[pairs.x]}


def _combined(pairs: _Found, sums: EventSums, unit: UnitMoments) -> dict[str, Array]:
    """The cells and the sums of products, given each count's coefficients."""
    x, y = pairs.x, pairs.y
    totals = (pairs.hits, sums.own[x], sums.follows[y], (sums.all - sums.own)[y])
    products = {
        ("hits", "hits"): pairs.hits_hits,
        ("hits", "own"): pairs.hits_own,
        ("hits", "follows"): pairs.hits_follows,
        ("hits", "others"): pairs.hits_others,
        ("own", "own"): sums.own_own[x],
        ("own", "follows"): pairs.own_follows,
        ("own", "others"): sums.own_all[x] - pairs.own_y,
        ("follows", "follows"): sums.follows_follows[y],
        ("follows", "others"): sums.follows_others[y],
        ("others", "others"): (sums.all_all - 2 * sums.own_all + sums.own_own)[y],
    }
    gram = [products.get((a, b), products.get((b, a))) for a, b in product(_BASIS, repeat=2)]

    def weighted(coefficients: Array, terms: Sequence[Any]) -> Array:
        first, *rest = np.flatnonzero(coefficients).tolist()
        total: Array = coefficients[first] * terms[first]
        for at in rest:
            total += coefficients[at] * terms[at]
        return total

    counts = unit.counts
    cells = cells_from_arms(*(weighted(counts[name], totals) for name in UNIT_COUNTS))
    return {name: cell.astype(np.int64) for name, cell in zip(CELLS, cells, strict=True)} | {
        name: weighted(np.outer(counts[a], counts[b]).ravel(), gram)
        for name, (a, b) in PRODUCTS.items()
    }


@compiled
def _count_rows(
    x: int,
    end_x: int,
    min_count: int,
    is_wanted: Array,
    csr: Csr,
    csc: Csc,
    index: TimeIndex,
    stop_flag: Array,
    hits: Array,
    shared: Array,
    out: _Found,
) -> tuple[int, int]:
    """Count x's until `out` has a piece's worth. Returns the next x and the number of pairs.

    `hits` must be zero, and is left so.
    """
    pairs, ys, own_follows, own_y = 0, out.y, out.own_follows, out.own_y
    while x < end_x and pairs < PAIRS_IN_A_PIECE:
        begin, last_y = pairs, -1
        touched = _add_hits(x, csc, index, stop_flag, hits, ys, begin) if is_wanted[x] else begin
        for position in range(begin, touched):
            y = ys[position]
            if hits[y, _HITS] >= min_count:
                _write_pair(out, pairs, x, y, hits)
                shared[y, _OWN_FOLLOWS] = shared[y, _OWN_Y] = 0
                pairs, last_y = pairs + 1, max(last_y, y)
            for field in range(_HIT_FIELDS):
                hits[y, field] = 0
        if pairs > begin:
            _add_shared(x, last_y, csr, csc, index, shared)
        for pair in range(begin, pairs):
            own_follows[pair] = shared[ys[pair], _OWN_FOLLOWS]
            own_y[pair] = shared[ys[pair], _OWN_Y]
        x += 1
    return x, pairs


@inlined
def _write_pair(out: _Found, at: int, x: int, y: int, hits: Array) -> None:
    out.x[at], out.y[at], out.hits[at] = x, y, hits[y, _HITS]
    out.hits_hits[at], out.hits_own[at] = hits[y, _HITS_HITS], hits[y, _HITS_OWN]
    out.hits_follows[at], out.hits_others[at] = hits[y, _HITS_FOLLOWS], hits[y, _HITS_OTHERS]


@inlined
def _add_hits(
    x: int, csc: Csc, index: TimeIndex, stop_flag: Array, hits: Array, ys: Array, touched: int
) -> int:
    """Add the windows that x opens to `hits`.

    Lists each y that it meets in `ys`, from `touched` on, and returns the end of that list.
    """
    starts, windows, moments = index.window_starts, index.windows, index.moments
    own, unit = 0.0, 0.0
    for block in range(len(starts)):
        base = csc.block_starts[block]
        last = base + starts[block, -1] - 1
        for at in range(base + starts[block, x], base + starts[block, x + 1]):
            if stop_flag[0]:
                return touched
            ahead = base + windows[np.uint64(min(at + LOOK_AHEAD, last)), FIRST]
            prefetch(moments, MOMENT_FIELDS * ahead)
            window, stamp = np.uint64(at), float(at + 1)
            if windows[window, OWN_IF_FIRST]:
                own, unit = float(windows[window, OWN_IF_FIRST]), stamp
            for later in range(windows[window, FIRST], windows[window, END]):
                moment = np.uint64(base + later)
                y = np.uint32(moments[moment, EVENT])
                if later == windows[window, OPENER] or hits[y, _LAST_WINDOW] == stamp:
                    continue
                ys[np.uint64(touched)] = y
                touched += hits[y, _HITS] == 0
                so_far = hits[y, _SO_FAR] * (hits[y, _LAST_UNIT] == unit)
                hits[y, _LAST_WINDOW], hits[y, _LAST_UNIT] = stamp, unit
                hits[y, _SO_FAR] = so_far + 1
                hits[y, _HITS] += 1
                hits[y, _HITS_HITS] += 2 * so_far + 1  # from so_far² to (so_far + 1)²
                hits[y, _HITS_OWN] += own
                hits[y, _HITS_FOLLOWS] += moments[moment, ITS_FOLLOWS]
                hits[y, _HITS_OTHERS] += moments[moment, ITS_OTHERS]
    return touched


@inlined
def _add_shared(x: int, last_y: int, csr: Csr, csc: Csc, index: TimeIndex, shared: Array) -> None:
    """Add the units that hold x to `shared`, for the y's up to `last_y`: a weighted row of AᵀA."""
    events, rows, starts, counts = csr.events, csc.rows, csc.column_starts, index.counts
    for block in range(len(starts)):
        base, offset = csr.block_starts[block], csc.block_starts[block]
        last = offset + starts[block, -1] - 1
        for position in range(offset + starts[block, x], offset + starts[block, x + 1]):
            ahead = base + rows[np.uint64(min(position + LOOK_AHEAD, last))]
            prefetch(events, ahead)
            prefetch(events, ahead + 12)
            prefetch(counts, COUNT_FIELDS * ahead)
            prefetch(counts, COUNT_FIELDS * ahead + 16)
            prefetch(counts, COUNT_FIELDS * ahead + 26)
            own = float(index.own_in_column[np.uint64(position)])
            at = np.uint64(base + rows[np.uint64(position)])
            while events[at] <= last_y:
                y = np.uint32(events[at])
                shared[y, _OWN_FOLLOWS] += own * counts[at, FOLLOWS]
                shared[y, _OWN_Y] += own * counts[at, OWN]
                at += np.uint64(1)
