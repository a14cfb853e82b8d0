"""A request to end, as from `kill`, `timeout` or a closed terminal, cleans up as Ctrl-C does."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer, current_thread, main_thread

from duckdb import DuckDBPyConnection

from duckconfirm.engines.duckdb.interrupts import interruptible, watching

_GRACE_SECONDS = 3
_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def as_interrupts(received: list[int]) -> Iterator[None]:
    """Adds each signal to the list. One that is ignored, as under nohup, stays ignored."""

    def handle(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second must not stop the cleaning
            raise KeyboardInterrupt

    may_handle = current_thread() is main_thread()
    numbers = [n for n in _ENDING if may_handle and signal.getsignal(n) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def stoppable(con: DuckDBPyConnection, scratch: Path) -> Iterator[None]:
    """Interrupts the query. DuckDB may be waiting on a silent pipe, so there is also a deadline."""

    def give_up(number: int) -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(status_after(number))

    def set_deadline(number: int) -> None:
        timer = Timer(_GRACE_SECONDS, give_up, [number])
        timer.daemon = True
        timer.start()

    handled = [number for number in _ENDING if callable(signal.getsignal(number))]
    with watching(handled, set_deadline), interruptible(con, also=handled):
        yield


def status_after(number: int) -> int:
    """What a shell reports for a process that this signal has ended."""
    return 128 + number
