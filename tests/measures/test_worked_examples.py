"""Published examples, and small tables that other tools have got wrong."""

from math import inf

import numpy as np
import pytest
from scipy.stats import binom

from tests.measures.running import evaluate, row

# Sackett's serum ferritin test: for each level, those with and without the disease.
FERRITIN = """(VALUES ('<15', 474, 20), ('15-34', 175, 79), ('35-64', 82, 171), ('65-94', 30, 168),
                      ('>94', 48, 1332)) t(level, ill, well),
              LATERAL (VALUES (true, ill), (false, well)) u(anaemic, people)"""


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("<15", (0.959514, 51.852905, 5.971902, 5.404879, 6.598410)),
        ("15-34", (0.688976, 4.846584, 2.526609, 2.272514, 2.809115)),
        ("35-64", (0.324111, 1.049162, 1.036976, 0.859363, 1.251297)),
        ("65-94", (0.151515, 0.390694, 0.463103, 0.331404, 0.647140)),
        (">94", (0.034783, 0.078843, 0.054802, 0.041368, 0.072600)),
    ],
)
def test_each_level_of_a_five_level_test_against_the_rest(level, expected):
    assert row(f"""
        SELECT confidence, lr_pos, rr, rr_wald_lower, rr_wald_upper
        FROM (SELECT CONFIRM(level, anaemic, weight := people,
                             measures := ['lr_pos', 'rr_wald_lower', 'rr_wald_upper'])
              FROM {FERRITIN})
        WHERE x = '{level}'
    """) == pytest.approx(expected, abs=5e-7)


def test_the_first_level_against_the_last():
    query = (
        f"SELECT rr(level = '<15', anaemic, people) FROM {FERRITIN} WHERE level IN ('<15', '>94')"
    )
    assert row(query) == pytest.approx((27.586032,), abs=5e-7)


# The ECG table, one with three exposed, and two that share an odds ratio.
HAJEK_TABLES = [(21, 53, 0, 1), (3, 0, 51, 21), (25, 10, 30, 30), (25, 30, 10, 30)]
HAJEK_VALUES = {
    "rr": (inf, 1.411765, 1.428571, 1.818182),
    "lr_pos": (1.018868, inf, 1.818182, 1.428571),
    "odds_ratio": (inf, inf, 2.5, 2.5),
    "risk_diff": (0.283784, 0.291667, 0.214286, 0.204545),
    "confirm_f": (0.009346, 1, 0.290323, 0.176471),
    "kemeny_f": (1, 0.170732, 0.176471, 0.290323),
    "popper_c": (0.013333, 0.166667, 0.131387, 0.153846),
    "conviction": (1.005283, inf, 1.473684, 1.157895),
    "phi": (0.072493, 0.127294, 0.209359, 0.209359),
    "se_log_rr": (inf, 0.075624, 0.167616, 0.311156),
    "rr_wald_lower": (0, 1.217282, 1.028553, 0.988054),
    "rr_wald_upper": (inf, 1.637319, 1.984163, 3.345754),
}


def test_hajeks_tables():
    expected = {name: pytest.approx(values, abs=5e-7) for name, values in HAJEK_VALUES.items()}
    assert evaluate(HAJEK_VALUES, HAJEK_TABLES) == expected


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ((474, 20, 335, 1741), {"rr_lower": 5.382015, "rr_upper": 6.571117}),
        ((21, 53, 0, 1), {"rr_lower": 0.339174, "rr_upper": inf}),
        ((3, 0, 51, 21), {"rr_lower": 0.615023, "rr_upper": 1.680835}),
        ((1, 3, 2, 1), {"rr": 0.375, "lr_pos": 4 / 9}),
        ((3, 0, 1, 4), {"conviction": inf, "rr": 5, "lift": 2}),
        ((4, 6, 0, 0), {"rr": 1, "rr_lower": 0, "rr_upper": inf}),
        ((60000, 40000, 50000, 50000), {"chi2": 2020.20202, "rr": 1.2}),
        ((40, 2, 200, 400), {"fisher_p": 3.502332362808594e-16}),
    ],
)
def test_known_values(table, expected):
    got = row(f"SELECT {', '.join(f'{name}{table}' for name in expected)}")
    assert got == pytest.approx(tuple(expected.values()), rel=2e-6, abs=0)


def test_an_empty_cell_leaves_a_useful_lower_limit():
    estimate, lower = row("SELECT rr(5, 10, 0, 20), rr_lower(5, 10, 0, 20)")
    assert 1 < lower < estimate == inf


def test_unknown_is_not_absent():
    rows = "(1, 1, 2), (1, 0, 1), (0, 1, 1), (0, 0, 3), (1, NULL, 1), (NULL, 1, 1)"
    query = f"SELECT rr(x, y) FROM (VALUES {rows}) t(x, y, times), range(times)"
    assert row(query) == pytest.approx((8 / 3,))


def test_counts_are_not_rebuilt_from_rates():
    calls = "confirm(i < 5, i < 3) AS counts, odds_ratio(i < 5, i < 3)"
    counts, odds_ratio = row(f"SELECT {calls} FROM range(49) t(i)")
    assert (*list(counts.values())[:4], odds_ratio) == (3, 2, 0, 44, inf)


def test_strata_that_lack_an_arm_add_nothing():
    strata = [[4, 6, 2, 8], [3, 2, 0, 5], [0, 0, 3, 4], [0, 5, 0, 5], [1, 0, 0, 0]]
    assert row(f"""
        SELECT rr_adj, odds_ratio_adj, cmh_p
        FROM (SELECT CONFIRM(cell < 3, cell % 2 = 1, weight := t[cell], adjust := [t::TEXT],
                             measures := ['odds_ratio_adj', 'cmh_p'])
              FROM unnest({strata}) a(t), range(1, 5) b(cell))
    """) == pytest.approx((3.5, 31 / 6, 0.0543701))


@pytest.mark.parametrize(
    ("interval", "arms", "mean", "worst"),
    [
        ("rr", (3, 72), 0.953, 0.848),
        ("rr", (10, 200), 0.953, 0.914),
        ("rr_wald", (3, 72), 0.861, 0.143),
        ("rr_wald", (10, 200), 0.925, 0.335),
    ],
)
def test_exact_coverage(interval, arms, mean, worst):
    """The chance that the interval holds the true ratio, summed over every possible outcome."""
    x1, x0 = arms
    tables = [(i, x1 - i, j, x0 - j) for i in range(x1 + 1) for j in range(x0 + 1)]
    ends = evaluate([f"{interval}_lower", f"{interval}_upper"], tables).values()
    lower, upper = (np.reshape(end, (x1 + 1, x0 + 1)) for end in ends)
    if interval == "rr_wald":
        # These figures are for the textbook, which gives 1 to 1 if all have y. We give 0 to inf.
        lower[x1, x0] = upper[x1, x0] = 1
    risks = np.arange(3, 98) / 100
    exposed, unexposed = ({r: binom.pmf(np.arange(n + 1), n, r) for r in risks} for n in arms)
    coverage = [
        exposed[p] @ ((lower <= p / q) & (p / q <= upper)) @ unexposed[q]
        for p in risks
        for q in risks
    ]
    assert (np.mean(coverage), min(coverage)) == pytest.approx((mean, worst), abs=5e-4)
