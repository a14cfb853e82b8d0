import pyarrow as pa
import pytest

import duckconfirm
from duckconfirm import explain
from duckconfirm.measures.flags import FLAGS
from tests.display.shapes import EXPLAINED, IN_ORDER, RULES
from tests.support.data import EXAMPLE_DATA
from tests.support.logs import rows_of_table

NHEFS = f"'{EXAMPLE_DATA / 'nhefs.csv'}'"
SMOKING = f"SELECT CONFIRM(qsmk = 1, death = 1) FROM {NHEFS}"


def of_counts(con, *counts):
    cells = "(true, true, ?), (true, false, ?), (false, true, ?), (false, false, ?)"
    sql = f"SELECT CONFIRM(a, b, weight := n) FROM (VALUES {cells}) t(a, b, n)"
    return explain(con.sql(sql, params=counts))[0]


@pytest.mark.parametrize(
    "convert", ["materialize", "df", "pl", "to_arrow_table", "to_arrow_reader"]
)
def test_a_row_gives_both_risks_the_ratio_and_its_interval(con, convert):
    assert explain(getattr(con.sql(SMOKING), convert)()) == [
        'With "qsmk = 1", "death = 1" occurs in 23.8% of cases (102 of 428), against 18.0% of the '
        "comparison group (216 of 1,201): the risk ratio is 1.33 (interval 1.07 to 1.63). "
        "Allowing for the number of pairs tested, it is at least 1.07."
    ]


def test_the_level_is_the_querys_or_the_one_given(con):
    assert "(90% interval" in explain(con.sql(SMOKING.replace("1)", "1, level := 0.9)")))[0]
    assert "(95% interval 1.07" in explain(con.sql(SMOKING).df(), level=0.95)[0]
    with pytest.raises(duckconfirm.Error, match="between 0 and 1"):
        explain(con.sql(SMOKING), level=95)


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((9, 3, 0, 20), "the risk ratio is infinite (95% interval"),
        ((0, 9, 5, 9), "the risk ratio is 0 (95% interval 0 to"),
        ((4, 4, 0, 0), "no other case to compare with"),
        ((0, 0, 4, 4), 'No case has "a"'),
        ((0, 0, 0, 0), "nothing was counted"),
    ],
)
def test_degenerate_tables(con, counts, words):
    assert words in of_counts(con, *counts)


def test_every_flag_is_explained(con):
    flags = ",".join(flag.name for flag in FLAGS)
    (text,) = explain(con.sql("SELECT 2.0 AS rr, ? AS flags", params=[flags]))
    assert all(flag.meaning in text for flag in FLAGS)


def test_groups_and_columns_are_named_but_a_users_measure_is_not(con):
    con.add_measure("my_score", "n11 / n")
    sql = f"""SELECT sex, CONFIRM([education, race = 1], death, measures := ['my_score', 'phi'])
        FROM {NHEFS} GROUP BY sex ORDER BY sex, x_column, x"""
    texts = explain(con.sql(sql))
    assert texts[0].startswith('For sex = 0: With "education = 1", "death = 1" occurs')
    assert texts[-1].startswith('For sex = 1: With "race = 1", ')


def test_an_adjusted_ratio_follows_the_crude_one(con):
    sql = f"SELECT CONFIRM(qsmk = 1, death = 1, adjust := [age]) FROM {NHEFS}"
    assert "Adjusted, it is 0.955 (95% interval 0.790 to 1.15)" in explain(con.sql(sql))[0]


@pytest.mark.parametrize(("scale", "is_named"), [(1, False), (30, True)])
def test_simpsons_paradox_is_named_only_when_the_adjusted_ratio_is_clear(con, scale, is_named):
    strata = {"small stones": (81, 6, 234, 36), "large stones": (192, 71, 55, 25)}
    rows = [row for c, table in strata.items() for row in rows_of_table(*table, c=c)]
    con.register("stones", pa.Table.from_pylist(rows))
    (sentence,) = explain(
        con.sql(f"SELECT CONFIRM(x, y, adjust := [c], weight := {scale}) FROM stones")
    )
    assert "direction_changed" in sentence
    assert ("That is Simpson's paradox." in sentence) == is_named


def test_verdicts_of_confounders(con):
    sql = f"""SELECT CONFOUNDERS(qsmk = 1, death = 1, [age, sex, qsmk]) FROM {NHEFS}
        ORDER BY candidate"""
    age, itself, sex = explain(con.sql(sql))
    assert '"age" may explain it' in age
    assert 'No value of "qsmk" has both groups' in itself
    assert '"sex" cannot explain it alone' in sex


def test_no_rows_give_no_sentences(con):
    assert explain(con.sql(f"{SMOKING} HAVING n11 < 0")) == []


def test_other_things_are_refused(con):
    with pytest.raises(duckconfirm.Error, match="column named rr"):
        explain(con.sql("SELECT 1 AS a"))
    with pytest.raises(duckconfirm.Error, match="not str"):
        explain(SMOKING)


def test_single_columns_are_named_by_the_query_or_by_the_caller(con):
    result = con.sql(f"SELECT CONFIRM(qsmk, death) FROM {NHEFS}")
    start = 'With "qsmk = 1", "death = 1" occurs'
    assert explain(result)[0].startswith(start)
    assert explain(result.df(), x="qsmk", y="death")[0].startswith(start)
    assert explain(result, x="it's")[0].startswith("""With "it's = 1", "death = 1" occurs""")


def test_a_missing_value_is_named_as_in_sql(con):
    texts = explain(con.sql(f"SELECT CONFIRM([income], death) FROM {NHEFS}"))
    assert any(text.startswith('With "income is NULL"') for text in texts)


def test_a_candidate_that_is_an_event_is_named_with_its_value(con):
    sql = f"""SELECT CONFOUNDERS(item = 'jam', item = 'bread', [item], per := basket)
        FROM '{EXAMPLE_DATA / "baskets.csv"}'"""
    assert sum('Adjusted for "item = milk"' in text for text in explain(con.sql(sql))) == 1


def test_rates_are_given_for_a_round_amount_of_time(con):
    sql = """SELECT CONFIRM(smokes, deaths, person_time := years)
        FROM (VALUES (true, 630, 142247), (false, 101, 39220)) t(smokes, deaths, years)"""
    assert explain(con.sql(sql))[0].startswith(
        'With "smokes", the rate of "deaths" per 10,000 units of time is 44.3 (630 in 142,247), '
        "against 25.8 (101 in 39,220) in the comparison group: the rate ratio is 1.72 "
    )


def test_poor_overlap_names_the_columns_that_determine_x(con):
    sql = """SELECT CONFIRM([fibre, charge, age], churn, adjust := [fibre, charge, age])
        FROM (SELECT hash(i) % 2 = 0 AS fibre, 50 * fibre::INT + hash(i, 1) % 997 / 99 AS charge,
                     hash(i, 2) % 9973 / 99 AS age, hash(i, 3) % 3 = 0 AS churn
              FROM range(900) t(i))
        HAVING x_column = 'fibre'"""
    (text,) = explain(con.sql(sql))
    assert text.startswith("With ")
    assert '"fibre" is nearly determined by charge' in text


def test_a_rule_names_each_event_and_what_it_adds():
    both, one = explain(RULES, x="item", y="item")
    assert both.startswith('With "item = beer AND item = wine", "item = liquor" occurs in 40.0%')
    assert 'makes "item = liquor" at least 7.50 times as likely' in both
    assert "number of rules tested" in one
    assert "part of the rule" not in one


def test_each_pair_of_confounders_is_named_with_its_candidate():
    bystander, direct, _ = explain(EXPLAINED, x="drug", y="reaction")
    assert bystander.startswith(
        'The risk ratio of "reaction = rash" with "drug = a", seen together 30'
    )
    assert '"drug = b" may explain it' in bystander
    assert direct.endswith("no candidate explains as much as a tenth of it.")


def test_order_in_time_compares_after_with_before():
    text = explain(IN_ORDER)[0]
    assert text.startswith('After "ad", "buy" follows 40.0% of the time (20 of 50)')
    assert 'just after "ad" to just before it is 1.60 (interval 1.20 to 2.10)' in text


def test_whole_columns(con):
    sql = "SELECT DEPENDENCE(a, b) FROM (SELECT i % 4 AS a, i % 2 AS b FROM range(4000) t(i))"
    (text,) = explain(con.sql(sql))
    assert text.startswith("""Cramér's V of "a" and "b" is 1.00 among 4,000 cases""")
    assert 'Knowing "a" removes 100% of the uncertainty about "b".' in text
