"""Replaces the values in each row by integer labels, with a dictionary for each thread.

A label stands for one value of one variable in one group and stratum. Threads do not share their
dictionaries, so that encoding needs no lock, and so the same value may have a label from each
thread. `event_ids` merges them once all the rows are read.
"""

from collections import defaultdict
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.ingest.dictionary import NO_CONTEXT, Dictionary
from duckconfirm.counting.kernel.runtime.arrow import values_at
from duckconfirm.counting.kernel.runtime.jit import Array, compiled, with_room
from duckconfirm.counting.kernel.runtime.memory import Memory
from duckconfirm.planner.plan import Plan

# What a label costs by the time that the engine has it: in hash tables, and in copies of its value.
_BYTES_FOR_A_LABEL, _COPIES = 250, 4
NO_TIME = np.iinfo(np.int64).min
STRATUM_COLUMNS = ("stratum", "is_reference")  # of the input, where the plan calls for them
# The columns of a variable's `stats`, which has a row for each code of its dictionary.
_LABEL, _ROW_COUNT, _LAST_TIME = range(3)


@dataclass(frozen=True)
class LocalLabels:
    """The labels that one thread gave to one variable, and what each stands for."""

    variable: str
    values: dict[str, pa.Array]  # the group's keys, any stratum columns, and `value`
    labels: Array
    row_counts: Array
    last_time: Array  # of any row with the label, or NO_TIME


class LabelSequence:
    """Hands out labels, so that no two threads use the same one."""

    def __init__(self) -> None:
        self._lock, self._count = Lock(), 0

    def take(self, count: int) -> Array:
        with self._lock:
            self._count += count
            return np.arange(self._count - count, self._count)


class LocalDictionary:
    """One thread's mapping from values to labels, for all the variables of a plan."""

    def __init__(self, plan: Plan, sequence: LabelSequence, memory: Memory) -> None:
        self._plan, self._sequence, self._memory = plan, sequence, memory
        self._dictionaries: dict[str, Dictionary] = defaultdict(Dictionary)
        self._values: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        self._stats = {v.name: np.empty((0, 3), np.int64) for v in plan.variables}

    def encode(self, rows: pa.RecordBatch, times: Array, places: Array, labels: Array) -> None:
        """Write the labels of row i to `labels[places[i]]`, a column for each variable."""
        names = (*self._plan.key_names, *STRATUM_COLUMNS)
        splits, context = [name for name in names if name in rows.schema.names], NO_CONTEXT
        for name in splits:
            context = self._dictionaries[name].encode(rows[name], context).codes
        for column, name in enumerate(self._stats):
            codes, first_rows = self._dictionaries[name].encode(rows[name], context)
            if len(first_rows):
                columns = [values_at(rows[each], first_rows) for each in (*splits, name)]
                values = pa.RecordBatch.from_arrays(columns, [*splits, "value"])
                self._memory.reserve(_BYTES_FOR_A_LABEL * len(values) + _COPIES * values.nbytes)
                self._values[name].append(values)
                new_codes = codes[first_rows]
                stats = self._stats[name] = with_room(self._stats[name], new_codes[-1] + 1)
                stats[new_codes, _LABEL] = self._sequence.take(len(new_codes))
                stats[new_codes, _LAST_TIME] = NO_TIME
            _scatter_labels(codes, times, places, self._stats[name], labels, column)

    def contents(self) -> list[LocalLabels]:
        found = []
        for name, stats in self._stats.items():
            batch = pa.concat_batches(self._values[name])
            values = dict(zip(batch.schema.names, batch.columns, strict=True))
            used = stats[: len(batch)]
            found.append(
                LocalLabels(name, values, used[:, _LABEL], used[:, _ROW_COUNT], used[:, _LAST_TIME])
            )
        return found


@compiled
def _scatter_labels(
    codes: Array, times: Array, places: Array, stats: Array, labels: Array, column: int
) -> None:
    for row in range(len(codes)):
        code = np.uint32(codes[row])
        labels[places[row], np.uint64(column)] = stats[code, _LABEL]
        stats[code, _ROW_COUNT] += 1
        if len(times):
            stats[code, _LAST_TIME] = max(stats[code, _LAST_TIME], times[row])
