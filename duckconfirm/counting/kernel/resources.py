"""What an engine lets the kernel use. Importing this loads neither NumPy nor Numba."""

import sys
from dataclasses import dataclass

# DuckDB's threads wait for each other if a batch is less than a row group, of 122,880 rows.
_BATCH_ROWS, _BATCH_VALUES = 1 << 19, 3 << 23
_TEXT_IN_A_VALUE = 32  # bytes
BYTES_FOR_A_PAIR = 100  # of a result, roughly, on its way through the engine


@dataclass(frozen=True)
class Resources:
    """The limits of one count. With no spill directory, everything must fit in memory."""

    threads: int
    memory: int  # bytes
    spill_directory: str | None
    disk: int = sys.maxsize  # the bytes that may be spilled

    def batch_rows(self, columns: int, text_bytes: int = 0) -> int:
        """Several batches are in hand at once, so a small memory limit calls for small ones."""
        values = min(_BATCH_VALUES, self.memory // (256 * self.threads))
        return max(2048, min(_BATCH_ROWS, values // (columns + text_bytes // _TEXT_IN_A_VALUE)))
