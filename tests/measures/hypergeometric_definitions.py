"""The exact tests by plain summation: in fractions, or for huge tables in 128-bit fixed point."""

from bisect import bisect_left
from fractions import Fraction
from functools import cache
from itertools import accumulate
from math import comb

from tests.measures.exact import mp, over


@cache
def chances(x1, y1, n):
    """The distribution of n11 given the margins."""
    ways = {k: comb(x1, k) * comb(n - x1, y1 - k) for k in range(min(x1, y1) + 1)}
    return {k: Fraction(count, comb(n, y1)) for k, count in ways.items()}


def _of_chances(definition):
    return lambda P: definition(P.count("xy"), chances(P.count("x"), P.count("y"), P.n))


def _quantile(chance):
    return next(k for k, total in enumerate(accumulate(chance.values())) if 100 * total >= 99)


EXACT_TESTS = {
    name: _of_chances(definition)
    for name, definition in {
        "fisher_p": lambda seen, chance: sum(p for p in chance.values() if p <= chance[seen]),
        "fisher_p_greater": lambda seen, chance: sum(p for k, p in chance.items() if k >= seen),
        "hyper_confidence": lambda seen, chance: sum(p for k, p in chance.items() if k < seen),
        "hyper_lift": lambda seen, chance: over(seen, _quantile(chance)),
    }.items()
}


class HugeTable:
    def __init__(self, n11, n10, n01, n00):
        self.seen, self.x1, self.y1, self.n = n11, n11 + n10, n11 + n01, n11 + n10 + n01 + n00
        self.least, self.most = max(0, n11 - n00), min(self.x1, self.y1)
        self.mode = (self.x1 + 1) * (self.y1 + 1) // (self.n + 2)

    def cells(self, k):
        return k, self.x1 - k, self.y1 - k, self.n - self.x1 - self.y1 + k

    def chance(self, k):
        margins = (self.x1, self.n - self.x1, self.y1, self.n - self.y1)
        above, below = (
            sum(mp.loggamma(count + 1) for count in counts)
            for counts in (margins, (self.n, *self.cells(k)))
        )
        return mp.exp(above - below)

    def tail(self, start, direction):
        """The chance of `start` or beyond, going away from the mode."""
        if not self.least <= start <= self.most:
            return 0
        n11, n10, n01, n00 = self.cells(start)
        rising, falling = ((n11, n00), (n10, n01))[::direction]
        total, term, step = 0, 2**128, 0
        while term > 2**70:
            total += term
            term *= (falling[0] - step) * (falling[1] - step)
            step += 1
            term //= (rising[0] + step) * (rising[1] + step)
        return self.chance(start) * total / 2**128

    def at_least(self, k):
        return self.tail(k, 1) if k > self.mode else 1 - self.tail(k - 1, -1)

    def fewer(self, k):
        return 1 - self.tail(k, 1) if k > self.mode else self.tail(k - 1, -1)

    def two_sided(self):
        bar = self.chance(self.seen) * (1 + mp.mpf("1e-40"))
        sides = (range(self.mode, self.most + 1), range(self.mode - 1, self.least - 1, -1))
        total = 0
        for side in sides:
            first = bisect_left(side, True, key=lambda k: self.chance(k) <= bar)
            total += self.tail(side.start + first * side.step, side.step)
        return total
