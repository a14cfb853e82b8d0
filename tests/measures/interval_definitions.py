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


INTERVALS = {
    "rr": cache(mover),
    "rr_wald": cache(wald(rr, se_log_rr)),
    "odds_ratio": cache(wald(odds_ratio, se_log_or)),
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
