"""Packs the codes of columns with few values into one byte, so that one pass counts them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from duckconfirm.counting.kernel.runtime.jit import Array

_MOST_VALUES = 256


@dataclass(frozen=True, order=True)
class Pack:
    """Columns that share a code, in mixed radix. A column with many values has a pack to itself."""

    vars: tuple[int, ...]
    sizes: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    def packed(self, columns: Sequence[Array]) -> Array:
        codes = columns[0]
        for size, own in zip(self.sizes[1:], columns[1:], strict=True):
            codes = codes * np.uint8(size) + own
        return codes

    def unpacked(self, codes: Array) -> dict[int, Array]:
        return dict(zip(self.vars, np.unravel_index(codes, self.sizes), strict=True))


def packs_of(sizes: Mapping[int, int], most_values: int) -> list[Pack]:
    """First-fit decreasing: each column joins the first pack that has room for its values."""
    packs: list[Pack] = []
    for var in sorted(sizes, key=sizes.__getitem__, reverse=True):
        for at, pack in enumerate(packs):
            if pack.size * sizes[var] <= min(most_values, _MOST_VALUES):
                packs[at] = Pack((*pack.vars, var), (*pack.sizes, sizes[var]))
                break
        else:
            packs.append(Pack((var,), (sizes[var],)))
    return packs
