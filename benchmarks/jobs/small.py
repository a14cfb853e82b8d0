"""Small queries, where start-up is the cost, and Fisher's exact test."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from benchmarks import interfaces
from benchmarks.data import Log, chance, table
from benchmarks.harness import Job
from benchmarks.interfaces import Call
from benchmarks.pair_peers import Question, self_join

_TABLES, _TABLES_FOR_SCIPY = 1_000_000, 2_000


def whole_process() -> Job:
    groceries = Path(os.environ.get("DUCKCONFIRM_SHARED", ""), "data", "groceries.csv")
    title, source = "Groceries", f"(SELECT basket_id AS unit, item AS event FROM '{groceries}')"
    if not groceries.exists():
        title, source = "A log of Groceries' size", f"'{Log(43_367, 9_835, 169).path}'"
    query = (
        f"SELECT CONFIRM(event, event, per := unit, min_count := 5) FROM {source} "
        "ORDER BY rr_lower DESC LIMIT 100"
    )
    by_hand = self_join(Question(""), tuned=False, source=source)
    return Job(
        f"{title}, whole process",
        {
            "Python script": partial(interfaces.script, "duckconfirm", query, "rr_lower"),
            "command line": partial(interfaces.command_line, query, "rr_lower"),
        },
        {
            "duckdb script with a self-join": partial(
                interfaces.script, "duckdb", by_hand, "rr_lower"
            )
        },
    )


def repeated(module: str) -> Call:
    con = __import__(module).connect()
    query = "SELECT count(*), max(i) FROM range(100) AS t(i) WHERE i % ? = 0"
    return lambda: [con.execute(query, [3]).fetchall() for _ in range(1000)][-1]


def other_sql() -> Job:
    return Job(
        "1,000 tiny queries without our syntax",
        {"our connection": partial(repeated, "duckconfirm")},
        {"DuckDB's": partial(repeated, "duckdb")},
    )


def scipy_loop(tables: str) -> Call:
    from scipy.stats import fisher_exact

    rows = duckdb.sql(tables).fetchall()
    return lambda: [sum(fisher_exact([row[:2], row[2:]]).pvalue for row in rows)]


def fisher(largest: int) -> Job:
    """Tables near independence, where the tails are longest."""
    scale = f"(1 + floor({chance(0)} * {largest // 100}))"
    sizes = {"n11": 4, "n10": 16, "n01": 16, "n00": 64}
    cells = {
        cell: f"({scale} * {size} + floor({chance(n)} * 3 * sqrt({scale} * {size})))::BIGINT"
        for n, (cell, size) in enumerate(sizes.items(), start=1)
    }
    path = table(f"tables_{largest}", _TABLES, cells)
    few = f"FROM '{path}' LIMIT {_TABLES_FOR_SCIPY if largest < 10**6 else 20}"
    query = "SELECT sum(fisher_p(n11, n10, n01, n00)) AS p FROM ({})"
    return Job(
        f"fisher_p, counts up to {largest:,} ({few.split()[-1]} tables, unless it says otherwise)",
        {"Python": partial(interfaces.python, query.format(few), "p")},
        {"scipy.stats.fisher_exact loop": partial(scipy_loop, few)},
        {
            "Python, 1,000,000 tables": partial(
                interfaces.python, query.format(f"FROM '{path}'"), "p"
            )
        },
    )


JOBS: dict[str, Callable[[], Any]] = {
    "small": whole_process,
    "other-sql": other_sql,
    "fisher": partial(fisher, 10_000),
    "fisher-huge": partial(fisher, 10**9),
}
