"""`FROM confirm(...)` and `FROM confirm_pairs(...)` give other clients the rows of CONFIRM."""

import shutil
from itertools import combinations

import duckdb
import pytest

import duckconfirm
from tests.bi.clients import DUCKDB_1_4, answers_of, assert_same_rows, our_answer
from tests.support.data import EXAMPLE_DATA

pytestmark = pytest.mark.xdist_group("bi")

NHEFS = EXAMPLE_DATA / "nhefs.csv"
TYPED = {
    "flag": "i % 3 = 0",
    "bit": "i % 5 // 3",
    "real_bit": "CAST(i % 5 // 3 AS DOUBLE)",
    "zero": "0",
    "code": "1 + i % 5 // 3",
    "word": "['a', 'b', 'B ', NULL][1 + i % 7 % 4]",
    "digit": "CAST(i % 5 // 3 AS VARCHAR)",
    "day": "DATE '2024-01-01' + CAST(i % 7 % 3 AS INTEGER)",
    "size": "CAST(['small', 'large', '1'][1 + i % 7 % 3] AS ENUM('small', 'large', '1', 'unused'))",
}
OUR_NAMES = ["x", "y", "value", "var", "id", "k", "n11", "v0", "v1", "unit0", "rr", "min_count"]
OUR_NAMES += ["table_name", "x_column", "y_column", "unit_column", "event_column"]
TABLES = f"""
CREATE TABLE typed AS SELECT i, i // 3 AS basket, i % 4 = 0 AS outcome,
  {", ".join(f"{value} AS {name}" for name, value in TYPED.items())} FROM range(90) AS t(i);
CREATE TABLE nothing AS FROM typed LIMIT 0;
CREATE TABLE collated (basket INTEGER, word VARCHAR COLLATE NOCASE, outcome BOOLEAN);
INSERT INTO collated SELECT basket, ['a', 'A', 'b', 'c'][1 + i % 7 % 4], outcome FROM typed;
CREATE TABLE untidy AS SELECT *, i % 3 AS freq,
  ['Yes', 'no', ' yes', 'NA', 'No', NULL, 'N'][1 + i * i % 11 % 7] AS answer,
  CAST(CASE WHEN bit = 1 AND code = 2 AND flag THEN 'Y' ELSE 'N' END AS ENUM('N', 'Y')) AS tick,
  ['1', '2', 'NA'][1 + i % 3] AS dose,
  [0, 1, 'NaN'::DOUBLE, NULL][1 + i * i % 13 % 4] AS reading,
  ['north', 'south', NULL][1 + basket % 3] AS store, basket % 2 AS shift,
  'abcde'[1 + i * i * i % 17 % 5] AS item, 'pqrs'[1 + i * i % 19 % 4] AS reaction
FROM typed;
CREATE TABLE records AS SELECT
  {", ".join(f"i * i // {n + 2} % 3 AS {name}" for n, name in enumerate(OUR_NAMES))} FROM typed;
"""


ADJUSTED = "rr_adj, rr_adj_lower, rr_adj_upper, adjusted_by, n_used"
UNADJUSTED = ", ".join(f"NULL AS {name}" for name in ADJUSTED.split(", "))


def named(options):
    return "".join(f", {name} := {value}" for name, value in options.items())


def by_confirm(arguments, table, options):
    """CONFIRM's rows, with the columns in a macro's order."""
    options, group = dict(options), options.get("by")
    options.pop("by", None)
    if "adjust" in options:
        options["adjust"] = options["adjust"].replace("(", "[").replace(")", "]")
        options["method"] = "'strata'"
    rows = f"CONFIRM({arguments}{named(options)}) FROM '{table}'"
    rows = f"SELECT {group} AS grp, {rows} GROUP BY grp" if group else f"SELECT {rows}"
    moved = ["grp"] * bool(group)
    is_adjusted = "adjust" in options or options.get("adjust_activity") == "true"
    moved += [ADJUSTED] * is_adjusted
    first = f"* EXCLUDE ({', '.join(moved)})" if moved else "*"
    last = f"{'grp' if group else 'NULL AS grp'}, {ADJUSTED if is_adjusted else UNADJUSTED}"
    return f"SELECT {first}, {last} FROM ({rows})"


def rows_case(table, x, y, before="", **options):
    return (
        f"{before} FROM confirm('{table}', {x}, {y}{named(options)})",
        f"{before} {by_confirm(f'{x}, {y}', table, options)}",
    )


def pairs_case(table, unit, event, before="", **options):
    macro = f"{before} FROM confirm_pairs('{table}', {unit}, {event}{named(options)})"
    arguments = f"{event}, {options.pop('y', event)}, per := {unit}"
    return macro, f"{before} {by_confirm(arguments, table, {'min_count': 1} | options)}"


def with_each_subset(case, *arguments, **options):
    subsets = (chosen for size in range(len(options)) for chosen in combinations(options, size + 1))
    return {
        f"{case.__name__} with {', '.join(chosen)}": case(
            *arguments, **{name: options[name] for name in chosen}
        )
        for chosen in subsets
    }


def without(columns, case):
    return tuple(f"SELECT * EXCLUDE ({columns}) FROM ({query})" for query in case)


CASES = {
    # A macro shows a condition as `true`, where CONFIRM shows its text.
    **{
        f"rows of {c}": without("y", rows_case("typed", c, "outcome")) for c in TYPED if c != "flag"
    },
    **{f"pairs of {c}": pairs_case("typed", "basket", c) for c in ("bit", "word", "day", "size")},
    "conditions": without("x, y", rows_case("typed", "flag", "word = 'a'")),
    "text that starts and ends with a string": without(
        "y", rows_case("typed", "'<' || word || '>'", "outcome")
    ),
    "two conditions that never hold": without("x, y", rows_case("typed", "bit > 1", "bit > 2")),
    "many values on both sides": rows_case("typed", "word", "day"),
    "collated rows": without("x, y, flags", rows_case("collated", "word", "outcome")),
    "collated pairs": without("x, y, flags", pairs_case("collated", "basket", "word")),
    "no rows": rows_case("nothing", "word", "day"),
    "no rows, two conditions": without("x, y", rows_case("nothing", "flag", "outcome")),
    "no units": pairs_case("nothing", "basket", "word"),
    "file": rows_case(NHEFS, "education", "death"),
    "cte": rows_case("kept", "sex", "death", "WITH kept AS (FROM people WHERE age > 50)"),
    "cte of pairs": pairs_case("pairs", "user_id", "event", before="WITH pairs AS (FROM log)"),
    "min_count": pairs_case("log", "user_id", "event", min_count=20),
    "min_count by position": (
        "FROM confirm_pairs('log', user_id, event, 20)",
        pairs_case("log", "user_id", "event", min_count=20)[1],
    ),
    **with_each_subset(
        rows_case, "untidy", "word", "day", weight="freq + 1", by="store", adjust="(i // 30, shift)"
    ),
    **with_each_subset(
        pairs_case,
        *("untidy", "basket", "item"),
        y="reaction",
        by="shift",
        adjust="(store, basket // 15)",
        adjust_activity="true",
    ),
    "a window and a subquery": pairs_case(
        "untidy", "dense_rank() OVER (ORDER BY basket)", "item || (SELECT max(event) FROM log)"
    ),
    "activity switched off": pairs_case("log", "user_id", "event", adjust_activity="false"),
    "min_count in groups": pairs_case("log", "user_id", "event", min_count=9, by="user_id % 2"),
    "weights of 0": rows_case("untidy", "word", "bit", weight="freq"),
    "two keys": rows_case("untidy", "bit", "day", by="{'store': store, 'shift': shift}"),
    "a condition in units": without("y", pairs_case("untidy", "basket", "item", y="outcome")),
    "0 and 1 in units": pairs_case("untidy", "basket", "item", y="bit", adjust="store"),
    "NaN": rows_case("untidy", "reading", "word"),
    "NaN in strata": rows_case("untidy", "bit", "word", adjust="reading"),
    "NaN in groups": rows_case("untidy", "bit", "word", by="reading"),
    "NaN in units": pairs_case("untidy", "basket", "reading"),
    "yes or no": without("y", rows_case("untidy", "item", "answer")),
    "yes or no in groups": without("x, y", rows_case("untidy", "tick", "answer", by="store")),
    "yes or no in strata": without("x", rows_case("untidy", "answer", "day", adjust="store")),
    "options named like columns": rows_case(
        "renamed",
        *("x", "y"),
        "WITH renamed AS (SELECT bit x, word y, freq AS weight, store AS adjust FROM untidy)",
        weight="weight",
        adjust="adjust",
    ),
    "composite unit": (
        "FROM confirm_pairs('log', (user_id, month(ts)), event)",
        pairs_case("log", "[user_id, month(ts)]", "event")[1],
    ),
    **{
        f"columns named {a} and {b}{kind}": case("records", a, b)
        for a, b in zip(OUR_NAMES[::-2], OUR_NAMES[-2::-2] + OUR_NAMES[-5:-4], strict=True)
        for kind, case in (("", rows_case), (" in pairs", pairs_case))
    },
}
REFUSED = {
    "FROM confirm('typed', 'word', outcome)": "'word' is a string, not a column",
    "FROM confirm('typed', word, 'outcome')": "'outcome' is a string, not a column",
    "FROM confirm_pairs('log', 'user_id', event)": "'user_id' is a string, not a column",
    "FROM confirm_pairs('log', user_id, 'event')": "'event' is a string, not a column",
    "FROM confirm_pairs('log', 'user_id', 'event')": "is a string, not a column",
    "FROM confirm_pairs('log', user_id, event, min_count := 0)": "1 or more, but was given 0",
    "FROM confirm_pairs('log', user_id, event, min_count := 2.5)": "but was given 2.5",
    "FROM confirm_pairs('log', user_id, event, min_count := NULL)": "but was given NULL",
    "FROM confirm('people', COLUMNS('qsmk|sex'), death)": "one column for each argument",
    "FROM confirm('people', death, COLUMNS('qsmk|sex'))": "one column for each argument",
    "FROM confirm_pairs('people', age, COLUMNS('qsmk|sex'))": "one column for each argument",
    "FROM confirm('log', event, event)": "use confirm_pairs",
    "FROM confirm('log', upper(event), upper(EVENT))": "use confirm_pairs",
    "FROM confirm('untidy', bit, word, by := 'store')": "'store' is a string",
    "FROM confirm('untidy', bit, word, adjust := ['store', 'shift'])": "is a string",
    "FROM confirm('untidy', bit, word, adjust := ('store', 'shift'))": "is a string",
    "FROM confirm('untidy', bit, word, adjust := bit)": "only x or y itself",
    "FROM confirm('untidy', bit, word, adjust := (reading, shift))": "holds NaN",
    "FROM confirm('untidy', bit, word, weight := freq - 1)": "-1 is not a count",
    "FROM confirm('untidy', bit, word, weight := freq / 2)": "0.5 is not a count",
    "FROM confirm('untidy', dose, outcome)": "x holds numbers, but is text",
    "FROM confirm('untidy', [item, word], outcome)": "from a list",
    "FROM confirm_pairs('untidy', basket, [item, word])": "from a list",
    "FROM confirm_pairs('untidy', basket, item, y := item)": "Leave `y` out",
    "FROM confirm_pairs('untidy', basket, item, y := answer)": "y is yes-or-no text",
    "FROM confirm_pairs('untidy', basket, item, adjust := day)": "`adjust` varies within a unit",
    "FROM confirm_pairs('untidy', basket, item, adjust_activity := shift)": "takes true or false",
    **{
        f"FROM confirm_pairs('untidy', basket, {events}, adjust_activity := true)": "two columns of"
        for events in ("item, y := store", "item, y := bit", "flag, y := item")
    },
    "FROM confirm('typed', wrod, outcome)": "wrod",
}


@pytest.fixture(scope="module")
def with_tables(installed, tmp_path_factory):
    path = shutil.copy(installed, tmp_path_factory.mktemp("table_macros"))
    with duckdb.connect(path) as con:
        con.execute(TABLES)
    return path


@pytest.fixture(scope="module")
def expected(with_tables):
    with duckconfirm.connect(with_tables, read_only=True) as con:
        return {name: our_answer(con, query) for name, (_, query) in CASES.items()}


@pytest.fixture(scope="module")
def answers(client, with_tables):
    queries = {name: query for name, (query, _) in CASES.items()} | {q: q for q in REFUSED}
    return answers_of(client, with_tables, queries)


@pytest.mark.parametrize("name", CASES)
def test_a_table_macro_gives_the_rows_of_confirm(name, answers, expected):
    assert expected[name] or name in ("no rows", "no units")
    assert_same_rows(answers[name], expected[name])


@pytest.mark.parametrize(("query", "message"), REFUSED.items())
def test_a_bad_argument_is_an_error(query, message, answers):
    assert message in answers[query]


def test_a_random_argument_is_drawn_once(client, with_tables):
    cells = "n11 + n10 + n01 + n00"
    rows, pairs = client.run(
        with_tables,
        [
            f"SELECT {cells} AS n, n11 + n01 AS y FROM confirm('people', random() < 0.5, death)",
            f"SELECT {cells} AS n, count(DISTINCT n11 + n10) AS margins "
            "FROM confirm_pairs('people', seqn % 500, floor(random() * 4)) GROUP BY n, x",
        ],
    )
    assert rows == [{"n": 1629, "y": 318}]
    assert pairs == [{"n": pairs[0]["n"], "margins": 1}] * 4


def test_a_file_in_an_older_format_gets_the_options_too(tmp_path, ours):
    path = tmp_path / "old.duckdb"
    with duckdb.connect(path, config={"storage_compatibility_version": "v1.0.0"}) as con:
        con.execute(f"CREATE TABLE people AS FROM '{NHEFS}'")
    duckconfirm.install(path)
    macro, query = pairs_case("people", "age", "education", min_count=2, by="sex")
    assert_same_rows(answers_of(DUCKDB_1_4, path, {0: macro})[0], our_answer(ours, query))


def test_a_result_can_be_stored(con):
    con.execute(f"CREATE TABLE kept AS FROM confirm('{NHEFS}', qsmk, death)")
    assert con.sql("SELECT n11, grp, rr_adj FROM kept").fetchall() == [(102, None, None)]


def test_our_connection_has_them_without_installing(ours):
    for macro, query in (CASES["file"], CASES["min_count"], CASES["min_count in groups"]):
        assert_same_rows(our_answer(ours, macro), our_answer(ours, query))
