"""Counts a plan over units, and hands back the steps that this makes unnecessary."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel import dealing, following, listing, pairing
from duckconfirm.counting.kernel.inputs import as_counted, from_label
from duckconfirm.counting.kernel.labels import Supplied, Vocabulary, table_of, to_arrow
from duckconfirm.counting.kernel.machine import Array, Machine, Scratch
from duckconfirm.counting.kernel.stratifying import Strata
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.steps import commas
from duckconfirm.counting.strata import Pooling


def count_events(
    plan: Plan, stream: Iterable[pa.RecordBatch], pooling: Pooling | None, machine: Machine
) -> dict[str, Supplied] | None:
    """None if there are no rows. Only strata need a pooling."""
    batches = dealing.deal(plan, stream, machine)
    if not batches:
        return None
    vocabulary = Vocabulary.of(plan, [entries for batch in batches for entries in batch.labels])
    lists, cuts = listing.lay_out(batches, vocabulary, machine)
    timelines = plan.window and following.Timelines.of(
        lists, vocabulary, machine, ties=plan.window.ties
    )
    listing.fill(
        lists, cuts, batches, vocabulary, machine, timelines.list_part if timelines else None
    )
    del batches

    supplied = _labels_and_margins(plan, vocabulary, lists)
    if timelines:
        return supplied | _pair_sums(_count_in_time(plan, timelines, machine))
    _refuse_hopeless(plan, vocabulary, lists, machine)
    if plan.stratum_names:
        assert pooling is not None
        return supplied | _pair_sums(_count_in_strata(plan, vocabulary, lists, pooling, machine))
    joint = _count_together(plan, vocabulary, lists, machine)
    return supplied | {"joint": Supplied(joint, "x_id, y_id, CAST(k AS BIGINT) AS k")}


def _labels_and_margins(
    plan: Plan, vocabulary: Vocabulary, lists: listing.Lists
) -> dict[str, Supplied]:
    keys = [from_label(key) for key in plan.keys]
    groups = np.concatenate([vocabulary.group_of_entry[units.entry] for units in lists.units])
    totals = table_of(
        vocabulary.groups.values | {"k": np.bincount(groups, minlength=vocabulary.groups.count)}
    )
    supplied = {"totals": Supplied(totals, commas(keys, "k"))}
    if keys:
        supplied["groups"] = Supplied(totals, commas(keys))
    holders = lists.holder_counts()
    for side, first in ((plan.x, vocabulary.first_x), (plan.y, 0)):
        events = vocabulary.tables[side.name]
        events = events.append_column("k", to_arrow(holders[first : first + len(events)]))
        value = from_label(replace(as_counted(side.only, side), name="value"))
        supplied[f"{side.name}_values"] = Supplied(events, commas(keys, "var", value, "id"))
        supplied[f"{side.name}_margins"] = Supplied(events, f"id AS {side.name}_id, k")
    return supplied


def _refuse_hopeless(
    plan: Plan, vocabulary: Vocabulary, lists: listing.Lists, machine: Machine
) -> None:
    """Refuse before pairing, where the size of the result is already known to be too great."""
    if plan.min_count == 0:
        ys, xs = (
            np.bincount(groups, minlength=vocabulary.groups.count).astype(np.float64)
            for groups in (
                vocabulary.group_of_event[: vocabulary.y_count],
                vocabulary.group_of_event[vocabulary.first_x :],
            )
        )
        machine.check_pairs(
            float(xs @ (ys - 1)), ", since `min_count := 0` lists every event against every other"
        )
    if plan.least_count <= 1 and plan.is_symmetric:
        largest = max(int(units.size.max(initial=0)) for units in lists.units)
        machine.check_pairs(
            largest * (largest - 1), f", since one unit holds {largest:,} distinct events"
        )


def _matrix(plan: Plan, vocabulary: Vocabulary, lists: listing.Lists) -> pairing.Matrix:
    least, is_common = plan.least_count, lists.holder_counts() >= plan.least_count
    return pairing.Matrix.of(vocabulary, is_common, least, is_triangle=plan.is_symmetric)


def _both_ways(plan: Plan, x: Array, y: Array) -> list[tuple[Array, Array]]:
    return [(x, y), (y, x)] if plan.is_symmetric else [(x, y)]


def _count_together(
    plan: Plan, vocabulary: Vocabulary, lists: listing.Lists, machine: Machine
) -> pa.Table:
    matrix, scratch = _matrix(plan, vocabulary, lists), Scratch()
    least = max(1, plan.least_count)

    def work(block: pairing.Block) -> list[dict[str, Array]]:
        x, y, counts, _ = pairing.count_block(block, matrix, lists, 0, least, scratch)
        return [{"x_id": a, "y_id": b, "k": counts} for a, b in _both_ways(plan, x, y)]

    return _collect(machine, work, pairing.blocks(matrix, lists, cell_bytes=4))


def _count_in_strata(
    plan: Plan, vocabulary: Vocabulary, lists: listing.Lists, pooling: Pooling, machine: Machine
) -> pa.Table:
    matrix, scratch = _matrix(plan, vocabulary, lists), Scratch()
    strata = Strata.of(plan, vocabulary, lists, machine)

    def work(block: pairing.Block) -> list[dict[str, Array]]:
        x, y, _, split = pairing.count_block(
            block, matrix, lists, strata.slices, plan.least_count, scratch
        )
        return [
            {"x_id": a, "y_id": b} | strata.pooled(a, b, split, pooling)
            for a, b in _both_ways(plan, x, y)
        ]

    return _collect(machine, work, pairing.blocks(matrix, lists, cell_bytes=strata.slices))


def _count_in_time(plan: Plan, timelines: following.Timelines, machine: Machine) -> pa.Table:
    # One y can follow any number of moments, so a rare y cannot be ruled out.
    is_common = timelines.vocabulary.rows_of_event >= plan.least_count
    matrix = pairing.Matrix.of(timelines.vocabulary, is_common, 0, is_triangle=False)
    sums, scratch = timelines.event_sums(), Scratch()

    def work(block: pairing.Block) -> list[dict[str, Array]]:
        return [timelines.count_block(block, matrix, plan.least_count, sums, scratch)]

    return _collect(machine, work, pairing.blocks(matrix, timelines.lists, following.CELL_BYTES))


def _collect(
    machine: Machine,
    work: Callable[[pairing.Block], list[dict[str, Array]]],
    blocks: list[pairing.Block],
) -> pa.Table:
    """All the blocks' pairs, refusing as soon as they are too many to hold."""
    pieces: list[dict[str, Array]] = []
    pairs = 0
    # An empty block gives the columns of a result with no pairs.
    for found in machine.each(
        work, blocks or [pairing.Block(0, 0, 0, is_sparse=False)], progress=(70, 95)
    ):
        pieces += found
        pairs += sum(len(piece["x_id"]) for piece in found)
        machine.check_pairs(pairs)
    return table_of(
        {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    )


def _pair_sums(table: pa.Table) -> dict[str, Supplied]:
    together = Supplied(table, "x_id, y_id, n11 AS k")
    return {"pair_sums": Supplied(table), "together": together, "joint": together}
