import pytest

from duckconfirm.display.findings import Findings
from duckconfirm.display.summary import summary
from tests.display.shapes import EXPLAINED, IN_ORDER, RULES
from tests.support.data import EXAMPLE_DATA

COLUMNS = "x, y, rr, rr_lower, rr_upper, rr_adj, rr_adj_lower, rr_adj_upper, rr_safe"
PAIRS = f"""FROM (VALUES
    ('lost',     'p', 4.0, 3.0, 5.0, 1.0, 0.8, 1.2, 1.0),
    ('kept',     'p', 2.0, 1.5, 3.0, 2.0, 1.5, 3.0, 1.3),
    ('reversed', 'p', 1.5, 1.1, 2.0, 0.4, 0.3, 0.6, 0.5),
    ('masked',   'p', 1.0, 0.8, 1.2, 1.4, 1.1, 1.8, 1.0),
    ('noise',    'p', 9.0, 0.5, 99, 1.0, 0.1, 9.0, 1.0)) t({COLUMNS})"""


def words(result):
    return " ".join(summary(Findings.of(result)))


def test_it_counts_the_real_pairs_and_names_the_strongest_and_what_adjustment_changed(con):
    screened, strongest, adjustment = summary(Findings.of(con.sql(PAIRS)))
    assert screened.startswith(
        'The result has 5 pairs for the outcome "p". After adjustment, 2 are'
    )
    assert screened.endswith("more common in 1 and less common in 1.")
    assert strongest.startswith('The strongest: The risk ratio of "p" with "reversed"')
    assert strongest.endswith('Next: "kept" → "p" (at least 1.30).')
    assert "3 had a clear ratio" in adjustment
    assert "1 stopped being clear, 1 changed direction and 1 became clear" in adjustment
    assert 'plainest change is in "lost" → "p", from 4.00' in adjustment


def test_nothing_real_has_no_strongest(con):
    text = words(con.sql(f"{PAIRS} WHERE rr_safe = 1"))
    assert "all could be chance" in text
    assert "strongest" not in text


def test_without_rr_safe_nothing_is_called_real(con):
    text = words(con.sql(f"SELECT x, y, rr {PAIRS}"))
    assert "Without the column rr_safe" in text
    assert "chance" not in text
    assert "Nothing was adjusted" not in text


def test_a_pair_and_its_mirror_are_named_once(con):
    sql = f"""SELECT CONFIRM(item, item, per := basket, adjust_activity := true)
        FROM '{EXAMPLE_DATA / "baskets.csv"}'"""
    text = words(con.sql(sql))
    assert "110 pairs, among 11 values of item. After adjustment, 2 are" in text
    assert 'The strongest: With "item = jam", "item = bread"' in text
    assert "Next" not in text


def test_candidates_are_listed_by_verdict(con):
    sql = (
        f"""SELECT CONFOUNDERS(qsmk, death, [age, sex, race]) FROM '{EXAMPLE_DATA / "nhefs.csv"}'"""
    )
    text = words(con.sql(sql))
    assert 'The risk ratio of "death" with "qsmk" is 1.33.' in text
    assert 'explained by "age". It remains after allowing for "sex" and "race"' in text


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (RULES, 'The result has 2 rules for the outcome "liquor".'),
        (IN_ORDER, "In 1 of the 2 where it is more common"),
        (EXPLAINED, "3 pairs beyond chance: 2 remaining after every candidate and 1 that"),
    ],
)
def test_rules_order_and_explained_pairs(rows, expected):
    assert expected in words(rows)


@pytest.mark.parametrize("counting", ["sql", "kernel"])
def test_a_report_says_how_many_pairs_were_screened(con, counting):
    con.counting = counting
    con.tell_screened()
    rows = con.sql("SELECT CONFIRM(i % 7, i % 7, per := i // 2) FROM range(70) AS t(i) LIMIT 3")
    assert summary(Findings.of(rows))[0].startswith("The query screened 42 pairs. The result has 3")
