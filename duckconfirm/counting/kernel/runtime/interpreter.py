"""A vectorised register machine that evaluates a `Program`, such as a measure's formula.

Each register holds one value for each of `LANES` pairs. That is enough to spread the cost of
decoding an instruction, and few enough for all the registers to stay in cache.
"""

from typing import NamedTuple

import numpy as np

from duckconfirm.counting.kernel.runtime.jit import Array, inlined
from duckconfirm.program import Instruction, Op, Program

LANES = 128
# The columns of `code`, which are the fields of `Instruction`.
_OP, _TARGET, _FIRST, _SECOND, _THIRD = range(len(Instruction._fields))


class LoadedProgram(NamedTuple):
    """A program in the form that compiled code takes. Running it changes its registers."""

    code: Array  # a row for each instruction
    pass_starts: Array  # the first instruction of each pass, and the end
    registers: Array  # by register and lane


def load(program: Program) -> LoadedProgram:
    code = np.array([step for steps in program.passes for step in steps], np.int64)
    return LoadedProgram(
        code=code.reshape(-1, len(Instruction._fields)),
        pass_starts=np.cumsum([0, *map(len, program.passes)]),
        registers=np.repeat(np.array(program.start)[:, None], LANES, axis=1),
    )


@inlined
def copy(source: Array, target: Array) -> None:
    """Copy as much as fits, into or out of a register."""
    for i in range(min(len(source), len(target))):
        target[i] = source[i]


@inlined
def clear_sums(code: Array, registers: Array) -> None:
    """Zero the registers that the code accumulates into."""
    for step in range(len(code)):
        if code[step, _OP] == Op.ACCUMULATE:
            registers[code[step, _TARGET]] = 0


@inlined
def run(code: Array, registers: Array) -> None:
    """Execute each instruction on all lanes."""
    for step in range(len(code)):
        op, to = code[step, _OP], registers[code[step, _TARGET]]
        a, b = registers[code[step, _FIRST]], registers[code[step, _SECOND]]
        c = registers[code[step, _THIRD]]
        if op == Op.MULTIPLY:
            for i in range(len(to)):
                to[i] = a[i] * b[i]
        elif op == Op.ADD:
            for i in range(len(to)):
                to[i] = a[i] + b[i]
        elif op == Op.DIVIDE:
            for i in range(len(to)):
                to[i] = a[i] / b[i]
        elif op == Op.IF:
            for i in range(len(to)):
                chosen, other = b[i], c[i]
                to[i] = chosen if abs(a[i]) > 0 else other
        elif op == Op.ACCUMULATE:
            for i in range(len(to)):
                to[i] += 0 if np.isnan(a[i]) else a[i]
        elif op == Op.SUBTRACT:
            for i in range(len(to)):
                to[i] = a[i] - b[i]
        elif op == Op.EQUAL:
            for i in range(len(to)):
                to[i] = a[i] == b[i]
        elif op == Op.GREATER:
            for i in range(len(to)):
                to[i] = a[i] > b[i]
        elif op == Op.AT_LEAST:
            for i in range(len(to)):
                to[i] = a[i] >= b[i]
        elif op == Op.SQRT:
            for i in range(len(to)):
                to[i] = np.sqrt(a[i])
        elif op == Op.SIGN:
            for i in range(len(to)):
                to[i] = np.sign(a[i])
        elif op == Op.ABS:
            for i in range(len(to)):
                to[i] = abs(a[i])
        elif op == Op.GREATEST:
            for i in range(len(to)):
                to[i] = np.fmax(a[i], b[i])
        elif op == Op.LEAST:
            for i in range(len(to)):
                to[i] = np.fmin(a[i], b[i])
        elif op == Op.COALESCE:
            for i in range(len(to)):
                to[i] = b[i] if np.isnan(a[i]) else a[i]
        elif op == Op.POWER:
            for i in range(len(to)):
                to[i] = a[i] ** b[i]
        elif op == Op.EXP:
            for i in range(len(to)):
                to[i] = np.exp(a[i])
        elif op == Op.LN:
            for i in range(len(to)):
                to[i] = np.log(a[i])


@inlined
def pool_lanes(
    tables: Array, start: int, program: LoadedProgram, outputs: Array, sums: Array
) -> None:
    """Run a pooling program on tables by stratum, cell and row, for a lane's worth of rows."""
    code, pass_starts, registers = program
    clear_sums(code, registers)
    for number in range(len(pass_starts) - 1):
        for stratum in range(len(tables)):
            for cell in range(4):
                copy(tables[stratum, cell, start:], registers[cell])
            run(code[pass_starts[number] : pass_starts[number + 1]], registers)
    for output in range(len(outputs)):
        copy(registers[outputs[output]], sums[output])
