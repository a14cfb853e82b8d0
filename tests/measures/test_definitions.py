"""Every measure of two events against its definition, and the properties that it claims."""

import random
import re
from fractions import Fraction
from functools import cache
from itertools import product
from math import inf

import pytest

from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.confirmation import CONFIRMATION
from tests.measures.definitions import ASSOCIATIONS, DEFINITIONS, c1, c2, expected_values
from tests.measures.exact import sign
from tests.measures.hypergeometric_definitions import EXACT_TESTS
from tests.measures.interval_definitions import limits
from tests.measures.running import (
    NUMERIC_NAMES,
    PAIR_NAMES,
    SMALL_TABLES,
    columns,
    connection,
    disagreements,
    evaluate,
)

pytestmark = pytest.mark.xdist_group("measure definitions")

CLOSED_FORMS = DEFINITIONS | limits("0.95")
EVERY_DEFINITION = CLOSED_FORMS | EXACT_TESTS


def huge_tables():
    """Tables within a few cases of independence, then every mix of tiny and huge cells."""
    rng = random.Random(1)
    for _ in range(200):
        x1, x0, y1, y0 = (rng.randint(1, 10 ** rng.choice([1, 3, 6, 6, 6])) for _ in range(4))
        independent = (x1 * y1, x1 * y0, x0 * y1, x0 * y0)
        yield independent
        yield tuple(max(0, cell + rng.randint(-2, 2)) for cell in independent)
    for empty in product([False, True], repeat=4):  # where rounding could leave the range
        for _ in range(20):
            yield tuple(0 if e else rng.randint(1, 10 ** rng.choice([3, 9, 12])) for e in empty)
    for size in (10**6, 10**9, 10**12 - 1):
        yield size, size + 1, size - 1, size  # det is 1
        yield size + 1, size, size, size - 1
    yield from product([0, 1, 7, 10**12 - 11, 10**12], repeat=4)


HUGE_TABLES = tuple(huge_tables())
TABLES = SMALL_TABLES + HUGE_TABLES


@cache
def results(ieee=True):
    return evaluate(PAIR_NAMES, TABLES, ieee)


def test_every_number_has_a_definition():
    assert sorted(EVERY_DEFINITION) == sorted(NUMERIC_NAMES)


@pytest.mark.parametrize("name", EVERY_DEFINITION)
def test_small_tables(name):
    got = results()[name][: len(SMALL_TABLES)]
    expected = expected_values(EVERY_DEFINITION[name], SMALL_TABLES)
    assert disagreements(SMALL_TABLES, got, expected, relative=1e-10, absolute=1e-70) == []


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_huge_tables(name):
    got = results()[name][len(SMALL_TABLES) :]
    expected = expected_values(CLOSED_FORMS[name], HUGE_TABLES)
    assert disagreements(HUGE_TABLES, got, expected, absolute=1e-300) == []


def test_nothing_depends_on_ieee_division():
    assert results(ieee=False) == results()


def test_neutral_values_are_those_of_the_definitions():
    expected = {name: neutral for neutral, named in ASSOCIATIONS.items() for name in named}
    assert {m.name: m.neutral for m in BUILT_IN if m.neutral is not None} == expected


@pytest.mark.parametrize("name", NUMERIC_NAMES)
def test_values_stay_in_the_stated_range(name):
    opening, low, high, closing = re.fullmatch(r"(.)(.+), (.+)(.)", BUILT_IN[name].range).groups()
    low, high = (
        end if end == "n" else float(end if "inf" in end else Fraction(end)) for end in (low, high)
    )
    outside = []
    for table, value in zip(TABLES, results()[name], strict=True):
        top = float(sum(table)) if high == "n" else high
        excluded = [end for end, bracket in ((low, opening), (top, closing)) if bracket in "()"]
        # A huge table can round to a finite end that it cannot reach.
        is_excluded = value in excluded and (max(table) < 7 or abs(value) == inf)
        if value is not None and (is_excluded or not low <= value <= top):
            outside.append((table, value))
    assert outside[:3] == []


@pytest.mark.parametrize("name", [measure.name for measure in CONFIRMATION.measures])
def test_confirmation_has_the_sign_of_det(name):
    expected = [
        sign(n11 * n00 - n10 * n01) for n11, n10, n01, n00 in TABLES if n11 + n10 + n01 + n00
    ]
    assert [sign(value) for value in results()[name] if value is not None] == expected


@pytest.mark.parametrize("name", ["rr", "odds_ratio", "risk_diff", "confidence"])
def test_an_interval_holds_its_estimate(name):
    rows = zip(*(results()[name + end] for end in ("_lower", "", "_upper")), strict=True)
    assert [row for row in rows if None not in row and list(row) != sorted(row)] == []


@pytest.mark.parametrize("level", ["0.5", "0.999"])
def test_level_and_alpha_are_set_through_confirm(level):
    alpha = Fraction(3, 10)
    definitions = limits(level) | {
        "confirm_c1": lambda P: c1(P, alpha),
        "confirm_c2": lambda P: c2(P, alpha),
    }
    tables = [(30, 70, 10, 90), (5, 0, 3, 9), (0, 4, 3, 9), (5, 2, 0, 9), (5, 2, 3, 0)]
    got = columns(
        connection().sql(f"""
        SELECT t, CONFIRM(cell < 3, cell % 2 = 1, weight := t[cell], level := {level},
                          alpha := 0.3, measures := {list(definitions)})
        FROM unnest({[list(table) for table in tables]}) a(t), range(1, 5) b(cell) GROUP BY t""")
    )
    tables = [tuple(table) for table in got["t"]]
    assert len(tables) == 5
    for name, definition in definitions.items():
        assert disagreements(tables, got[name], expected_values(definition, tables)) == [], name
