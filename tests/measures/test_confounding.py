"""The twelve functions of three events."""

import random
from functools import cache
from itertools import product
from math import inf

import pytest

from duckconfirm.measures.record import Scope
from tests.measures.definitions import covariance, distribution
from tests.measures.exact import Undefined, contrast, or_none, over
from tests.measures.running import SMALL_TABLES, disagreements, evaluate, names_in, row

pytestmark = pytest.mark.xdist_group("confounding measures")

NAMES = names_in(Scope.TRIPLE)
CONDITIONS = ["cornfield_exposure_ok", "cornfield_outcome_ok", "fisher_ok", "confounder_possible"]


def gastwirth(R, U, V, c_without_x):
    if inf in (R, U, V) or V == 1:
        raise Undefined
    return (U - 1) / (R - 1), 1 + 1 / ((V - 1) * c_without_x)


def by_definition(table):
    raw = distribution(table)
    if not raw.n or not covariance(raw) or raw("c") in (0, 1):
        return dict.fromkeys(NAMES)
    x = "x" if covariance(raw) > 0 else "X"
    c = max("cC", key=lambda side: (raw(f"y|{side}"), -raw(f"{x}|{side}")))
    oriented = str.maketrans("xXcC", x + x.swapcase() + c + c.swapcase())

    def P(event):
        return raw(event.translate(oriented))

    def ratio(of, given):
        return over(P(f"{of}|{given}"), P(f"{of}|{given.upper()}"))

    R, U, V = ratio("y", "x"), ratio("c", "x"), ratio("y", "c")
    sides = or_none(gastwirth, R, U, V, P("c|X"))
    through_c = [sum(raw(f"{c}|{x}") * raw(f"y|{c}") for c in "cC") for x in "xX"]
    return {
        "confounder_boost": P("x|c") - P("x|y"),
        "confounder_boost_rel": P("x|c") / P("x|y"),
        "confounder_boost_bayes": P("c|x") / P("c") - P("y|x") / P("y"),
        "confounder_boost_kemeny": contrast(P("x|c"), P("x|y")),
        "cornfield_exposure_ok": U >= R,
        "cornfield_outcome_ok": V >= R,
        "fisher_ok": ratio("x", "c") >= ratio("x", "y"),
        "confounder_possible": min(U, V) >= R,
        "gastwirth_gap": sides and sides[0] - sides[1],
        "gastwirth_kemeny": sides and contrast(max(sides[0], 0), sides[1]),
        "confounder_implied_rr": over(*through_c),
        "confounder_boost_raw": raw("x|c") - raw("x|y"),
    }


def sample_tables():
    rng = random.Random(5)
    yield from product(range(2), repeat=8)
    yield from rng.sample(list(product(range(3), repeat=8)), 1500)
    for top in (6, 1000, 10**12):
        for _ in range(200):
            yield tuple(rng.choice([0, *[rng.randint(1, top)] * 4]) for _ in range(8))


TABLES = tuple(sample_tables())


@cache
def results(ieee=True):
    return evaluate(NAMES, TABLES, ieee)


@cache
def definitions():
    return [by_definition(table) for table in TABLES]


@pytest.mark.parametrize("name", NAMES)
def test_equals_its_definition(name):
    assert disagreements(TABLES, results()[name], [of[name] for of in definitions()]) == []


def test_nothing_depends_on_ieee_division():
    assert results(ieee=False) == results()


@cache
def fully_confounded():
    """Every small table where x and y go together, but are independent within c and outside it."""
    independent = [t for t in SMALL_TABLES if t[0] * t[3] == t[1] * t[2]]
    return [
        (*a, *b)
        for a, b in product(independent, repeat=2)
        if (a[0] + b[0]) * (a[3] + b[3]) != (a[1] + b[1]) * (a[2] + b[2])
    ]


@pytest.mark.parametrize("scale", [1, 10**11 + 3])
def test_a_real_confounder_is_never_refuted(scale):
    tables = [tuple(scale * cell for cell in table) for table in fully_confounded()]
    got = evaluate(NAMES, tables)
    assert len(tables) == 49_636
    assert {name: set(got[name]) for name in CONDITIONS} == {name: {True} for name in CONDITIONS}
    for name in ("confounder_boost", "confounder_boost_bayes", "confounder_boost_kemeny"):
        assert min(got[name]) >= 0
    assert min(got["confounder_boost_rel"]) >= 1
    gaps = [gap for gap in got["gastwirth_gap"] if gap is not None]
    assert gaps == pytest.approx([0] * 20_772, abs=1e-11)


def test_the_unoriented_boost_does_refute_real_confounders():
    boosts = evaluate(["confounder_boost_raw"], fully_confounded())["confounder_boost_raw"]
    assert sum(boost < 0 for boost in boosts) == 12_409 + 7_919


@pytest.mark.parametrize(
    ("within_c", "outside_c", "expected"),
    [
        ((40, 40, 10, 10), (2, 18, 8, 72), (2.333333, 0.1, 0.1, True, 2.333333)),
        ((2, 18, 8, 72), (40, 40, 10, 10), (2.333333, -0.5, 0.1, True, 2.333333)),
        ((10, 10, 40, 40), (8, 72, 2, 18), (0.428571, -0.1, 0.1, True, 0.428571)),
        ((64, 16, 4, 16), (8, 12, 8, 72), (6, -0.057143, -0.057143, False, 2.181818)),
    ],
    ids=["c explains all", "c relabelled", "x relabelled", "partial"],
)
def test_worked_examples(within_c, outside_c, expected):
    assert row(f"""
        SELECT rr(x, y, w), confounder_boost_raw(x, y, c, w), confounder_boost(x, y, c, w),
               confounder_possible(x, y, c, w), confounder_implied_rr(x, y, c, w)
        FROM (SELECT i % 4 < 2 AS x, i % 2 = 0 AS y, i < 4 AS c,
                     {[*within_c, *outside_c]}[i + 1] AS w FROM range(8) t(i))
    """) == pytest.approx(expected, abs=5e-7)
