"""Drops pairs, as they are counted, that cannot be among the top rows. SQL ranks the rest."""

import numpy as np

from duckconfirm.counting.kernel.machine import Array, looping
from duckconfirm.counting.kernel.running import LANES, copy, loaded, run
from duckconfirm.program import Program, Shortlist

_ROUNDING = 1e-7  # far more than our scores and SQL's can differ by


class TopRows:
    """Threads may share one."""

    def __init__(self, shortlist: Shortlist) -> None:
        self._program, self._rows = shortlist
        self._floor = -np.inf  # enough pairs are known to score more

    def among(self, pairs: dict[str, Array]) -> dict[str, Array]:
        scores = scores_of(self._program, pairs)
        kept = np.flatnonzero(~(scores < self._floor))  # which keeps NaN
        scores = scores[kept]
        sure = scores[np.isfinite(scores)]
        if len(sure) >= self._rows:
            last = np.partition(sure, -self._rows)[-self._rows]
            self._floor = max(self._floor, last - _ROUNDING * max(1, abs(last)))
            kept = kept[~(scores < self._floor)]
        return {name: column.take(kept) for name, column in pairs.items()}


def scores_of(program: Program, pairs: dict[str, Array]) -> Array:
    code, _, registers = loaded(program)
    inputs, scores = (
        np.array([pairs[name] for name in program.inputs], float),
        np.empty(len(pairs["n11"])),
    )
    _score(
        code,
        registers,
        inputs.reshape(len(program.inputs), len(scores)),
        program.outputs["score"],
        scores,
    )
    return scores


@looping
def _score(code: Array, registers: Array, inputs: Array, output: int, scores: Array) -> None:
    for start in range(0, len(scores), LANES):
        for column in range(len(inputs)):
            copy(inputs[column, start:], registers[column])
        run(code, registers)
        copy(registers[output], scores[start:])
