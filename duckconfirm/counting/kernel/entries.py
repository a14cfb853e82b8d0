"""The distinct labels that rows hold. A row refers to them by number."""

from collections import defaultdict
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.dictionary import NO_CONTEXT, Dictionary
from duckconfirm.counting.kernel.machine import Array, compiled, with_room
from duckconfirm.counting.kernel.tables import to_arrow
from duckconfirm.counting.plan import Plan

NO_TIME = np.iinfo(np.int64).min
_NUMBER, _ROWS, _LAST_TIME = range(3)


@dataclass(frozen=True)
class Entries:
    """The labels that one thread met in one variable."""

    variable: str
    values: dict[str, pa.Array]  # the keys, any stratum, and `value`
    numbers: Array
    rows: Array
    last_time: Array


class Counter:
    """Hands out numbers to all threads."""

    def __init__(self) -> None:
        self._lock, self._count = Lock(), 0

    def take(self, count: int) -> Array:
        with self._lock:
            self._count += count
            return np.arange(self._count - count, self._count)


class Ledger:
    """One thread's entries."""

    def __init__(self, plan: Plan, counter: Counter) -> None:
        self._plan, self._counter = plan, counter
        self._dictionaries: dict[str, Dictionary] = defaultdict(Dictionary)
        self._labels: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        self._facts = {v.name: np.empty((0, 3), np.int64) for v in plan.variables}

    def enter(self, rows: pa.RecordBatch, times: Array, places: Array, entries: Array) -> None:
        """Write each row's entries in its place."""
        names = (*self._plan.key_names, "stratum", "is_reference")
        splits, context = [name for name in names if name in rows.schema.names], NO_CONTEXT
        for name in splits:
            context, _ = self._dictionaries[name].encode(rows[name], context)
        for column, name in enumerate(self._facts):
            codes, first_rows = self._dictionaries[name].encode(rows[name], context)
            if len(first_rows):
                labels = rows.select([*splits, name]).take(to_arrow(first_rows))
                self._labels[name].append(labels.rename_columns([*splits, "value"]))
                new_codes = codes[first_rows]
                facts = self._facts[name] = with_room(self._facts[name], new_codes[-1] + 1)
                facts[new_codes, _NUMBER] = self._counter.take(len(new_codes))
                facts[new_codes, _LAST_TIME] = NO_TIME
            _enter(codes, times, places, self._facts[name], entries, column)

    def entries(self) -> list[Entries]:
        found = []
        for name, facts in self._facts.items():
            labels = pa.concat_batches(self._labels[name])
            values = dict(zip(labels.schema.names, labels.columns, strict=True))
            found.append(Entries(name, values, *facts[: len(labels)].T))
        return found


@compiled
def _enter(
    codes: Array, times: Array, places: Array, facts: Array, entries: Array, column: int
) -> None:
    for row in range(len(codes)):
        code = np.uint32(codes[row])
        entries[places[row], np.uint64(column)] = facts[code, _NUMBER]
        facts[code, _ROWS] += 1
        if len(times):
            facts[code, _LAST_TIME] = max(facts[code, _LAST_TIME], times[row])
