"""Top-k pushdown: drops pairs, as they are counted, that cannot be among the k best.

The threshold is the highest score that k pairs are known to reach. The pairs that survive are a
superset of the top k, and the engine ranks them.
"""

import numpy as np

from duckconfirm.counting.kernel.count.pairs import Piece
from duckconfirm.counting.kernel.runtime.interpreter import LANES, copy, load, run
from duckconfirm.counting.kernel.runtime.jit import Array, looping
from duckconfirm.program import Program, TopK

_ROUNDING = 1e-7  # far more than our scores and SQL's can differ by
_MOST_TIES = 10_000  # kept, so that SQL can choose among them repeatably
# A scoring program's first register is the family size, and the pairs' columns come next.
_FAMILY_SIZE, _FIRST_COLUMN = range(2)


class TopKFilter:
    """Filters pieces against a rising threshold. Threads may share one: a stale one keeps more."""

    def __init__(self, top_k: TopK, family_size: float) -> None:
        self._top_k = top_k
        self._scorers = [Scorer(program, family_size) for program in top_k.scores]
        self._threshold = -np.inf
        self._ties_kept = 0

    def apply(self, pairs: Piece) -> Piece:
        """The pairs that may still be among the best. A score of NaN rules no pair out."""
        k, (first, *others) = self._top_k.rows, self._scorers
        scores = first.scores(pairs)
        for scorer in others:
            unknown = np.flatnonzero(np.isnan(scores))
            scores[unknown] = scorer.scores({name: c.take(unknown) for name, c in pairs.items()})
        threshold = self._threshold
        kept = np.flatnonzero(~(scores < _less_rounding(threshold)))  # which keeps NaN
        scores = scores[kept]
        known = scores[~np.isnan(scores)]
        if len(known) >= k:
            threshold = max(threshold, np.partition(known, -k)[-k])
            self._threshold = max(self._threshold, threshold)
        is_kept = ~(scores < _less_rounding(threshold))
        if not self._top_k.keeps_ties:
            ties = np.flatnonzero(scores == threshold)
            is_kept[ties[k + max(0, _MOST_TIES - self._ties_kept) :]] = False
            self._ties_kept += int(np.sum(scores[is_kept] == threshold))
        return {name: column.take(kept[is_kept]) for name, column in pairs.items()}


def _less_rounding(score: float) -> float:
    return score if np.isinf(score) else score - _ROUNDING * max(1, abs(score))


class Scorer:
    """Evaluates a scoring program on pairs. Its first pass is the same for all, and runs once."""

    def __init__(self, program: Program, family_size: float) -> None:
        loaded = load(program)
        setup, self._code = np.split(loaded.code, [loaded.pass_starts[1]])
        self._program, self._registers = program, loaded.registers
        self._registers[_FAMILY_SIZE] = family_size
        _score(setup, self._registers, np.empty((0, 1)), 0, np.empty(1))

    def scores(self, pairs: Piece) -> Array:
        names, scores = self._program.inputs[_FIRST_COLUMN:], np.empty(len(pairs["n11"]))
        inputs = np.array([pairs[name] for name in names], float).reshape(len(names), len(scores))
        _score(self._code, self._registers.copy(), inputs, self._program.outputs["score"], scores)
        return scores


@looping
def _score(code: Array, registers: Array, inputs: Array, output: int, scores: Array) -> None:
    for start in range(0, len(scores), LANES):
        for column in range(len(inputs)):
            copy(inputs[column, start:], registers[_FIRST_COLUMN + column])
        run(code, registers)
        copy(registers[output], scores[start:])
