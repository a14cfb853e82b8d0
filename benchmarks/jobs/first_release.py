"""Planning and start-up, beside version 0.1.0. These jobs need the git history."""

import io
import subprocess
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks import interfaces
from benchmarks.data import FOLDER
from benchmarks.harness import Job, Unavailable
from benchmarks.interfaces import Call
from benchmarks.pair_peers import Question
from benchmarks.rule_data import SPARSE

_COMMIT, _ROOT = "22aa07c", Path(__file__).parents[2]


def _first_release() -> Path:
    folder = FOLDER / _COMMIT
    if not folder.exists():
        command = ("git", "archive", _COMMIT, "duckconfirm")
        archive = subprocess.run(command, cwd=_ROOT, capture_output=True)
        if archive.returncode:
            raise Unavailable(f"the git history does not hold {_COMMIT}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    return folder


def ten_pairs(x: str, y: str, *, is_old: bool) -> Call:
    """No two in a row are the same query."""
    if is_old:
        sys.path.insert(0, str(_first_release()))
    import duckconfirm

    con = duckconfirm.connect()
    con.execute(f"CREATE TABLE people AS FROM '{_ROOT / 'examples/data/nhefs.csv'}'")
    columns = cycle(["qsmk", "sex", "race"])
    queries = [f"SELECT CONFIRM({x.format(next(columns))}, {y}) FROM people" for _ in range(10)]
    return lambda: [con.sql(query).fetchall()[0][2:6] for query in queries]


def planning(title: str, x: str, y: str) -> Job:
    return Job(
        f"Ten queries for one pair of {title}, 1,629 rows",
        {"Python": partial(ten_pairs, x, y, is_old=False)},
        {"version 0.1.0": partial(ten_pairs, x, y, is_old=True)},
    )


def old_command(query: str) -> Call:
    return interfaces.command_line(query, "rr_lower", folder=_first_release())


def whole_command() -> Job:
    query = Question(SPARSE.path, min_count=SPARSE.min_count).confirm()
    return Job(
        "The whole command, 5M rows",
        {"command line": partial(interfaces.command_line, query, "rr_lower")},
        {"version 0.1.0": partial(old_command, query)},
    )


JOBS: dict[str, Callable[[], Job]] = {
    "planning": partial(planning, "0/1 columns", "{}", "death"),
    "planning-conditions": partial(planning, "conditions", "{} = 1", "death = 1"),
    "start-up": whole_command,
}
