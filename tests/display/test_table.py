import pytest
from rich.cells import cell_len

from duckconfirm.display.cells import Cells
from duckconfirm.display.table import lines


def table(con, sql, screen):
    return list(lines(Cells.of(con.sql(sql)), screen))


def test_numbers_align_right_and_wide_characters_count_twice(con):
    sql = "FROM (VALUES ('日本', 1.5::DOUBLE), ('a', 10.25), (NULL, NULL)) t(name, v)"
    assert table(con, sql, 80) == [
        "name      v",
        "----  -----",
        "日本   1.50",
        "a     10.25",
        "NULL   NULL",
    ]


def test_each_panel_repeats_what_tells_the_rows_apart(con):
    sql = """SELECT x, 'same' AS y, 1 AS n11, 2 AS n10, 3 AS rr, 4 AS rr_lower
        FROM (VALUES ('a'), ('b')) t(x)"""
    headers = [line.split() for line in table(con, sql, 24) if line.startswith("x")]
    assert headers == [["x", "y", "n11", "n10"], ["x", "rr", "rr_lower"]]


@pytest.mark.parametrize("screen", [30, 40, 80, 120])
def test_long_text_wraps_and_long_numbers_stay_whole(con, screen):
    sql = """SELECT repeat('語', 70) || i AS x, repeat('q', 200) || i AS y,
        9223372036854775807 AS n11 FROM range(2) t(i)"""
    printed = table(con, sql, screen)
    text = "\n".join(printed)
    assert max(map(cell_len, printed)) <= screen
    assert (text.count("語"), text.count("q"), text.count("9223372036854775807")) == (140, 400, 2)


def test_no_rows_still_show_the_header(con):
    assert table(con, "SELECT 1 AS a WHERE false", 80) == ["a", "-"]
