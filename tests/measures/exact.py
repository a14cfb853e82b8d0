"""Arithmetic for the references: exact fractions, and 80 digits where those cannot serve."""

from fractions import Fraction
from functools import cache
from math import inf

import mpmath

mp = mpmath.mp.clone()
mp.dps = 80


class Undefined(Exception):
    """The quantity is 0/0, or is conditional on an event that never occurs."""


def or_none(definition, *arguments):
    try:
        return definition(*arguments)
    except Undefined:
        return None


def real(value):
    if isinstance(value, Fraction):
        return mp.mpf(value.numerator) / value.denominator
    return mp.mpf(value)


def over(top, bottom):
    if bottom != 0:
        return Fraction(top, bottom) if isinstance(top, int) else top / bottom
    if top == 0:
        raise Undefined
    return inf if top > 0 else -inf


@cache
def ln(value):
    return mp.log(real(value))


@cache
def sqrt(value):
    return mp.sqrt(real(value))


def sign(value):
    return (value > 0) - (value < 0)


def contrast(a, b):
    """Kemeny's form of the ratio a / b."""
    return over(a - b, a + b)


class Distribution:
    """The probabilities of a table. In an event, x means that x holds and X that it does not.

    So `P("y|X")` is the chance of y given not x, and `P("xy")` that of both.
    """

    def __init__(self, cells):
        outcomes = ["xy", "xY", "Xy", "XY"]
        if len(cells) == 8:
            outcomes = [outcome + c for c in "cC" for outcome in outcomes]
        self.cells = cells
        self.counts = dict(zip(outcomes, cells, strict=True))
        self.n = sum(cells)
        self._known = {}

    def count(self, event):
        return sum(n for outcome, n in self.counts.items() if set(event) <= set(outcome))

    def __call__(self, event):
        if event not in self._known:
            what, _, given = event.partition("|")
            self._known[event] = over(self.count(what + given), self.count(given))
        return self._known[event]
