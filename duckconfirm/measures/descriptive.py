"""Shares and rates of a 2x2 table, which have no neutral value."""

from duckconfirm.measures.record import HAJEK, OURS, Family, Measure, Term

VENN_WIDTH = 40


def _venn_cut(name: str, before: str, earliest: str, reserved: str) -> Term:
    """Where a stretch ends: in proportion, but leaving a character for each occupied cell."""
    ideal = f"floor({VENN_WIDTH} * ({before}) / n + 0.5)"
    return Term(name, f"least(greatest({ideal}, {earliest}), {VENN_WIDTH} - ({reserved}))")


_VENN_TERMS = (
    _venn_cut("venn_x_start", "n00", "sign(n00)", "sign(n10) + sign(n11) + sign(n01)"),
    _venn_cut("venn_y_start", "y0", "venn_x_start + sign(n10)", "sign(n11) + sign(n01)"),
    _venn_cut("venn_x_end", "y0 + n11", "venn_y_start + sign(n11)", "sign(n01)"),
)
_VENN = (
    "repeat('.', CAST(venn_x_start AS INT)) "
    "|| repeat('x', CAST(venn_y_start - venn_x_start AS INT)) "
    "|| repeat('#', CAST(venn_x_end - venn_y_start AS INT)) "
    f"|| repeat('y', CAST({VENN_WIDTH} - venn_x_end AS INT))"
)

DESCRIPTIVE = Family(
    "Shares and rates",
    "These describe the table and have no neutral value.",
    (
        Measure(
            "confidence",
            "What share of those with x have y?",
            "n11 / x1",
            "[0, 1]",
            HAJEK,
            aliases=("sufficiency", "precision"),
        ),
        Measure(
            "baseline_risk",
            "What share of those without x have y?",
            "n01 / x0",
            "[0, 1]",
            HAJEK,
            note="Also the intercept of y on x.",
        ),
        Measure(
            "support",
            "What share have both x and y?",
            "n11 / n",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "p_x",
            "What share have x?",
            "x1 / n",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "p_y",
            "What share have y?",
            "y1 / n",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "p_or",
            "What share have x or y?",
            "(x1 + n01) / n",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "sensitivity",
            "What share of those with y have x?",
            "n11 / y1",
            "[0, 1]",
            HAJEK,
            aliases=("necessity", "recall"),
        ),
        Measure(
            "specificity",
            "What share of those without y lack x?",
            "n00 / y0",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "necessity_cf",
            "What share of those without x lack y?",
            "n00 / x0",
            "[0, 1]",
            HAJEK,
            note="Hajek's counterfactual necessity.",
        ),
        Measure(
            "necessity_cf0",
            "What is necessity_cf, taken as 0 when x and y never coincide?",
            "CASE WHEN n11 = 0 THEN 0 ELSE necessity_cf END",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "implication",
            'For what share does "x implies y" hold?',
            "(n11 + x0) / n",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "implication_steep",
            "One in how many breaks the rule x -> y?",
            "n / n10",
            "[1, inf]",
            HAJEK,
        ),
        Measure(
            "impl_surprise",
            "How reliable is the rule, discounted for a common y?",
            "n11 * y0 / (x1 * n)",
            "[0, 1]",
            HAJEK,
            note="P(y|x) P(not y).",
        ),
        Measure(
            "impl_surprise_big",
            "How reliable is the rule, weighted by the odds against y?",
            "n11 * y0 / (x1 * y1)",
            "[0, inf]",
            HAJEK,
        ),
        Measure(
            "surprise_linear",
            "What share lack x?",
            "x0 / n",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "surprise_odds",
            "What are the odds against x?",
            "x0 / x1",
            "[0, inf]",
            HAJEK,
        ),
        Measure(
            "surprise_steep",
            "One in how many has x?",
            "n / x1",
            "[1, inf]",
            HAJEK,
        ),
        Measure(
            "surprise_bits",
            "How many bits of information does seeing x carry?",
            "accurate_ln(n / x1, x0) / ln(2)",
            "[0, inf]",
            HAJEK,
        ),
        Measure(
            "support_smoothed",
            "What is support with half a case taken off?",
            "greatest(0, n11 - 0.5) / n",
            "[0, 1]",
            HAJEK,
            note="Meant for n11 of 1 or more. No other measure is smoothed.",
        ),
        Measure(
            "confidence_smoothed",
            "What is confidence with half a case taken off?",
            "greatest(0, n11 - 0.5) / x1",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "suff_times_nec",
            "How far is x both sufficient and necessary for y?",
            "n11 * n11 / (x1 * y1)",
            "[0, 1]",
            HAJEK,
        ),
        Measure(
            "likely_than_not",
            "How many y come with x for each that comes without?",
            "n11 / n01",
            "[0, inf]",
            HAJEK,
            note="rr is this times surprise_odds. Hajek takes both above 1 as the stronger hint.",
        ),
        Measure(
            "expected_count",
            "How many would have both x and y by chance?",
            "x1 * y1 / n",
            "[0, n]",
            OURS,
        ),
        Measure(
            "venn",
            "What does the overlap of x and y look like?",
            _VENN,
            "text",
            HAJEK,
            type="STRING",
            note="A line of 40 characters in proportion: . for neither, x for x alone, "
            "# for both, y for y alone. Every occupied cell gets at least one.",
        ),
    ),
    _VENN_TERMS,
)
