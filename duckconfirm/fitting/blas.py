"""Keeps BLAS to one thread during a fit, which has threads of its own.

Its matrices are small, and BLAS's threads spin while they wait: two fits at once took five times
as long with them.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits


class _Limit:
    """The limit is the whole process's, so the first fit sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._fits, self._in_force = Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._fits:
                self._in_force.enter_context(threadpool_limits(1, "blas"))
            self._fits += 1
        try:
            yield
        finally:
            with self._lock:
                self._fits -= 1
                if not self._fits:
                    self._in_force.close()


one_blas_thread = _Limit().held
