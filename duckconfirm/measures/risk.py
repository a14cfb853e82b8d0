"""Risk ratios, likelihood ratios and what follows from them."""

from duckconfirm.measures.record import HAJEK, Family, Measure


def e_value_of(higher: str, lower: str, difference: str) -> str:
    """The E-value of the ratio of two risks."""
    return f"({higher} + sqrt({higher} * {difference})) / {lower}"


RISK = Family(
    "Risk and evidence",
    "x is the exposure or suspected cause, y the outcome. Swap them for the other direction.",
    (
        Measure(
            "rr",
            "How many times likelier is y with x than without it?",
            "n11 * x0 / (n01 * x1)",
            "[0, inf]",
            HAJEK,
            neutral=1,
            aliases=("risk_ratio", "prr"),
            note="P(y|x) / P(y|not x): the risk ratio, Good's necessity, "
            "and the PRR of drug safety.",
        ),
        Measure(
            "odds_ratio",
            "How many times greater are the odds of y with x than without it?",
            "n11 * n00 / (n10 * n01)",
            "[0, inf]",
            HAJEK,
            neutral=1,
            aliases=("ror",),
            note="The same in both directions, and the one to use in a case-control study.",
        ),
        Measure(
            "log_rr",
            "What is the risk ratio on a log scale?",
            "accurate_ln(n11 * x0 / (n01 * x1), det)",
            "[-inf, inf]",
            HAJEK,
            neutral=0,
            note="ln(rr), Hajek's W(y:x).",
        ),
        Measure(
            "kemeny_f",
            "How much support does the effect y give to the cause x?",
            "det / (n11 * x0 + n01 * x1)",
            "[-1, 1]",
            HAJEK,
            neutral=0,
            note="(rr - 1) / (rr + 1), Hajek's F(y:x). Greco's F reads x as the evidence instead: "
            "confirm_f(x, y) is kemeny_f(y, x).",
        ),
        Measure(
            "kemeny_f_neg",
            "How much support does the absence of x give to the absence of y?",
            "det / (n00 * y1 + n01 * y0)",
            "[-1, 1]",
            HAJEK,
            neutral=0,
        ),
        Measure(
            "kemeny_f0",
            "What is kemeny_f on a scale from 0 to 1?",
            "n11 * x0 / (n11 * x0 + n01 * x1)",
            "[0, 1]",
            HAJEK,
            neutral=0.5,
        ),
        Measure(
            "popper_c",
            "How far does y corroborate x, in Popper's sense?",
            "det / (n11 * x0 + x1 * y1)",
            "[-1, 1)",
            HAJEK,
            neutral=0,
        ),
        Measure(
            "lr_pos",
            "By what factor does seeing x multiply the odds of y?",
            "n11 * y0 / (n10 * y1)",
            "[0, inf]",
            HAJEK,
            neutral=1,
            aliases=("bayes_factor",),
            note="P(x|y) / P(x|not y), the likelihood ratio of a positive test.",
        ),
        Measure(
            "lr_neg",
            "By what factor does not seeing x multiply the odds of y?",
            "n01 * y0 / (n00 * y1)",
            "[0, inf]",
            HAJEK,
            neutral=1,
            note="Falls as the association grows.",
        ),
        Measure(
            "lr_neg_inv",
            "By what factor does not seeing x multiply the odds against y?",
            "n00 * y1 / (n01 * y0)",
            "[0, inf]",
            HAJEK,
            neutral=1,
        ),
        Measure(
            "weight_of_evidence",
            "How much does seeing x add to the log odds of y?",
            "accurate_ln(n11 * y0 / (n10 * y1), det)",
            "[-inf, inf]",
            HAJEK,
            neutral=0,
            note="ln(lr_pos). Weights add only for cues that are independent both given y "
            "and given not y.",
        ),
        Measure(
            "good_sufficiency",
            "How many times likelier is escaping y without x than with it?",
            "n00 * x1 / (n10 * x0)",
            "[0, inf]",
            HAJEK,
            neutral=1,
        ),
        Measure(
            "win_ratio",
            "How many times likelier is escaping y with x than without it?",
            "n10 * x0 / (n00 * x1)",
            "[0, inf]",
            HAJEK,
            neutral=1,
            note="The rr of not y, so it falls as the association grows. It is not Pocock's win "
            "ratio.",
        ),
        Measure(
            "nnt",
            "How many must have x for one more, or one fewer, to have y?",
            "x1 * x0 / abs(det)",
            "[1, inf]",
            HAJEK,
            neutral=float("inf"),
            note="The number needed to treat, harm or screen. It has no sign: read it beside "
            "risk_diff.",
        ),
        Measure(
            "excess_rr",
            "By what fraction does x raise the risk of y?",
            "det / (n01 * x1)",
            "[-1, inf]",
            HAJEK,
            neutral=0,
            note="rr - 1, Hajek's RRR. "
            "Clinicians give that name the opposite sign, so we avoid it.",
        ),
        Measure(
            "prevented_fraction",
            "By what fraction does x lower the risk of y?",
            "-det / (n01 * x1)",
            "[-inf, 1]",
            HAJEK,
            neutral=0,
            note="1 - rr.",
        ),
        Measure(
            "attributable_fraction",
            "What share of the y among those with x is in excess of the baseline?",
            "det / (n11 * x0)",
            "[-inf, 1]",
            HAJEK,
            neutral=0,
            note="1 - 1 / rr. It is Pearl's probability of necessity only if nothing confounds "
            "and x never prevents y.",
        ),
        Measure(
            "sheps_rds",
            "What share of those who would escape y without x have y with it?",
            "det / (n00 * x1)",
            "[-inf, 1]",
            HAJEK,
            neutral=0,
            note="Pearl's probability of sufficiency, under the same conditions. "
            "Hajek prefers it to excess_rr when baseline_risk is below 1/2.",
        ),
        Measure(
            "population_af",
            "What share of all y is in excess of the baseline risk?",
            "det / (x0 * y1)",
            "(-inf, 1]",
            HAJEK,
            neutral=0,
        ),
        Measure(
            "e_value",
            "How strongly must a hidden confounder go with both x and y to explain rr away?",
            e_value_of("greatest(n11 * x0, n01 * x1)", "least(n11 * x0, n01 * x1)", "abs(det)"),
            "[1, inf]",
            "VanderWeele and Ding (2017)",
            neutral=1,
            note="r + sqrt(r (r - 1)), where r is the larger of rr and 1 / rr.",
        ),
    ),
)
