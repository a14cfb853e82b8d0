"""Runs a program on a few pairs at a time, so that its registers stay in cache."""

import numpy as np

from duckconfirm.counting.kernel.machine import Array, inlined
from duckconfirm.program import Instruction, Op, Program

LANES = 128


def loaded(program: Program) -> tuple[Array, Array, Array]:
    """The instructions, where each pass starts, and registers with a lane for each pair."""
    code = np.array([step for steps in program.passes for step in steps], np.int64)
    starts = np.cumsum([0, *map(len, program.passes)])
    registers = np.repeat(np.array(program.start)[:, None], LANES, axis=1)
    return code.reshape(-1, len(Instruction._fields)), starts, registers


@inlined
def copy(source: Array, target: Array) -> None:
    """As much as fits."""
    for i in range(min(len(source), len(target))):
        target[i] = source[i]


@inlined
def run(code: Array, registers: Array) -> None:
    for step in range(len(code)):
        op, to = code[step, 0], registers[code[step, 1]]
        a, b, c = registers[code[step, 2]], registers[code[step, 3]], registers[code[step, 4]]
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
