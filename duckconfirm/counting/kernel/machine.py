"""The compiler, threads and memory that the kernel runs on."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from threading import Lock, get_ident, local
from typing import IO, Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

from duckconfirm.counting.kernel.inputs import Resources
from duckconfirm.errors import Error

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

# Rough bytes for each pair of a result, on its way through the engine.
_BYTES_FOR_A_PAIR = 100


def compiled(function: F, **options: bool) -> F:
    """Compile on first use. Numba caches beside the source, or else in the user's cache folder."""
    compile_ = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return cast(F, compile_(cache=True)(function))
    except RuntimeError:  # no folder is writable
        return cast(F, compile_()(function))


def looping(function: F) -> F:
    """Compiled code that makes no arrays, and so need not count references to its slices."""
    return compiled(function, _nrt=False)


def inlined(function: F) -> F:
    """For a small helper of compiled code. A real call would count references to each array."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def read_only(array: Array) -> Array:
    """Numba compiles apart for writable arrays, so those that may be either are passed as this."""
    view = array.view()
    view.flags.writeable = False
    return view


def with_room(array: Array, rows: int) -> Array:
    """The array, or a longer one that starts with it and goes on with zeros."""
    if len(array) >= rows:
        return array
    longer = np.zeros((2 * int(rows), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class PerThread(dict[int, T]):
    """Something that each thread makes for itself and adds to. Its values are all of them."""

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
        """Zero at first. Whoever needs it to stay so must zero again what they touched."""
        if len(self.__dict__.get(name, ())) <= size:
            self.__dict__[name] = np.zeros(size + size // 4 + 1, dtype)
        return np.asarray(self.__dict__[name][:size])

    def joined(self, name: str, pieces: list[Array]) -> Array:
        shape = (sum(map(len, pieces)), *pieces[0].shape[1:])
        room = self.zeros(name, math.prod(shape), pieces[0].dtype)
        if not room.size:
            return room.reshape(shape)
        # NumPy would hand the GIL over for each piece, which costs more than the copying.
        target, at = room.data.cast("B"), 0
        for piece in pieces:
            if piece.size:
                target[at : at + piece.nbytes] = piece.data.cast("B")
                at += piece.nbytes
        return room.reshape(shape)


class Machine:
    """Use as a context manager: leaving it stops the threads and removes any spill files."""

    def __init__(self, resources: Resources, report: Callable[[float], None]) -> None:
        self.resources, self.report = resources, report
        self.is_stopping = np.zeros(1, np.bool_)  # for compiled loops that may run for seconds
        self._stack = ExitStack()
        self._pool = ThreadPoolExecutor(resources.threads, "duckconfirm")
        self._lock = Lock()
        self._kept = 0
        self._spill: IO[bytes] | None = None

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self.is_stopping[0] = True
        self._pool.shutdown(cancel_futures=True)
        self._stack.close()

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in order. Items are taken just ahead, so a stream is never held whole."""
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(self._pool.submit(work, item))
            if len(running) > 2 * self.resources.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def each(
        self, work: Callable[[T], R], items: Sequence[T], progress: tuple[float, float]
    ) -> Iterator[R]:
        """Like `map`, moving the progress from one percentage to another."""
        start, end = progress
        for done, result in enumerate(self.map(work, items), start=1):
            self.report(start + (end - start) * done / len(items))
            yield result

    def keep(self, array: Array) -> Callable[[int, int], Array]:
        """A reader of the array's rows. Past a third of the memory limit, arrays go to disk."""
        with self._lock:
            self._kept += array.nbytes
            if self._kept <= self.resources.memory // 3 or not array.nbytes:
                return lambda start, end: array[start:end]
            with self._disk():
                spill = self._spill = self._spill or self._temporary_file()
                offset = spill.seek(0, os.SEEK_END)
                spill.write(array.data)
                spill.flush()
        dtype, row_shape, row_bytes = array.dtype, array.shape[1:], array.strides[0]

        def read(start: int, end: int) -> Array:
            with self._lock:
                spill.seek(offset + start * row_bytes)
                data = spill.read((end - start) * row_bytes)
            return np.frombuffer(data, dtype).reshape(-1, *row_shape)

        return read

    def allocate(self, shape: tuple[int, ...], *, total_bytes: int) -> Array:
        """An int32 array. It is mapped from disk if its kind will fill half of the memory limit."""
        if total_bytes <= self.resources.memory // 2:
            return np.empty(shape, np.int32)
        with self._disk():
            file = self._temporary_file()
            # Writing it out now turns a full disk into an error, not a crash on first touch.
            for _ in range(0, 4 * math.prod(shape), 1 << 24):
                file.write(bytes(1 << 24))
            file.flush()
            return np.asarray(np.memmap(file, np.int32, "r+", shape=shape))

    def check_pairs(self, pairs: float, cause: str = "") -> None:
        most = self.resources.memory // _BYTES_FOR_A_PAIR
        if pairs > most:
            raise Error(
                f"The result would have at least {pairs:,.0f} pairs{cause}, but memory_limit holds "
                f"about {most:,}. Raise `min_count`, leave outsized units out in WHERE, "
                "or raise memory_limit."
            )

    def _temporary_file(self) -> IO[bytes]:
        directory = self.resources.spill_directory
        if directory is None:
            raise Error(
                "The events do not fit in memory_limit, and DuckDB has no temp_directory to spill "
                "to. Raise memory_limit, or set temp_directory."
            )
        if not os.path.isdir(directory):
            os.makedirs(directory)
            self._stack.callback(_remove_if_empty, directory)
        file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        self._stack.callback(_discard, file)
        return file

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(
                f"The events do not fit in memory_limit, and spilling them to "
                f"{self.resources.spill_directory} failed: {error.strerror}. "
                "Raise memory_limit, or set temp_directory to a disk with room."
            ) from None


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing flushes, which fails again on a full disk
        file.close()


def _remove_if_empty(directory: str) -> None:
    with suppress(OSError):
        os.rmdir(directory)
