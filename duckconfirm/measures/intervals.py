"""Confidence intervals. In a formula, `z` is the normal quantile of the level."""

from statistics import NormalDist
from typing import Any

from duckconfirm.measures.binomial import odds_floor
from duckconfirm.measures.record import HAJEK, STANDARD, Family, Measure, Term


def normal_quantile(level: float) -> float:
    """z for a two-sided interval.

    >>> round(normal_quantile(0.95), 12)
    1.95996398454
    """
    return -NormalDist().inv_cdf((1 - level) / 2)


def limits(of: str, lower: str, upper: str, **facts: Any) -> tuple[Measure, Measure]:
    """The records of an interval's two ends."""
    facts["assumes_independence"] = True
    estimate = of.removesuffix("_wald")
    return (
        Measure(f"{of}_lower", f"How low might {estimate} plausibly be?", lower, **facts),
        Measure(f"{of}_upper", f"How high might {estimate} plausibly be?", upper, **facts),
    )


def log_limits(
    estimate: str, error: str, where: str, otherwise: tuple[str, str] = ("0", "infinity()")
) -> tuple[str, str]:
    """Formulas for the limits of a ratio whose logarithm is about normal."""
    return (
        f"CASE WHEN {where} THEN {estimate} * exp(-z * {error}) ELSE {otherwise[0]} END",
        f"CASE WHEN {where} THEN {estimate} * exp(z * {error}) ELSE {otherwise[1]} END",
    )


def _wilson(risk: str, hits: str, misses: str, arm: str) -> tuple[Term, ...]:
    """Wilson's limits for a risk and their squared distances from it, with nothing subtracted."""
    reach, low, high = f"{risk}_reach", f"{risk}_low", f"{risk}_high"
    return (
        Term(risk, f"{hits} / {arm}"),
        Term(reach, f"z * z / 2 + z * sqrt({hits} * {misses} / {arm} + z * z / 4)"),
        Term(
            low,
            f"{hits} * {risk} / ({hits} + {reach})",
            meaning=f"Wilson's lower limit for `{hits} / {arm}`",
        ),
        Term(
            high,
            f"({hits} + {reach}) / ({arm} + z * z)",
            meaning=f"Wilson's upper limit for `{hits} / {arm}`",
        ),
        Term(
            f"{risk}_below",
            f"z * z * {low} * ({misses} + {reach}) / ({arm} * ({arm} + z * z))",
            meaning=f"the squared distance from `{hits} / {arm}` down to its Wilson limit",
        ),
        Term(
            f"{risk}_above",
            f"z * z * {misses} * {misses} * {high} / ({arm} * {arm} * ({misses} + {reach}))",
            meaning=f"the squared distance from `{hits} / {arm}` up to its Wilson limit",
        ),
        Term(f"{risk}_floor", f"{low} * (2 * {risk} - {low})"),
    )


def mover_floor(p: str, q: str, *, floor: str, below: str, above: str) -> str:
    """MOVER's lower limit for the ratio of two risks, p / q (Donner and Zou 2012).

    With l the lower limit of p and u the upper limit of q, `floor` is l (2p - l), `below` is
    (p - l) squared, and `above` is (u - q) squared.
    """
    return f"{floor} / ({p} * {q} + sqrt({floor} * {above} + {q} * {q} * {below}))"


def _wilson_mover(p: str, q: str) -> str:
    return mover_floor(p, q, floor=f"{p}_floor", below=f"{p}_below", above=f"{q}_above")


def _odds_ratio_floor(hits: str, misses: str, other_hits: str, other_misses: str) -> str:
    """The lower limit of an odds ratio that is infinite, as `misses` or `other_hits` is 0.

    It is MOVER for a ratio whose denominator is 0, with exact limits for the two odds.
    """
    first, second = f"{hits}_odds_low", f"{other_misses}_odds_low"
    return (
        f"CASE WHEN {misses} > 0 THEN {second} * sqrt({first} * (2 * {hits} / {misses} - {first})) "
        f"WHEN {other_hits} > 0 "
        f"THEN {first} * sqrt({second} * (2 * {other_misses} / {other_hits} - {second})) "
        f"ELSE {first} * {second} END"
    )


INTERVALS = Family(
    "Intervals",
    "At the 95% level, unless CONFIRM's `level` says otherwise. With an empty arm a ratio's "
    "interval is 0 to inf, and that of risk_diff is -1 to 1.",
    (
        *limits(
            "rr",
            "CASE WHEN n11 * x0 = 0 THEN 0 ELSE rr_floor END",
            "CASE WHEN n01 * x1 = 0 THEN infinity() ELSE 1 / inverse_rr_floor END",
            range="[0, inf]",
            source="Donner and Zou (2012)",
            note="MOVER with Wilson limits. It keeps its coverage when an arm is small or all y.",
        ),
        *limits(
            "rr_wald",
            *log_limits("rr", "se_log_rr", where="n11 * n01 * y0 > 0"),
            range="[0, inf]",
            source=HAJEK,
            note="The textbook interval, as SciPy and epiR print it. It is falsely tight "
            "when an arm is all y.",
        ),
        *limits(
            "odds_ratio",
            *log_limits(
                "odds_ratio",
                "se_log_or",
                where="n11 * n10 * n01 * n00 > 0",
                otherwise=(
                    "CASE WHEN n11 * n00 > 0 THEN infinite_odds_floor ELSE 0 END",
                    "CASE WHEN n10 * n01 > 0 THEN 1 / zero_odds_floor ELSE infinity() END",
                ),
            ),
            range="[0, inf]",
            source=STANDARD,
            note="Woolf's interval. If an empty cell makes the ratio 0 or inf, the other limit "
            "is MOVER's, from exact limits for the two odds.",
        ),
        *limits(
            "risk_diff",
            "CASE WHEN x1 * x0 = 0 THEN -1 "
            "ELSE greatest(-1, risk_diff - sqrt(p_below + q_above)) END",
            "CASE WHEN x1 * x0 = 0 THEN 1 ELSE least(1, risk_diff + sqrt(p_above + q_below)) END",
            range="[-1, 1]",
            source=STANDARD,
            note="Newcombe's hybrid of two Wilson intervals.",
        ),
        *limits(
            "confidence",
            "CASE WHEN n11 = 0 THEN 0 ELSE p_low END",
            "CASE WHEN n10 = 0 THEN 1 ELSE p_high END",
            range="[0, 1]",
            source=STANDARD,
            note="Wilson's interval. It is 0 to 1 when nothing has x.",
        ),
        Measure(
            "se_log_rr",
            "What is the standard error of ln(rr)?",
            "CASE WHEN n11 * n01 = 0 THEN infinity() "
            "ELSE sqrt(n10 / (n11 * x1) + n00 / (n01 * x0)) END",
            "[0, inf]",
            HAJEK,
            undefined="x1 * x0 * y1 * y0 = 0",
            assumes_independence=True,
        ),
        Measure(
            "se_log_or",
            "What is the standard error of ln(odds_ratio)?",
            "sqrt(1 / n11 + 1 / n10 + 1 / n01 + 1 / n00)",
            "(0, inf]",
            HAJEK,
            undefined="x1 * x0 * y1 * y0 = 0",
            assumes_independence=True,
        ),
    ),
    (
        *_wilson("p", "n11", "n10", "x1"),
        *_wilson("q", "n01", "n00", "x0"),
        Term("rr_floor", _wilson_mover("p", "q")),
        Term("inverse_rr_floor", _wilson_mover("q", "p")),
        *odds_floor("n11_odds_low", "n11", "n10", "z"),
        *odds_floor("n10_odds_low", "n10", "n11", "z"),
        *odds_floor("n01_odds_low", "n01", "n00", "z"),
        *odds_floor("n00_odds_low", "n00", "n01", "z"),
        Term("infinite_odds_floor", _odds_ratio_floor("n11", "n10", "n01", "n00")),
        Term("zero_odds_floor", _odds_ratio_floor("n10", "n11", "n00", "n01")),
    ),
)
