"""Formulas as instructions on numbered registers, for the kernel to run on many pairs at once."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple


class Op(IntEnum):
    """On doubles. NaN stands for NULL, and 0 and 1 for false and true."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    POWER = auto()
    ABS = auto()
    SIGN = auto()
    SQRT = auto()
    EXP = auto()
    LN = auto()
    GREATEST = auto()
    LEAST = auto()
    COALESCE = auto()
    EQUAL = auto()
    GREATER = auto()
    AT_LEAST = auto()
    IF = auto()  # the second operand if the first holds, or else the third
    ACCUMULATE = auto()  # adds to the target, and skips NULL as SQL's sum does


class Instruction(NamedTuple):
    op: Op
    target: int
    first: int
    second: int = 0
    third: int = 0


@dataclass(frozen=True)
class Program:
    """With strata, each pass is run once for each stratum before the next pass starts."""

    inputs: tuple[str, ...]  # in the first registers
    start: tuple[float, ...]  # each register's first value
    passes: tuple[tuple[Instruction, ...], ...]
    outputs: dict[str, int]


class TopK(NamedTuple):
    """Only the pairs with the highest scores are wanted. A score of NaN rules no pair out."""

    scores: tuple[Program, ...]  # each is run where those before it gave NaN
    rows: int
    keeps_ties: bool  # because the ORDER BY goes on to tell them apart


class Discoveries(NamedTuple):
    """Only the pairs with a q-value of at most `rate` are wanted."""

    p_floor: Program  # never above the pair's p-value
    rate: float
