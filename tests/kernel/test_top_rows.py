"""The kernel drops pairs that cannot be among the top rows. That must never change a result."""

from itertools import product

import numpy as np
import pytest

import duckconfirm
from duckconfirm.counting.kernel.count.top_k import Scorer, TopKFilter
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.ranking import by_rr_safe
from duckconfirm.measures.record import CELLS, Measure, Scope, Term
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import score_program
from duckconfirm.sqlgen.dialects import DUCKDB
from tests.support.closeness import close
from tests.support.strategies import KERNEL

PROGRAMS = {
    name: program
    for name, measure in BUILT_IN.definitions.items()
    if isinstance(measure, Measure)
    and measure.scope is Scope.PAIR
    and (program := score_program(Formulas(BUILT_IN, DUCKDB), Term("score", name), CELLS))
}
TABLES = [*product((0, 1, 2, 6, 1000, 2_000_000_000), repeat=4), (10**9, 10**9 + 1) * 2]


def test_the_usual_rankings_have_programs():
    assert {"rr", "rr_lower", "lift", "conviction", "kemeny_f", "chi2"} <= PROGRAMS.keys()
    assert "fisher_p" not in PROGRAMS


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_score_is_what_sql_gives_or_else_unknown(con, name):
    cells = dict(zip(CELLS, np.array(TABLES).T.copy(), strict=True))
    in_sql = con.sql(f'SELECT "{name}"(n11, n10, n01, n00) FROM cells').fetchall()
    scores = Scorer(PROGRAMS[name], 1).scores(cells)
    known = np.flatnonzero(~np.isnan(scores))
    assert len(known) > len(TABLES) / 4
    assert scores[known] == pytest.approx([in_sql[row][0] for row in known], rel=1e-8, abs=1e-8)


@pytest.fixture
def dropped(monkeypatch):
    counts, real = [], TopKFilter.apply

    def apply(self, pairs):
        kept = real(self, pairs)
        counts.append(len(pairs["n11"]) - len(kept["n11"]))
        return kept

    monkeypatch.setattr(TopKFilter, "apply", apply)
    return counts


@pytest.mark.parametrize(
    ("call", "rest", "drops"),
    [
        ("event, event", "ORDER BY rr_lower DESC", True),
        ("event, event", "ORDER BY rr_safe DESC, ic_lower DESC", True),
        ("event, event", "ORDER BY rr_safe ASC, n11 DESC", True),
        ("event, event, adjust_activity := true", "ORDER BY rr_safe DESC, n11 DESC", True),
        ("event, event, time := time, within := 9", "ORDER BY rr_safe DESC, n11 DESC", True),
        ("event, event", "ORDER BY rr DESC NULLS FIRST", True),
        ("event, event", "ORDER BY conviction ASC", True),
        ("event, event", "ORDER BY n11 ASC", True),
        ("event, event, level := 0.5", "ORDER BY rr_upper ASC", True),
        ("event, event, measures := ['mine']", "ORDER BY mine DESC", False),
        ("event, 't' || time", "ORDER BY lift DESC", True),
        ("event, event", "GROUP BY time % 2 ORDER BY lift DESC", True),
        ("event, event, adjust := [unit % 3]", "ORDER BY rr_adj_lower DESC", True),
        ("event, event, time := time, within := 9", "ORDER BY rr_lower DESC", True),
        ("event, event, time := time, within := 9", "ORDER BY order_ratio_lower DESC", False),
        ("event, event", "HAVING x > '5' ORDER BY rr_lower DESC", False),
        ("event, event", "ORDER BY x DESC", False),
        ("event, event, measures := ['q_value']", "ORDER BY lift DESC", False),
        ("event, event, measures := ['fisher_p']", "ORDER BY fisher_p ASC", False),
        ("event, time % 2, min_count := 1", "ORDER BY rr DESC", False),
        ("event, [event, time], min_count := 1", "ORDER BY rr DESC", False),
        ("event, event, versus := '1'", "ORDER BY rr DESC", False),
    ],
)
def test_the_top_rows_are_the_first_of_all_the_rows(con, dropped, call, rest, drops):
    con.execute(
        "CREATE TABLE log AS SELECT CAST(hash(i) % 900 AS INT) AS unit, "
        "CAST(hash(i, 2) % 20 AS INT) AS time, "
        "CAST(CAST(power(70, hash(i, 3) % 1000 / 1000) AS INT) AS TEXT) AS event "
        "FROM range(5000) t(i)"
    )
    con.add_measure("mine", "CASE WHEN n11 < 3 THEN -n10 ELSE n11 / n01 END")
    query = f"SELECT CONFIRM({call}, per := unit) FROM log {rest}, x, y, n00, n11"
    con.counting = KERNEL
    top = con.sql(f"{query} LIMIT 25").fetchall()
    con.counting = "sql"
    assert top == close(con.sql(query).fetchall()[:25])
    assert (sum(dropped) > 0) == drops


def test_the_quick_test_of_chance_never_hides_a_real_pair():
    counts = [0, 1, 2, 3, 5, 8, 13, 21, 40, 100, 1000, 100_000]
    for level in (0.2, 0.95, 1 - 1e-12):
        formulas = Formulas(BUILT_IN, DUCKDB, level)
        quick, whole = (
            score_program(formulas, s, CELLS) for s in by_rr_safe("rr_safe", None, None)
        )
        cells = dict(zip(CELLS, np.array([*product(counts, repeat=4)]).T, strict=True))
        is_chance = Scorer(quick, 1).scores(cells) == 0
        scores = Scorer(whole, 1).scores(cells)
        assert is_chance.any()
        assert scores.max() > 2
        assert not scores[is_chance].any()


@pytest.mark.parametrize("order", ["", "ORDER BY rr DESC", "ORDER BY rr_safe DESC"])
def test_millions_of_ties_do_not_fill_the_memory(order):
    con = duckconfirm.connect(config={"memory_limit": "100MB"})
    con.counting = KERNEL
    rows = con.sql(
        f"SELECT CONFIRM(i, i, per := i // 100) FROM range(30000) AS t(i) {order} LIMIT 10"
    ).fetchall()
    assert [row[2:6] for row in rows] == [(1, 0, 0, 299)] * 10
