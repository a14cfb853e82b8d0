"""python -m benchmarks [JOB ...]"""

import argparse
import os
import platform

import duckdb

from benchmarks.harness import report
from benchmarks.jobs import (
    all_pairs,
    columns,
    crosstabs,
    first_release,
    models,
    rules,
    small,
    spark,
)

_TOPICS = (all_pairs, rules, columns, crosstabs, models, small, first_release, spark)
JOBS = {name: job for topic in _TOPICS for name, job in topic.JOBS.items()}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(JOBS)}")
    names = parser.parse_args().jobs or list(JOBS)
    if unknown := set(names) - JOBS.keys():
        parser.error(f"no such job: {', '.join(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, DuckDB {duckdb.__version__}")
    print("Best time, its ratio to the first row, and the peak memory of the process.")
    return 0 if all([report(JOBS[name]()) for name in names]) else 1  # noqa: C419 (run every job)


if __name__ == "__main__":
    raise SystemExit(main())
