"""For each pair, the third events that leave least of its association.

The eight cells of x, y and c follow from the counts of c among all units, those with x, those
with y and those with both. One pass over each of these sets of units counts every c at once.
"""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.cells import cells_from_margins
from duckconfirm.counting.kernel.ingest.incidence import END_OF_ROW, Csc, Csr
from duckconfirm.counting.kernel.rules.slices import Slices
from duckconfirm.counting.kernel.rules.transactions import (
    NO_EVENT,
    Transactions,
    distinct_rows,
    holders_in_block,
)
from duckconfirm.counting.kernel.runtime.interpreter import (
    LANES,
    LoadedProgram,
    load,
    pool_lanes,
    run,
)
from duckconfirm.counting.kernel.runtime.intrinsics import prefetch
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, inlined, looping
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.errors import Error
from duckconfirm.planner.rules import ThirdEventSearch

_PAIRS_IN_A_TASK, _LOOK_AHEAD = 32, 12
_EVERYONE, _OTHERS = range(2)  # the columns of a tally before the candidates'
_FIRST_CANDIDATE = 2
_cells = inlined(cells_from_margins)


class Ranked(NamedTuple):
    """By pair and place."""

    event: Array  # NO_EVENT where the candidates run out
    distance: Array
    tables: Array  # and by stratum, whether c holds, and cell


class _Log(NamedTuple):
    csr: Csr  # a row's header is its slice
    csc: Csc
    support: Array
    subject: Array
    column_of_event: Array  # in a tally
    stratum: Array  # by slice, and whether the unit holds x


class Yardstick(NamedTuple):
    """A search's two programs, loaded for one thread."""

    pooling: LoadedProgram
    sums: Array  # the registers of those that the score reads
    code: Array
    registers: Array
    score: int

    @staticmethod
    def of(search: ThirdEventSearch) -> Yardstick:
        _, *read = search.nearness.inputs
        sums, nearness = np.array([search.pooling.outputs[s] for s in read]), load(search.nearness)
        code = nearness.code[nearness.pass_starts[1] :]  # the first pass is for a family's size
        score = search.nearness.outputs["score"]
        return Yardstick(load(search.pooling), sums, code, nearness.registers, score)


@looping
def measure(tables: Array, yardstick: Yardstick, distances: Array) -> None:
    """Of tables by stratum, cell and candidate. Rounding must not break ties."""
    pooling, outputs, code, registers, score = yardstick
    for start in range(0, len(distances), LANES):
        pool_lanes(tables, start, pooling, outputs, registers[1:])
        run(code, registers)
        for lane in range(min(LANES, len(distances) - start)):
            nearness = registers[score, lane]
            distances[start + lane] = 0 if np.isnan(nearness) else -np.rint(1e11 * nearness)


def rank_candidates(
    units: Transactions,
    pairs: Array,
    is_candidate: Array,
    slices: Slices,
    search: ThirdEventSearch,
    workers: Workers,
) -> Ranked:
    """`pairs` has a row of x and y for each pair."""
    top = search.top
    # Each group's candidates use the same columns, in order of name.
    ids = np.flatnonzero(is_candidate)
    ids = ids[np.lexsort((units.place_by_name[ids], units.group_of_event[ids]))]
    bounds = np.searchsorted(units.group_of_event[ids], np.arange(len(units.units_by_group) + 1))
    column = np.full(len(units.support), _OTHERS, np.uint32)
    column[ids] = _FIRST_CANDIDATE + np.arange(len(ids)) - bounds[units.group_of_event[ids]]
    units.csr.events[units.start - 1] = slices.of_unit
    log = _Log(units.csr, units.csc, units.support, units.subject, column, slices.stratum)

    shape = (len(slices.stratum), _FIRST_CANDIDATE + int(np.diff(bounds).max()))
    tally_bytes, threads = 4 * shape[0] * shape[1], workers.resources.threads
    result_bytes = 64 * len(pairs) * top * slices.strata
    if 20 * threads * tally_bytes + result_bytes > workers.memory.limit // 2:
        raise Error(
            f"CONFOUNDERS cannot hold {len(pairs):,} pairs in {slices.strata:,} strata within "
            "memory_limit. Raise `min_count` or memory_limit, or adjust for less."
        )
    ranked = Ranked(
        np.full((len(pairs), top), NO_EVENT, np.int32),
        np.full((len(pairs), top), np.inf),
        np.zeros((len(pairs), top, slices.strata, 2, 4), np.int64),
    )

    def rank_tile(rows: Array, everyone: Array, candidates: Array, done: int) -> None:
        events, places = np.unique_inverse(pairs[rows])
        tallies, places = np.zeros((len(events), *shape), np.int32), places.reshape(-1, 2)
        list(workers.map(lambda at: _tally(log, events[at], -1, tallies[at]), range(len(events))))

        def work(at: int) -> None:
            own = slice(at, at + _PAIRS_IN_A_TASK)
            counts = (events, places[own], tallies, everyone)
            _rank(log, *counts, candidates, Yardstick.of(search), rows[own], ranked)

        start, end = (77 + 18 * ranked / len(pairs) for ranked in (done, done + len(rows)))
        list(workers.each(work, range(0, len(rows), _PAIRS_IN_A_TASK), progress=(start, end)))

    # The tallies of so many x's and as many y's are in hand at once.
    tile = max(1, workers.memory.limit // (8 * tally_bytes))
    groups = units.group_of_event[pairs[:, 0]]
    tiles = np.unique_inverse(pairs).inverse_indices.reshape(-1, 2) // tile
    tiles = distinct_rows(np.column_stack([groups, tiles]))[1]
    order, group, everyone = np.argsort(tiles, kind="stable"), -1, np.zeros(shape, np.int32)
    done = 0
    for rows in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(pairs) else ():
        if group != groups[rows[0]]:
            group, everyone[:] = groups[rows[0]], 0
            _tally_rows(log, units.start[units.group == group], everyone)
        rank_tile(rows, everyone, ids[bounds[group] : bounds[group + 1]], done)
        done += len(rows)
    return ranked


@inlined
def _add_row(events: Array, start: int, column_of_event: Array, tally: Array) -> None:
    own, at = tally[events[start - 1]], np.uint64(start)
    own[_EVERYONE] += 1
    while events[at] != END_OF_ROW:
        own[column_of_event[np.uint32(events[at])]] += 1
        at += np.uint64(1)


@looping
def _tally_rows(log: _Log, starts: Array, tally: Array) -> None:
    for start in starts:
        _add_row(log.csr.events, start, log.column_of_event, tally)


@looping
def _tally(log: _Log, event: int, also: int, tally: Array) -> None:
    """By slice and column, among the units that hold the event, and `also` unless that is -1."""
    csr, csc = log.csr, log.csc
    for block in range(len(csc.column_starts)):
        events, starts = holders_in_block(csr, csc, block, event)
        for row in range(len(starts)):
            if row + _LOOK_AHEAD < len(starts):
                prefetch(events, starts[row + _LOOK_AHEAD])
            at = np.uint64(starts[row])
            while events[at] < also:
                at += np.uint64(1)
            if also < 0 or events[at] == also:
                _add_row(events, starts[row], log.column_of_event, tally)


@inlined
def _fill(both: Array, x: Array, y: Array, everyone: Array, stratum: Array, tables: Array) -> None:
    """From four tallies to tables by stratum and whether c holds, then cell and candidate."""
    tables[:] = 0
    own = slice(_FIRST_CANDIDATE, None)
    for at in range(len(stratum)):
        whole = _cells(
            both[at, _EVERYONE], x[at, _EVERYONE], y[at, _EVERYONE], everyone[at, _EVERYONE]
        )
        of_both, of_x, of_y, of_all = both[at, own], x[at, own], y[at, own], everyone[at, own]
        with_x, without_x = tables[2 * stratum[at, 1] :], tables[2 * stratum[at, 0] :]
        for c in range(tables.shape[2]):
            n11, n10, n01, n00 = _cells(of_both[c], of_x[c], of_y[c], of_all[c])
            _split(with_x, 0, c, n11, whole[0])
            _split(with_x, 1, c, n10, whole[1])
            _split(without_x, 2, c, n01, whole[2])
            _split(without_x, 3, c, n00, whole[3])


@inlined
def _split(tables: Array, cell: int, c: int, with_c: int, in_all: int) -> None:
    tables[0, cell, c] += in_all - with_c
    tables[1, cell, c] += with_c


@compiled
def _rank(
    log: _Log,
    events: Array,
    places: Array,
    tallies: Array,
    everyone: Array,
    candidates: Array,
    yardstick: Yardstick,
    rows: Array,
    ranked: Ranked,
) -> None:
    """`places` has each pair's x and y among `events` and `tallies`, and `rows` its row."""
    best_events, best_distances, best_tables = ranked
    top, strata, subject = best_events.shape[1], best_tables.shape[2], log.subject
    both, of_each = np.empty_like(everyone), np.empty(len(candidates))
    tables, best = np.empty((2 * strata, 4, len(candidates))), np.empty(top, np.int64)
    for pair in range(len(rows)):
        x, y, row = events[places[pair, 0]], events[places[pair, 1]], rows[pair]
        both[:] = 0
        rarer, other = (x, y) if log.support[x] < log.support[y] else (y, x)
        _tally(log, rarer, other, both)
        _fill(
            both, tallies[places[pair, 0]], tallies[places[pair, 1]], everyone, log.stratum, tables
        )
        measure(tables, yardstick, of_each)
        distances, found = best_distances[row], 0
        for c in range(len(candidates)):
            distance = of_each[c]
            if found == top and distance >= distances[top - 1]:
                continue
            if subject[candidates[c]] == subject[x] or subject[candidates[c]] == subject[y]:
                continue
            found = min(found + 1, top)
            place = found - 1
            while place and distances[place - 1] > distance:
                distances[place], best[place] = distances[place - 1], best[place - 1]
                place -= 1
            distances[place], best[place] = distance, c
        for place in range(found):
            best_events[row, place] = candidates[best[place]]
            for at in range(2 * strata):
                for cell in range(4):
                    best_tables[row, place, at // 2, at % 2, cell] = tables[at, cell, best[place]]
