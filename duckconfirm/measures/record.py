"""What the catalogue holds for each measure."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

CELLS = ("n11", "n10", "n01", "n00")
# The digits stand for x, y and c: the table within c, then the table outside it.
TRIPLE_CELLS = tuple(f"{cell}{c}" for c in "10" for cell in CELLS)

GRECO = "Greco, Słowiński and Szczęch (2014)"
HAJEK = "Hajek (2004)"
STANDARD = "standard statistics"
OURS = "duckconfirm"


class Scope(Enum):
    """What a measure is computed from. The first three are also SQL functions."""

    PAIR = "the 2x2 table of two events"
    TRIPLE = "the 2x2x2 table of three events"
    SCALAR = "plain values"
    FAMILY = "all the pairs of a result"
    STRATA = "a 2x2 table for each stratum"
    CANDIDATE = "a 2x2 table for each value of a candidate"
    VARIABLES = "the whole table of two columns"


@dataclass(frozen=True)
class Term:
    """A named SQL expression over the cells and other terms. Dividing by zero gives NULL."""

    name: str
    formula: str
    summed: bool = False  # added up over strata, or over the cells of a larger table
    meaning: str = ""  # for the reference, where the formula would not help a reader


@dataclass(frozen=True)
class Measure:
    """A quantity that users can ask for by name.

    Formulas need no guards: `render` makes 0/0 NULL, any other x/0 a signed infinity,
    and ln(0) minus infinity.
    """

    name: str
    question: str
    formula: str  # SQL; where there is a `function`, words for the reader
    range: str
    source: str
    neutral: float | None = None  # returned whenever det = 0, which covers every empty margin
    aliases: tuple[str, ...] = ()
    note: str = ""
    scope: Scope = Scope.PAIR
    type: Literal["DOUBLE", "BIGINT", "BOOLEAN", "STRING"] = "DOUBLE"
    undefined: str = "n = 0"  # the result is NULL where this holds
    assumes_independence: bool = False  # of the things counted, as tests and intervals do
    function: Callable[..., Any] | None = None  # NumPy arrays of `inputs` in, one array out
    inputs: tuple[str, ...] = CELLS
    list_inputs: tuple[str, ...] = ()
    requires: tuple[str, str] | None = None  # a condition on the inputs, and the same in words
    column: str = ""  # its name in a result, where that differs


@dataclass(frozen=True)
class Family:
    """Measures that share a heading in the reference, with the terms that only they need."""

    title: str
    about: str
    measures: tuple[Measure, ...]
    terms: tuple[Term, ...] = ()
