"""Merges the threads' labels into one numbering of events, groups and strata.

An event is one value of one variable in one group. Its id is its column in the incidence matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.dictionary import Factorized
from duckconfirm.counting.kernel.ingest.labels import NO_TIME, STRATUM_COLUMNS, LocalLabels
from duckconfirm.counting.kernel.runtime.arrow import is_set, table_of, to_arrow, to_numpy
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan


@dataclass(frozen=True)
class Vocabulary:
    """The event, group and stratum that each label stands for.

    Events are numbered with y's before x's, then by group, commonest first. A unit's sorted
    events then start with exactly those that a given x must be paired with. Where both sides
    are the same, they share their ids and `first_x` is 0.
    """

    group_of_label: Array
    stratum_of_label: Array
    event_of_label: Array  # -1 for NULL
    groups: Factorized
    strata: Factorized
    last_time: Array  # of each group
    group_of_event: Array
    rows_of_event: Array  # how many input rows have it, which is at least its support
    y_count: int
    first_x: int
    x_events: pa.Table  # the group's keys, `var`, `value` and `id`, in order of id
    y_events: pa.Table

    @property
    def event_count(self) -> int:
        return len(self.group_of_event)

    def units_by_group(self, label_of_unit: Array) -> Array:
        """How many of these units are in each group."""
        if self.groups.count == 1:
            return np.array([len(label_of_unit)])
        return np.bincount(self.group_of_label[label_of_unit], minlength=self.groups.count)

    @staticmethod
    def of(plan: Plan, parts: Sequence[LocalLabels]) -> Vocabulary:
        # Until the end, arrays over labels follow the order of `parts`, not of the labels.
        labels = np.concatenate([part.labels for part in parts])
        groups = Factorized.of(_concatenated(parts, plan.key_names), len(labels))
        stratum_names = [name for name in STRATUM_COLUMNS if name in parts[0].values]
        strata = Factorized.of(_concatenated(parts, stratum_names), len(labels))
        last_time = np.full(groups.count, NO_TIME)
        np.maximum.at(last_time, groups.codes, np.concatenate([part.last_time for part in parts]))

        ys = _number_events(plan.y, parts, groups, first_id=0)
        first_x = 0 if plan.is_symmetric else len(ys.table)
        xs = ys if plan.is_symmetric else _number_events(plan.x, parts, groups, first_x)
        sides = [ys] if plan.is_symmetric else [ys, xs]

        group_of_label, stratum_of_label, event_of_label = np.empty((3, len(labels)), np.int32)
        group_of_label[labels], stratum_of_label[labels] = groups.codes, strata.codes
        for side in sides:
            event_of_label[labels[side.positions]] = side.ids
        return Vocabulary(
            group_of_label=group_of_label,
            stratum_of_label=stratum_of_label,
            event_of_label=event_of_label,
            groups=groups,
            strata=strata,
            last_time=last_time,
            group_of_event=np.concatenate([side.groups for side in sides]),
            rows_of_event=np.concatenate([side.row_counts for side in sides]),
            y_count=len(ys.table),
            first_x=first_x,
            x_events=xs.table,
            y_events=ys.table,
        )


class _SideEvents(NamedTuple):
    positions: Array  # of the side's labels among all labels
    ids: Array  # the event of each of those labels, or -1 for NULL
    groups: Array  # of each event
    row_counts: Array  # of each event
    table: pa.Table


def _number_events(
    side: Side, parts: Sequence[LocalLabels], groups: Factorized, first_id: int
) -> _SideEvents:
    """Give ids to one side's events, by group and then commonest first."""
    positions, events = _distinct_events(side, parts, groups)
    group = (
        to_numpy(events.values["group"], np.int32)
        if "group" in events.values
        else np.zeros(events.count, np.int32)
    )
    rows_of_label = np.concatenate([part.row_counts for part in parts])
    row_counts = np.bincount(events.codes, rows_of_label[positions], events.count)
    known = np.flatnonzero(is_set(events.values["value"].is_valid()))
    order = known[np.lexsort((-row_counts[known], group[known]))]
    ids = np.full(events.count, -1, np.int32)
    ids[order] = first_id + np.arange(len(order))

    columns = {name: key.take(to_arrow(group[order])) for name, key in groups.values.items()}
    columns["var"] = (
        events.values["var"].take(to_arrow(order))
        if "var" in events.values
        else np.full(len(order), side.only.var, np.int32)
    )
    columns |= {"value": events.values["value"].take(to_arrow(order)), "id": ids[order]}
    return _SideEvents(
        positions, ids[events.codes], group[order], row_counts[order], table_of(columns)
    )


def _distinct_events(
    side: Side, parts: Sequence[LocalLabels], groups: Factorized
) -> tuple[Array, Factorized]:
    """The positions of the side's labels, and their distinct (value, group, var)."""
    var_of = {variable.name: variable.var for variable in side.variables}
    own = [part for part in parts if part.variable in var_of]
    sizes = [len(part.labels) for part in parts]
    positions = np.flatnonzero(np.repeat([part.variable in var_of for part in parts], sizes))
    columns = _concatenated(own, ["value"])
    if groups.values:
        columns["group"] = to_arrow(groups.codes[positions])
    if len(var_of) > 1:
        vars_ = [np.full(len(part.labels), var_of[part.variable], np.int32) for part in own]
        columns["var"] = to_arrow(np.concatenate(vars_))
    return positions, Factorized.of(columns, len(positions))


def _concatenated(parts: Sequence[LocalLabels], names: Sequence[str]) -> dict[str, pa.Array]:
    return {name: pa.concat_arrays([part.values[name] for part in parts]) for name in names}
