"""Measures that users add, and the lifetime of the Python functions behind measures."""

import subprocess
import sys

import duckdb
import numpy as np
import pytest

import duckconfirm

CELLS = "(VALUES (true, true, 3), (true, false, 1), (false, true, 2), (false, false, 6)) t(x, y, w)"


def score(n11, n10, n01, n00):
    return n11 / (n11 + n10 + 1)


def value(con, query):
    ((only,),) = con.execute(query).fetchall()
    return only


@pytest.mark.parametrize("definition", ["n11 / (n11 + n10 + 1)", "N11 / (x1 + 1) -- note", score])
def test_it_has_every_form(con, definition):
    con.add_measure("My_Score", definition)
    queries = [
        "SELECT my_score(3, 1, 2, 6)",
        f"SELECT my_score(x, y, w) FROM {CELLS}",
        f"SELECT my_score(x, y) FROM {CELLS}, range(w)",
        f"SELECT my_score(x, y, w) FILTER (x) FROM {CELLS}",
        f"SELECT DISTINCT my_score(x, y, w) OVER () FROM {CELLS}",
        f"SELECT a FROM (PIVOT (SELECT *, 'a' AS g, 1 AS k FROM {CELLS}) "
        "ON g USING my_score(x, y, w) GROUP BY k)",
        "SELECT my_score FROM "
        f"(SELECT CONFIRM(x, y, weight := w, measures := ['my_score']) FROM {CELLS})",
    ]
    assert [value(con, query) for query in queries] == [0.6] * len(queries)
    assert value(con.cursor(), queries[0]) == 0.6
    assert value(con, "SELECT my_score(0, 0, 0, 0)") is None


ARITHMETIC = [
    ("n11 / n01", np.inf),
    ("-n11 / n01", -np.inf),
    ("n01 / n01", None),
    ("ln(n01)", -np.inf),
    ("ln(-n11)", None),
    ("log10(n01)", -np.inf),
    ("log2(n11 + 1)", 2),
    ("sqrt(-n11)", None),
    ("log(2, sqrt(n11 + 13)) + log(100)", 4),
    ("rr - rr", None),
    ("1 / n10 / 2 * 3", 1.5),
    ("n11 > n10", 1),
    ("n11 // 2", 1.5),
    ("round(confidence, 1)", 0.8),
    ("det * Lift + z * 0", 18 * 2.5),
    ("1 - fisher_p_greater", 1 - 4 / 120),
    ("7", 7),
    (lambda n11, n10, n01, n00: n01 / n01, None),
    (lambda n11, n10, n01, n00: n11 > n10, 1),
]


@pytest.mark.parametrize("ieee", [True, False])
def test_arithmetic_follows_the_rules_of_the_built_in_measures(con, ieee):
    con.execute(f"SET ieee_floating_point_ops = {ieee}")
    for i, (definition, expected) in enumerate(ARITHMETIC):
        con.add_measure(f"mine{i}", definition)
        assert value(con, f"SELECT mine{i}(3, 1, 0, 6)") == pytest.approx(expected), definition


def test_one_can_build_on_another(con):
    con.add_measure("first_score", score)
    con.add_measure("second_score", "2 * first_score")
    assert value(con, "SELECT second_score(3, 1, 2, 6)") == 1.2


def test_duckdb_shows_its_description(con):
    con.add_measure("mine", "n11", "How many have both? It's n11.")
    con.execute("SELECT mine(1, 2, 3, 4)")
    comment = value(
        con, "SELECT DISTINCT comment FROM duckdb_functions() WHERE function_name = 'mine'"
    )
    assert comment.startswith("How many have both? It's n11.")


@pytest.mark.parametrize(
    "name", ["rr", "RISK_RATIO", "confirm", "n11", "det", "x", "sum", "mine", "my_macro"]
)
def test_a_name_that_is_taken(con, name):
    con.add_measure("mine", "n11")
    con.execute("CREATE MACRO my_macro(a) AS a")
    with pytest.raises(duckconfirm.Error, match="already taken"):
        con.add_measure(name, "n10")


@pytest.mark.parametrize(
    ("name", "definition", "message"),
    [
        ("my score", "n11", "cannot name a measure"),
        ("select", "n11", "cannot name a measure"),
        ("mine", "", "not one SQL expression"),
        ("mine", "n11 +", "not one SQL expression"),
        ("mine", "n11; SELECT 1", "not one SQL expression"),
        ("mine", "sum(n11)", "not one SQL expression"),
        ("mine", "(SELECT 1)", "not one SQL expression"),
        ("mine", "n11 / lfit", "Did you mean lift"),
        ("mine", "rr(n11, n10, n01, n00) - 1", "Write rr alone"),
        ("mine", "no_such_function(n11)", "cannot compute"),
        ("mine", "exact_difference(n11)", "cannot compute"),
        ("mine", lambda a, b: a, "function of four arrays"),
        ("mine", 3, "function of four arrays"),
    ],
)
def test_a_bad_definition_is_refused_at_once(con, name, definition, message):
    with pytest.raises(duckconfirm.Error, match=message):
        con.add_measure(name, definition)
    con.add_measure("mine", "n11")
    assert value(con, "SELECT mine(3, 1, 2, 6)") == 3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda *cells: 1 / 0, "mine failed with ZeroDivisionError"),
        (lambda *cells: ["many"], "mine failed with ValueError"),
        (lambda *cells: 1.0, "one number for each"),
        (lambda *cells: None, "one number for each"),
    ],
)
@pytest.mark.parametrize(("run", "error"), [("sql", duckdb.Error), ("execute", duckconfirm.Error)])
def test_a_failing_function_is_named(con, function, message, run, error):
    con.add_measure("mine", function)
    with pytest.raises(error, match=message):
        getattr(con, run)("SELECT mine(i, 1, 2, 6) FROM range(3) t(i)").fetchall()


def test_connections_to_one_database_keep_their_own(tmp_path):
    with duckconfirm.connect(tmp_path / "db") as a, duckconfirm.connect(tmp_path / "db") as b:
        a.add_measure("mine", lambda *cells: cells[0])
        with pytest.raises(duckdb.CatalogException):
            b.execute("SELECT mine(3, 1, 2, 6)")
        b.add_measure("mine", lambda *cells: cells[3])
        assert [value(con, "SELECT mine(3, 1, 2, 6)") for con in (a, b)] == [3, 6]


def test_a_python_function_outlives_the_connection_that_registered_it(tmp_path):
    """In a process of its own, since calling a freed function is a crash."""
    script = """
import gc, sys, duckconfirm
query = "SELECT round(fisher_p(3, 1, 1, 3) * 70)"
a, b = duckconfirm.connect(sys.argv[1]), duckconfirm.connect(sys.argv[1])
a.sql(query).fetchall()
a.close()
del a
gc.collect()
print(b.sql(query).fetchall()[0][0])
b.close()
print(duckconfirm.connect(sys.argv[1]).sql(query).fetchall()[0][0])
"""
    command = [sys.executable, "-c", script, tmp_path / "db"]
    assert subprocess.check_output(command, text=True).split() == ["34.0", "34.0"]
