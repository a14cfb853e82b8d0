"""Numbers for labels: events, groups and strata."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.dictionary import Numbered
from duckconfirm.counting.kernel.entries import NO_TIME, Entries
from duckconfirm.counting.kernel.machine import Array
from duckconfirm.counting.kernel.tables import is_set, table_of, to_arrow, to_numpy
from duckconfirm.counting.plan import Plan, Side


@dataclass(frozen=True)
class Vocabulary:
    """What each entry stands for.

    Events are numbered with y's before x's, then by group, commonest first. A unit's sorted
    list then starts with exactly the events that a given x must be paired with.
    """

    group_of_entry: Array
    stratum_of_entry: Array
    event_of_entry: Array  # -1 for NULL
    groups: Numbered
    strata: Numbered
    last_time: Array  # of each group
    group_of_event: Array
    rows_of_event: Array
    y_count: int
    first_x: int
    tables: dict[str, pa.Table]  # each side's events

    @property
    def event_count(self) -> int:
        return len(self.group_of_event)

    def units_by_group(self, entry_of_unit: Array) -> Array:
        if self.groups.count == 1:
            return np.array([len(entry_of_unit)])
        return np.bincount(self.group_of_entry[entry_of_unit], minlength=self.groups.count)

    @staticmethod
    def of(plan: Plan, entries: Sequence[Entries]) -> "Vocabulary":
        rows = np.concatenate([part.rows for part in entries])
        groups = Numbered.of(_gathered(entries, plan.key_names), len(rows))
        stratum_names = [name for name in ("stratum", "is_reference") if name in entries[0].values]
        strata = Numbered.of(_gathered(entries, stratum_names), len(rows))
        last_time = np.full(groups.count, NO_TIME)
        np.maximum.at(last_time, groups.codes, np.concatenate([part.last_time for part in entries]))
        event_of_entry = np.empty(len(rows), np.int32)
        tables, event_groups, event_rows, first = {}, [], [], 0
        for side in (plan.y,) if plan.is_symmetric else (plan.y, plan.x):
            positions, events = _events_of(side, entries, groups)
            group = (
                to_numpy(events.values["group"], np.int32)
                if "group" in events.values
                else np.zeros(events.count, np.int32)
            )
            sizes = np.bincount(events.codes, rows[positions], events.count)
            known = np.flatnonzero(is_set(events.values["value"].is_valid()))
            order = known[np.lexsort((-sizes[known], group[known]))]
            ids = np.full(events.count, -1, np.int32)
            ids[order] = first + np.arange(len(order))
            event_of_entry[positions] = ids[events.codes]
            keys = {name: key.take(to_arrow(group[order])) for name, key in groups.values.items()}
            own = {name: values.take(to_arrow(order)) for name, values in events.values.items()}
            own.setdefault("var", to_arrow(np.full(len(order), side.only.var, np.int32)))
            tables[side.name] = table_of(keys | own | {"id": ids[order]})
            event_groups.append(group[order])
            event_rows.append(sizes[order])
            first += len(order)
        y_count = len(event_groups[0])
        by_entry = np.empty((3, len(rows)), np.int32)
        by_entry[:, np.concatenate([part.numbers for part in entries])] = (
            groups.codes,
            strata.codes,
            event_of_entry,
        )
        return Vocabulary(
            by_entry[0],
            by_entry[1],
            by_entry[2],
            groups,
            strata,
            last_time,
            np.concatenate(event_groups),
            np.concatenate(event_rows),
            y_count,
            0 if plan.is_symmetric else y_count,
            {"x": tables["y"]} | tables,
        )


def _gathered(entries: Sequence[Entries], names: Sequence[str]) -> dict[str, pa.Array]:
    return {name: pa.concat_arrays([part.values[name] for part in entries]) for name in names}


def _events_of(side: Side, entries: Sequence[Entries], groups: Numbered) -> tuple[Array, Numbered]:
    """Which entries are the side's, and their distinct (group, var, value)."""
    var_of = {variable.name: variable.var for variable in side.variables}
    own = [part for part in entries if part.variable in var_of]
    sizes = [len(part.rows) for part in entries]
    positions = np.flatnonzero(np.repeat([part.variable in var_of for part in entries], sizes))
    columns = _gathered(own, ["value"])
    if groups.values:
        columns["group"] = to_arrow(groups.codes[positions])
    if len(var_of) > 1:
        vars_ = [np.full(len(part.rows), var_of[part.variable], np.int32) for part in own]
        columns["var"] = to_arrow(np.concatenate(vars_))
    return positions, Numbered.of(columns, len(positions))
