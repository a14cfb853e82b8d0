"""Each measure of two events from its definition in probabilities, apart from the catalogue."""

from fractions import Fraction
from functools import cache
from math import inf

from tests.measures.exact import (
    Distribution,
    Undefined,
    contrast,
    ln,
    mp,
    or_none,
    over,
    real,
    sign,
    sqrt,
)

HALF = Fraction(1, 2)
CELL_EVENTS = ("xy", "xY", "Xy", "XY")


def covariance(P):
    return P("xy") - P("x") * P("y")


def rr(P):
    return over(P("y|x"), P("y|X"))


def lift(P):
    return P("y|x") / P("y")


def odds_ratio(P):
    return over(P("y|x") * P("Y|X"), P("Y|x") * P("y|X"))


def z(P):
    return 1 - P("Y|x") / P("Y") if covariance(P) > 0 else P("y|x") / P("y") - 1


def a(P):
    if covariance(P) > 0:
        return (P("x|y") - P("x")) / P("X")
    return (P("y") - P("y|X")) / P("Y")


def c1(P, alpha=HALF):
    if P("y|x") in (0, 1):
        return (alpha if P("y|x") else -alpha) + (1 - alpha) * a(P)
    return alpha * z(P)


def c2(P, alpha=HALF):
    if P("y|X") in (0, 1):
        return (-alpha if P("y|X") else alpha) + (1 - alpha) * z(P)
    return alpha * a(P)


def chi2(P, correction=0):
    expected = {cell: P.n * P(cell[0]) * P(cell[1]) for cell in CELL_EVENTS}
    return sum(max(0, abs(P.count(c) - e) - correction) ** 2 / e for c, e in expected.items())


def gini_gain(P):
    after = sum(P(x) * (P(f"y|{x}") ** 2 + P(f"Y|{x}") ** 2) for x in "xX")
    return after - P("y") ** 2 - P("Y") ** 2


def kappa(P):
    chance = P("x") * P("y") + P("X") * P("Y")
    return (P("xy") + P("XY") - chance) / (1 - chance)


def gk_lambda(P):
    blind = 1 - max(P("y"), P("Y"))
    informed = 1 - sum(max(P(x + "y"), P(x + "Y")) for x in "xX")
    return (blind - informed) / blind


def rld(P):
    if covariance(P) > 0:
        return covariance(P) / min(P("x") * P("Y"), P("X") * P("y"))
    return -covariance(P) / min(P("x") * P("y"), P("X") * P("Y"))


def e_value(P):
    r = max(rr(P), over(P("y|X"), P("y|x")))
    return real(r) + sqrt(r * (r - 1))


def ic(P):
    return ln((P.count("xy") + HALF) / (P.n * P("x") * P("y") + HALF)) / ln(2)


def ic_lower(P):
    shrunk = real(P.count("xy") + HALF)
    return ic(P) - mp.mpf("3.3") / sqrt(shrunk) - 2 / sqrt(shrunk) ** 3


def importance(P):
    with_x, without = (Fraction(P.count(x + "y") + 1, P.count(x) + 2) for x in "xX")
    return ln(with_x / without) / ln(10)


def poisson_score(P, cell):
    expected = P.n * P(cell[0]) * P(cell[1])
    return real(P.count(cell) - expected) / sqrt(expected)


# By neutral value. The definition applies only to dependent events.
ASSOCIATIONS = {
    0: {
        "confirm_sign": lambda P: sign(covariance(P)),
        "confirm_d": lambda P: P("y|x") - P("y"),
        "confirm_m": lambda P: P("x|y") - P("x"),
        "risk_diff": lambda P: P("y|x") - P("y|X"),
        "confirm_n": lambda P: P("x|y") - P("x|Y"),
        "carnap_c": covariance,
        "confirm_f": lambda P: contrast(P("x|y"), P("x|Y")),
        "kemeny_f": lambda P: contrast(P("y|x"), P("y|X")),
        "kemeny_f_neg": lambda P: contrast(P("X|Y"), P("X|y")),
        "confirm_z": z,
        "confirm_a": a,
        "confirm_c1": c1,
        "confirm_c2": c2,
        "confirm_c3": lambda P: sign(covariance(P)) * a(P) * z(P),
        "confirm_c4": lambda P: min(a(P), z(P), key=abs),
        "popper_c": lambda P: (P("y|x") - P("y")) / (P("y|x") + P("y") - P("xy")),
        "weight_of_evidence": lambda P: ln(over(P("x|y"), P("x|Y"))),
        "log_rr": lambda P: ln(rr(P)),
        "excess_rr": lambda P: rr(P) - 1,
        "prevented_fraction": lambda P: 1 - rr(P),
        "attributable_fraction": lambda P: 1 - over(P("y|X"), P("y|x")),
        "sheps_rds": lambda P: over(P("y|x") - P("y|X"), P("Y|X")),
        "population_af": lambda P: (P("y") - P("y|X")) / P("y"),
        "pmi": lambda P: ln(lift(P)),
        "lift_kemeny": lambda P: contrast(lift(P), 1),
        "lift_excess": lambda P: over(lift(P) - 1, min(lift(P), 1)),
        "conv1": lambda P: contrast(P("Y"), P("Y|x")),
        "cofa1": lambda P: contrast(P("y"), P("y|X")),
        "inh1": lambda P: contrast(P("y|X"), P("y")),
        "phi": lambda P: real(covariance(P)) / sqrt(P("x") * P("X") * P("y") * P("Y")),
        "phi2": lambda P: chi2(P) / P.n,
        "yule_y": lambda P: contrast(sqrt(P("xy") * P("XY")), sqrt(P("xY") * P("Xy"))),
        "yule_q": lambda P: contrast(P("xy") * P("XY"), P("xY") * P("Xy")),
        "chi2": chi2,
        "chi2_yates": lambda P: chi2(P, HALF),
        "contingency_coef": lambda P: sqrt(chi2(P) / (chi2(P) + P.n)),
        "gini_gain": gini_gain,
        "kappa": kappa,
        "certainty": lambda P: (P("y|x") - P("y")) / P("Y"),
        "zhang": lambda P: (P("y|x") - P("y|X")) / max(P("y|x"), P("y|X")),
        "lerman": lambda P: poisson_score(P, "xy"),
        "implication_index": lambda P: poisson_score(P, "xY"),
        "varying_liaison": lambda P: lift(P) - 1,
        "gk_lambda": gk_lambda,
        "j_measure": lambda P: sum(
            real(P("x" + y)) * ln(P(f"{y}|x") / P(y)) for y in "yY" if P("x" + y)
        ),
        "rld": rld,
        "ic": ic,
    },
    1: {
        "rr": rr,
        "lr_pos": lambda P: over(P("x|y"), P("x|Y")),
        "lr_neg": lambda P: over(P("X|y"), P("X|Y")),
        "lr_neg_inv": lambda P: over(P("X|Y"), P("X|y")),
        "odds_ratio": odds_ratio,
        "good_sufficiency": lambda P: over(P("Y|X"), P("Y|x")),
        "win_ratio": lambda P: over(P("Y|x"), P("Y|X")),
        "lift": lift,
        "conviction": lambda P: over(P("Y"), P("Y|x")),
        "cofa0": lambda P: over(P("y"), P("y|X")),
        "conv2": lambda P: (1 - P("xY")) / (1 - P("x") * P("Y")),
        "inh0": lambda P: P("y|X") / P("y"),
        "e_value": e_value,
    },
    HALF: {
        "kemeny_f0": lambda P: P("y|x") / (P("y|x") + P("y|X")),
        "conv3": lambda P: P("Y") / (P("Y") + P("Y|x")),
    },
    inf: {"nnt": lambda P: 1 / abs(P("y|x") - P("y|X"))},
}


def standard_error(variance):
    def of(P):
        if not all(map(P, "xXyY")):
            raise Undefined
        return sqrt(variance(P))

    return of


se_log_rr = standard_error(lambda P: sum(over(P(f"Y|{x}"), P.count(x + "y")) for x in "xX"))
se_log_or = standard_error(lambda P: sum(over(1, count) for count in P.cells))

DESCRIPTIONS = {
    "support": lambda P: P("xy"),
    "p_or": lambda P: 1 - P("XY"),
    "p_x": lambda P: P("x"),
    "p_y": lambda P: P("y"),
    "confidence": lambda P: P("y|x"),
    "sensitivity": lambda P: P("x|y"),
    "baseline_risk": lambda P: P("y|X"),
    "specificity": lambda P: P("X|Y"),
    "necessity_cf": lambda P: P("Y|X"),
    "necessity_cf0": lambda P: P("Y|X") if P("xy") else 0,
    "implication": lambda P: 1 - P("xY"),
    "implication_steep": lambda P: over(1, P("xY")),
    "impl_surprise": lambda P: P("y|x") * P("Y"),
    "impl_surprise_big": lambda P: over(P("y|x") * P("Y"), P("y")),
    "surprise_linear": lambda P: 1 - P("x"),
    "surprise_odds": lambda P: over(P("X"), P("x")),
    "surprise_steep": lambda P: over(1, P("x")),
    "surprise_bits": lambda P: -ln(P("x")) / ln(2),
    "support_smoothed": lambda P: max(0, P("xy") - HALF / P.n),
    "confidence_smoothed": lambda P: over(max(0, P("xy") - HALF / P.n), P("x")),
    "suff_times_nec": lambda P: P("y|x") * P("x|y"),
    "likely_than_not": lambda P: over(P("x|y"), P("X|y")),
    "expected_count": lambda P: P.n * P("x") * P("y"),
    "se_log_rr": se_log_rr,
    "se_log_or": se_log_or,
    "cosine": lambda P: sqrt(P("y|x") * P("x|y")),
    "jaccard_index": lambda P: over(P("xy"), 1 - P("XY")),
    "kulczynski": lambda P: (P("y|x") + P("x|y")) / 2,
    "imbalance": lambda P: over(abs(P("x") - P("y")), 1 - P("XY")),
    "laplace": lambda P: Fraction(P.count("xy") + 1, P.count("x") + 2),
    "max_confidence": lambda P: max(P("y|x"), P("x|y")),
    "sebag": lambda P: over(P("y|x"), P("Y|x")),
    "counterexample": lambda P: 1 - over(P("Y|x"), P("y|x")),
    "ralambondrainy": lambda P: P("xY"),
    "rule_power_factor": lambda P: P("xy") * P("y|x"),
    "confirmed_confidence": lambda P: P("y|x") - P("Y|x"),
    "importance": importance,
    "ic_lower": ic_lower,
    "chi2_p": lambda P: mp.erfc(sqrt(chi2(P) / 2)) if covariance(P) else 1,
}


def _with_neutral(neutral, definition):
    return lambda P: neutral if is_independent(P) else definition(P)


@cache
def is_independent(P):
    return covariance(P) == 0


DEFINITIONS = DESCRIPTIONS | {
    name: _with_neutral(neutral, definition)
    for neutral, named in ASSOCIATIONS.items()
    for name, definition in named.items()
}

distribution = cache(Distribution)


def expected_values(definition, tables):
    return [or_none(definition, distribution(table)) if any(table) else None for table in tables]
