"""Arithmetic that gives SQL for symbols and a number for numbers.

A rule that both SQL and the kernel need is then written once, as a Python function.

>>> def rule(n):
...     return greatest(5, ceil(n / 2.0 - (n - 7)))
>>> rule(3), str(rule(Symbol("n")))
(6, 'greatest(5, ceil(n / 2.0e0 - (n - 7)))')
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_SUM, _PRODUCT, _ATOM = range(3)


def double(value: float) -> str:
    """A literal that both engines read as DOUBLE, not DECIMAL.

    >>> double(0.5), double(1e-15)
    ('0.5e0', '1e-15')
    """
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


@dataclass(frozen=True)
class Symbol:
    """A column or a call. Adding zero to it, or multiplying it by zero, leaves no trace."""

    text: str
    binding: int = _ATOM

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: Any) -> Any:
        return _operation(self, "+", other, _SUM) if other else self

    def __radd__(self, other: Any) -> Any:
        return _operation(other, "+", self, _SUM) if other else self

    def __sub__(self, other: Any) -> Any:
        return _operation(self, "-", other, _SUM) if other else self

    def __rsub__(self, other: Any) -> Any:
        return _operation(other, "-", self, _SUM)

    def __mul__(self, other: Any) -> Any:
        return _operation(self, "*", other, _PRODUCT) if other else 0

    def __rmul__(self, other: Any) -> Any:
        return _operation(other, "*", self, _PRODUCT) if other else 0

    def __truediv__(self, other: Any) -> Any:
        return _operation(self, "/", other, _PRODUCT)


def _written(value: Any, least_binding: int = _SUM) -> str:
    if isinstance(value, Symbol):
        return value.text if value.binding >= least_binding else f"({value.text})"
    return double(value) if isinstance(value, float) else str(value)


def _operation(left: Any, operator: str, right: Any, binding: int) -> Symbol:
    return Symbol(f"{_written(left, binding)} {operator} {_written(right, binding + 1)}", binding)


def _function(name: str, of_numbers: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        if not any(isinstance(argument, Symbol) for argument in arguments):
            return of_numbers(*arguments)
        return Symbol(f"{name}({', '.join(map(_written, arguments))})")

    return call


ceil, cbrt, ln = (
    _function("ceil", math.ceil),
    _function("cbrt", math.cbrt),
    _function("ln", math.log),
)
least, greatest = _function("least", min), _function("greatest", max)
