"""Templates, and the steps that they declare."""

import pytest

from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.sqlgen.steps import with_steps
from duckconfirm.sqlgen.template import Sql, Step, joined, revealed, sql, step, verbatim


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("SELECT {none}, a", "SELECT a"),
        ("SELECT a, {none}", "SELECT a"),
        ("SELECT a, {none}, b", "SELECT a, b"),
        ("SELECT {none}, {none}, a", "SELECT a"),
        ("SELECT a,\n  {none}\nFROM t", "SELECT a\nFROM t"),
        ("WHERE {none} AND a", "WHERE a"),
        ("WHERE a AND {none}", "WHERE a"),
        ("FROM t\nWHERE {none}\nGROUP BY {none}\nHAVING {none}\nORDER BY {none}", "FROM t"),
        ("FROM t\n{none}\nLIMIT 1", "FROM t\nLIMIT 1"),
        ("JOIN u ON {none}", "JOIN u ON true"),
        ("JOIN u ON {none} AND a = b", "JOIN u ON a = b"),
        ("OVER (PARTITION BY {none})", "OVER ()"),
        ("OVER (PARTITION BY {none} ORDER BY a)", "OVER (ORDER BY a)"),
        ("OVER (PARTITION BY {none}, a)", "OVER (PARTITION BY a)"),
    ],
)
@pytest.mark.parametrize("none", ["", [], [[], ""], Sql("")], ids=["text", "list", "nested", "sql"])
def test_an_empty_part_takes_its_comma_or_clause_with_it(template, none, expected):
    assert sql(template, none=none).text == expected


def test_lists_are_flattened():
    parts = ["a", ["b", "", (name for name in "cd")], Sql("e"), Step("f", None)]
    assert sql("SELECT {parts}", parts=parts).text == "SELECT a, b, c, d, e, f"
    assert joined(" AND ", ["a", ["b", "c"]]).text == "a AND b AND c"


def test_a_part_is_indented_like_the_line_of_its_place():
    template = """
        FROM (
          {inner}
        )
        """
    inner = sql(template, inner="SELECT 1\nFROM t")
    assert sql(template, inner=inner).text == "FROM (\n  FROM (\n    SELECT 1\n    FROM t\n  )\n)"


def test_a_part_is_never_read_as_a_template():
    text = "'{b}, \\1 \\g<0>' \nWHERE\n"
    assert sql("{a}, {b}", a=text, b=[]).text == text


def test_a_missing_part_is_an_error():
    with pytest.raises(KeyError, match="table"):
        sql("FROM {table}")


def test_verbatim_text_is_not_indented():
    typed = "'one\n two, (é)' -- \"🦆\" `[x]`\n"
    assert revealed(sql("(\n  {typed}\n)", typed=verbatim(typed)).text) == f"(\n  {typed}\n)"


def test_each_mention_of_a_step_is_a_read():
    rows, unused = step("rows", "SELECT 1"), step("unused", "SELECT 2")
    query = sql("FROM {rows}, ({inner})", rows=rows, inner=sql("FROM {r}", r=rows), unused=unused)
    assert query == Sql("FROM rows, (FROM rows)", (rows, rows))


@pytest.mark.parametrize("piece", [Sql("1"), Step("rows", None)], ids=["sql", "step"])
def test_an_f_string_cannot_hide_a_read(piece):
    with pytest.raises(TypeError, match="template"):
        f"FROM {piece}"


def test_steps_come_after_what_they_read_and_are_held_if_read_twice():
    outside = Step("outside", None)
    base = step("base", "FROM {outside}", outside=outside)
    cheap = Step("cheap", sql("FROM {base}", base=base), is_cheap=True)
    once = step("once", "FROM {cheap}", cheap=cheap)
    query = with_steps(sql("FROM {once}, {cheap}", once=once, cheap=cheap), DUCKDB)
    assert query.text == (
        "WITH base AS MATERIALIZED (\n  FROM outside\n),\n"
        "cheap AS NOT MATERIALIZED (\n  FROM base\n),\n"
        "once AS (\n  FROM cheap\n)\n"
        "FROM once, cheap"
    )
    assert query.reads == (outside,)
