"""The threads that one count runs on, and the state that each keeps for itself."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import get_ident, local
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.counting.kernel.runtime.memory import Memory


class Workers:
    """A thread pool with a memory budget. `report` is told the progress, as a percentage.

    Use as a context manager: leaving it stops the threads and removes any spill files.
    """

    def __init__(self, resources: Resources, report: Callable[[float], None]) -> None:
        self.resources, self._report = resources, report
        self.memory = Memory(resources)
        self.stop_flag = np.zeros(1, np.bool_)  # polled by compiled loops that may run for seconds
        self._pool = ThreadPoolExecutor(resources.threads, "duckconfirm")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_flag[0] = True
        self._pool.shutdown(cancel_futures=True)
        self.memory.close()

    def map[T, R](self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in order. Items are taken just ahead, so a stream is never held whole."""
        failures: list[BaseException] = []

        def unless_failed(item: T) -> R:
            # A failure may leave a thread's state half made, and compiled code checks no bounds.
            if failures:
                raise failures[0]
            try:
                return work(item)
            except BaseException as error:
                failures.append(error)
                raise

        running: deque[Future[R]] = deque()
        for item in items:
            running.append(self._pool.submit(unless_failed, item))
            if len(running) > 2 * self.resources.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def each[T, R](
        self, work: Callable[[T], R], items: Sequence[T], progress: tuple[float, float]
    ) -> Iterator[R]:
        """Like `map`, moving the progress from one percentage to another."""
        start, end = progress
        for done, result in enumerate(self.map(work, items), start=1):
            self._report(start + (end - start) * done / len(items))
            yield result


class PerThread[T](dict[int, T]):
    """An accumulator for each thread, made on first use, so that adding to it needs no lock.

    A thread reaches its own as `own`. Merge `values()` once the work is done.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make

    @property
    def own(self) -> T:
        if get_ident() not in self:
            self[get_ident()] = self._make()
        return self[get_ident()]


class Scratch(local):
    """A thread's working arrays, reused because fresh memory costs more than the work in it."""

    def zeros(self, name: str, size: int, dtype: DTypeLike) -> Array:
        """The array of this name. It is zero when new, and afterwards as its last user left it."""
        if len(self.__dict__.get(name, ())) <= size:
            self.__dict__[name] = np.zeros(size + size // 4 + 1, dtype)
        return np.asarray(self.__dict__[name][:size])

    def shaped(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return self.zeros(f"{name} {np.dtype(dtype).char}", math.prod(shape), dtype).reshape(shape)

    def joined(self, name: str, pieces: list[Array], dtype: type) -> Array:
        """The pieces, which may be of narrower types, concatenated into the array of this name."""
        shape = (sum(map(len, pieces)), *pieces[0].shape[1:])
        result = self.shaped(name, shape, dtype)
        if not result.size:
            return result
        types = {piece.dtype for piece in pieces}
        room = self.shaped(name, shape, types.pop() if len(types) == 1 else dtype)
        # NumPy would hand the GIL over for each piece, which costs more than the copying.
        target, at = room.data.cast("B"), 0
        for piece in pieces:
            if piece.size:
                data = piece.astype(room.dtype, copy=False).data.cast("B")
                target[at : at + len(data)] = data
                at += len(data)
        if room.dtype != dtype:
            result[...] = room
        return result
