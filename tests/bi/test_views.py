"""A view made through our connection is plain SQL: any client reads it, and it stays current."""

import shutil

import duckdb
import pytest

import duckconfirm
from tests.bi.clients import answers_of, assert_same_rows, our_answer

pytestmark = pytest.mark.xdist_group("bi")

VIEWS = {
    "one_pair": "SELECT CONFIRM(qsmk = 1, death = 1) FROM people",
    "grouped": "SELECT sex, CONFIRM(education, death) FROM people GROUP BY sex",
    "ranked": "SELECT CONFIRM(education, death) FROM people HAVING n11 > 9 ORDER BY rr LIMIT 3",
    "binned_list": "SELECT CONFIRM([age, wt71, sex], death, bins := 4) FROM people",
    "all_columns": "SELECT CONFIRM(COLUMNS(* EXCLUDE (seqn, death)), death) FROM people",
    "more_measures": (
        "SELECT CONFIRM(exercise, death, measures := ['phi', 'odds_ratio'], level := 0.99) "
        "FROM people"
    ),
    "per_unit": "SELECT CONFIRM(event, event, per := user_id, min_count := 2) FROM log",
    "per_outcome": "SELECT CONFIRM(event, event = 'buy', per := user_id) FROM log",
    "weighted": "SELECT CONFIRM(gender, admit = 'Admitted', weight := freq) FROM admissions",
    "versus": (
        "SELECT CONFIRM(dept, admit = 'Admitted', weight := freq, versus := 'A') FROM admissions"
    ),
    "adjusted": "SELECT CONFIRM(qsmk, death, adjust := [age, sex]) FROM people",
    "by_activity": "SELECT CONFIRM(event, event, per := user_id, adjust_activity := true) FROM log",
    "in_time": (
        "SELECT CONFIRM(event, event, per := user_id, time := ts, within := INTERVAL 4 DAY) "
        "FROM log"
    ),
    "candidates": "SELECT CONFOUNDERS(qsmk = 1, death = 1, [age, sex, education]) FROM people",
    "whole_columns": "SELECT DEPENDENCE([age, sex, education], death) FROM people",
    "lists": "SELECT CONFIRM(events, events) FROM visits",
    "list_and_test": "SELECT CONFIRM(events, list_contains(events, 'quit')) FROM visits",
    "lists_per_unit": "SELECT CONFIRM(events, events, per := user_id % 30) FROM visits",
    "date_ranges": "SELECT CONFIRM(CAST(ts AS DATE), event = 'buy', bins := 3) FROM log",
    "time_ranges": "SELECT CONFIRM([ts, user_id], event = 'cart') FROM log",
    "zoned_ranges": (
        "SELECT CONFIRM(CAST(ts AS TIMESTAMPTZ), event = 'buy', bins := [DATE '2024-01-09']) "
        "FROM log"
    ),
    "clustered": "SELECT CONFIRM(qsmk, death, cluster := age) FROM people",
    "rates": "SELECT CONFIRM(education, death, person_time := age) FROM people",
    "adjusted_rates": "SELECT CONFIRM(qsmk, death, person_time := age, adjust := sex) FROM people",
    "yes_or_no": "SELECT CONFIRM([education, has_quit], died) FROM answers",
    "numbers_as_text": "SELECT CONFIRM(years, died) FROM answers",
    "not_a_number": "SELECT CONFIRM(weight, died) FROM answers",
    "collated": "SELECT CONFIRM([town COLLATE NOCASE, education], died) FROM answers",
    "lookalikes": "SELECT CONFIRM(town, died) FROM answers",
    "untidy_columns": "SELECT DEPENDENCE(COLUMNS(*), COLUMNS(*)) FROM answers",
    "plain_call": "SELECT sex, rr(qsmk, death), confirm(qsmk, death).lift FROM people GROUP BY sex",
    "filtered_call": "SELECT rr(qsmk, death) FILTER (age > 50) AS rr FROM people",
    "windowed_call": (
        "SELECT DISTINCT sex, rr(qsmk, death) OVER (PARTITION BY sex) AS rr FROM people"
    ),
}
SOURCES = """
CREATE VIEW visits AS SELECT user_id, list(event) AS events FROM log GROUP BY user_id, day(ts) // 9;
CREATE VIEW answers AS SELECT education, ['No', 'Yes'][1 + death] AS died,
  CASE WHEN seqn % 9 = 0 THEN 'NA' ELSE ['n', 'y'][1 + qsmk] END AS has_quit,
  CASE WHEN seqn % 8 = 0 THEN 'NA' ELSE CAST(age AS VARCHAR) END AS years,
  CASE WHEN seqn % 7 = 0 THEN 'NaN' ELSE wt71 END AS weight,
  ['Leeds', 'leeds', 'York'][1 + seqn % 3] AS town
FROM people;
"""
CHANGES = """
DELETE FROM people WHERE age < 35 OR seqn % 11 = 0;
UPDATE people SET education = 6 WHERE seqn % 7 = 0;
UPDATE admissions SET freq = freq + 40 WHERE dept = 'B';
INSERT INTO log SELECT user_id + 40, 'share', ts + INTERVAL 1 HOUR FROM log WHERE event = 'cart';
"""


def answers_now(path):
    with duckconfirm.connect(path, read_only=True) as con:
        return {name: our_answer(con, query) for name, query in VIEWS.items()}


@pytest.fixture(scope="module")
def with_views(installed, tmp_path_factory):
    """The views were made beside our macros. Then those went, and the tables changed."""
    path = shutil.copy(installed, tmp_path_factory.mktemp("views"))
    with duckconfirm.connect(path) as con:
        con.execute(SOURCES)
        for name, query in VIEWS.items():
            con.execute(f"CREATE VIEW {name} AS {query}")
    duckconfirm.uninstall(path)
    with duckdb.connect(path) as con:
        con.execute(CHANGES)
    return path


@pytest.fixture(scope="module")
def expected(with_views):
    return answers_now(with_views)


@pytest.fixture(scope="module")
def answers(client, with_views):
    return answers_of(client, with_views, {name: f"FROM {name}" for name in VIEWS})


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_gives_our_current_numbers(name, answers, expected):
    assert expected[name]
    assert_same_rows(answers[name], expected[name])


def test_the_changes_reach_every_view(database, expected):
    with duckdb.connect(database) as con:
        con.execute(SOURCES)
    before = answers_now(database)
    assert [name for name in VIEWS if before[name] == expected[name]] == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT fisher_p(a, b) FROM t",
        "SELECT CONFIRM(a, b, measures := ['fisher_p']) FROM t",
        "SELECT CONFIRM(a, b, measures := ['own']) FROM t",
    ],
)
def test_a_view_that_needs_python_is_refused(con, query):
    con.add_measure("own", lambda n11, n10, n01, n00: n11)
    con.execute("CREATE TABLE t AS SELECT true AS a, false AS b")
    with pytest.raises(duckconfirm.Error, match="needs Python"):
        con.execute(f"CREATE VIEW v AS {query}")
    assert con.sql("FROM duckdb_views() WHERE NOT internal").fetchall() == []
