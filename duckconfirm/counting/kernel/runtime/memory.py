"""The memory budget of one count. Large arrays that exceed it spill to temporary files."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import IO

import numpy as np

from duckconfirm.counting.kernel.resources import BYTES_FOR_A_PAIR, Resources
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.planner.strategy import FallBack

# Given `start` and `end`, returns those rows of an array that may be in memory or on disk.
RowReader = Callable[[int, int], Array]

_LARGEST_SLAB = 1 << 25
_NARROW = (np.dtype(np.uint16), np.dtype(np.uint32))


class Memory:
    """Decides which arrays stay in memory. Threads may share one.

    It raises `FallBack` where it has no room on disk, or no leave to use it.
    """

    def __init__(self, resources: Resources) -> None:
        self.limit, self._spill_directory = resources.memory, resources.spill_directory
        self._disk_left, self._reserved = resources.disk, 0
        self._stack = ExitStack()
        self._lock = Lock()
        self._kept, self._slab = 0, np.empty(0, np.uint8)
        self._spill: IO[bytes] | None = None

    def close(self) -> None:
        """Remove the spill files, and their directory if it was made for them."""
        self._stack.close()

    def keep_narrowed(self, array: Array) -> RowReader:
        """Store a copy of integers, in a narrower unsigned type if they all fit one.

        Touching new memory costs more than counting in it. It costs least in an array that is large
        enough to get huge pages, so the copy is cut from one.
        """
        highest = array.view(f"u{array.itemsize}").max(initial=0)
        narrower = (
            t for t in _NARROW if t.itemsize < array.itemsize and highest <= np.iinfo(t).max
        )
        dtype = next(narrower, array.dtype)
        size = array.size * dtype.itemsize
        with self._lock:
            if size > len(self._slab):
                slab_size = min(_LARGEST_SLAB, self.limit // 32, 2 * self._kept)
                self._slab = np.empty(max(size, slab_size), np.uint8)
            room, self._slab = self._slab[:size], self._slab[-(-size // 8) * 8 :]
        copy = room.view(dtype).reshape(array.shape)
        copy[...] = array
        return self.keep(copy)

    def keep(self, array: Array) -> RowReader:
        """Store an array for later. Once a third of the limit is stored, the rest go to disk."""
        with self._lock:
            self._kept += array.nbytes
            if self._kept <= self.limit // 3 or not array.nbytes:
                return lambda start, end: array[start:end]
            with self._disk(array.nbytes):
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

    def hold(self, array: Array) -> Callable[[], Array]:
        """The same for an array that is read back whole."""
        read, size = self.keep(array), len(array)
        return lambda: read(0, size)

    def allocate(self, shape: tuple[int, ...], *, total_bytes: int) -> Array:
        """An uninitialised int32 array, one of a set that will use `total_bytes` in all.

        It is mapped from disk if that is more than half of the limit.
        """
        if total_bytes <= self.limit // 2:
            return np.empty(shape, np.int32)
        size = 4 * math.prod(shape)
        with self._disk(size):
            file = self._temporary_file()
            # Writing it out now turns a full disk into an error, not a crash on first touch.
            for start in range(0, size + 1, 1 << 24):
                file.write(bytes(min(1 << 24, size + 1 - start)))
            file.flush()
            return np.asarray(np.memmap(file, np.int32, "r+", shape=shape))

    def reserve(self, size: int) -> None:
        """Note bytes that cannot spill, such as distinct labels. They may take half the limit."""
        with self._lock:
            self._reserved += size
            if self._reserved > self.limit // 2:
                raise FallBack

    def holds_pairs(self, pairs: float) -> bool:
        """Whether a result of so many pairs fits."""
        return pairs * BYTES_FOR_A_PAIR <= self.limit

    def _temporary_file(self) -> IO[bytes]:
        directory = self._spill_directory
        if directory is None:
            raise FallBack
        if not os.path.isdir(directory):
            os.makedirs(directory)
            self._stack.callback(_remove_if_empty, directory)
        file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        self._stack.callback(_discard, file)
        return file

    @contextmanager
    def _disk(self, size: int) -> Iterator[None]:
        self._disk_left -= size
        if self._disk_left < 0:
            raise FallBack
        try:
            yield
        except OSError:
            raise FallBack from None


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing flushes, which fails again on a full disk
        file.close()


def _remove_if_empty(directory: str) -> None:
    with suppress(OSError):
        os.rmdir(directory)
