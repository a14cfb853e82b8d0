"""The hypergeometric measures where summing every term is out of the question."""

import random
from itertools import product
from math import isqrt

import pytest
from scipy.stats.contingency import odds_ratio

from tests.measures.definitions import expected_values
from tests.measures.hypergeometric_definitions import EXACT_TESTS, HugeTable
from tests.measures.running import disagreements, evaluate, row


def table_at(x1, y1, n, deviations):
    """The table with these margins whose n11 is so many standard deviations from its mean."""
    spread = isqrt(x1 * (n - x1) * y1 * (n - y1) // n**3) + 1
    n11 = min(max(x1 * y1 // n + round(deviations * spread), x1 + y1 - n, 0), x1, y1)
    return n11, x1 - n11, y1 - n11, n - x1 - y1 + n11


def random_tables(count, most_digits, seed):
    rng = random.Random(seed)
    for _ in range(count):
        n = round(10 ** rng.uniform(1, most_digits))
        x1, y1 = (round(n ** rng.random() ** 0.4) for _ in range(2))
        yield table_at(x1, y1, n, rng.choice([0.1, 1, 3, 12]) * rng.gauss())


DEVIATIONS = (-36, -3.1, -2.9, -0.4, 0, 0.004, 1, 2.9, 3.1, 8, 36)
KINDS = {
    "random margins": list(random_tables(150, 8, seed=2)),
    # With a margin of one half, each table has a mirror image that is exactly as likely.
    "ties": [table_at(n // 2, n // 3, n, d) for n in (60, 6002, 6_000_006) for d in DEVIATIONS],
    "two modes": [(k + d, k + 1 - d, k - d, k + 1 + d) for k in (40, 10**6) for d in (-1, 0, 1, 2)],
    "skewed": [
        table_at(x1, y1, 10**12, d)
        for x1, y1 in [(3, 10**11), (10**6, 10**6), (10**7, 10**7), (40, 10**12 - 10**9)]
        for d in DEVIATIONS
    ],
    "tiny beside huge": [t for t in product([0, 1, 30, 10**10], repeat=4) if t.count(10**10) < 3],
    # Tails are integrated above a standard deviation of 300, up to about 3 deviations out.
    "either side of the switch": [
        table_at(n // share, n // share, n, d)
        for share, n in [(2, 1_436_000), (2, 1_444_000), (100, 915_000_000), (100, 922_000_000)]
        for d in DEVIATIONS
    ],
    "billions": [table_at(2 * 10**9, 10**9 + 7, 5 * 10**9, d) for d in (-36.5, -2, 0.01, 5, 36.5)],
    "a trillion": [table_at(3 * 10**11, 10**10 + 7, 10**12, d) for d in (0.5, 20)],
}


@pytest.mark.parametrize("kind", KINDS)
def test_tails_match_term_by_term_sums(kind):
    tables = KINDS[kind]
    huge = [HugeTable(*table) if any(table) else None for table in tables]
    expected = {
        "fisher_p": [table and table.two_sided() for table in huge],
        "fisher_p_greater": [table and table.at_least(table.seen) for table in huge],
        "hyper_confidence": [table and table.fewer(table.seen) for table in huge],
    }
    for name, got in evaluate(expected, tables).items():
        assert disagreements(tables, got, expected[name], absolute=1e-305) == [], name


def test_medium_tables_match_exact_fractions():
    tables = [*random_tables(150, 2.5, seed=3), (1, 0, 0, 99), (1, 0, 0, 100), (1, 0, 0, 98)]
    for name, got in evaluate(EXACT_TESTS, tables).items():
        expected = expected_values(EXACT_TESTS[name], tables)
        assert disagreements(tables, got, expected, relative=1e-11) == [], name


def test_hyper_lift_divides_by_the_least_count_that_covers_99_percent():
    tables = [table for table in random_tables(60, 8, seed=4) if table[0]] + KINDS["billions"][:1]
    for table, lift in zip(tables, evaluate(["hyper_lift"], tables)["hyper_lift"], strict=True):
        huge, quantile = HugeTable(*table), round(table[0] / lift)
        assert huge.at_least(quantile + 1) <= 0.01 < huge.at_least(quantile), table


def test_accuracy_holds_down_to_1e_minus_300():
    table = (500, 0, 0, 500)
    (expected,) = expected_values(EXACT_TESTS["fisher_p"], [table])
    assert 1e-300 < expected < 1e-299
    assert row(f"SELECT fisher_p{table}")[0] == pytest.approx(float(expected), rel=1e-11, abs=0)


def test_a_result_does_not_depend_on_the_tables_beside_it():
    tables = KINDS["skewed"] + KINDS["either side of the switch"]
    alone = evaluate(["fisher_p"], tables)["fisher_p"]
    crowded = evaluate(["fisher_p"], tables * 30)["fisher_p"]
    assert disagreements(tables * 30, crowded, alone * 30, relative=1e-12) == []


def test_the_search_ends_on_counts_too_large_for_a_double():
    most = 9 * 10**15
    assert row(f"SELECT fisher_p({most}, 0, 0, {most})") == (0,)
    calls = f"fisher_p(i < 5, i < 5, {most}), hyper_lift(i < 5, i < 5, {most})"
    assert row(f"SELECT {calls} FROM range(10) t(i)") == pytest.approx((0, 2))


def test_a_batch_with_nothing_to_compute():
    calls = ", ".join(f"{name}(n, n, n, n)" for name in EXACT_TESTS)
    assert row(f"SELECT {calls} FROM (VALUES (NULL::INT)) t(n)") == (None,) * 4


def test_an_empty_cell_leaves_the_odds_ratio_a_limit_near_the_exact_one(con):
    ((lower, upper),) = con.sql(
        "SELECT odds_ratio_lower(20, 80, 0, 100), odds_ratio_upper(0, 100, 20, 80)"
    ).fetchall()
    exact = odds_ratio([[20, 80], [0, 100]]).confidence_interval().low
    assert (lower, 1 / upper) == pytest.approx((exact, exact), rel=0.1)
