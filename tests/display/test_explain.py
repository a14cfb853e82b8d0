import pyarrow as pa
import pytest

import duckconfirm
from duckconfirm import explain
from duckconfirm.measures.flags import FLAGS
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


def test_the_level_is_named_only_when_given(con):
    assert "(95% interval 1.07" in explain(con.sql(SMOKING), level=0.95)[0]
    with pytest.raises(duckconfirm.Error, match="between 0 and 1"):
        explain(con.sql(SMOKING), level=95)


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((9, 3, 0, 20), "the risk ratio is infinite (interval"),
        ((0, 9, 5, 9), "the risk ratio is 0 (interval 0 to"),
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
    assert texts[0].startswith('For sex = 0: With "education = 1", "y = 1" occurs')
    assert texts[-1].startswith('For sex = 1: With "race = 1", ')


def test_an_adjusted_ratio_follows_the_crude_one(con):
    sql = f"SELECT CONFIRM(qsmk = 1, death = 1, adjust := [age]) FROM {NHEFS}"
    assert "Adjusted, it is 0.955 (interval 0.790 to 1.15)." in explain(con.sql(sql))[0]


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
