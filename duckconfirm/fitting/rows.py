"""The data, as the fit sees it: something that can be reduced to sums, again and again."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
Sums = dict[Any, Any]  # each value has a `+`

BATCH_ROWS = 1 << 17


class Rows(Protocol):
    def summed[State](
        self, function: Callable[[pa.RecordBatch, State], Sums], state: State
    ) -> Sums:
        """The `total` of the function over the batches. It and its state can be pickled."""

    def sample(self, share: float) -> Rows:
        """About this share of the rows, the same ones in every pass."""


def total(parts: Iterable[Sums]) -> Sums:
    def add(sums: Sums, more: Sums) -> Sums:
        for key, value in more.items():
            sums[key] = sums[key] + value if key in sums else value
        return sums

    return reduce(add, parts, {})


@dataclass(frozen=True)
class LocalRows:
    """Batches that are held in memory or read anew. Only a few are in hand at once."""

    read: Callable[[], Iterable[pa.RecordBatch]]
    threads: int = 1

    def summed[State](
        self, function: Callable[[pa.RecordBatch, State], Sums], state: State
    ) -> Sums:
        def in_order(pool: ThreadPoolExecutor) -> Iterator[Sums]:
            running: deque[Future[Sums]] = deque()
            for batch in self._batches():
                running.append(pool.submit(function, batch, state))
                if len(running) > self.threads:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

        if self.threads == 1:
            return total(function(batch, state) for batch in self._batches())
        with ThreadPoolExecutor(self.threads) as pool:
            return total(in_order(pool))

    def sample(self, share: float) -> LocalRows:
        rng = np.random.default_rng(0)
        kept = [batch.filter(rng.random(len(batch)) < share) for batch in self._batches()]
        return LocalRows(pa.Table.from_batches(kept).combine_chunks().to_batches)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self.read():
            for start in range(0, len(batch), BATCH_ROWS):
                yield batch.slice(start, BATCH_ROWS)


def sums_by(codes: Array, size: int, terms: Iterable[Array]) -> Array:
    """For each row of terms, its sum for each code."""
    return np.array([np.bincount(codes, term, size) for term in terms])


@dataclass(frozen=True)
class Tally:
    """Sums for each distinct key, NULL included. Parts are merged when they have doubled."""

    parts: tuple[tuple[pa.Array, Array], ...]

    @staticmethod
    def of(keys: pa.Array, terms: Array) -> Tally:
        coded = keys.dictionary_encode(null_encoding="encode")
        sums = sums_by(coded.indices.to_numpy(), len(coded.dictionary), terms)
        return Tally(((coded.dictionary, sums),))

    def __add__(self, other: Tally) -> Tally:
        both = Tally(self.parts + other.parts)
        first, *rest = (len(keys) for keys, _ in both.parts)
        return Tally((both.merged(),)) if sum(rest) >= first else both

    def merged(self) -> tuple[pa.Array, Array]:
        if len(self.parts) == 1:
            return self.parts[0]
        keys, sums = zip(*self.parts, strict=True)
        return Tally.of(pa.concat_arrays(keys), np.hstack(sums)).parts[0]
