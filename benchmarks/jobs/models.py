"""Adjustment by a model, and EBGM."""

from collections.abc import Callable
from functools import partial

import duckdb
import pyarrow.parquet as pq

from benchmarks import interfaces
from benchmarks.data import Log, parquet
from benchmarks.harness import Job
from benchmarks.interfaces import Call

NUMBERS, LABELS = [f"c{i}" for i in range(5)], [f"b{i}" for i in range(5)]
DRIVERS = [f"b{i}" for i in range(20)]


def _cohort(rows: int, numbers: int, conditions: int) -> str:
    def query(con: duckdb.DuckDBPyConnection) -> str:
        from benchmarks.model_peers import cohort

        con.register("drawn", cohort(rows, numbers, conditions))
        return "FROM drawn"

    return parquet(f"cohort_{rows}_{numbers}_{conditions}", query)


def _one_exposure(path: str) -> str:
    return f"SELECT CONFIRM(x, y, adjust := [{', '.join(NUMBERS + LABELS)}]) FROM '{path}'"


def statsmodels_one(path: str) -> Call:
    from benchmarks.model_peers import one_exposure

    return lambda: [one_exposure(pq.read_table(path), "x", "y", NUMBERS, LABELS)[0]]


def statsmodels_each(path: str) -> Call:
    from benchmarks.model_peers import each_for_the_others

    return lambda: sorted(rr for rr, _ in each_for_the_others(pq.read_table(path), DRIVERS, "y"))


def one_exposure() -> Job:
    path = _cohort(1_000_000, len(NUMBERS), len(LABELS))
    return Job(
        "One x with 10 covariates, 1M rows",
        {"Python": partial(interfaces.python, _one_exposure(path), "rr_adj")},
        {"statsmodels": partial(statsmodels_one, path)},
        tolerance=1e-3,  # our knots come from a sample
    )


def each_for_the_others() -> Job:
    path, listed = _cohort(1_000_000, 0, len(DRIVERS)), f"[{', '.join(DRIVERS)}]"
    query = f"SELECT CONFIRM({listed}, y, adjust := {listed}) FROM '{path}' ORDER BY rr_adj"
    return Job(
        "20 columns, each adjusted for the others, 1M rows",
        {"Python": partial(interfaces.python, query, "rr_adj")},
        {"statsmodels": partial(statsmodels_each, path)},
        tolerance=1e-4,
    )


def within_memory() -> Job:
    query = _one_exposure(_cohort(20_000_000, len(NUMBERS), len(LABELS)))
    limited = partial(interfaces.python, query, "rr_adj", memory_limit="2GB")
    return Job("One x with 10 covariates, 20M rows", {"Python, memory_limit 2GB": limited})


def ebgm() -> Job:
    log = Log(rows=2_000_000, units=400_000, events=2_500, has_extras=True)
    query = (
        "CREATE OR REPLACE TABLE pairs AS SELECT CONFIRM(event, outcome, per := unit{}) "
        f"FROM '{log.path}'; SELECT count(*) FROM pairs"
    )
    shrunk = query.format(", measures := ['ebgm', 'eb05', 'eb95']")
    return Job(
        "EBGM for all of over a million pairs",
        {
            "without": partial(interfaces.python, query.format("")),
            "with ebgm, eb05 and eb95": partial(interfaces.python, shrunk),
        },
    )


JOBS: dict[str, Callable[[], Job]] = {
    "model": one_exposure,
    "model-drivers": each_for_the_others,
    "model-memory": within_memory,
    "ebgm": ebgm,
}
