"""Seeded Parquet inputs, written once into benchmarks/data."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

FOLDER = Path(__file__).parent / "data"
_ROWS_AT_A_TIME = 2_000_000


def parquet(name: str, query: Callable[[duckdb.DuckDBPyConnection], str]) -> str:
    path = FOLDER / f"{name}.parquet"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        with duckdb.connect() as con:
            con.execute("SET enable_progress_bar = false")
            con.execute(f"COPY ({query(con)}) TO '{path}.part' (FORMAT parquet)")
        Path(f"{path}.part").rename(path)
    return str(path)


@dataclass(frozen=True)
class Log:
    """A shuffled log of (unit, event), with Zipf-distributed events as text."""

    rows: int = 10_000_000
    units: int = 1_000_000
    events: int = 2_000
    zipf: float = 0.9
    unit_skew: float = 1.0  # above 1, a few units are much busier than the rest
    unit_type: str = "integer"
    is_sorted: bool = False
    has_extras: bool = False  # a second event column, a group, a stratum and a time

    @property
    def path(self) -> str:
        return parquet("log_" + "_".join(map(str, vars(self).values())), self._query)

    def _query(self, con: duckdb.DuckDBPyConnection) -> str:
        rng = np.random.default_rng(1)
        shares = 1 / np.arange(1, self.events + 1) ** self.zipf

        def batch(start: int) -> pa.RecordBatch:
            size = min(_ROWS_AT_A_TIME, self.rows - start)
            unit = (self.units * rng.random(size) ** self.unit_skew).astype(np.int64)
            first, second = rng.choice(self.events, (2, size), p=shares / shares.sum())
            seconds = rng.integers(0, 90 * 86_400, size)
            return pa.record_batch({"u": unit, "e": first, "f": second, "s": seconds})

        schema = pa.schema(dict.fromkeys("uefs", pa.int64()))
        batches = map(batch, range(0, self.rows, _ROWS_AT_A_TIME))
        con.register("drawn", pa.RecordBatchReader.from_batches(schema, batches))
        unit = {"integer": "u", "text": "'user_' || u", "uuid": "md5(u::TEXT)::UUID"}[
            self.unit_type
        ]
        extras = (
            ", 'outcome_' || f AS outcome, (u % 50)::INT AS region, (u % 10)::INT AS band, "
            "TIMESTAMP '2026-01-01' + to_seconds(s) AS ts"
        )
        return (
            f"SELECT {unit} AS unit, 'event_' || e AS event{extras * self.has_extras} "
            f"FROM drawn{' ORDER BY u' * self.is_sorted}"
        )


def chance(seed: int) -> str:
    """A uniform number for row i."""
    return f"(hash(hash(i) // 7 + {seed}) % 1000000 / 1000000)"


def table(name: str, rows: int, columns: dict[str, str]) -> str:
    """A file with these expressions of the row number i."""
    listed = ", ".join(f"{sql} AS {column}" for column, sql in columns.items())
    return parquet(f"{name}_{rows}", lambda con: f"SELECT {listed} FROM range({rows}) AS t(i)")
