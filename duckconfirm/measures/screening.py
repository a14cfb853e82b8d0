"""Measures that allow for how many pairs were screened.

Counting supplies `family_size`: the ordered pairs that could have appeared, in all groups.
"""

from dataclasses import replace

from duckconfirm.measures.binomial import odds_floor, poisson_ceiling, poisson_floor
from duckconfirm.measures.intervals import mover_floor
from duckconfirm.measures.record import OURS, Family, Measure, Scope, Term
from duckconfirm.measures.significance import chi2_tail, p_value


def bonferroni_z(name: str, tail: str, meaning: str) -> tuple[Term, Term]:
    """The normal quantile with this upper tail, to 1.5e-8 (Odeh and Evans 1974)."""
    u = f"{name}_rough"
    top = (
        f"0.322232431088 + {u} * (1 + {u} * (0.342242088547 "
        f"+ {u} * (0.0204231210245 + {u} * 0.0000453642210148)))"
    )
    bottom = (
        f"0.099348462606 + {u} * (0.588581570495 + {u} * (0.531103462366 "
        f"+ {u} * (0.10353775285 + {u} * 0.0038560700634)))"
    )
    return Term(u, f"sqrt(-2 * ln({tail}))"), Term(
        name, f"{u} - ({top}) / ({bottom})", meaning=meaning
    )


def safe_strength(name: str, z: str, design_effect: str = "") -> tuple[Term, ...]:
    """The lower limit of the higher risk over the lower one, or 1 if that is greater.

    A design effect divides every count first.
    """
    hits, misses, other_hits, other_misses, p, q, odds, other_odds, low, high = (
        f"{name}_{part}"
        for part in (
            *("hits", "misses", "other_hits", "other_misses", "p", "q"),
            *("odds", "other_odds", "low", "high"),
        )
    )
    scaled = f" / {design_effect}" if design_effect else ""
    arms = {
        hits: ("n11", "n01"),
        misses: ("n10", "n00"),
        other_hits: ("n01", "n11"),
        other_misses: ("n00", "n10"),
    }
    limit = mover_floor(
        p,
        q,
        floor=f"({low} * (2 * {p} - {low}))",
        below=f"({p} - {low}) * ({p} - {low})",
        above=f"({high} - {q}) * ({high} - {q})",
    )
    return (
        *(
            Term(count, f"CASE WHEN det > 0 THEN {raised} ELSE {lowered} END{scaled}")
            for count, (raised, lowered) in arms.items()
        ),
        Term(p, f"{hits} / ({hits} + {misses})"),
        Term(q, f"{other_hits} / ({other_hits} + {other_misses})"),
        *odds_floor(odds, hits, misses, z),
        *odds_floor(other_odds, other_misses, other_hits, z),
        Term(low, f"{odds} / (1 + {odds})"),
        Term(high, f"1 / (1 + {other_odds})"),
        Term(
            name,
            f"greatest(1, {limit})",
            meaning="the lower limit of the higher risk over the lower, or 1 if that is greater. "
            "It is MOVER with Clopper-Pearson limits, at the level "
            "`1 - (1 - level) / m` for m pairs",
        ),
    )


def _on_side(strength: str, side: str) -> str:
    return f"CASE WHEN {side} > 0 THEN {strength} ELSE 1 / {strength} END"


def _q_value(p: str) -> tuple[str, Term]:
    scaled = Term(
        f"scaled_{p}",
        f"{p} * family_size / count(*) OVER (ORDER BY {p})",
        meaning=f"{p} times the number of pairs, over this pair's rank by {p}",
    )
    least = f"min({scaled.name}) OVER (ORDER BY {p} DESC)"
    return f"CASE WHEN {p} >= 0 THEN least(1, {least}) END", scaled


_CRUDE_Q, _ADJUSTED_Q, _ACTIVITY_Q, _CLUSTERED_Q = map(
    _q_value, ("fisher_p", "stratified_p", "activity_p", "clustered_p")
)

# Wald limits fail in the far tail: thousands of pairs seen once would pass. So the excess of n11
# gets the limits of `stratified_p`, and the pooled table is moved back to that excess.
_ADJUSTED_TERMS = (
    Term("sure_growth", f"{poisson_floor('shifted_count', 'safe_z')} - cmh_variance"),
    Term("sure_shortfall", f"room_left + excess_size - {poisson_ceiling('room_left', 'safe_z')}"),
    Term("sure_share", "greatest(0, sure_growth, sure_shortfall) / excess_size"),
    Term("higher_risk", "greatest(risk_with, risk_without)"),
    Term("lower_risk", "least(risk_with, risk_without)"),
    Term(
        "adjusted_strength",
        "CASE WHEN sure_share > 0 THEN greatest(1, least("
        "(risk_if_equal + sure_share * (higher_risk - risk_if_equal)) "
        "/ (risk_if_equal + sure_share * (lower_risk - risk_if_equal)), "
        "higher_risk / lower_risk * exp(-safe_z * rr_adj_error))) ELSE 1 END",
    ),
)

RR_SAFE = Measure(
    "rr_safe",
    "What risk ratio nearest to 1 do the data still support, allowing for every pair screened?",
    _on_side("crude_strength", "det"),
    "(0, inf)",
    OURS,
    note="Exactly 1 means that it could be chance. If no pair is really associated, the chance "
    "that any row differs from 1 is at most 1 - level. With `time` it allows for the units.",
    scope=Scope.FAMILY,
    undefined="",
)
Q_VALUE = p_value(
    "q_value",
    "What share of the pairs at least this significant may be false discoveries?",
    _CRUDE_Q[0],
    source="Benjamini and Hochberg (1995)",
    note="Over fisher_p, or under adjustment over stratified_p. "
    "Pairs that min_count hides count with p = 1.",
    scope=Scope.FAMILY,
)

SCREENING = Family(
    "Screening many pairs",
    "Columns of CONFIRM. They allow for every pair that could have appeared, in all groups "
    "together, so HAVING and LIMIT change nothing.",
    (RR_SAFE, Q_VALUE),
    (
        *bonferroni_z(
            "safe_z",
            "(1 - level) / (2 * greatest(1, family_size))",
            "the normal quantile that allows for every pair",
        ),
        *safe_strength("crude_strength", "safe_z"),
        *_ADJUSTED_TERMS,
        Term(
            "activity_p",
            "CASE WHEN adjusted_side >= 0 THEN stratified_p WHEN det >= 0 THEN 1 "
            "ELSE greatest(stratified_p, fisher_p) END",
        ),
        Term("clustered_p", "greatest(fisher_p, student_p)"),
        *(scaled for _, scaled in (_CRUDE_Q, _ADJUSTED_Q, _ACTIVITY_Q, _CLUSTERED_Q)),
    ),
)


def _variant(measure: Measure, context: str, formula: str) -> Measure:
    return replace(measure, name=f"{context}_{measure.name}", formula=formula, column=measure.name)


ADJUSTED = (
    _variant(RR_SAFE, "adjusted", _on_side("adjusted_strength", "adjusted_side")),
    _variant(Q_VALUE, "adjusted", _ADJUSTED_Q[0]),
)
# At equal activity, an x that always brings a second event leaves less room for all the rest.
# That is no sign of a substitute, so a ratio below 1 counts only if the crude one does too.
AT_EQUAL_ACTIVITY = (
    _variant(
        RR_SAFE,
        "activity",
        "CASE WHEN adjusted_side > 0 THEN adjusted_strength "
        "WHEN rr_safe < 1 THEN 1 / adjusted_strength ELSE 1 END",
    ),
    _variant(Q_VALUE, "activity", _ACTIVITY_Q[0]),
)
CLUSTERED = (
    _variant(RR_SAFE, "clustered", _on_side("clustered_strength", "det")),
    _variant(Q_VALUE, "clustered", _CLUSTERED_Q[0]),
    p_value(
        "student_p",
        "What is chi2_p, with the variance and the degrees of freedom of the clusters?",
        "the upper tail of Student's t",
        function=chi2_tail,
        inputs=("clustered_chi2",),
    ),
)

# Holds only where the crude rr_safe is 1, and costs far less to compute. An exact tail beyond
# z needs a deviance of about z squared, and the deviance is at most twice Pearson's chi-squared.
PLAINLY_CHANCE = "3 * n * det * det < safe_z * safe_z * x1 * x0 * y1 * y0"
