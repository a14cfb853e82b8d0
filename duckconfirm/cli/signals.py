"""A request to end, as from `kill`, `timeout` or a closed terminal, cleans up as Ctrl-C does."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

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


def handled() -> list[int]:
    return [number for number in _ENDING if callable(signal.getsignal(number))]
