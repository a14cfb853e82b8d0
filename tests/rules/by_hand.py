"""Rules by their definitions, over Python sets. A unit is (events, weight, stratum)."""

from collections import defaultdict
from fractions import Fraction
from functools import reduce
from itertools import combinations
from math import inf, log, sqrt

import numpy as np
import pytest
from scipy.stats import hypergeom, norm

from duckconfirm.counting.strata import activity_band


def simpler(premise):
    return [frozenset(part) for size in range(len(premise)) for part in combinations(premise, size)]


def tables(units, premise, y, given=frozenset(), stratum_of=lambda unit, added: None):
    found = defaultdict(lambda: [0, 0, 0, 0])
    for unit in units:
        events, weight, _ = unit
        if given <= events:
            cell = 2 * (not premise <= events) + (y not in events)
            found[stratum_of(unit, premise - given)][cell] += weight
    return found


def table(units, premise, y, given=frozenset()):
    return tables(units, premise, y, given)[None]


def ratio(n11, n10, n01, n00):
    if not n01 + n00:
        return 1
    return Fraction(n11 * (n01 + n00), n01 * (n11 + n10)) if n01 else inf


def tail(strata):
    chances = (
        hypergeom.pmf(np.arange(a + b + 1), a + b + c + d, a + c, a + b)
        for a, b, c, d in strata
        if a + b + c + d
    )
    return reduce(np.convolve, chances)[sum(cells[0] for cells in strata) :].sum()


def risks(strata):
    strata = [cells for cells in strata if sum(cells)]
    return (
        sum(Fraction(a * (c + d), a + b + c + d) for a, b, c, d in strata),
        sum(Fraction(c * (a + b), a + b + c + d) for a, b, c, d in strata),
    )


def pooled_ratio(strata):
    """What rr_adj must equal."""
    with_x, without_x = risks(strata)
    return pytest.approx(float(with_x / without_x)) if without_x else inf if with_x else None


def is_clear(strata):
    """Whether both the CMH test and Greenland and Robins's interval rule out a ratio of 1."""
    (with_x, without_x), z = risks(strata), norm.ppf(0.975)
    variance = spread = 0
    for a, b, c, d in strata:
        if (n := a + b + c + d) > 1:
            variance += (a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1))
            spread += ((a + b) * (c + d) * (a + c) - a * c * n) / (n * n)
    product = with_x * without_x
    is_outside = not product or abs(log(with_x / without_x)) > z * sqrt(spread / product)
    return is_outside and abs(with_x - without_x) > z * sqrt(variance)


def by_stratum(unit, added):
    return unit[2]


def by_activity(counted):
    """Of the events that `counted` picks, less those that the rule adds."""
    return lambda unit, added: (unit[2], activity_band(sum(map(counted, unit[0] - added))))


def possible(xs, ys, max_size, kind=lambda event: event):
    return [
        (frozenset(premise), y)
        for size in range(1, max_size + 1)
        for premise in combinations(sorted(xs), size)
        if len(set(map(kind, premise))) == size
        for y in ys
        if y not in premise
    ]


def jaccard(units, first, second):
    both = sum(weight for events, weight, _ in units if first | second <= events)
    either = sum(weight for events, weight, _ in units if first <= events or second <= events)
    return Fraction(both, either)
