"""`HAVING q_value < ...` lets the kernel drop pairs, and must change no row."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import hypergeom

from duckconfirm.counting.kernel.count.discoveries import DiscoveryFilter
from duckconfirm.counting.kernel.count.top_k import Scorer
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.ranking import FISHER_P_FLOOR
from duckconfirm.measures.record import CELLS
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import score_program
from duckconfirm.sqlgen.dialects import DUCKDB
from tests.support.closeness import close
from tests.support.strategies import KERNEL


def test_the_floor_is_a_little_below_the_chance_of_the_table():
    counts = [0, 1, 2, 3, 5, 13, 100, 1000, 100_000]
    n11, n10, n01, _ = cells = np.array([*product(counts, repeat=4)][1:]).T
    program = score_program(Formulas(BUILT_IN, DUCKDB), FISHER_P_FLOOR, CELLS)
    floors = np.nan_to_num(Scorer(program, 1).scores(dict(zip(CELLS, cells, strict=True))))
    chances = np.exp(hypergeom.logpmf(n11, cells.sum(axis=0), n11 + n10, n11 + n01))
    assert (floors <= chances).all()
    is_full = (cells.min(axis=0) > 0) & (chances > 1e-300)
    assert (floors[is_full] > chances[is_full] / 2).all()


@pytest.mark.parametrize(
    ("call", "rest", "drops"),
    [
        ("event, event", "HAVING q_value < .05", True),
        ("event, event", "HAVING (rr > 1 AND q_value <= 0.1)", True),
        ("event, event, min_count := 3", "GROUP BY unit % 2 HAVING q_value < 0.1", True),
        ("event, event, cluster := unit % 40", "HAVING q_value < 0.05", True),
        ("event, 't' || time", "HAVING q_value < 0.05", True),
        ("event, event", "HAVING q_value < 0.05 OR n11 = 3", False),
        ("event, event", "HAVING NOT q_value < 0.05", False),
        ("event, event", "HAVING q_value < 0.05 + 0.5", False),
        ("event, event, adjust := [unit % 3]", "HAVING q_value < 0.05", False),
    ],
)
def test_the_rows_are_those_of_plain_sql(con, monkeypatch, call, rest, drops):
    dropped, real = [], DiscoveryFilter.apply

    def apply(self, pairs):
        kept = real(self, pairs)
        dropped.append(len(pairs["n11"]) - len(kept["n11"]))
        return kept

    monkeypatch.setattr(DiscoveryFilter, "apply", apply)
    # In a third of the rows, the event and the time depend on the unit.
    con.execute(
        "CREATE TABLE log AS SELECT CAST(hash(i) % 900 AS INT) AS unit, "
        "CAST(CASE WHEN i % 3 = 0 THEN unit % 7 ELSE 0 END + hash(i, 2) % 14 AS INT) AS time, "
        "'e' || CASE WHEN i % 3 = 0 THEN 3 * (unit % 7) + hash(i, 4) % 3 ELSE hash(i, 3) % 50 END "
        "AS event FROM range(7000) t(i)"
    )
    query = (
        f"SELECT CONFIRM({call}, per := unit, measures := ['q_value']) FROM log {rest} "
        "ORDER BY x, y, n00, n11, n10"
    )
    con.counting = KERNEL
    rows = con.sql(query).fetchall()
    con.counting = "sql"
    assert rows == close(con.sql(query).fetchall())
    assert rows
    assert any(dropped) == drops
