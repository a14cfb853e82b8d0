"""Text columns against each other, and combinations of them against an outcome."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks import interfaces
from benchmarks.arrays import codes, top
from benchmarks.harness import Job
from benchmarks.interfaces import Call
from benchmarks.pair_peers import ranked_sql, top_lower_limits
from benchmarks.rule_data import WIDE


def numpy_tables(path: str, summarize: Callable[[list[Any]], list[float]]) -> Call:
    def run() -> list[float]:
        table = pq.read_table(path, columns=WIDE.columns, read_dictionary=WIDE.columns)
        columns = [codes(table[name]).astype(np.intp) for name in WIDE.columns]
        sized = [(column, int(column.max()) + 1) for column in columns]
        tables = [
            np.bincount(a * across + b, minlength=down * across).reshape(down, across)
            for (a, down), (b, across) in combinations(sized, 2)
        ]
        return summarize([*tables, *(each.T for each in tables)])

    return run


def _lower_limits(tables: list[Any]) -> list[float]:
    parts = (np.broadcast_arrays(t, t.sum(1)[:, None], t.sum(0), t.sum()) for t in tables)
    return top_lower_limits(*np.concatenate([np.reshape(part, (4, -1)) for part in parts], axis=1))


def _goodman_kruskal(tables: list[Any]) -> list[float]:
    def tau(shares: Any) -> float:
        by_chance = (shares.sum(0) ** 2).sum()
        return float(((shares**2 / shares.sum(1)[:, None]).sum() - by_chance) / (1 - by_chance))

    return top([tau(table / table.sum()) for table in tables])


def against_each_other(function: str, by: str, summarize: Callable[[Any], list[float]]) -> Job:
    call = f"{function}(COLUMNS('c'), COLUMNS('c'))"
    query = f"SELECT {call} FROM '{WIDE.path}' ORDER BY {by} DESC LIMIT 100"
    return Job(
        f"{function}, 20 text columns against each other, 2M rows",
        {"Python": partial(interfaces.python, query, by)},
        {"NumPy bincount": partial(numpy_tables, WIDE.path, summarize)},
    )


def combinations_against_one() -> Job:
    sets = [f"(c{at}, c{at + 10})" for at in range(5, 10)]
    query = (
        f"SELECT CONFIRM([{', '.join(f'row{each}' for each in sets)}], failed) "
        f"FROM '{WIDE.path}' ORDER BY rr_lower DESC LIMIT 100"
    )
    by_hand = f"""
    SELECT n11, x1, sum(n11) OVER (PARTITION BY v) AS y1, sum(x1) OVER (PARTITION BY v) AS n FROM (
      SELECT grouping(c5, c6, c7, c8, c9) AS v, count_if(failed) AS n11, count(*) AS x1
      FROM '{WIDE.path}' GROUP BY GROUPING SETS ({", ".join(sets)}))"""
    return Job(
        "Five combinations of two columns against one outcome, 2M rows",
        {"Python": partial(interfaces.python, query, "rr_lower")},
        {"GROUPING SETS": partial(interfaces.native, ranked_sql(by_hand), "rr_lower")},
    )


JOBS: dict[str, Callable[[], Job]] = {
    "crosstabs": partial(against_each_other, "CONFIRM", "rr_lower", _lower_limits),
    "dependence": partial(against_each_other, "DEPENDENCE", "gk_tau", _goodman_kruskal),
    "combinations": combinations_against_one,
}
