"""The units as sets of events, which is all that a search needs of the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.counting.kernel.count.strata import count_below
from duckconfirm.counting.kernel.ingest import incidence
from duckconfirm.counting.kernel.ingest.dictionary import Factorized
from duckconfirm.counting.kernel.ingest.event_ids import Vocabulary
from duckconfirm.counting.kernel.ingest.incidence import Csc, Csr
from duckconfirm.counting.kernel.ingest.partition import partition
from duckconfirm.counting.kernel.ingest.units import PartitionedRows
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow, to_numpy
from duckconfirm.counting.kernel.runtime.jit import Array, inlined
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.planner.plan import Activity, Plan

NO_EVENT = -1
NO_WEIGHTS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Transactions:
    """Ids count through the y's and then the x's, unless both sides share theirs."""

    vocabulary: Vocabulary
    x_events: pa.Table
    csr: Csr  # with weights, a row's header is the number of its unit
    csc: Csc  # of the y's at least
    # Of each unit.
    start: Array  # in `csr.events`
    size: Array
    label: Array  # gives its group and stratum
    weight: Array  # empty if each counts once
    # Of each event.
    support: Array
    group_of_event: Array
    kind: Array  # a premise has at most one event of a kind
    subject: Array  # a premise has no event with its y's subject

    @property
    def y_count(self) -> int:
        return self.vocabulary.y_count

    @property
    def first_x(self) -> int:
        return len(self.support) - len(self.x_events)

    @property
    def is_symmetric(self) -> bool:
        return self.first_x < self.y_count

    @cached_property
    def group(self) -> Array:
        """Of each unit."""
        if self.vocabulary.groups.count == 1:
            return np.zeros(len(self.label), np.int32)
        return self.vocabulary.group_of_label.take(self.label)

    @cached_property
    def units_by_group(self) -> Array:
        if not len(self.weight):
            return self.vocabulary.units_by_group(self.label).astype(np.int64)
        totals = np.zeros(self.vocabulary.groups.count, np.int64)
        np.add.at(totals, self.group, self.weight)
        return totals

    @cached_property
    def place_by_name(self) -> Array:
        """Breaks ties between events the same way in every run, which their ids would not."""
        places = np.zeros(len(self.support) + 1, np.int64)  # the last is for NO_EVENT
        for first, events in ((0, self.vocabulary.y_events), (self.first_x, self.x_events)):
            names = [n for n in ("var", "value", "operator", "cut") if n in events.column_names]
            order = pc.sort_indices(events, [(name, "ascending") for name in names])
            places[first + to_numpy(order, np.int64)] = 1 + np.arange(len(events))
        return places

    def activity(self, activity: Activity) -> Array:
        """Each unit's number of events in the column that is counted.

        Where that is the column of x and of y, it is all the unit's events.
        """
        if self.is_symmetric or activity.counts_x:
            return self.size
        ys = count_below(self.csr.events, self.start, self.y_count)
        return ys if activity.side.name == "y" else self.size - ys

    def described(self) -> tuple[pa.Table, pa.Table, pa.Table]:
        """The groups, the x's and the y's, each with its number of units as `k`."""
        return (
            table_of(self.vocabulary.groups.values | {"k": self.units_by_group}),
            self.x_events.append_column("k", to_arrow(self.support[self.first_x :])),
            self.vocabulary.y_events.append_column("k", to_arrow(self.support[: self.y_count])),
        )


def of_units(
    plan: Plan, batches: Iterable[pa.RecordBatch], workers: Workers
) -> Transactions | None:
    """From a log, in which a unit has any number of rows. None if there are no rows."""
    partitioned, labels = partition(plan, batches, workers)
    if not partitioned:
        return None
    vocabulary = Vocabulary.of(plan, labels)
    rows = PartitionedRows(partitioned, vocabulary, len(plan.variables))
    matrix = incidence.allocate(rows, workers.memory)
    incidence.fill(matrix, rows, workers)
    blocks = zip(matrix.csr.block_starts, matrix.units, strict=False)
    ids = np.arange(vocabulary.event_count, dtype=np.int32)
    has_twins = not plan.is_symmetric and plan.x.vars & plan.y.vars
    return Transactions(
        vocabulary,
        vocabulary.x_events,
        matrix.csr,
        matrix.csc,
        start=np.concatenate([units.start + np.int64(first) for first, units in blocks]),
        size=np.concatenate([units.size for units in matrix.units]),
        label=np.concatenate([units.label for units in matrix.units]),
        weight=NO_WEIGHTS,
        support=matrix.support,
        group_of_event=vocabulary.group_of_event.astype(np.int32),
        kind=ids,
        subject=_same_events(vocabulary) if has_twins else ids,
    )


def _same_events(vocabulary: Vocabulary) -> Array:
    """A code for each event, which it shares with its twin on the other side."""
    sides = (vocabulary.y_events, vocabulary.x_events)
    columns = {
        name: pa.concat_arrays([side[name].combine_chunks().cast(type_) for side in sides])
        for name, type_ in (("var", pa.int32()), ("value", pa.large_string()))
    }
    return Factorized.of(columns, vocabulary.event_count).codes


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Of integers from -1 up: the first place of each distinct row, and which one each row is.

    They come in lexicographic order. Sorting one packed word is far quicker than sorting rows.
    """
    codes = np.zeros(len(rows), np.int64)
    for column in rows.T:
        base = int(column.max(initial=0)) + 2
        if (int(codes.max(initial=0)) + 1) * base >= 1 << 63:
            codes = np.unique_inverse(codes).inverse_indices
        codes = codes * base + column + 1
    values, which = np.unique_inverse(codes)
    first = np.full(len(values), len(rows))
    np.minimum.at(first, which, np.arange(len(rows)))
    return first, which


@inlined
def holders_in_block(csr: Csr, csc: Csc, block: int, event: int) -> tuple[Array, Array]:
    """The CSR rows from the block's first on, and where those that hold the event start."""
    first, bounds = csc.block_starts[block], csc.column_starts[block]
    starts = csc.rows[first + bounds[event] : first + bounds[event + 1]]
    return csr.events[csr.block_starts[block] :], starts
