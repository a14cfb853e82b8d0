"""The verdict on a candidate confounder.

It rests on the pooled ratio, on the same among the rows where the candidate is known, and on
whether the candidate predicts y once x is given.
"""

from duckconfirm.measures.pooled import NO_STRATUM, risk_sums
from duckconfirm.measures.record import OURS, Family, Measure, Scope, Term
from duckconfirm.measures.screening import bonferroni_z

# Fewer than this are a handful, whose value can have the highest boost by chance alone.
FEWEST_HOLDERS = 10


def _in_both_arms(formula: str) -> str:
    """A formula of one value against the rest, added over the arms with and without x."""
    arms = (
        formula.format(
            own_hits=f"n{x}11",
            own=f"(n{x}11 + n{x}01)",
            others=f"(n{x}10 + n{x}00)",
            everyone=f"x{x}",
            risk=f"risk_in_arm{x}",
            spread=f"spread_in_arm{x}",
        )
        for x in "10"
    )
    return " + ".join(f"coalesce({arm}, 0)" for arm in arms)


# Summed over the strata, for each value of the candidate: how many more of its holders have y
# than their arm and stratum predict, and the moments of that excess.
VALUE_SUMS = {
    "value_excess": "{own_hits} - {own} * {risk}",
    "value_weight": "{own} * {spread}",
    "value_variance": "{own} * {spread} * {others} / {everyone}",
    "value_kurtosis": "{own} * {spread} * (1 - 6 * {risk} * (1 - {risk})) "
    "* power({others} / {everyone}, 4)",
}
# Summed over the values: Pearson's statistic, with its mean and variance if y is not predicted.
PREDICTION_SUMS = {
    "prediction_chi2": "value_excess * value_excess / value_weight",
    "prediction_mean": "value_variance / value_weight",
    "prediction_kurtosis": "value_kurtosis / (value_weight * value_weight)",
}

_PREDICTION_TERMS = (
    *(Term(f"risk_in_arm{x}", f"n{x}1 / x{x}") for x in "10"),
    *(Term(f"spread_in_arm{x}", f"n{x}1 * n{x}0 / (x{x} * (x{x} - 1))") for x in "10"),
    *(Term(name, _in_both_arms(formula), summed=True) for name, formula in VALUE_SUMS.items()),
    *(Term(name, formula, summed=True) for name, formula in PREDICTION_SUMS.items()),
    # Rare values make the statistic far more variable than a chi-squared. So it is taken as a
    # gamma variable of the same mean and variance, whose cube root is about normal.
    Term(
        "prediction_spread",
        "greatest(prediction_mean / 2, 2 * prediction_mean + prediction_kurtosis) "
        "/ (9 * prediction_mean * prediction_mean)",
    ),
    Term(
        "prediction_z",
        "coalesce(CASE WHEN prediction_spread < 1 THEN (cbrt(prediction_chi2 / prediction_mean) "
        "- 1 + prediction_spread) / sqrt(prediction_spread) END, 0)",
    ),
    *bonferroni_z("one_candidate_z", "1 - level", "the one-sided normal quantile"),
    *bonferroni_z("any_candidate_z", "(1 - level) / candidate_count", "the same for them all"),
)


def _is_clear(of: str) -> str:
    """Whether both the pooled interval and the test rule out a ratio of 1."""
    excess, product = f"({of}risk_with - {of}risk_without)", f"{of}risk_with * {of}risk_without"
    distance = f"power(ln({of}risk_with / {of}risk_without), 2) * {product}"
    return (
        f"coalesce({excess} * {excess} > z * z * {of}cmh_variance "
        f"AND ({product} = 0 OR {distance} > z * z * {of}risk_spread), false)"
    )


VERDICTS = Family(
    "Verdicts on a candidate",
    "Columns of CONFOUNDERS, whose strata are the candidate's values.",
    (
        Measure(
            "verdict",
            "Can the candidate explain the association?",
            "CASE WHEN is_unclear AND is_clear_adjusted AND prediction_z > any_candidate_z "
            "THEN 'masks' WHEN is_unclear THEN 'no_association' "
            f"WHEN {NO_STRATUM} THEN 'not_estimable' "
            "WHEN is_clear_adjusted AND direction_changed THEN 'reverses' "
            "WHEN is_clear_adjusted AND remains_where_known THEN 'remains' "
            "WHEN known_usable_strata = 0 THEN 'not_estimable' "
            "WHEN prediction_z > one_candidate_z THEN 'may_explain' ELSE 'inseparable' END",
            "text",
            OURS,
            note="`masks`, `no_association`, `not_estimable`, `reverses`, `remains`, `may_explain` "
            "or `inseparable`. The guide to confounding says when each holds.",
            scope=Scope.CANDIDATE,
            type="STRING",
            undefined="",
            assumes_independence=True,
        ),
    ),
    (
        *risk_sums("known_", weight="is_known"),
        Term("unknown_cases", "(1 - is_known) * n", summed=True),
        *_PREDICTION_TERMS,
        Term("is_unclear", "n = 0 OR 1 BETWEEN rr_lower AND rr_upper"),
        Term("is_clear_adjusted", _is_clear("")),
        Term(
            "remains_where_known",
            f"unknown_cases = 0 OR {_is_clear('known_')} "
            "AND (known_risk_with - known_risk_without) * det > 0",
        ),
    ),
)
