"""Columns that are each adjusted for the others need only one model of y between them."""

import pytest

from duckconfirm.fitting import risk_ratio


@pytest.mark.parametrize("type_", ["BOOLEAN", "INTEGER"])
def test_they_share_it_and_get_the_ratios_of_separate_queries(con, monkeypatch, type_):
    flags = ", ".join(f"CAST(hash(i, '{name}') % 3 = 0 AS {type_}) AS {name}" for name in "abc")
    con.execute(
        f"CREATE TABLE t AS SELECT *, hash(i, 1) % 10 < 2 + 2 * a::INT + c::INT AS y "
        f"FROM (SELECT i, {flags} FROM range(3000) r(i))"
    )

    def ratios(x, others):
        call = f"CONFIRM({x}, y, adjust := [{others}], method := 'model')"
        return [rr for (rr,) in con.sql(f"SELECT rr_adj FROM (SELECT {call} FROM t)").fetchall()]

    separate = [*ratios("a", "b, c"), *ratios("b", "a, c"), *ratios("c", "a, b")]
    solve, sizes = risk_ratio.solve, []
    monkeypatch.setattr(risk_ratio, "solve", lambda *a: sizes.append(len(a[-1])) or solve(*a))
    assert sorted(ratios("[a, b, c]", "a, b, c")) == pytest.approx(sorted(separate), rel=1e-6)
    assert sizes == [3 + 1]
