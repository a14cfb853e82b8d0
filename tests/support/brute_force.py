"""CONFIRM's counts by plain loops over rows, written from the interface's description alone."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product
from math import exp, sqrt
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)
CELLS = ("n11", "n10", "n01", "n00")


def cells(row):
    return tuple(row[cell] for cell in CELLS)


def table_of(observations):
    """The four cells, from an (x, y) pair of truths for each thing counted."""
    counts = Counter(observations)
    return tuple(counts[key] for key in product((True, False), repeat=2))


def grouped(rows, columns):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def units_of(rows, per):
    return [own for unit, own in grouped(rows, per).items() if None not in unit]


def values_of(rows, column):
    return {row[column] for row in rows} - {None}


def banded(count):
    """The upper end of the count's band. Above 32, each band ends a tenth after the last."""
    end = Fraction(min(count, 32))
    while end < count:
        end *= Fraction(11, 10)
    return end


def unit_strata(rows, x, y, per, *, adjust=(), activity=False, versus=None):
    """For each pair of values in one group, its table in each stratum."""
    units = units_of(rows, per)
    kept = [row for unit in units for row in unit]
    held = [(values_of(u, x), values_of(u, y), tuple(u[0][c] for c in adjust)) for u in units]
    found = {}
    for a, b in product(values_of(kept, x) - {versus}, values_of(kept, y)):
        if x == y and a == b:
            continue
        strata = defaultdict(list)
        for xs, ys, stratum in held:
            if versus is None or (a in xs) != (versus in xs):
                others = ys - {a, versus} if x == y else ys
                strata[stratum, activity and banded(len(others))].append((a in xs, b in ys))
        found[a, b] = [table_of(stratum) for stratum in strata.values()]
    return found


def row_strata(rows, x, a, y, b, *, adjust=(), versus=None):
    """One pair's table in each stratum, over the rows where both columns are known."""
    known = [row for row in rows if row[x] is not None and row[y] is not None]
    compared = [row for row in known if versus is None or row[x] in (a, versus)]
    return [
        table_of((row[x] == a, row[y] == b) for row in stratum)
        for stratum in grouped(compared, adjust).values()
    ]


def total(strata):
    return tuple(sum(table[cell] for table in strata) for cell in range(4))


def mantel_haenszel(strata):
    """rr_adj and its Greenland-Robins limits, as the textbooks print them."""
    usable = [(a, b, c, d) for a, b, c, d in strata if (a + b) * (c + d)]
    if not usable:
        return None, None, None
    top = sum(Fraction(a * (c + d), a + b + c + d) for a, b, c, d in usable)
    bottom = sum(Fraction(c * (a + b), a + b + c + d) for a, b, c, d in usable)
    if not top * bottom:
        return 1.0 if top == bottom else float("inf") if top else 0.0, None, None
    spread = sum(
        Fraction((a + b) * (c + d) * (a + c) - a * c * (a + b + c + d), (a + b + c + d) ** 2)
        for a, b, c, d in usable
    )
    ratio, error = float(top / bottom), sqrt(spread / (top * bottom))
    return (
        (ratio, ratio * exp(-Z * error), ratio * exp(Z * error)) if error else (ratio, None, None)
    )


def moment_tables(rows, x, a, y, b, per, within, *, ties=False, versus=None):
    """One pair's table in each unit of one group, in time order. Rows have a `time`."""
    units = units_of(rows, per)
    last = max(values_of([row for unit in units for row in unit], "time"))
    tables = []
    for unit in units:
        timed = [row for row in unit if row["time"] is not None]
        moments = {(row["time"], row[x]) for row in timed if row[x] is not None}
        outcomes = {(row["time"], row[x]) for row in timed if row[y] == b}
        is_left_out = versus is not None and {a, versus} <= {value for _, value in moments}
        observations = []
        for moment in moments:
            time, value = moment
            in_baseline = moment not in outcomes and versus in (None, value)
            if time + within <= last and not is_left_out and (value == a or in_baseline):
                followed = any(
                    time < later <= time + within or (ties and later == time and other != value)
                    for later, other in outcomes
                )
                observations.append((value == a, followed))
        tables.append(table_of(observations))
    return tables


def clustered_limits(tables):
    """The interval of rr from each unit's table, or None where a risk is zero."""
    n11, n10, n01, n00 = total(tables)
    if not n11 * n01 or len(tables) < 2:
        return None
    p, q = Fraction(n11, n11 + n10), Fraction(n01, n01 + n00)
    squares = sum(((a - p * (a + b)) / n11 - (c - q * (c + d)) / n01) ** 2 for a, b, c, d in tables)
    error = sqrt(Fraction(len(tables), len(tables) - 1) * squares)
    return float(p / q) * exp(-Z * error), float(p / q) * exp(Z * error)


def mover_limits(n11, n10, n01, n00):
    """The default interval of rr, where neither risk is zero."""

    def wilson(hits, size):
        centre, reach = hits + Z**2 / 2, Z * sqrt(hits * (size - hits) / size + Z**2 / 4)
        return hits / size, (centre - reach) / (size + Z**2), (centre + reach) / (size + Z**2)

    def lower(first, second):
        (p, low, _), (q, _, high) = first, second
        a = low * (2 * p - low)
        return a / (p * q + sqrt(a * (high - q) ** 2 + q**2 * (p - low) ** 2))

    arms = wilson(n11, n11 + n10), wilson(n01, n01 + n00)
    return lower(*arms), 1 / lower(*reversed(arms))


def safe_ratio(table, pairs, level=0.95):
    """rr_safe: the textbook MOVER interval, with Paulson's limits, at a Bonferroni level."""
    z = -NormalDist().inv_cdf((1 - level) / (2 * pairs))

    def lower(k, n):
        if k == 0:
            return 0
        b = n - k + 1
        s, r = 1 / (9 * k), 1 / (9 * b)
        root = sqrt(max(0, (1 - s) ** 2 * r + (1 - r) ** 2 * s - z * z * r * s))
        t = max(0, (1 - s) ** 2 - z * z * s) / ((1 - s) * (1 - r) + z * root)
        return k * t**3 / (k * t**3 + b)

    def floor(hits, misses, other_hits, other_misses):
        if not hits or not other_misses or not (low := lower(hits, hits + misses)):
            return 1
        p, q = hits / (hits + misses), other_hits / (other_hits + other_misses)
        high = 1 - lower(other_misses, other_hits + other_misses)
        a, c = high * (2 * q - high), low * (2 * p - low)
        return max(1, (p * q - sqrt((p * q) ** 2 - a * c)) / a)

    return floor(*table) / floor(*table[2:], *table[:2])
