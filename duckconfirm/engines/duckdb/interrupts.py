"""Makes Ctrl-C stop a running query."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread, current_thread, main_thread

import duckdb


@contextmanager
def interruptible(con: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Python raises KeyboardInterrupt only once DuckDB returns, so a thread tells DuckDB to."""
    if current_thread() is not main_thread():  # the only one that Ctrl-C reaches
        yield
        return
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)

    def watch() -> None:
        while number := signals.recv(1):
            if number[0] == signal.SIGINT:
                con.interrupt()

    previous = signal.set_wakeup_fd(wakeup.fileno())
    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # DuckDB saw the signal before our thread did
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.set_wakeup_fd(previous)
        wakeup.close()
        watcher.join()
        signals.close()
