"""Drops pairs, as they are counted, that cannot be among the top rows. SQL ranks the rest."""

import numpy as np

from duckconfirm.counting.kernel.machine import Array, looping
from duckconfirm.counting.kernel.running import LANES, copy, loaded, run
from duckconfirm.program import Program, Shortlist

_ROUNDING = 1e-7  # far more than our scores and SQL's can differ by
_MOST_TIES = 10_000  # kept, so that SQL can choose among them repeatably


class TopRows:
    """Threads may share one."""

    def __init__(self, shortlist: Shortlist, family_size: float) -> None:
        self._shortlist = shortlist
        self._scorers = [Scorer(program, family_size) for program in shortlist.scores]
        self._floor = -np.inf  # enough pairs are known to score this much
        self._kept = 0

    def among(self, pairs: dict[str, Array]) -> dict[str, Array]:
        rows, (first, *others) = self._shortlist.rows, self._scorers
        scores = first.scores(pairs)
        for scorer in others:
            unknown = np.flatnonzero(np.isnan(scores))
            scores[unknown] = scorer.scores({name: c.take(unknown) for name, c in pairs.items()})
        earlier = self._floor
        kept = np.flatnonzero(~(scores < _less_rounding(earlier)))  # which keeps NaN
        scores = scores[kept]
        floor, sure = earlier, scores[~np.isnan(scores)]
        if len(sure) >= rows:
            floor = max(floor, np.partition(sure, -rows)[-rows])
            self._floor = max(self._floor, floor)
        is_kept = ~(scores < _less_rounding(floor))
        if not self._shortlist.keeps_ties:
            is_kept[np.flatnonzero(scores == floor)[rows + max(0, _MOST_TIES - self._kept) :]] = (
                False
            )
            self._kept += int(np.sum(scores[is_kept] == floor))
        return {name: column.take(kept[is_kept]) for name, column in pairs.items()}


def _less_rounding(score: float) -> float:
    return score if np.isinf(score) else score - _ROUNDING * max(1, abs(score))


class Scorer:
    def __init__(self, program: Program, family_size: float) -> None:
        code, starts, self._registers = loaded(program)
        self._program, self._code = program, code[starts[1] :]
        self._registers[0] = family_size
        _score(code[: starts[1]], self._registers, np.empty((0, 1)), 0, np.empty(1))

    def scores(self, pairs: dict[str, Array]) -> Array:
        names, scores = self._program.inputs[1:], np.empty(len(pairs["n11"]))
        inputs = np.array([pairs[name] for name in names], float).reshape(len(names), len(scores))
        _score(self._code, self._registers.copy(), inputs, self._program.outputs["score"], scores)
        return scores


@looping
def _score(code: Array, registers: Array, inputs: Array, output: int, scores: Array) -> None:
    for start in range(0, len(scores), LANES):
        for column in range(len(inputs)):
            copy(inputs[column, start:], registers[column + 1])
        run(code, registers)
        copy(registers[output], scores[start:])
