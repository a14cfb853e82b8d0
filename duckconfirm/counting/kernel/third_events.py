"""Finds, for every associated pair in a log, the candidates that best explain it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.cells import CELLS, cells_from_margins
from duckconfirm.counting.kernel.count.pairs import Piece
from duckconfirm.counting.kernel.count.top_k import Scorer
from duckconfirm.counting.kernel.rules import transactions
from duckconfirm.counting.kernel.rules.eclat import frequent_itemsets
from duckconfirm.counting.kernel.rules.family import possible_rules
from duckconfirm.counting.kernel.rules.gain import Rules
from duckconfirm.counting.kernel.rules.slices import Slices, whole_tables
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions
from duckconfirm.counting.kernel.rules.triples import Ranked, Yardstick, measure, rank_candidates
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_numpy
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.errors import Error
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import ACTIVITY, ThirdEventSearch

_BYTES_FOR_A_PAIR, _MOST_PAIRS = 160, 1 << 26
# Each takes a pass over its pair's units, and up to a hundred tables for SQL to score.
MOST_ROWS = 100_000


class ThirdEventCounts(NamedTuple):
    """The result of `count`.

    - `groups`, `x_events`, `y_events`: as in `cooccurrence.EventCounts`.
    - `pairs`: `x_id`, `y_id`, the four cells, and `candidate_count`, how many were tried.
    - `tables`: `x_id`, `y_id`, `place` (from 1), `c_id`, `stratum`, `level` and the four cells,
      wherever they are not all 0. `c_id` is an event of either side, whose level is 1 or 0, or
      ACTIVITY, whose level is its band. `stratum` numbers the plan's strata.
    """

    groups: pa.Table
    x_events: pa.Table
    y_events: pa.Table
    pairs: pa.Table
    tables: pa.Table
    family_size: float


def count(
    plan: Plan, search: ThirdEventSearch, batches: Iterable[pa.RecordBatch], workers: Workers
) -> ThirdEventCounts | None:
    """Rank the candidates, or return None if there are no rows.

    The batches are as for `cooccurrence.count`, and every value but NULL is an event. Each of the
    plan's candidates must be one of its x's or y's. Pairs that never occur are left out.
    """
    units = transactions.of_units(plan, batches, workers)
    if units is None:
        return None
    family_size = float(possible_rules(units, 1)[1])
    pairs, cells = _associated_pairs(plan, search, units, family_size, workers)
    is_candidate = np.zeros(len(units.support), np.bool_)
    for first, events in ((0, units.vocabulary.y_events), (units.first_x, units.x_events)):
        var = to_numpy(events["var"].combine_chunks(), np.int32)
        is_candidate[first : first + len(var)] = np.isin(var, [c.var for c in plan.candidates])
    slices = Slices.of(units, plan.activity, 1)
    ranked = rank_candidates(units, pairs, is_candidate, slices, search, workers)

    ahead = np.full(len(pairs), search.top)  # of activity
    pieces: list[pa.Table] = []
    if search.activity and len(pairs):
        pieces += _activity_tables(search, units, pairs, ranked, ahead, workers)
    places = np.arange(search.top) + (np.arange(search.top) >= ahead[:, None])
    is_shown = (places < search.top) & (ranked.event != NO_EVENT)
    pair, at, stratum, level = np.nonzero(ranked.tables.any(axis=-1) & is_shown[:, :, None, None])
    tables, events = ranked.tables[pair, at, stratum, level], ranked.event[pair, at]
    pieces.append(_rows(pairs[pair], places[pair, at], events, stratum, level, tables))

    in_group = np.bincount(units.group_of_event[is_candidate], minlength=len(units.units_by_group))
    tried = in_group[units.group_of_event[pairs[:, 0]]] - is_candidate[pairs].sum(axis=1)
    described = {"x_id": pairs[:, 0], "y_id": pairs[:, 1]} | cells
    return ThirdEventCounts(
        *units.described(),
        table_of(described | {"candidate_count": tried + bool(search.activity)}),
        pa.concat_tables(pieces).combine_chunks(),
        family_size,
    )


def _associated_pairs(
    plan: Plan, search: ThirdEventSearch, units: Transactions, family_size: float, workers: Workers
) -> tuple[Array, Piece]:
    """A row of x and y for each pair whose crude rr_safe is not 1, and its cells."""
    asked, most = (
        max(1, plan.min_count),
        min(_MOST_PAIRS, workers.memory.limit // _BYTES_FOR_A_PAIR),
    )
    found = frequent_itemsets(units, 1, asked, most, workers)
    if found.min_count > asked:
        raise Error(
            f"CONFOUNDERS would have to test more than {most:,} pairs. "
            f"Use `min_count := {found.min_count}` or more."
        )
    scorer = Scorer(search.rr_safe, family_size)

    def cells_of(pairs: Array, n11: Array) -> Piece:
        x1, y1 = units.support[pairs.T]
        n = units.units_by_group[units.group_of_event[pairs[:, 0]]]
        return dict(zip(CELLS, cells_from_margins(n11, x1, y1, n), strict=True))

    def associated(at: int) -> tuple[Array, Array]:
        pairs, n11 = found.itemsets[at : at + step, ::-1], found.counts[at : at + step]
        if units.is_symmetric:
            pairs, n11 = np.concatenate([pairs, pairs[:, ::-1]]), np.tile(n11, 2)
        kept = np.flatnonzero(np.abs(scorer.scores(cells_of(pairs, n11)) - 1) > 0)
        return pairs[kept], n11[kept]

    step = 1 << 15
    pieces = workers.map(associated, range(0, max(1, len(found.counts)), step))
    pairs, n11 = map(np.concatenate, zip(*pieces, strict=True))
    if len(pairs) > (most := MOST_ROWS // search.top):
        raise Error(
            f"CONFOUNDERS would have to explain {len(pairs):,} associated pairs. Use "
            f"`min_count := {np.sort(n11)[-most - 1] + 1}`, which leaves at most {most:,}, or "
            "make y one condition."
        )
    return pairs, cells_of(pairs, n11)


def _activity_tables(
    search: ThirdEventSearch,
    units: Transactions,
    pairs: Array,
    ranked: Ranked,
    ahead: Array,
    workers: Workers,
) -> Iterator[pa.Table]:
    """The tables of the pairs in whose top activity is. Sets how many events are `ahead` of it."""
    slices = Slices.of(units, search.activity, 1)
    context, band = np.empty((2, slices.strata), np.int64)
    context[slices.stratum], band[slices.stratum] = slices.context[:, None], slices.band
    ones, unread = np.ones(len(pairs), np.int8), np.empty(0)
    rules = Rules(pairs, y_place=ones, size=ones, n11=unread, x1=unread, gain=unread)
    for which, tables in whole_tables(units, rules, slices, workers):
        distance = np.empty(len(which))
        measure(tables, Yardstick.of(search), distance)
        is_ahead = (ranked.distance[which] <= distance[:, None]) & (ranked.event[which] != NO_EVENT)
        ahead[which] = is_ahead.sum(axis=1)
        stratum, at = np.nonzero(tables.any(axis=1) & (ahead[which] < search.top))
        own, events = which[at], np.full(len(at), ACTIVITY, np.int32)
        cells = tables[stratum, :, at].astype(np.int64)
        yield _rows(pairs[own], ahead[own], events, context[stratum], band[stratum], cells)


def _rows(
    pairs: Array, place: Array, candidate: Array, stratum: Array, level: Array, cells: Array
) -> pa.Table:
    columns = {"x_id": pairs[:, 0], "y_id": pairs[:, 1], "place": place + 1, "c_id": candidate}
    columns |= {"stratum": stratum, "level": level}
    return table_of(columns | dict(zip(CELLS, cells.T, strict=True)))
