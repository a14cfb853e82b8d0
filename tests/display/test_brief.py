import pytest
from rich.cells import cell_len

from duckconfirm.binder.engine import Origin
from duckconfirm.display.brief import Brief
from duckconfirm.display.brief_text import brief_lines
from duckconfirm.display.cells import held
from duckconfirm.engines.duckdb.provenance import remember
from tests.display.shapes import EXPLAINED, IN_ORDER, RULES
from tests.support.data import EXAMPLE_DATA

NHEFS = f"'{EXAMPLE_DATA / 'nhefs.csv'}'"
SMOKING = f"SELECT CONFIRM([sex, qsmk], death, adjust := age) FROM {NHEFS}"
LONG = """SELECT CONFIRM(item, item, per := b, adjust_activity := true) FROM (
    SELECT b, i || repeat('語 of words ', 9) || chr(27) || i AS item
    FROM range(60) s(b), range(3) t(i) WHERE hash(b, i) % 2 = 0)"""


def printed(result, screen):
    return brief_lines(Brief.of(held(result), 100), screen)


def bare(con, table):
    result = held(con.from_arrow(table))
    remember(result, Origin("confirm", "drug", "reaction", 0.95, True))
    return result


def test_the_layout_at_120_columns(con):
    assert printed(con.sql(SMOKING), 120) == [
        "y: death = 1",
        "",
        "x         n11  with x  others    rr  95% CI     rr_adj  rr_safe  flags",
        "--------  ---  ------  ------  ----  ---------  ------  -------  -----------------",
        "sex = 1   123   14.8%   24.4%  0.61  0.50-0.74    0.70     0.89",
        "qsmk = 1  102   23.8%   18.0%  1.33  1.07-1.63    0.95        1  direction_changed",
        "",
    ]


def test_the_layout_at_80_columns(con):
    assert printed(con.sql(SMOKING), 80) == [
        "y: death = 1",
        "",
        "x         n11  with x  others    rr  95% CI     rr_adj  rr_safe  flags",
        "--------  ---  ------  ------  ----  ---------  ------  -------  -----",
        "sex = 1   123   14.8%   24.4%  0.61  0.50-0.74    0.70     0.89",
        "qsmk = 1  102   23.8%   18.0%  1.33  1.07-1.63    0.95        1  a",
        "",
        "Flags: a=direction_changed.",
    ]


@pytest.mark.parametrize("screen", [80, 120])
def test_long_labels_lose_their_middles_and_each_row_keeps_one_line(con, screen):
    lines = printed(con.sql(LONG), screen)
    rows = lines[2 : lines.index("")]
    assert max(map(cell_len, lines)) <= screen
    assert [row.count("…") for row in rows] == [2] * 6
    assert len(set(rows)) == 6
    assert "\x1b" not in "".join(lines)


def test_a_long_rule_takes_the_room_of_a_short_outcome(con):
    x = ["bottled beer AND red/blush wine", "beer"]
    table = RULES.set_column(0, "x", [x]).set_column(3, "y", [["liquor", "instant food products"]])
    lines = printed(bare(con, table), 80)
    assert lines[0].startswith("x: drug -> y: reaction")
    assert lines[2].startswith("bottled beer & red/blush wine -> liquor ")
    assert lines[3].startswith("beer -> instant food products ")


def test_labels_that_a_cut_makes_alike_are_owned_up_to(con):
    x = [f"{'a' * 40}{middle}{'z' * 40}" for middle in "12"]
    assert "look alike" in printed(bare(con, RULES.set_column(0, "x", [x])), 80)[-1]


def test_a_screen_too_narrow_gets_no_brief_table(con):
    assert printed(con.sql(LONG), 40) is None


@pytest.mark.parametrize(
    "sql", [f"FROM ({SMOKING})", SMOKING.replace("adjust", "measures := ['phi'], adjust")]
)
def test_chosen_columns_stay_whole(con, sql):
    assert Brief.of(held(con.sql(sql)), 100) is None


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("CONFOUNDERS(qsmk, death, [age])", "age 1.33 0.95 0.79-1.15 116% may_explain"),
        ("sex, CONFIRM(qsmk, death)", "sex = 0 1 68 28.7% 22.6%"),
        ("CONFIRM(qsmk, death, person_time := smokeyrs)", "1 102 89.6 74.2 1.21"),
        ("RULES([age, sex], death)", "age >= 56 173 56.4% 11.0% 5.14"),
        ("DEPENDENCE(qsmk, death)", "qsmk 1629 0.060"),
    ],
)
def test_each_kind_of_result(con, sql, row):
    lines = printed(
        con.sql(f"SELECT {sql} FROM {NHEFS} {'GROUP BY sex' * sql.startswith('sex')}"), 80
    )
    assert " ".join(lines[4].split()).startswith(row)


@pytest.mark.parametrize("key", ["candidate", "value", "verdict", "support", "size", "n", "place"])
def test_a_key_may_have_a_name_of_ours(con, key):
    sql = f"SELECT 's' || sex AS {key}, CONFIRM(qsmk, death) FROM {NHEFS} GROUP BY 1"
    assert " ".join(printed(con.sql(sql), 120)[4].split()).startswith(f"{key} = s0 1 68 28.7%")


@pytest.mark.parametrize(
    ("table", "row"),
    [
        (RULES, "beer AND wine 20 40.0% 1.1% 38.0 19.0-76.0 9.00 7.50"),
        (IN_ORDER, "visit 30 10.0% 2.9% 3.50 2.00-6.00 1.40 1.00 a"),
        (EXPLAINED, "a rash b 30 3.00 1.00 0.70-1.40 may_explain"),
    ],
)
def test_rules_order_and_explained_pairs(con, table, row):
    assert row in [" ".join(line.split()) for line in printed(bare(con, table), 80)]
