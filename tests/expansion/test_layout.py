"""Where a long line breaks."""

import random
from textwrap import dedent

import pytest

from duckconfirm.sqlgen import layout

LAID_OUT = {
    "a list is packed": """
        SELECT first, second, third, fourth,
          fifth, sixth
        """,
    "the loosest joint breaks first": """
        WHERE apples = 1 AND pears = 2
          OR apples = 3 AND pears = 4
        """,
    "IS DISTINCT FROM is one operator": """
        SELECT apples IS DISTINCT FROM pears
          FROM basket
        """,
    "a case keeps its subject": """
        CASE which
          WHEN 0 THEN apples
          WHEN 1 THEN pears
          ELSE plums
        END
        """,
    "a little text stays beside a bracket": """
        -2 * greatest(
          apples_in_the_basket,
          pears_in_the_basket
        ) + 1
        """,
    "a lambda keeps its parameters": """
        list_reduce(
          [1, 2, 3, 4, 5, 6],
          lambda a, b: greatest(a, b)
        )
        """,
    "a string is never broken": """
        concat(
          'one, two AND (three), four, five, six, seven'
        )
        """,
}


@pytest.fixture(autouse=True)
def _narrow(monkeypatch):
    monkeypatch.setattr(layout, "WIDTH", 40)


@pytest.mark.parametrize("name", LAID_OUT)
def test_a_long_line(name):
    expected = dedent(LAID_OUT[name]).strip()
    line = " ".join(expected.split()).replace("( ", "(").replace(" )", ")")
    assert layout.wrapped(line) == expected


def test_nothing_but_white_space_ever_changes():
    rng = random.Random(0)
    pieces = [*"()[],'\"`\\ ", " CASE ", " WHEN ", " END ", " AND ", " + ", "/*", "*/", "apples"]
    for _ in range(500):
        line = "".join(rng.choices(pieces, k=40))
        assert "".join(layout.wrapped(line).split()) == "".join(line.split()), line
