"""Scalar functions that combine and rescale evidence."""

from functools import partial

from duckconfirm.measures.record import HAJEK, Family, Measure, Scope

_scalar = partial(Measure, scope=Scope.SCALAR, undefined="")


def _each(items: str, condition: str) -> str:
    return f"sum_over({items}, CASE WHEN {condition} THEN 0 ELSE 1 END) = 0"


_PROBABILITY = "item BETWEEN 0 AND 1"
_AMOUNT = "item >= 0 AND item < infinity()"
_BONFERRONI = "sum_over(singles, item) - sum_over(pairs, item)"
_SHARES = (_each("counts", _AMOUNT), "finite counts of 0 or more")

EVIDENCE = Family(
    "Combining and rescaling evidence",
    "Ordinary scalar functions. A NULL or NaN argument gives NULL. In a formula, "
    "`sum_over(list, f)` adds up f for each `item` of the list, and likewise `max_over` and "
    "`product_over`. `positions(list)` is 1, 2, ... and `item_at(list, i)` picks one item.",
    (
        _scalar(
            "posterior_prob",
            "What is the probability after evidence with this likelihood ratio?",
            "CASE WHEN lr < infinity() THEN prior * lr / (prior * lr + (1 - prior)) WHEN prior > 0 "
            "THEN 1 END",
            "[0, 1]",
            HAJEK,
            inputs=("prior", "lr"),
            requires=(
                "prior BETWEEN 0 AND 1 AND lr >= 0",
                "a prior from 0 to 1 and a ratio of 0 or more",
            ),
            note="NULL when certainty meets evidence that rules it out.",
        ),
        _scalar(
            "combine_f",
            "What support do two cues give together?",
            "(f1 + f2) / (1 + f1 * f2)",
            "[-1, 1]",
            HAJEK,
            inputs=("f1", "f2"),
            requires=("abs(f1) <= 1 AND abs(f2) <= 1", "two values from -1 to 1"),
            note="Takes confirm_f(cue, h). The cues must be independent both given h and given not "
            "h; otherwise measure the second among the rows that have the first. NULL for 1 "
            "with -1.",
        ),
        _scalar(
            "kemenyze",
            "What is a ratio on a scale from -1 to 1?",
            "CASE WHEN ratio = infinity() THEN 1 ELSE (ratio - 1) / (ratio + 1) END",
            "[-1, 1]",
            HAJEK,
            inputs=("ratio",),
            requires=("ratio >= 0", "a ratio of 0 or more"),
        ),
        _scalar(
            "unkemenyze",
            "Which ratio does a value from -1 to 1 stand for?",
            "(1 + f) / (1 - f)",
            "[0, inf]",
            HAJEK,
            inputs=("f",),
            requires=("abs(f) <= 1", "a value from -1 to 1"),
            aliases=("kemenyze_inv",),
        ),
        _scalar(
            "or_to_rr",
            "Which risk ratio does an odds ratio imply at this baseline risk?",
            "CASE WHEN ratio = infinity() THEN 1 / p0 ELSE ratio / (1 - p0 + ratio * p0) END",
            "[0, inf]",
            HAJEK,
            inputs=("ratio", "p0"),
            requires=(
                "ratio >= 0 AND p0 BETWEEN 0 AND 1",
                "an odds ratio of 0 or more and a risk from 0 to 1",
            ),
        ),
        _scalar(
            "frechet_ok",
            "Can two events have these probabilities, alone and together?",
            "pxy >= 0 AND greatest(px, py) <= 1 "
            "AND pxy BETWEEN px + py - 1 - 1e-15 AND least(px, py) * (1 + 1e-15)",
            "true or false",
            HAJEK,
            type="BOOLEAN",
            inputs=("px", "py", "pxy"),
            note="The bounds allow for rounding, so that (0.9, 0.8, 0.7) passes.",
        ),
        _scalar(
            "union_lower",
            "How low can the probability of at least one of these events be?",
            f"least(1, greatest(max_over(singles, item), {_BONFERRONI}))",
            "[0, 1]",
            HAJEK,
            inputs=("singles", "pairs"),
            list_inputs=("singles", "pairs"),
            requires=(
                f"{_each('singles', _PROBABILITY)} AND {_each('pairs', _PROBABILITY)} "
                "AND 2 * size_of(pairs) = size_of(singles) * (size_of(singles) - 1) "
                f"AND {_BONFERRONI} <= 1 + 1e-12",
                "a list of probabilities, and a list of the joint probability of each pair "
                "that is consistent with them",
            ),
        ),
        _scalar(
            "union_upper",
            "How high can the probability of at least one of these events be?",
            "least(1, sum_over(singles, item))",
            "[0, 1]",
            HAJEK,
            inputs=("singles",),
            list_inputs=("singles",),
            requires=(_each("singles", _PROBABILITY), "a list of probabilities"),
        ),
        _scalar(
            "priority_product",
            "What is an option's priority, from its scores and their weights?",
            "product_over(positions(scores), power(item_at(scores, item), item_at(weights, item)))",
            "(0, inf)",
            HAJEK,
            inputs=("scores", "weights"),
            list_inputs=("scores", "weights"),
            requires=(
                f"{_each('scores', f'{_AMOUNT} AND item > 0')} AND {_each('weights', _AMOUNT)} "
                "AND size_of(scores) = size_of(weights)",
                "a list of finite positive scores and an equally long list of weights of 0 or more",
            ),
            note="The product of each score to the power of its weight. The largest wins.",
        ),
        _scalar(
            "gini_impurity",
            "How likely are two random draws to differ?",
            "1 - sum_over(counts, item * item) / power(sum_over(counts, item), 2)",
            "[0, 1)",
            HAJEK,
            inputs=("counts",),
            list_inputs=("counts",),
            requires=_SHARES,
            note="Takes the count or share of each level.",
        ),
        _scalar(
            "surprise_index",
            "How many times rarer is this level than a typical draw?",
            "sum_over(counts, item * item) / (sum_over(counts, item) * item_at(counts, position))",
            "(0, inf]",
            HAJEK,
            inputs=("counts", "position"),
            list_inputs=("counts",),
            requires=(
                f"{_SHARES[0]} AND position BETWEEN 1 AND size_of(counts) "
                "AND position = floor(position)",
                f"{_SHARES[1]} and the position of one of them",
            ),
            note="Takes the count or share of each level, and the position of the level seen, "
            "counted from 1.",
        ),
    ),
)
