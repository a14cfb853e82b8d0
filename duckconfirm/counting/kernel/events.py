"""Counts a plan over units, and hands back the steps that this makes unnecessary."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel import dealing, following, listing, pairing, whole
from duckconfirm.counting.kernel.inputs import as_counted, from_label
from duckconfirm.counting.kernel.labels import Vocabulary
from duckconfirm.counting.kernel.machine import Array, Machine, Scratch
from duckconfirm.counting.kernel.parts import Dealt
from duckconfirm.counting.kernel.shortlisting import TopRows
from duckconfirm.counting.kernel.stratifying import Strata
from duckconfirm.counting.kernel.tables import Supplied, table_of, to_arrow
from duckconfirm.counting.kernel.timelines import Timelines
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.steps import commas
from duckconfirm.counting.strata import Pooling
from duckconfirm.program import Shortlist

Piece = dict[str, Array]  # some pairs: x_id, y_id, their cells and any sums
_WithCells = Callable[[pairing.Pairs], Iterator[Piece]]


class _Counted(NamedTuple):
    totals: Array  # the units of each group
    holders: Array  # of each event
    tasks: list[range]
    pairs: Callable[[range], Iterable[Piece]]


def count_events(
    plan: Plan,
    stream: Iterable[pa.RecordBatch],
    machine: Machine,
    pooling: Pooling | None = None,
    shortlist: Shortlist | None = None,
) -> dict[str, Supplied] | None:
    """None if there are no rows. Only strata need a pooling."""
    batches, entries = dealing.deal(plan, stream, machine)
    if not batches:
        return None
    vocabulary = Vocabulary.of(plan, entries)
    _refuse_all_against_all(plan, vocabulary, machine)
    dealt = Dealt(batches, vocabulary, len(plan.variables))
    if plan.window:
        counted = _count_in_time(plan, dealt, machine, ties=plan.window.ties)
    elif not plan.stratum_names and whole.fits(dealt, machine):
        counted = _count_whole(plan, dealt, machine)
    else:
        counted = _count_in_lists(plan, dealt, pooling, machine)
    top_rows = shortlist and TopRows(shortlist, _family_size(plan, vocabulary))
    return _steps(plan, vocabulary, counted, _collect(counted, top_rows, machine))


def _steps(
    plan: Plan, vocabulary: Vocabulary, counted: _Counted, pairs: pa.Table
) -> dict[str, Supplied]:
    keys = [from_label(key) for key in plan.keys]
    groups = table_of(vocabulary.groups.values | {"k": counted.totals})
    supplied = {"totals": Supplied(groups, commas(keys, "k"))}
    if keys:
        supplied["groups"] = Supplied(groups, commas(keys))
    for side, first in ((plan.x, vocabulary.first_x), (plan.y, 0)):
        events = vocabulary.tables[side.name]
        events = events.append_column("k", to_arrow(counted.holders[first : first + len(events)]))
        value = from_label(replace(as_counted(side.only, side), name="value"))
        supplied[f"{side.name}_values"] = Supplied(events, commas(keys, "var", value, "id"))
        supplied[f"{side.name}_margins"] = Supplied(events, f"id AS {side.name}_id, k")
    if plan.least_count:
        return supplied | {"pair_sums": Supplied(pairs)}
    # SQL adds the pairs that never occur.
    return supplied | {"joint": Supplied(pairs, "x_id, y_id, CAST(n11 AS BIGINT) AS k")}


def _family_size(plan: Plan, vocabulary: Vocabulary) -> float:
    """Every x against every y of its group, where the plan lists every pair."""
    groups = vocabulary.group_of_event
    ys, xs = (
        np.bincount(side, minlength=vocabulary.groups.count).astype(np.float64)
        for side in (groups[: vocabulary.y_count], groups[vocabulary.first_x :])
    )
    return float(xs @ (ys - (plan.is_symmetric and not plan.window)))


def _refuse_all_against_all(plan: Plan, vocabulary: Vocabulary, machine: Machine) -> None:
    if plan.min_count == 0:
        cause = ", since `min_count := 0` lists every event against every other"
        machine.check_pairs(_family_size(plan, vocabulary), cause)


def _count_whole(plan: Plan, dealt: Dealt, machine: Machine) -> _Counted:
    matrix, least = whole.count(dealt, machine), max(1, plan.least_count)
    dealt.release()
    with_cells = _cells_from(plan, matrix.totals[dealt.vocabulary.group_of_event], matrix.holders)
    return _Counted(
        matrix.totals,
        matrix.holders,
        matrix.tasks(),
        lambda rows: with_cells(matrix.pairs(rows, least)),
    )


def _count_in_lists(
    plan: Plan, dealt: Dealt, pooling: Pooling | None, machine: Machine
) -> _Counted:
    vocabulary, least, scratch = dealt.vocabulary, max(1, plan.least_count), Scratch()
    lists = listing.lay_out(dealt, machine)
    totals = listing.fill(lists, dealt, machine)
    if least == 1 and plan.is_symmetric:
        largest = max(int(units.size.max(initial=0)) for units in lists.units)
        cause = f", since one unit holds {largest:,} distinct events"
        machine.check_pairs(largest * (largest - 1), cause)
    holders = lists.holder_counts
    matrix = pairing.Matrix.of(
        vocabulary, lists, holders >= least, least, is_triangle=plan.is_symmetric
    )
    slices, with_cells = 0, _cells_from(plan, totals[vocabulary.group_of_event], holders)
    if plan.stratum_names:
        assert pooling is not None
        strata = Strata.of(plan, vocabulary, lists, machine)
        slices, with_cells = strata.slices, _cells_in(plan, strata, pooling)

    def pairs(rows: range) -> Iterator[Piece]:
        for found in pairing.count_rows(rows, matrix, lists, slices, least, scratch):
            yield from with_cells(found)

    return _Counted(totals, holders, matrix.tasks(), pairs)


def _cells_from(plan: Plan, units: Array, holders: Array) -> _WithCells:
    """`units` has the size of each event's group."""
    units, holders = units.astype(np.uint32), holders.astype(np.uint32)

    def with_cells(found: pairing.Pairs) -> Iterator[Piece]:
        x, y, n11, _ = found
        x1 = holders.take(x)
        n10, n01 = x1 - n11, holders.take(y) - n11
        n00 = units.take(x) - x1 - n01
        yield {"x_id": x, "y_id": y, "n11": n11, "n10": n10, "n01": n01, "n00": n00}
        if plan.is_symmetric:
            yield {"x_id": y, "y_id": x, "n11": n11, "n10": n01, "n01": n10, "n00": n00}

    return with_cells


def _cells_in(plan: Plan, strata: Strata, pooling: Pooling) -> _WithCells:
    program = pooling.program

    def with_cells(found: pairing.Pairs) -> Iterator[Piece]:
        for x, y in [(found.x, found.y), (found.y, found.x)][: 1 + plan.is_symmetric]:
            yield {"x_id": x, "y_id": y} | strata.pooled(x, y, found.by_slice, program)

    return with_cells


def _count_in_time(plan: Plan, dealt: Dealt, machine: Machine, *, ties: bool) -> _Counted:
    vocabulary, least, lists = dealt.vocabulary, plan.least_count, listing.lay_out(dealt, machine)
    timelines = Timelines(lists, vocabulary, machine, ties=ties)
    totals = listing.fill(lists, dealt, machine, timelines.list_part)
    # One y can follow any number of moments, so a rare y cannot be ruled out.
    is_common = vocabulary.rows_of_event >= least
    matrix = pairing.Matrix.of(vocabulary, lists, is_common, 0, is_triangle=False)
    sums, scratch = timelines.event_sums(), Scratch()
    return _Counted(
        totals,
        lists.holder_counts,
        matrix.tasks(),
        lambda rows: following.count_rows(rows, matrix, timelines, least, sums, scratch),
    )


def _collect(counted: _Counted, top_rows: TopRows | None, machine: Machine) -> pa.Table:
    """All the pairs, refusing as soon as they are too many to hold."""

    def work(rows: range) -> list[pa.Table]:
        pieces = counted.pairs(rows)
        return list(map(table_of, map(top_rows.among, pieces) if top_rows else pieces))

    tables, pairs = [], 0
    for found in machine.each(work, counted.tasks, progress=(70, 95)):
        tables += found
        pairs += sum(map(len, found))
        machine.check_pairs(pairs)
    table = pa.concat_tables(tables)
    # The engine pays for each chunk, however small.
    return table.combine_chunks() if pairs < 4096 * len(tables) else table
