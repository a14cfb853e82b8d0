"""The design matrix that all the models of a query share. Each model uses some of its columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from duckconfirm.errors import Error
from duckconfirm.fitting import columns
from duckconfirm.fitting.request import Event, Fit
from duckconfirm.fitting.rows import Array
from duckconfirm.fitting.survey import events_of
from duckconfirm.fitting.terms import Indicators, Spline

ABSORB_FROM = 30  # levels
MAX_COLUMNS = 1000
MAX_LEVEL_CELLS = 1 << 24  # absorbed levels times columns
_CHUNK_ROWS = 8192  # so that the work stays in the cache


@dataclass(frozen=True)
class Chunk:
    """Some rows of a batch. The last axis of each array runs over them."""

    rows: slice
    matrix: Array
    levels: Array  # of the absorbed label
    holds: Array  # for each event
    known: Array | None  # None if all are
    weight: Array | None

    def weighted(self, terms: Array, among: Array) -> Array:
        """Each row of terms, for the rows where its two events in `among` are known."""
        if self.known is not None:
            terms = terms * (self.known[among[:, 0]] & self.known[among[:, 1]])
        return terms if self.weight is None else terms * self.weight


class Design:
    """Columns: 1, each term's, then the exposures that are not among those.

    The label with the most levels, if it has many, is absorbed: it has an intercept for each
    level, and no columns.
    """

    def __init__(
        self, terms: Sequence[Spline | Indicators], fits: tuple[Fit, ...], weight: str | None
    ) -> None:
        wide = [t for t in terms if isinstance(t, Indicators) and len(t.levels) >= ABSORB_FROM]
        wide = [t for t in wide if any(t.covariate.column not in fit.left_out for fit in fits)]
        self.absorbed = max(wide, key=lambda term: term.width, default=None)
        self.levels = len(self.absorbed.levels) if self.absorbed else 0
        self.terms = [
            term
            for term in terms
            if term is not self.absorbed
            and any(term.covariate.column not in fit.left_out for fit in fits)
        ]
        ends = list(accumulate((term.width for term in self.terms), initial=1))
        self.blocks = [slice(*block) for block in pairwise(ends)]
        self.events, self.weight = events_of(fits), weight
        self.column_of = {fit.x: self._indicator_of(fit.x) for fit in fits}
        self._added = [self.events.index(x) for x, found in self.column_of.items() if not found]
        self.column_of |= {self.events[e]: place for place, e in enumerate(self._added, ends[-1])}
        self.width = ends[-1] + len(self._added)
        if self.width > MAX_COLUMNS or self.width * self.levels > MAX_LEVEL_CELLS:
            widest = sorted(terms, key=lambda term: -term.width)[:2]
            named = " and ".join(f"{term.covariate} ({term.width + 1:,})" for term in widest)
            raise Error(
                f"The model for `adjust` has too many parameters, most of them for {named}. "
                "Leave a column out, group its values, cast it to DOUBLE if it is a quantity, "
                "or use method := 'strata'."
            )

    def _indicator_of(self, event: Event) -> int:
        """Where x is a covariate of the other fits, they can all share one model of y."""
        for term, block in zip(self.terms, self.blocks, strict=True):
            if isinstance(term, Indicators) and term.covariate.column == event.column:
                others = term.levels.to_pylist()[1:]
                if event.value in others:
                    return int(block.start + others.index(event.value))
        return 0

    def columns_for(self, fit: Fit) -> frozenset[int]:
        return frozenset([0]).union(
            *(
                range(block.start, block.stop)
                for term, block in zip(self.terms, self.blocks, strict=True)
                if term.covariate.column not in fit.left_out
            )
        )

    def absorbs_for(self, fit: Fit) -> bool:
        return self.absorbed is not None and self.absorbed.covariate.column not in fit.left_out

    def chunks(self, batch: pa.RecordBatch, levels_summed: int = 0) -> Iterator[Chunk]:
        values = [term.read(batch) for term in self.terms]
        levels = self.absorbed.read(batch) if self.absorbed else np.zeros(0, int)
        holds, known = columns.events(batch, self.events)
        weight = columns.weights(batch, self.weight) if self.weight else None
        all_known = known.all()
        # Each chunk makes sums for every level, so it should not be much shorter than they are.
        size = max(_CHUNK_ROWS, self.levels, levels_summed)
        for start in range(0, len(batch), size):
            rows = slice(start, min(start + size, len(batch)))
            matrix = np.empty((self.width, rows.stop - start))
            matrix[0] = 1
            for term, block, read in zip(self.terms, self.blocks, values, strict=True):
                term.fill(read[rows], matrix[block])
            matrix[self.width - len(self._added) :] = holds[self._added, rows]
            yield Chunk(
                rows,
                matrix,
                levels[rows],
                holds[:, rows],
                None if all_known else known[:, rows],
                None if weight is None else weight[rows],
            )
