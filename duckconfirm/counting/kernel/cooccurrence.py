"""Counts all pairs of events over units, as AᵀA for the unit-by-event incidence matrix A.

Few events take the dense product, and many events or any strata take the sparse one. With a window
of time, the pairs are those in which y follows x.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.cells import CELLS, cells_from_margins, least_n11
from duckconfirm.counting.kernel.count import dense_product, sparse_product
from duckconfirm.counting.kernel.count.discoveries import DiscoveryFilter
from duckconfirm.counting.kernel.count.pairs import Pairs, Piece
from duckconfirm.counting.kernel.count.sparse_product import Mask
from duckconfirm.counting.kernel.count.strata import Strata
from duckconfirm.counting.kernel.count.top_k import TopKFilter
from duckconfirm.counting.kernel.ingest import incidence
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.partition import partition
from duckconfirm.counting.kernel.ingest.units import PartitionedRows
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.counting.kernel.runtime.workers import Scratch, Workers
from duckconfirm.counting.limits import ALL_AGAINST_ALL, too_many_pairs
from duckconfirm.errors import Error
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.planner.strategy import FallBack

_CellsOf = Callable[[Pairs], dict[str, Array]]  # the pairs' four cells, and any sums


class EventCounts(NamedTuple):
    """The result of `count`. Keys and values have the types that they had in the batches.

    - `groups`: the plan's keys, and `k`, the group's number of units.
    - `x_events`, `y_events`: the keys, `var`, `value`, `id`, and `k`, the number of units that hold
      the event. Ids count up from 0 through the y's and then the x's, and a symmetric plan has the
      same events on both sides.
    - `pairs`: `x_id`, `y_id`, `n11`, `n10`, `n01`, `n00`, and then any sums: the pooling's with
      strata, or the sums over units with a window. It has only pairs that occur and reach the
      plan's minimum count. A symmetric plan has each pair both ways round.
    """

    groups: pa.Table
    x_events: pa.Table
    y_events: pa.Table
    pairs: pa.Table


class _Product(NamedTuple):
    """The margins of AᵀA, and the tasks that will yield its pairs."""

    units_by_group: Array
    support: Array  # of each event
    tasks: list[range]  # of x's
    pieces: Callable[[range], Iterable[Piece]]
    completed: Callable[[pa.Table], pa.Table] = lambda pairs: pairs  # for the pairs that are kept


def count(plan: Plan, batches: Iterable[pa.RecordBatch], workers: Workers) -> EventCounts | None:
    """Count the plan's pairs, or return None if there are no rows.

    The batches have `unit` (an int64, or any type that can be compared as bytes), the plan's keys,
    and a column for each variable. Where the plan calls for them, they also have `stratum`,
    `is_reference`, and `time` and `deadline` (both int64 or both double).

    If the plan has `top_k` or `discoveries`, pairs that cannot be among them may be left out.
    Raises `FallBack` if the work will not fit in memory, or a unit is in two strata.
    """
    partitioned, labels = partition(plan, batches, workers)
    if not partitioned:
        return None
    vocabulary = Vocabulary.of(plan, labels)
    if plan.asked_min_count == 0:
        _check_limit(plan, _family_size(plan, vocabulary), ALL_AGAINST_ALL)
    rows = PartitionedRows(partitioned, vocabulary, len(plan.variables))
    if isinstance(plan.population, Moments):
        from duckconfirm.counting.kernel.count import in_time_order  # slow to import

        product = _Product(*in_time_order.product(plan, plan.population, rows, workers))
    elif not plan.stratum_names and dense_product.fits(rows, workers.resources):
        product = _dense(plan, rows, workers)
    else:
        product = _sparse(plan, rows, workers)
    best: TopKFilter | DiscoveryFilter | None = None
    if plan.top_k:
        best = TopKFilter(plan.top_k, _family_size(plan, vocabulary))
    elif plan.discoveries:
        best = DiscoveryFilter(plan.discoveries, _family_size(plan, vocabulary))
    pairs = _collect(plan, product, best.apply if best else None, workers)
    return EventCounts(
        groups=table_of(vocabulary.groups.values | {"k": product.units_by_group}),
        x_events=_with_support(vocabulary.x_events, product.support[vocabulary.first_x :]),
        y_events=_with_support(vocabulary.y_events, product.support[: vocabulary.y_count]),
        pairs=product.completed(best.finish(pairs) if isinstance(best, DiscoveryFilter) else pairs),
    )


def _with_support(events: pa.Table, support: Array) -> pa.Table:
    return events.append_column("k", to_arrow(support))


def _family_size(plan: Plan, vocabulary: Vocabulary) -> float:
    """How many pairs there could be: every x against every y of its group."""
    groups = vocabulary.group_of_event
    ys, xs = (
        np.bincount(side, minlength=vocabulary.groups.count).astype(np.float64)
        for side in (groups[: vocabulary.y_count], groups[vocabulary.first_x :])
    )
    skips_itself = plan.is_symmetric and not plan.population.pairs_event_with_itself
    return float(xs @ (ys - skips_itself))


def _check_limit(plan: Plan, pairs: float, cause: str = "") -> None:
    if pairs > plan.max_pairs:
        raise Error(too_many_pairs(f"{pairs:,.0f}", cause, plan.max_pairs))


def _min_count(plan: Plan, units_by_group: Array) -> int:
    """No pair that is wanted is rarer than this. With `versus`, a table has only some units."""
    share = plan.min_support if plan.min_support and plan.versus is None else 0
    return max(1, plan.min_count, math.ceil(least_n11(share, units_by_group.min(), 0, 0, 0)))


def _dense(plan: Plan, rows: PartitionedRows, workers: Workers) -> _Product:
    dense = dense_product.multiply(rows, workers)
    min_count = _min_count(plan, dense.units_by_group)
    rows.release()
    cells_of = _from_margins(dense.units_by_group[rows.vocabulary.group_of_event], dense.support)
    return _Product(
        dense.units_by_group,
        dense.support,
        dense.tasks(),
        lambda xs: _with_cells(plan, dense.pairs(xs, min_count), cells_of),
    )


def _sparse(plan: Plan, rows: PartitionedRows, workers: Workers) -> _Product:
    vocabulary, scratch = rows.vocabulary, Scratch()
    matrix = incidence.allocate(rows, workers.memory)
    units_by_group = incidence.fill(matrix, rows, workers)
    min_count = _min_count(plan, units_by_group)
    if min_count == 1 and plan.is_symmetric and matrix.largest_unit**2 > plan.max_pairs:
        raise FallBack  # SQL can name the unit in its refusal
    # Apriori pruning: a pair is no more frequent than either of its events.
    is_frequent = matrix.support >= min_count
    mask = Mask.of(vocabulary, matrix, is_frequent, min_count, is_triangle=plan.is_symmetric)
    slices, cells_of = 0, _from_margins(units_by_group[vocabulary.group_of_event], matrix.support)
    if plan.stratum_names:
        assert plan.pooling
        strata = Strata.of(plan, vocabulary, matrix, workers)
        slices, cells_of = strata.slices, partial(strata.pooled, program=plan.pooling.program)

    def pieces(xs: range) -> Iterator[Piece]:
        for pairs in sparse_product.multiply(xs, mask, matrix, slices, min_count, scratch):
            yield from _with_cells(plan, pairs, cells_of)

    return _Product(units_by_group, matrix.support, mask.tasks(), pieces)


def _from_margins(units: Array, support: Array) -> _CellsOf:
    """Complete 2x2 tables from n11, given each event's support and the size of its group."""
    units, support = units.astype(np.uint32), support.astype(np.uint32)

    def cells_of(pairs: Pairs) -> dict[str, Array]:
        margins = support.take(pairs.x), support.take(pairs.y), units.take(pairs.x)
        return dict(zip(CELLS, cells_from_margins(pairs.n11, *margins), strict=True))

    return cells_of


def _with_cells(plan: Plan, pairs: Pairs, cells_of: _CellsOf) -> Iterator[Piece]:
    """The pairs with their cells and, as a symmetric product is only a triangle, their mirror."""
    cells = cells_of(pairs)
    yield {"x_id": pairs.x, "y_id": pairs.y} | cells
    if plan.is_symmetric:
        mirror = pairs._replace(x=pairs.y, y=pairs.x)
        # A single table just transposes, but sums over strata depend on which event is x.
        transposed = cells | {"n10": cells["n01"], "n01": cells["n10"]}
        cells = cells_of(mirror) if plan.stratum_names else transposed
        yield {"x_id": mirror.x, "y_id": mirror.y} | cells


def _supported(piece: Piece, min_support: float) -> Piece:
    is_kept = piece["n11"] >= least_n11(min_support, *(piece[cell] for cell in CELLS))
    return {name: column[is_kept] for name, column in piece.items()}


def _collect(
    plan: Plan, product: _Product, prune: Callable[[Piece], Piece] | None, workers: Workers
) -> pa.Table:
    """Run the tasks and gather their pairs. Those that do not fit are only counted."""

    def work(xs: range) -> list[pa.Table]:
        pieces = product.pieces(xs)
        if plan.min_support:
            pieces = (_supported(piece, plan.min_support) for piece in pieces)
        return list(map(table_of, map(prune, pieces) if prune else pieces))

    tables, pairs = [], 0
    for found in workers.each(work, product.tasks, progress=(70, 95)):
        pairs += sum(map(len, found))
        _check_limit(plan, pairs)
        tables += found if workers.memory.holds_pairs(pairs) else []
    if not workers.memory.holds_pairs(pairs):
        raise FallBack
    table = pa.concat_tables(tables)
    # The engine pays for each chunk, however small.
    return table.combine_chunks() if pairs < 4096 * len(tables) else table
