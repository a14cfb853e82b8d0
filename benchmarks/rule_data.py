"""Seeded inputs for rules: independent events with a few rules planted among them."""

from dataclasses import dataclass
from functools import reduce

import duckdb
import numpy as np
import pyarrow as pa
from scipy.optimize import brentq

from benchmarks.data import parquet

_ZIPF = 0.9
_PLANTED = 12


@dataclass(frozen=True)
class RuleLog:
    """A shuffled log of (unit, event). Premises of one, two and three events are planted."""

    rows: int
    units: int
    events: int
    min_count: int

    @property
    def path(self) -> str:
        return parquet(f"rule_log_{self.rows}_{self.units}_{self.events}", self._query)

    def _query(self, con: duckdb.DuckDBPyConnection) -> str:
        rng, shares = np.random.default_rng(1), 1 / np.arange(1, self.events + 1) ** _ZIPF
        rate = brentq(lambda rate: -np.expm1(-rate * shares).sum() - self.rows / self.units, 0, 1e4)
        supports = rng.binomial(self.units, -np.expm1(-rate * shares))
        holders = [rng.choice(self.units, support, replace=False) for support in supports]
        for rule in range(_PLANTED):
            premise = (holders[1 + rule + _PLANTED * part] for part in range(1 + rule % 3))
            held = reduce(np.intersect1d, premise)
            holders[100 + rule] = np.union1d(holders[100 + rule], held[rng.random(len(held)) < 0.3])
        unit = np.concatenate(holders)
        event = np.arange(self.events, dtype=np.int32).repeat(list(map(len, holders)))
        order = rng.permutation(len(unit))
        con.register("drawn", pa.table({"u": unit[order], "e": event[order]}))
        return "SELECT u AS unit, 'event_' || e AS event FROM drawn"


@dataclass(frozen=True)
class WideTable:
    """Text columns c0, c1 and so on, of 2 to 50 values, and `failed`, which holds in about 2%."""

    rows: int = 2_000_000
    width: int = 20
    min_count: int = 100

    @property
    def columns(self) -> list[str]:
        return [f"c{at}" for at in range(self.width)]

    @property
    def path(self) -> str:
        return parquet(f"rule_table_{self.rows}_{self.width}", self._query)

    def _query(self, con: duckdb.DuckDBPyConnection) -> str:
        rng, codes = np.random.default_rng(1), []
        for values in np.geomspace(2, 50, self.width).round().astype(int):
            shares = 1 / np.arange(1, values + 1) ** _ZIPF
            codes.append(rng.choice(values, self.rows, p=shares / shares.sum()).astype(np.int8))
        risk = np.full(self.rows, 0.017)
        for premise in ((-1,), (-3, -8), (2, 5, -5)):
            risk[np.all([codes[at] == 1 for at in premise], axis=0)] *= 2 + len(premise) / 2
        drawn = dict(zip(self.columns, codes, strict=True)) | {
            "failed": rng.random(self.rows) < risk
        }
        con.register("drawn", pa.table(drawn))
        labels = ", ".join(f"'value_' || {name} AS {name}" for name in self.columns)
        return f"SELECT {labels}, failed FROM drawn"


SPARSE = RuleLog(rows=5_000_000, units=500_000, events=2_000, min_count=100)
DENSE = RuleLog(rows=3_000_000, units=75_000, events=300, min_count=500)
LARGE = RuleLog(rows=50_000_000, units=5_000_000, events=2_000, min_count=1_000)
WIDE = WideTable()
