"""The rest of a SELECT that holds CONFIRM."""

import pytest

from tests.trust.events import ALL, BY_G, cells, counts

PEOPLE = """(
    SELECT *, g AS n11, g AS year, {'k': g} AS s, DATE '2024-01-01' + g::INT AS date FROM ev
) AS people"""


@pytest.mark.parametrize(
    ("key", "clauses"),
    [
        ("g", "GROUP BY g ORDER BY g"),
        ("people.g", 'GROUP BY "G" ORDER BY people.g'),
        ("g + 1", "GROUP BY (g+1) ORDER BY g + 1"),
        ("g + 1", "GROUP BY 1 ORDER BY 1"),
        ("g + 1 AS k", "GROUP BY k ORDER BY k LIMIT 9"),
        ("k: g", "WHERE k >= 0 GROUP BY ALL ORDER BY ALL"),
        ("g k", "GROUP BY g, k HAVING k >= 0 ORDER BY g LIMIT 9"),
        ("-g AS g", "GROUP BY g ORDER BY g DESC"),
        ("n11 AS k", "GROUP BY n11 HAVING n11 > 2 ORDER BY people.n11"),
        ("g, ln(rr) AS l, 2 * l, 'text' AS tag", "GROUP BY ALL ORDER BY g"),
        ("g, rank() OVER w AS place", "GROUP BY ALL WINDOW w AS (ORDER BY g) ORDER BY place"),
        ("date", "GROUP BY date HAVING date >= DATE '2024-01-01' ORDER BY date::DATE"),
        ("year", "GROUP BY year, date ORDER BY extract(year FROM date), year"),
    ],
)
def test_keys(con, key, clauses):
    assert counts(con.sql(f"SELECT {key}, CONFIRM(a, b) FROM {PEOPLE} {clauses}")) == BY_G


@pytest.mark.parametrize(
    ("item", "keys"),
    [
        ("(g + 1) * 2", "g + 1"),
        ("g + 1 + 2", "g + 1"),
        ("g + 1 * 2", "g + 1, g"),
        ("5 - g - 1", "g - 1, g"),
        ("NOT a OR b", "a OR b, a, b"),
        ("g BETWEEN 0 AND 1 AND a", "1 AND a, g, a"),
        ("CASE WHEN g % 2 = 0 THEN g % 2 ELSE 7 END", "g % 2"),
        ("s.k", "s"),
        ("item.upper()", "item"),
        ("{item: item, 'other': item}", "item"),
        ("struct_pack(item := item)", "item"),
        ("list_transform([7], lambda g: g + 1)", "g"),
        ("(SELECT count(*) FROM ev WHERE ev.g < people.g)", "g"),
    ],
)
def test_an_expression_of_keys_is_what_duckdb_makes_of_it(con, item, keys):
    ours = con.sql(f"SELECT {item}, CONFIRM(a, b) FROM {PEOPLE} GROUP BY {keys} ORDER BY 1")
    theirs = con.native.sql(f"SELECT {item} FROM {PEOPLE} GROUP BY {keys} ORDER BY 1")
    assert [row[:1] for row in ours.fetchall()] == theirs.fetchall()
    assert ours.columns[0] == theirs.columns[0]


def test_keys_stay_where_they_were_put(con):
    columns = con.sql("SELECT g, CONFIRM(a, b), item FROM ev GROUP BY ALL").columns
    assert (columns[:2], columns[-2:]) == (["g", "x"], ["rr_safe", "item"])


def test_where_names_the_source_and_having_the_result(con):
    query = f"SELECT CONFIRM(a, b) FROM {PEOPLE} WHERE n11 = 0 HAVING n11 > 0"
    assert counts(con.sql(query)) == BY_G[:1]


@pytest.mark.parametrize(
    "clauses",
    [
        "HAVING n11 >= 5",
        "HAVING g IN (SELECT min(g) FROM ev)",
        "QUALIFY row_number() OVER (ORDER BY n11 DESC) = 1",
        "ORDER BY n11 DESC LIMIT 1",
        "ORDER BY 4 DESC LIMIT 1",
        "ORDER BY n10, #4 DESC LIMIT 1",
        "ORDER BY n11 LIMIT 1 OFFSET 2",
        "ORDER BY phi(n11, n10, n01, n00) DESC FETCH FIRST 1 ROW ONLY",
    ],
)
def test_choosing_rows_changes_no_count(con, clauses):
    assert counts(con.sql(f"SELECT g, CONFIRM(a, b) FROM ev GROUP BY g {clauses}")) == BY_G[:1]


def test_distinct_on(con):
    query = "SELECT DISTINCT ON (g) CONFIRM(a, b) FROM ev GROUP BY g, id < 9 ORDER BY g, id < 9"
    expected = [cells(lambda i, g=g: i % 3 == g and i >= 9) for g in range(3)]
    assert counts(con.sql(query)) == expected


def test_a_comprehension_is_one_column(con):
    query = "SELECT CONFIRM([v || '!' FOR v IN [a]], b) FROM ev HAVING x = 'true!'"
    assert counts(con.sql(query)) == [ALL]


def test_the_empty_grouping(con):
    assert counts(con.sql("SELECT CONFIRM(a, b) FROM ev GROUP BY ()")) == [ALL]
