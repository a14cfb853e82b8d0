"""Drops pairs, as they are counted, that Benjamini and Hochberg's procedure cannot pass.

It reads only a floor under each p-value. Every pair that passes is kept, and so is every pair with
a smaller p-value, so the engine gets the same ranks and q-values for them as from all the pairs.
"""

import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel.count.pairs import Piece
from duckconfirm.counting.kernel.count.top_k import Scorer
from duckconfirm.counting.kernel.runtime.arrow import to_arrow, to_numpy
from duckconfirm.program import Discoveries

_FLOOR = "p_floor"


class DiscoveryFilter:
    def __init__(self, wanted: Discoveries, family_size: float) -> None:
        self._scorer, self._rate = Scorer(wanted.p_floor, family_size), wanted.rate
        self._family_size = family_size

    def apply(self, pairs: Piece) -> Piece:
        """The pairs that could pass if all the others did, each with its floor."""
        floors = np.nan_to_num(self._scorer.scores(pairs))
        kept = np.flatnonzero(floors <= self._rate)
        return {name: column.take(kept) for name, column in (pairs | {_FLOOR: floors}).items()}

    def finish(self, pairs: pa.Table) -> pa.Table:
        """Of all that `apply` kept, those that would pass if the floors were their p-values."""
        floors = np.concatenate([to_numpy(part, np.float64) for part in pairs[_FLOOR].chunks])
        limits = np.arange(1, len(floors) + 1) * self._rate / self._family_size
        highest = limits[np.sort(floors) <= limits].max(initial=-1)
        return pairs.drop_columns(_FLOOR).take(to_arrow(np.flatnonzero(floors <= highest)))
