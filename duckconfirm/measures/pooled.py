"""Mantel-Haenszel estimates and tests over strata.

A stratum that lacks an arm adds zero to every sum, so it needs no special case.
"""

from functools import partial

from duckconfirm.measures.intervals import limits, log_limits
from duckconfirm.measures.record import OURS, Family, Measure, Scope, Term
from duckconfirm.measures.significance import chi2_tail, p_value, shifted_poisson_tail

_sum = partial(Term, summed=True)
NO_STRATUM = "coalesce(usable_strata, 0) = 0"
_MANTEL_HAENSZEL = "Mantel and Haenszel (1959)"
_pooled = partial(Measure, scope=Scope.STRATA, undefined=NO_STRATUM)
_pooled_p = partial(p_value, scope=Scope.STRATA, undefined=NO_STRATUM, function=chi2_tail)
_NO_LIMITS = ("NULL", "NULL")


def risk_sums(prefix: str = "", weight: str = "") -> tuple[Term, ...]:
    """The sums behind rr_adj, its interval and its test. A weight of 0 leaves a stratum out."""
    formulas = {
        "usable_strata": "sign(x1 * x0)",
        "risk_with": "n11 * x0 / n",
        "risk_without": "n01 * x1 / n",
        # Greenland and Robins's y1 x1 x0 - n11 n01 n, rearranged so that nothing cancels.
        "risk_spread": "(n11 * n00 * x1 + n01 * n10 * x0) / (n * n)",
        "cmh_variance": "x1 * x0 * y1 * y0 / (n * n * (n - 1))",
    }
    weighted = f"{weight} * " if weight else ""
    return tuple(_sum(prefix + name, weighted + formula) for name, formula in formulas.items())


_RISK_TERMS = (
    *risk_sums(),
    _sum("risk_if_equal", "x1 * x0 * y1 / (n * n)"),
    _sum("pooled_expected", "x1 * y1 / n"),
    _sum("used_with_x", "sign(x0) * x1"),
    _sum("used_without_x", "sign(x1) * x0"),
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

_DIFFERENCE_TERMS = (
    _sum("arm_weight", "x1 * x0 / n"),
    _sum("sato_slope", "(x1 * x1 * n01 - x0 * x0 * n11 + x1 * x0 * (x0 - x1) / 2) / (n * n)"),
    _sum("sato_level", "(n11 * n00 + n01 * n10) / (2 * n)"),
    Term(
        "risk_diff_adj_error",
        "sqrt(greatest(0, risk_diff_adj * sato_slope + sato_level)) / arm_weight",
        meaning="Sato's standard error of `risk_diff_adj`",
    ),
)

# n11 is a sum of independent events, so its tails are no heavier than a Poisson count's of the
# same variance. The same holds of the room that the margins leave it to move further.
_TAIL_TERMS = (
    _sum("room_above", "least(n10, n01)"),
    _sum("room_below", "least(n11, n00)"),
    Term("room_left", "CASE WHEN adjusted_side > 0 THEN room_above ELSE room_below END"),
    Term("excess_size", "adjusted_side * (risk_with - risk_without)"),
    Term("shifted_count", "cmh_variance + excess_size"),
)

# Miettinen and Nurminen's score for each stratum, at the likeliest risks with the pooled ratio.
_RR_HOMOGENEITY_TERMS = (
    Term("common_ratio", "risk_with / risk_without"),
    Term("fit_slope", "common_ratio * (x1 + n01) + n11 + x0"),
    Term(
        "fitted_baseline",
        "2 * y1 / (fit_slope "
        "+ sqrt(greatest(0, fit_slope * fit_slope - 4 * n * common_ratio * y1)))",
    ),
    Term("fitted_risk", "common_ratio * fitted_baseline"),
    Term("fit_gap", "n11 / x1 - common_ratio * n01 / x0"),
    Term(
        "fit_weight",
        "CASE WHEN x1 * x0 * y1 > 0 AND fitted_risk + fitted_baseline < 2 - 1e-9 THEN (n - 1) / n "
        "/ (fitted_risk * ((1 - fitted_risk) / x1 + common_ratio * (1 - fitted_baseline) / x0)) "
        "END",
    ),
    _sum("fit_squares", "fit_gap * fit_gap * fit_weight"),
    _sum("fit_score", "fit_gap * fitted_risk * fit_weight"),
    _sum("fit_information", "fitted_risk * fitted_risk * fit_weight"),
    _sum("fit_strata", "sign(fit_weight)"),
    # Tarone's correction, for a pooled ratio that is not the likeliest one.
    Term("fit_chi2", "greatest(0, fit_squares - fit_score * fit_score / fit_information)"),
    Term("fit_degrees", "fit_strata - 1"),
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
    # Each stratum inflates the statistic by about this, which adds up over many small ones.
    _sum("breslow_day_bias", "sign(x1 * x0 * y1 * y0) / (n - 1)"),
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
            undefined=NO_STRATUM,
        ),
        _pooled(
            "risk_diff_adj",
            "By how much does x raise the risk of y, comparing like with like?",
            "adjusted_side * excess_size / arm_weight",
            "[-1, 1]",
            "Greenland and Robins (1985)",
        ),
        *limits(
            "risk_diff_adj",
            "CASE WHEN risk_diff_adj_error > 0 "
            "THEN greatest(-1, risk_diff_adj - z * risk_diff_adj_error) END",
            "CASE WHEN risk_diff_adj_error > 0 "
            "THEN least(1, risk_diff_adj + z * risk_diff_adj_error) END",
            range="[-1, 1]",
            source="Sato (1989)",
            note="NULL if risk_diff_adj has no variance.",
            scope=Scope.STRATA,
            undefined=NO_STRATUM,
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
            undefined=NO_STRATUM,
        ),
        _pooled_p(
            "cmh_p",
            "How likely is an association this strong if x and y are independent in every stratum?",
            "the upper tail of the Cochran-Mantel-Haenszel statistic",
            note="Without continuity correction. It is far too small for a rare pair: "
            "to screen, use stratified_p or q_value.",
            inputs=("cmh_chi2",),
        ),
        _pooled_p(
            "stratified_p",
            "What is cmh_p in a form that holds for rare pairs too?",
            "twice the tail of n11, taken as a Poisson count shifted to its mean and variance "
            "over the strata",
            note="It errs on the large side.",
            source=OURS,
            function=shifted_poisson_tail,
            inputs=("shifted_count", "cmh_variance", "room_left"),
        ),
        _pooled_p(
            "homogeneity_p",
            "How likely are strata this different if they share one odds ratio?",
            "the upper tail of the Breslow-Day statistic",
            note="It compares odds ratios, which can differ where the risk ratios agree: see "
            "rr_homogeneity_p. Strata with an empty margin are left out. NULL if fewer than two "
            "remain, if they are too small for the test, as matched pairs are, "
            "or if odds_ratio_adj is 0 or inf.",
            undefined="coalesce(informative_strata, 0) < 2 OR odds_with * odds_without = 0 "
            "OR 3 * breslow_day_bias > sqrt(informative_strata)",
            inputs=("breslow_day", "breslow_day_degrees"),
        ),
        _pooled_p(
            "rr_homogeneity_p",
            "How likely are strata this different if they share one risk ratio?",
            "the upper tail of the score statistic for a common risk ratio",
            source="Gart (1985)",
            note="Strata that lack an arm or have no y are left out. NULL if fewer than two "
            "remain, or rr_adj is 0 or inf.",
            undefined="coalesce(fit_strata, 0) < 2 OR risk_with * risk_without = 0",
            inputs=("fit_chi2", "fit_degrees"),
        ),
        _pooled(
            "adjusted_by",
            "Was the ratio pooled over exact strata, or fitted by a model?",
            "'strata'",
            "text",
            OURS,
            note="`strata` or `model`.",
            type="STRING",
            undefined="",
        ),
        _pooled(
            "n_used",
            "How many of those counted bear on the adjusted ratio?",
            "coalesce(used_with_x + used_without_x, 0)",
            "[0, inf)",
            OURS,
            note="Those in a stratum that has both arms, or whose x the model leaves in doubt.",
            type="BIGINT",
            undefined="",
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
    ),
    (
        *_RISK_TERMS,
        *_DIFFERENCE_TERMS,
        *_ODDS_TERMS,
        *_TEST_TERMS,
        *_TAIL_TERMS,
        *_RR_HOMOGENEITY_TERMS,
    ),
)
