"""Each interval in its textbook form, which subtracts freely as it has 80 digits to spend."""

from functools import cache
from math import inf

from tests.measures.definitions import odds_ratio, rr, se_log_or, se_log_rr
from tests.measures.exact import mp, or_none, real


@cache
def normal_quantile(level):
    return mp.sqrt(2) * mp.erfinv(mp.mpf(level))


@cache
def wilson(hits, trials, level):
    """The risks at which the score test is on the point of rejecting."""
    if trials == 0:
        return 0, 1
    z = normal_quantile(level)
    centre = hits + z**2 / 2
    reach = z * mp.sqrt(mp.mpf(hits) * (trials - hits) / trials + z**2 / 4)
    low, high = ((centre + side * reach) / (trials + z**2) for side in (-1, 1))
    return low if hits else 0, high if hits < trials else 1


def arms(P, level):
    return [(real(P(f"y|{x}")), *wilson(P.count(x + "y"), P.count(x), level)) for x in "xX"]


def mover(P, level):
    if P("x") in (0, 1):
        return 0, inf
    (p, l1, u1), (q, l2, u2) = arms(P, level)

    def root(side, p_limit, q_limit):
        a, c = q_limit * (2 * q - q_limit), p_limit * (2 * p - p_limit)
        return (p * q + side * mp.sqrt((p * q) ** 2 - a * c)) / a

    return root(-1, l1, u2) if p else 0, root(1, u1, l2) if q else inf


def newcombe(P, level):
    if P("x") in (0, 1):
        return -1, 1
    (p, l1, u1), (q, l2, u2) = arms(P, level)
    return p - q - mp.hypot(p - l1, u2 - q), p - q + mp.hypot(u1 - p, q - l2)


def wald(estimate, standard_error):
    def interval(P, level):
        error = or_none(standard_error, P)
        if error in (None, inf):
            return 0, inf
        factor = mp.exp(normal_quantile(level) * error)
        return real(estimate(P)) / factor, real(estimate(P)) * factor

    return interval


def paulson_odds(hits, misses, z):
    """The lower limit of the odds at which Paulson's normal deviate of the F ratio equals z."""
    s, r = 1 / mp.mpf(9 * hits), 1 / mp.mpf(9 * (misses + 1))
    a, b, c = (1 - r) ** 2 - z**2 * r, (1 - s) * (1 - r), (1 - s) ** 2 - z**2 * s
    return (c / (b + mp.sqrt(b * b - a * c))) ** 3 * hits / (misses + 1) if c > 0 else mp.mpf(0)


def odds_ratio_limits(P, level):
    """Woolf's, or with an empty cell MOVER's for a ratio whose denominator is 0."""

    def floor(a, b, c, d):
        first, second = (paulson_odds(*arm, normal_quantile(level)) for arm in ((a, b), (d, c)))
        if not b + c:
            return first * second
        odds, low, other = (mp.mpf(a) / b, first, second) if b else (mp.mpf(d) / c, second, first)
        return other * mp.sqrt(odds**2 - (odds - low) ** 2)

    a, b, c, d = map(P.count, ("xy", "xY", "Xy", "XY"))
    if a * b * c * d or not a * d + b * c:
        return wald(odds_ratio, se_log_or)(P, level)
    if a * d:
        return floor(a, b, c, d), inf
    return 0, 1 / floor(b, a, d, c) if floor(b, a, d, c) else inf


INTERVALS = {
    "rr": cache(mover),
    "rr_wald": cache(wald(rr, se_log_rr)),
    "odds_ratio": cache(odds_ratio_limits),
    "risk_diff": cache(newcombe),
    "confidence": lambda P, level: wilson(P.count("xy"), P.count("x"), level),
}


def limits(level):
    """The definition of each end of each interval, by name. The level is a decimal in text."""
    return {
        f"{name}_{end}": lambda P, interval=interval, side=side: interval(P, level)[side]
        for name, interval in INTERVALS.items()
        for side, end in enumerate(("lower", "upper"))
    }
