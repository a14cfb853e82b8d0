"""Every stored function, in every form, gives other clients the numbers that it gives us."""

from itertools import product

import duckdb
import pytest

from duckconfirm.engines.duckdb.macro_registry import closed_form_names, function_named
from duckconfirm.measures.catalogue import BUILT_IN
from tests.bi.clients import (
    answers_of,
    as_text,
    assert_same_rows,
    our_answer,
    version_of,
    without_options,
)

pytestmark = pytest.mark.xdist_group("bi")

FUNCTIONS = [function_named(name, BUILT_IN) for name, table in closed_form_names() if not table]
CONDITIONS = ("qsmk", "death = 1", "age > 50")
# Small groups, so that there are empty cells and margins as well as ordinary tables.
GROUPS = "FROM people GROUP BY education, CASE WHEN seqn % 40 = 0 THEN seqn % 120 END"
TRIPLES = [(30, 70, 10, 90, 5, 8, 13, 21), (0,) * 8, (5, 0, 0, 7, 0, 3, 2, 0), (9,) * 7 + ("NULL",)]
EVERY_TABLE = {
    2: [*product((0, 3), (0, 5), (0, 7), (0, 11)), (4 * 10**9, 3, 5 * 10**9, 10**12)],
    3: TRIPLES,
}


def forms_of(function):
    """Each form as a call and the rest of its query."""
    name, events = f'"{function.name}"', len(function.events)
    conditions, counts = ", ".join(CONDITIONS[:events]), ", ".join(function.signatures[-1])
    tables = ", ".join(f"({', '.join(map(str, table))})" for table in EVERY_TABLE[events])
    return {
        "aggregate": (f"{name}({conditions})", GROUPS),
        "weighted": (f"{name}({conditions}, exercise)", GROUPS),
        "counts": (f"{name}({counts})", f"FROM (VALUES {tables}) AS t({counts})"),
    }


def queries_of_events():
    """A query for each form and each ten functions, which is much quicker than one for each."""
    queries = {}
    for events in EVERY_TABLE:
        functions = [f for f in FUNCTIONS if f.measure and len(f.events) == events]
        for start, form in product(range(0, len(functions), 10), forms_of(functions[0])):
            calls = {f.name: forms_of(f)[form] for f in functions[start : start + 10]}
            listed = ", ".join(f'{call} AS "{name}"' for name, (call, _) in calls.items())
            queries[form, *calls] = f"SELECT {listed} {next(iter(calls.values()))[1]}"
    for form, (call, rest) in forms_of(function_named("confirm", BUILT_IN)).items():
        queries[form, "confirm"] = f"SELECT s.* FROM (SELECT {call} AS s {rest})"
    return queries


def query_of_values(function, ours):
    """The function over the first plain values that it accepts."""
    measure = function.measure
    for values in product(("0.25", "0.5", "3"), repeat=len(measure.inputs)):
        arguments = [
            f"[{value}, 0.125, 0.125]" if name in measure.list_inputs else value
            for name, value in zip(measure.inputs, values, strict=True)
        ]
        query = f"SELECT {function.name}({', '.join(arguments)}) AS result"
        try:
            if our_answer(ours, query) != [{"result": None}]:
                return query
        except duckdb.Error:
            continue
    raise AssertionError(f"{function.name} accepts none of the values tried")


@pytest.fixture(scope="module")
def queries(ours):
    of_values = {("values", f.name): query_of_values(f, ours) for f in FUNCTIONS if not f.events}
    return queries_of_events() | of_values


@pytest.fixture(scope="module")
def expected(queries, ours):
    return {key: our_answer(ours, query) for key, query in queries.items()}


def test_the_queries_cover_every_stored_function(queries, installed):
    with duckdb.connect(installed, read_only=True) as con:
        stored = con.sql(
            "SELECT function_name FROM duckdb_functions() "
            "WHERE NOT internal AND function_type = 'macro'"
        ).fetchall()
    assert sorted(name for _, *names in queries for name in names) == sorted(n for (n,) in stored)


def test_every_form_gives_our_numbers(client, installed, queries, expected):
    for key, rows in answers_of(client, installed, queries).items():
        assert_same_rows(rows, expected[key])


def test_known_values_and_refusals(client, installed):
    version, ratio, infinite, coded, negative, exact = client.run(
        installed,
        [
            "SELECT version() AS version",
            as_text("SELECT rr(30, 70, 10, 90) AS rr"),
            as_text("SELECT rr(3, 7, 0, 10) AS rr"),
            "SELECT rr(qsmk + 1, death) FROM people",
            "SELECT rr(qsmk, death, -1) FROM people",
            "SELECT fisher_p(30, 70, 10, 90)",
        ],
    )
    assert version[0]["version"].startswith(version_of(client))
    assert (ratio, infinite) == ([{"rr": "3.0"}], [{"rr": "inf"}])
    assert "duckconfirm: " in coded and "2" in coded
    assert "duckconfirm: " in negative and "-1" in negative
    assert "fisher_p does not exist" in exact


def test_an_argument_that_differs_at_each_reading_is_refused(client, database):
    _, *refused, named, quoted = client.run(
        database,
        [
            "CREATE MACRO coin() AS random() < 0.5",
            "SELECT confirm(random() < 0.5, death) FROM people",
            "SELECT sex, rr(qsmk, coin()) FROM people GROUP BY sex",
            "SELECT rr(qsmk, death, CAST(random() * 3 AS INT)) FROM people",
            "SELECT rr(CAST(random() * 9 AS INT), 1, 2, 3)",
            "SELECT confirm(x, true).n11 AS n FROM (SELECT random() < 2 AS x FROM people)",
            "SELECT confirm(event <> 'random()', true).n11 AS n FROM log",
        ],
        read_only=False,
    )
    assert all("would differ each time it is read" in answer for answer in refused)
    assert (named, quoted) == ([{"n": 1629}], [{"n": 300}])


def test_macros_work_after_attach_and_ignore_the_callers_own(client, installed, ours, tmp_path):
    queries = {
        "SELECT lib.kemeny_f(qsmk, death) AS f, lib.rr_lower(qsmk, death) AS low FROM lib.people": (
            "SELECT kemeny_f(qsmk, death) AS f, rr_lower(qsmk, death) AS low FROM people"
        ),
        "FROM lib.confirm('lib.people', qsmk, death)": "SELECT CONFIRM(qsmk, death) FROM people",
        "FROM lib.confirm_pairs('lib.log', user_id, event)": (
            "SELECT CONFIRM(event, event, per := user_id) FROM log"
        ),
    }
    setup = [f"ATTACH '{installed}' AS lib (READ_ONLY)", "CREATE MACRO rr(a, b, c, d) AS -1"]
    answers = client.run(tmp_path / "own.duckdb", [*setup, *map(as_text, queries)], read_only=False)
    for rows, query in zip(answers[len(setup) :], queries.values(), strict=True):
        assert_same_rows(without_options(rows), our_answer(ours, query))
