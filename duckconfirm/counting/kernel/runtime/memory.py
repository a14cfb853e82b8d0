"""The memory budget of one count. Large arrays that exceed it spill to temporary files."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import IO

import numpy as np

from duckconfirm.counting.kernel.resources import BYTES_FOR_A_PAIR
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.errors import Error

# Given `start` and `end`, returns those rows of an array that may be in memory or on disk.
RowReader = Callable[[int, int], Array]


class Memory:
    """Decides which arrays stay in memory, given a limit in bytes. Threads may share one."""

    def __init__(self, limit: int, spill_directory: str | None) -> None:
        self.limit, self._spill_directory = limit, spill_directory
        self._stack = ExitStack()
        self._lock = Lock()
        self._kept = 0
        self._spill: IO[bytes] | None = None

    def close(self) -> None:
        """Remove the spill files, and their directory if it was made for them."""
        self._stack.close()

    def keep(self, array: Array) -> RowReader:
        """Store an array for later. Once a third of the limit is stored, the rest go to disk."""
        with self._lock:
            self._kept += array.nbytes
            if self._kept <= self.limit // 3 or not array.nbytes:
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
        """An uninitialised int32 array, one of a set that will use `total_bytes` in all.

        It is mapped from disk if that is more than half of the limit.
        """
        if total_bytes <= self.limit // 2:
            return np.empty(shape, np.int32)
        with self._disk():
            file = self._temporary_file()
            # Writing it out now turns a full disk into an error, not a crash on first touch.
            for _ in range(0, 4 * math.prod(shape), 1 << 24):
                file.write(bytes(1 << 24))
            file.flush()
            return np.asarray(np.memmap(file, np.int32, "r+", shape=shape))

    def holds_pairs(self, pairs: float) -> bool:
        """Whether a result of so many pairs fits."""
        return pairs * BYTES_FOR_A_PAIR <= self.limit

    def _temporary_file(self) -> IO[bytes]:
        directory = self._spill_directory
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
                f"{self._spill_directory} failed: {error.strerror}. "
                "Raise memory_limit, or set temp_directory to a disk with room."
            ) from None


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing flushes, which fails again on a full disk
        file.close()


def _remove_if_empty(directory: str) -> None:
    with suppress(OSError):
        os.rmdir(directory)
