"""Polynomials in named counts, so that a sum over units can be taken term by term.

>>> a, b = Polynomial.of("a"), Polynomial.of("b")
>>> ((a - b) * (a + b)).terms
{('a', 'a'): 1, ('b', 'b'): -1}
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product

Monomial = tuple[str, ...]


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        totals: Counter[Monomial] = Counter()
        for factors, times in terms:
            totals[tuple(sorted(factors))] += times
        self.terms = {factors: times for factors, times in totals.items() if times}

    @staticmethod
    def of(*factors: str) -> Polynomial:
        return Polynomial([(factors, 1)])

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + Polynomial((factors, -times) for factors, times in other.terms.items())

    def __mul__(self, other: Polynomial) -> Polynomial:
        pairs = product(self.terms.items(), other.terms.items())
        return Polynomial((a + b, m * n) for (a, m), (b, n) in pairs)

    def written(self, value_of: Callable[[Monomial], str]) -> str:
        """
        >>> (Polynomial([(("a",), 2)]) - Polynomial.of("a", "b")).written("_".join)
        '2 * a - a_b'
        """
        return " ".join(
            f"{'+' if n > 0 else '-'} {f'{abs(n)} * ' * (abs(n) > 1)}{value_of(factors)}"
            for factors, n in self.terms.items()
        ).removeprefix("+ ")
