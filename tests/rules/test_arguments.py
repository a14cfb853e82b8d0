"""Which events each kind of argument gives RULES, and what it refuses."""

import pytest

import duckconfirm
from tests.rules.asking import cells, rows_of, rules

ROWS = "(SELECT i, i AS j FROM range(100) t(i))"
LOG = "(SELECT i // 3 AS unit, 'e' || i * i // 7 % 5 AS event FROM range(300) t(i))"


def premises(x, y="j % 4 = 0", options=""):
    query = f"SELECT RULES({x}, {y}, keep := 'all', max_size := 1{options}) FROM {ROWS}"
    return {rule["x"]: rule["n11"] + rule["n10"] for rule in rows_of(query)}


@pytest.mark.parametrize(
    ("x", "options", "expected"),
    [
        ("i < 40", "", {"i < 40": 40, "NOT (i < 40)": 60}),
        ("i < 10 OR i > 69", "", {"(i < 10 OR i > 69)": 40, "NOT (i < 10 OR i > 69)": 60}),
        ("i // 60", "", {"i // 60 = 0": 60, "i // 60 = 1": 40}),
        ("i", ", bins := 2", {"i < 50": 50, "i >= 50": 50}),
        ("i", ", bins := [29.2]", {"i < 30": 30, "i >= 30": 70}),
        ("i * 1.0", ", bins := [29.25]", {"i * 1.0 < 29.25": 30, "i * 1.0 >= 29.25": 70}),
        ("nullif(i // 50, 1)", "", {"nullif(i // 50, 1) = 0": 50}),
    ],
)
def test_the_events_of_a_column(x, options, expected):
    assert premises(x, options=options) == expected


def test_dates_give_thresholds():
    query = """SELECT RULES(day, i % 4 = 0, keep := 'all', bins := [DATE '2026-02-01'])
        FROM (SELECT i, DATE '2026-01-01' + i::INT AS day FROM range(100) t(i))"""
    found = {rule["x"]: cells(rule) for rule in rows_of(query)}
    assert found == {"day < 2026-02-01": [8, 23, 17, 52], "day >= 2026-02-01": [17, 52, 8, 23]}


def test_against_several_outcomes_only_a_yes_is_an_event():
    assert premises("[i < 40, i // 60]", "'k' || j % 2") == {"i < 40": 40, "i // 60 = 1": 40}


def test_a_row_of_unknown_outcome_is_left_out_and_one_of_unknown_premise_stays():
    query = """SELECT RULES(CASE WHEN i < 40 THEN 'a' END, CASE WHEN i >= 8 THEN i % 4 = 0 END,
        keep := 'all') FROM range(100) t(i)"""
    assert list(map(cells, rows_of(query))) == [[8, 24, 15, 45]]


def test_a_column_never_explains_itself():
    rows = "(SELECT 'a' || i % 2 AS a, 'b' || i % 2 AS b FROM range(20) t(i))"
    found = rules(f"SELECT RULES([a, b], [a, b], keep := 'all') FROM {rows}")
    assert {(*premise, y) for premise, y in found} == {
        (f"{x} = {x}{i}", f"{y}{i}") for x, y in ("ab", "ba") for i in (0, 1)
    }


def test_a_condition_on_the_events_is_not_explained_by_the_one_that_it_tests():
    def find(y):
        found = rules(f"SELECT RULES(event, {y}, per := unit, keep := 'all') FROM {LOG}")
        return {premise: cells(rule) for (premise, y), rule in found.items() if "e1" in y}

    assert find("event = 'e1'") == find("event") != {}


def test_a_list_column_is_a_basket():
    lists = f"(SELECT list(event) AS items FROM {LOG} GROUP BY unit)"
    expected = rows_of(f"SELECT RULES(event, event, per := unit, keep := 'all') FROM {LOG}")
    assert rows_of(f"SELECT RULES(items, items, keep := 'all') FROM {lists}") == expected != []


@pytest.mark.parametrize(
    ("share", "expected"), [(0.1, {"i < 40", "NOT (i < 40)"}), (0.11, {"NOT (i < 40)"})]
)
def test_min_support_is_a_share_of_the_rows(share, expected):
    assert premises("i < 40", options=f", min_support := {share}").keys() == expected


@pytest.mark.parametrize("options", ["", ", per := i", ", per := i, adjust := [i % 2]"])
@pytest.mark.parametrize(
    ("x", "y", "rows"),
    [("NULL", "'b'", 20), ("'a'", "NULL", 20), ("'a' || i", "'b' || i", 20), ("'a'", "'b'", 0)],
)
def test_nothing_to_find_gives_no_rows(con, x, y, rows, options):
    source = f"(SELECT i, {x}::TEXT AS a, {y}::TEXT AS b FROM range({rows}) t(i))"
    found = con.sql(f"SELECT RULES(a, b{options}) FROM {source}")
    assert (found.fetchall(), found.columns[-1]) == ([], "gain_p")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT RULES(event, event) FROM {}", "per := basket"),
        ("SELECT RULES(event, event, per := unit, max_size := 6) FROM {}", "from 1 to 5"),
        ("SELECT RULES(event, event, per := unit, keep := 'some') FROM {}", "'improving'"),
        ("SELECT RULES(event, event, per := unit, cluster := unit) FROM {}", "no option"),
        ("SELECT RULES(event, event, per := unit) FROM {} ORDER BY q_value", "Use rr_safe"),
        ("SELECT RULES(event, event, per := unit, measures := ['eb05']) FROM {}", "Use rr_safe"),
        ("SELECT RULES(event, event, per := unit, adjust := [event || '']) FROM {}", "varies"),
        ("SELECT RULES(event, [event = 'e1', unit > 5], per := unit) FROM {}", "of its own"),
        ("CREATE VIEW v AS SELECT RULES(event, event, per := unit) FROM {}", "CREATE TABLE AS"),
        ("SELECT CONFOUNDERS(event, event, [event || ''], per := unit) FROM {}", "varies"),
        ("SELECT CONFOUNDERS(unit > 5, unit < 9, [event], top := 2) FROM {}", "use LIMIT"),
    ],
)
def test_refusals(con, query, message):
    with pytest.raises(duckconfirm.Error, match=message):
        con.execute(query.format(LOG)).fetchall()


@pytest.mark.parametrize("call", ["RULES(event, event", "CONFOUNDERS(event, event, [event]"])
def test_a_search_is_described_and_explained_but_is_no_plain_sql(con, call):
    query = f"SELECT {call}, per := unit) FROM {LOG}"
    result = con.sql(query)
    described = [row[:2] for row in con.sql(f"DESCRIBE {query}").fetchall()]
    assert described == list(zip(result.columns, map(str, result.types), strict=True))
    assert "counted by kernel_search" in con.sql(f"EXPLAIN {query}").fetchall()[-1][1]
    with pytest.raises(duckconfirm.Error, match="needs Python"):
        con.expand(query)
    con.counting = "sql"
    with pytest.raises(duckconfirm.Error, match="Set `counting` to 'auto'"):
        con.sql(query)
