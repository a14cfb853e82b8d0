"""Mantel-Haenszel estimates over strata, and what they say of a candidate confounder.

A stratum that lacks an arm adds zero to every sum, so it needs no special case.
"""

from functools import partial

from duckconfirm.measures.intervals import limits, log_limits
from duckconfirm.measures.record import OURS, Family, Measure, Scope, Term
from duckconfirm.measures.significance import chi2_tail, p_value

_sum = partial(Term, summed=True)
_NO_STRATUM = "coalesce(usable_strata, 0) = 0"
_MANTEL_HAENSZEL = "Mantel and Haenszel (1959)"
_pooled = partial(Measure, scope=Scope.STRATA, undefined=_NO_STRATUM)
_pooled_p = partial(p_value, scope=Scope.STRATA, undefined=_NO_STRATUM, function=chi2_tail)
_NO_LIMITS = ("NULL", "NULL")

_RISK_TERMS = (
    _sum("usable_strata", "sign(x1 * x0)"),
    _sum("risk_with", "n11 * x0 / n"),
    _sum("risk_without", "n01 * x1 / n"),
    # Greenland and Robins's y1 x1 x0 - n11 n01 n, rearranged so that nothing cancels.
    _sum("risk_spread", "(n11 * n00 * x1 + n01 * n10 * x0) / (n * n)"),
    Term("rr_adj_error", "sqrt(risk_spread / (risk_with * risk_without))"),
    # Rounding in the sums must not move an estimate of exactly 1 to either side.
    Term(
        "adjusted_side",
        "CASE WHEN abs(risk_with - risk_without) <= 1e-13 * risk_with THEN 0 "
        "ELSE sign(risk_with - risk_without) END",
        meaning="the sign of `risk_with - risk_without`",
    ),
    Term("direction_changed", "adjusted_side * det < 0"),
)

_ODDS_TERMS = (
    _sum("odds_with", "n11 * n00 / n"),
    _sum("odds_without", "n10 * n01 / n"),
    _sum("odds_spread_with", "(n11 + n00) * n11 * n00 / (n * n)"),
    _sum("odds_spread_mixed", "((n11 + n00) * n10 * n01 + (n10 + n01) * n11 * n00) / (n * n)"),
    _sum("odds_spread_without", "(n10 + n01) * n10 * n01 / (n * n)"),
    Term(
        "odds_ratio_adj_error",
        "sqrt((odds_spread_with / power(odds_with, 2) "
        "+ odds_spread_mixed / (odds_with * odds_without) "
        "+ odds_spread_without / power(odds_without, 2)) / 2)",
        meaning="Robins, Breslow and Greenland's standard error of `ln(odds_ratio_adj)`",
    ),
)

_TEST_TERMS = (
    _sum("cmh_excess", "det / n"),
    _sum("cmh_variance", "x1 * x0 * y1 * y0 / (n * n * (n - 1))"),
    Term("cmh_chi2", "coalesce(cmh_excess * cmh_excess / cmh_variance, 0)"),
    # Breslow-Day: n11 is `misfit` above the count that would give the stratum the pooled
    # odds ratio. That is the root of a quadratic, in the form that survives a ratio of 1.
    Term("common_odds", "odds_with / odds_without"),
    Term("misfit_slope", "n11 + n00 + common_odds * (n10 + n01)"),
    Term("misfit_gap", "n11 * n00 - common_odds * n10 * n01"),
    Term(
        "misfit",
        "2 * misfit_gap / (misfit_slope + sqrt(greatest(0, "
        "misfit_slope * misfit_slope - 4 * (1 - common_odds) * misfit_gap)))",
    ),
    _sum(
        "breslow_day",
        "CASE WHEN x1 * x0 * y1 * y0 > 0 THEN misfit * misfit * (1 / (n11 - misfit) "
        "+ 1 / (n10 + misfit) + 1 / (n01 + misfit) + 1 / (n00 - misfit)) ELSE 0 END",
    ),
    _sum("informative_strata", "sign(x1 * x0 * y1 * y0)"),
    Term("breslow_day_degrees", "informative_strata - 1"),
)

POOLED = Family(
    "Adjusted for strata",
    "Columns of CONFIRM with `adjust` or `adjust_activity`, and of CONFOUNDERS. "
    "In a formula, `sum` is over the strata. They are NULL when no stratum has both arms.",
    (
        _pooled(
            "rr_adj",
            "How many times likelier is y with x than without it, comparing like with like?",
            "CASE WHEN adjusted_side = 0 THEN 1 ELSE risk_with / risk_without END",
            "[0, inf]",
            _MANTEL_HAENSZEL,
        ),
        *limits(
            "rr_adj",
            *log_limits("rr_adj", "rr_adj_error", "rr_adj_error > 0", _NO_LIMITS),
            range="(0, inf)",
            source="Greenland and Robins (1985)",
            note="NULL if rr_adj is 0 or inf, or has no variance.",
            scope=Scope.STRATA,
            undefined=_NO_STRATUM,
        ),
        _pooled(
            "odds_ratio_adj",
            "How many times greater are the odds of y with x, comparing like with like?",
            "CASE WHEN odds_with = odds_without THEN 1 ELSE odds_with / odds_without END",
            "[0, inf]",
            _MANTEL_HAENSZEL,
        ),
        *limits(
            "odds_ratio_adj",
            *log_limits(
                "odds_ratio_adj", "odds_ratio_adj_error", "odds_ratio_adj_error > 0", _NO_LIMITS
            ),
            range="(0, inf)",
            source="Robins, Breslow and Greenland (1986)",
            note="NULL if odds_ratio_adj is 0 or inf.",
            scope=Scope.STRATA,
            undefined=_NO_STRATUM,
        ),
        _pooled_p(
            "cmh_p",
            "How likely is an association this strong if x and y are independent in every stratum?",
            "the upper tail of the Cochran-Mantel-Haenszel statistic",
            note="Without continuity correction.",
            inputs=("cmh_chi2",),
        ),
        _pooled_p(
            "homogeneity_p",
            "How likely are strata this different if they share one odds ratio?",
            "the upper tail of the Breslow-Day statistic",
            note="Strata with an empty margin are left out. NULL if fewer than two remain, "
            "or odds_ratio_adj is 0 or inf.",
            undefined="coalesce(informative_strata, 0) < 2 OR odds_with * odds_without = 0",
            inputs=("breslow_day", "breslow_day_degrees"),
        ),
        _pooled(
            "explained",
            "What share of the association, on a log scale, goes when the strata are allowed for?",
            "CASE WHEN risk_with * risk_without * n11 * n01 * det <> 0 "
            "THEN 1 - ln(rr_adj) / log_rr END",
            "(-inf, inf)",
            OURS,
            note="NULL unless finite. Above 1, the direction has changed.",
        ),
        _pooled(
            "verdict",
            "Can the strata explain the association?",
            "CASE WHEN n = 0 OR 1 BETWEEN rr_lower AND rr_upper THEN 'no_association' "
            f"WHEN {_NO_STRATUM} THEN 'not_estimable' "
            "WHEN 1 BETWEEN rr_adj_lower AND rr_adj_upper OR cmh_chi2 <= z * z THEN 'may_explain' "
            "WHEN direction_changed THEN 'reverses' ELSE 'remains' END",
            "text",
            OURS,
            note="The first that holds: `no_association` if rr's interval includes 1; "
            "`not_estimable` if no stratum has both arms; `may_explain` if rr_adj's interval "
            "includes 1 or cmh_p is not significant; `reverses` if rr_adj is on the other side "
            "of 1; otherwise `remains`.",
            type="STRING",
            undefined="",
            assumes_independence=True,
        ),
    ),
    (*_RISK_TERMS, *_ODDS_TERMS, *_TEST_TERMS),
)
