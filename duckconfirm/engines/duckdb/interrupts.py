"""Makes Ctrl-C stop a running query."""

import os
import signal
import socket
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from threading import Thread, current_thread, main_thread

import duckdb


@contextmanager
def interruptible(con: duckdb.DuckDBPyConnection, also: Collection[int] = ()) -> Iterator[None]:
    """Python raises KeyboardInterrupt only once DuckDB returns, so a thread tells DuckDB to.

    A program that handles Ctrl-C in its own way keeps its query. `also` names more signals that
    stop it.
    """
    stopping = {*also}
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        stopping.add(signal.SIGINT)
    try:
        with watching(stopping, lambda _: con.interrupt()):
            yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # DuckDB saw the signal before our thread did
            raise KeyboardInterrupt from None
        raise


@contextmanager
def watching(numbers: Collection[int], react: Callable[[int], object]) -> Iterator[None]:
    """React to these signals at once, in a thread, however busy the main one is."""
    if current_thread() is not main_thread():  # the only one that signals reach
        yield
        return
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)

    def watch() -> None:
        while number := signals.recv(1):
            if number[0] in numbers:
                react(number[0])
            if previous != -1:
                _pass_on(number, previous)

    previous = signal.set_wakeup_fd(wakeup.fileno())
    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        wakeup.close()
        watcher.join()
        signals.close()


def _pass_on(number: bytes, wakeup_fd: int) -> None:
    """A process has one wakeup descriptor, and an event loop learns of signals only through it."""
    with suppress(OSError):
        if sys.platform == "win32":
            with socket.fromfd(wakeup_fd, socket.AF_INET, socket.SOCK_STREAM) as copy:
                copy.send(number)
        else:
            os.write(wakeup_fd, number)
