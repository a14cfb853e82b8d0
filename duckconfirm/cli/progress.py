"""A progress bar on standard error, for long work at a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from duckconfirm.engines.duckdb.connection import Connection

_QUIET_SECONDS, _REFRESH_SECONDS = 1.0, 0.1


@contextmanager
def progress_bar(con: Connection) -> Iterator[None]:
    # DuckDB's own bar would go to standard output, and cannot see the kernel's work.
    con.native.execute("SET enable_progress_bar_print = false")
    if not sys.stderr.isatty():
        yield
        return
    con.native.execute("SET enable_progress_bar = true")
    done = Event()
    drawing = Thread(target=_draw, args=(con, done), daemon=True)
    drawing.start()
    try:
        yield
    finally:
        done.set()
        drawing.join()


def _draw(con: Connection, done: Event) -> None:
    start = time.monotonic()
    if done.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("Working", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        bar.add_task("")
        (task,) = bar.tasks
        task.start_time = start
        while not done.wait(_REFRESH_SECONDS):
            percentage = con.query_progress()
            # Without a total the bar pulses.
            task.total, task.completed = (None, 0) if percentage < 0 else (100, percentage)
            bar.refresh()
