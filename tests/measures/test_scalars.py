"""The functions of plain values, and the two that return text."""

import re
from math import inf

import pytest

import duckconfirm
from duckconfirm.measures.record import Scope
from tests.measures.running import SMALL_TABLES, agrees, connection, evaluate, names_in, row

INF = "'inf'::DOUBLE"
VALUES = {
    "posterior_prob(0.2, 4)": 0.5,
    "posterior_prob(0.3, 0)": 0,
    f"posterior_prob(0.3, {INF})": 1,
    f"posterior_prob(0, {INF})": None,
    "posterior_prob(1, 0)": None,
    "posterior_prob(NULL, 2)": None,
    "posterior_prob(0.5, 'nan'::DOUBLE)": None,
    "combine_f(0.5, 0.5)": 0.8,  # ratios of 3 and 3 make 9
    "combine_f(1, -0.9)": 1,
    "combine_f(1, -1)": None,
    "kemenyze(3)": 0.5,
    "kemenyze(0)": -1,
    f"kemenyze({INF})": 1,
    "unkemenyze(0.5)": 3,
    "unkemenyze(-1)": 0,
    "unkemenyze(1)": inf,
    "or_to_rr(27 / 7, 0.1)": 3,
    "or_to_rr(5, 0)": 5,
    f"or_to_rr({INF}, 0.25)": 4,
    f"or_to_rr({INF}, 0)": inf,
    "or_to_rr(0, 1)": None,
    "frechet_ok(0.9, 0.8, 0.7)": True,
    "frechet_ok(0.9, 0.8, 0.69)": False,
    "frechet_ok(0.9, 0.8, 0.81)": False,
    "frechet_ok(0.1, 0.1, -0.1)": False,
    "frechet_ok(1.1, 0, 0)": False,
    "frechet_ok(1e-20, 1e-20, 1e-16)": False,
    "union_lower([0.5, 0.4, 0.3], [0.1, 0.1, 0.1])": 0.9,
    "union_lower([0.5, 0.4, 0.3], [0.4, 0.3, 0.3])": 0.5,
    "union_lower([0.5], [])": 0.5,
    "union_lower([], [])": 0,
    "union_upper([0.1, 0.2])": 0.3,
    "union_upper([0.7, 0.6])": 1,
    "union_upper([])": 0,
    "union_upper([0.1, NULL])": None,
    "priority_product([103, 60], [1, 1])": 6180,
    "priority_product([98, 70], [1, 1])": 6860,
    "priority_product([4, 3, 9], [0.5, 2, 0])": 18,
    "priority_product([1e300, 1e-300], [2, 2])": None,
    "gini_impurity([2, 1, 1])": 0.625,
    "gini_impurity([0.5, 0.5])": 0.5,
    "gini_impurity([7])": 0,
    "gini_impurity([9999, 1])": 2 * 0.9999 * 0.0001,
    "gini_impurity([0, 0])": None,
    "gini_impurity([])": None,
    "surprise_index([2, 1, 1], 2)": 1.5,
    "surprise_index([2, 0], 2)": inf,
    "surprise_index(NULL, 1)": None,
}


@pytest.mark.parametrize("ieee", [True, False])
def test_values(ieee):
    got = dict(zip(VALUES, row(f"SELECT {', '.join(VALUES)}", ieee), strict=True))
    assert {call: value for call, value in got.items() if not agrees(value, VALUES[call])} == {}


def test_every_scalar_function_has_values():
    assert {call.split("(")[0] for call in VALUES} == set(names_in(Scope.SCALAR))


@pytest.mark.parametrize(
    "call",
    [
        "posterior_prob(20, 4)",
        "posterior_prob(0.2, -1)",
        "combine_f(3, 0)",
        "kemenyze(-1)",
        "unkemenyze(1.5)",
        "or_to_rr(2, 10)",
        "union_lower([0.5, 0.4, 0.3], [0.1])",
        "union_lower([0.9, 0.9], [0.1])",
        "union_upper([50, 40])",
        "priority_product([1, 2], [1])",
        "priority_product([0, 2], [1, 1])",
        f"priority_product([{INF}, 2], [1, 1])",
        "gini_impurity([3, -1])",
        f"gini_impurity([3, {INF}])",
        "surprise_index([2, 1], 0)",
        "surprise_index([2, 1], 3)",
        "surprise_index([2, 1], 1.5)",
    ],
)
def test_a_value_out_of_range_is_an_error(call):
    with pytest.raises(duckconfirm.Error, match=f"{call.split('(')[0]} takes .* but was given"):
        connection().execute(f"SELECT {call}").fetchall()


def test_they_carry_one_measure_to_another():
    t = (21, 53, 9, 117)
    got = row(f"""SELECT posterior_prob(p_y{t}, lr_pos{t}), kemenyze(rr{t}),
                         or_to_rr(odds_ratio{t}, baseline_risk{t}), unkemenyze(yule_q{t})""")
    rr = (21 / 74) / (9 / 126)
    assert got == pytest.approx((21 / 74, (rr - 1) / (rr + 1), rr, 21 * 117 / (53 * 9)))


def test_venn_is_a_line_in_proportion():
    assert row("SELECT venn(10, 5, 5, 20)") == ("." * 20 + "x" * 5 + "#" * 10 + "y" * 5,)


def test_venn_shows_every_occupied_cell_and_no_other():
    tables = [*SMALL_TABLES[1:], (1, 1, 1, 10**12), (10**12, 1, 0, 1)]
    for table, line in zip(tables, evaluate(["venn"], tables)["venn"], strict=True):
        assert len(line) == 40
        assert re.fullmatch(r"\.*x*#*y*", line)
        for mark, count in zip("#xy.", table, strict=True):
            assert (mark in line) == (count > 0)
            assert abs(line.count(mark) - 40 * count / sum(table)) <= 3


FLAGS = {
    (0, 0, 0, 0): "empty",
    (4, 6, 0, 0): "constant_x",
    (0, 6, 0, 9): "constant_y",
    (4, 0, 0, 0): "constant_x,constant_y",
    (30, 70, 10, 90): "",
    (6, 70, 10, 90): "",
    (5, 70, 10, 90): "tiny_counts",
    (20, 80, 20, 80): "independent",
    (0, 10, 10, 10): "disjoint,tiny_counts",
    (10, 10, 10, 0): "exhaustive,tiny_counts",
    (5, 0, 995, 99000): "x_implies_y,tiny_counts",
    (10, 10, 0, 10): "y_implies_x,tiny_counts",
    (10, 0, 0, 10): "equivalent,tiny_counts",
    (21, 53, 0, 1): "y_implies_x,independent_implication,tiny_counts",
    (5, 0, 5, 1): "x_implies_y,tiny_counts",  # lift is exactly 1.1
}


def test_flags():
    assert dict(zip(FLAGS, evaluate(["flags"], FLAGS)["flags"], strict=True)) == FLAGS
