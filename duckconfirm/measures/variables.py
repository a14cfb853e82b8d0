"""Dependence between two whole columns, summed over the occupied cells of their table.

Each cell is seen as a 2x2 table: this value of x against the rest, and likewise for y.
"""

from functools import partial

from duckconfirm.measures.chi_squared import chi_squared_tail
from duckconfirm.measures.record import HAJEK, STANDARD, Family, Measure, Scope, Term
from duckconfirm.measures.table import deviance

_sum = partial(Term, summed=True)
_measure = partial(Measure, scope=Scope.VARIABLES)
_THE_REST = "the same sum over the pairs of values that never occur"

_TERMS = (
    *deviance("cell_deviance", "n11", "x1 * y1 / n", "det / n"),
    _sum("occupied_cells", "1"),
    _sum("x_levels", "n11 / x1"),
    _sum("y_levels", "n11 / y1"),
    _sum("impurity", "n11 * y0 / (n * n)", meaning="1 - sum(P(y)^2) over the values of y"),
    _sum(
        "occupied_phi2",
        "det / (n * x1) * (det / (n * y1))",
        meaning="the sum of (P(x, y) - P(x) P(y))^2 / (P(x) P(y))",
    ),
    _sum(
        "occupied_gain",
        "power(det / n, 2) / (n * x1)",
        meaning="the sum of P(x) (P(y|x) - P(y))^2",
    ),
    _sum(
        "occupied_deviance",
        "cell_deviance / n",
        meaning="the sum of P(x, y) ln(P(x, y) / (P(x) P(y))) - P(x, y) + P(x) P(y)",
    ),
    _sum("occupied_mass", "x1 * y1 / (n * n)"),
    _sum("occupied_repeats", "x1 * y1 * y1 / (n * n * n)"),
    # Empty cells are what the occupied ones leave over, which is exactly nothing in a full table.
    Term(
        "has_empty_cells",
        "CASE WHEN occupied_cells < round(x_levels) * round(y_levels) THEN 1 ELSE 0 END",
    ),
    Term("empty_mass", "has_empty_cells * greatest(0, 1 - occupied_mass)", meaning=_THE_REST),
    Term(
        "empty_gain",
        "has_empty_cells * greatest(0, 1 - impurity - occupied_repeats)",
        meaning=_THE_REST,
    ),
    _sum("y_entropy", "n11 / n * ln(n / y1)", meaning="-sum(P(y) ln P(y)) over the values of y"),
    Term("table_freedom", "(round(x_levels) - 1) * (round(y_levels) - 1)"),
    # Bergsma's correction takes away what independent columns would show, and shrinks the table.
    Term("fewer_levels", "least(round(x_levels), round(y_levels)) - 1"),
    Term("more_levels", "greatest(round(x_levels), round(y_levels)) - 1"),
    Term(
        "corrected_levels",
        "least(fewer_levels * (1 - fewer_levels / (n - 1)), "
        "more_levels * (1 - more_levels / (n - 1)))",
    ),
    *chi_squared_tail("table_tail", "table_chi2", "table_freedom"),
    _sum("mean_rr", "n11 / n * rr"),
    _sum("mean_risk_diff", "n11 / n * risk_diff"),
    _sum("mean_f", "n11 / n * kemeny_f"),
    _sum("mean_f2", "n11 / n * kemeny_f * kemeny_f"),
)

VARIABLES = Family(
    "Whole columns",
    "The columns of DEPENDENCE. A sum is over the pairs of a value of x and a value of y that "
    "occur, each seen as the 2x2 table of those values against the rest.",
    (
        _measure(
            "table_gini_gain",
            "By how much does knowing column x cut the Gini impurity of column y?",
            "occupied_gain + empty_gain",
            "[0, 1)",
            HAJEK,
            column="gini_gain",
        ),
        _measure(
            "gk_tau",
            "What share of the variation of column y does column x account for?",
            "CASE WHEN impurity > 0 THEN least(1, table_gini_gain / impurity) ELSE 0 END",
            "[0, 1]",
            HAJEK,
            note="Goodman and Kruskal's tau. It is 0 for a constant y, and phi2 for a binary y.",
        ),
        _measure(
            "table_phi2",
            "What is the mean square contingency of the two columns?",
            "occupied_phi2 + empty_mass",
            "[0, inf)",
            HAJEK,
            column="phi2",
        ),
        _measure(
            "table_chi2",
            "What is Pearson's chi-squared for the two columns?",
            "n * table_phi2",
            "[0, inf)",
            HAJEK,
            column="chi2",
        ),
        _measure(
            "table_contingency_coef",
            "What is Pearson's contingency coefficient for the two columns?",
            "sqrt(table_phi2 / (1 + table_phi2))",
            "[0, 1)",
            HAJEK,
            column="contingency_coef",
        ),
        _measure(
            "mutual_info",
            "How much information, in nats, does either column carry about the other?",
            "occupied_deviance + empty_mass",
            "[0, inf)",
            HAJEK,
        ),
        _measure(
            "table_gini_impurity",
            "How likely are two random values of column y to differ?",
            "impurity",
            "[0, 1)",
            HAJEK,
            column="gini_impurity",
        ),
        _measure(
            "expected_rr",
            "What is the rr between a random row's own x and y values, on average?",
            "mean_rr",
            "(0, inf]",
            HAJEK,
        ),
        _measure(
            "expected_risk_diff",
            "What is the risk_diff between a random row's own x and y values, on average?",
            "mean_risk_diff",
            "[-1, 1]",
            HAJEK,
        ),
        _measure(
            "expected_f",
            "What is the kemeny_f between a random row's own x and y values, on average?",
            "mean_f",
            "[-1, 1]",
            HAJEK,
        ),
        _measure(
            "expected_f2",
            "What is the square of that kemeny_f, on average?",
            "mean_f2",
            "[0, 1]",
            HAJEK,
        ),
        _measure(
            "cramers_v",
            "How strongly do the two columns depend on each other, beyond what chance would show?",
            "CASE WHEN corrected_levels > 0 THEN sqrt(least(1, "
            "greatest(0, table_phi2 - table_freedom / (n - 1)) / corrected_levels)) ELSE 0 END",
            "[0, 1]",
            "Bergsma (2013)",
            note="Corrected for bias, so a column of ids scores 0.",
        ),
        _measure(
            "theils_u",
            "What share of the entropy of column y does column x remove?",
            "CASE WHEN y_entropy > 0 THEN least(1, mutual_info / y_entropy) ELSE 0 END",
            "[0, 1]",
            "Theil (1970)",
            note="Like gk_tau, it is 1 for a column of ids. Rank by cramers_v.",
        ),
        _measure(
            "table_p_value",
            "Could the dependence of the two columns be chance?",
            "CASE WHEN table_freedom > 0 THEN table_tail ELSE 1 END",
            "[0, 1]",
            STANDARD,
            note="Pearson's chi-squared test, which is rough where many counts are small.",
            column="p_value",
        ),
    ),
    _TERMS,
)
