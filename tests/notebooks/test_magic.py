import duckdb
import pytest
from IPython.core.error import UsageError
from IPython.utils.capture import capture_output

import duckconfirm

QUERY = "SELECT CONFIRM(smoker, died) FROM people"


@pytest.fixture
def cell(shell):
    shell.run_line_magic("load_ext", "duckconfirm")

    def cell(line, sql):
        with capture_output() as captured:
            shell.run_cell_magic("confirm", line, sql)
        return [output.data for output in captured.outputs]

    return cell


def test_a_cell_reads_a_dataframe_and_shows_the_other_columns_on_request(cell):
    (shown,) = cell("", QUERY)
    brief, rest = shown["text/html"].split("<details>")
    for form in (shown["text/plain"], brief):
        assert all(word in form for word in ("smoker", "died", "30.0%", "3.00"))
        assert "kemeny_f" not in form
    assert "kemeny_f" in rest
    assert "1 row." in shown["text/plain"]


def test_chosen_columns_are_all_shown(cell):
    (shown,) = cell("", f"FROM ({QUERY})")
    assert "kemeny_f" in shown["text/plain"]
    assert "<details>" not in shown["text/html"]


def test_an_assigned_result_knows_its_columns(cell, shell):
    cell("pairs", "SELECT CONFIRM(smoker::INT, died) FROM people")
    assert duckconfirm.explain(shell.ev("pairs"))[0].startswith('With "smoker::INT = 1"')


def test_an_assigned_result_serves_python_and_later_cells(cell, shell):
    cell("pairs", QUERY)
    cell("ratios", "SELECT rr FROM pairs")
    assert shell.ev("ratios.df().rr.tolist()") == [pytest.approx(3)]


def test_an_assigned_result_holds_the_rows_that_were_shown(cell, shell):
    (shown,) = cell("drawn", "SELECT uuid()::VARCHAR")
    assert shell.ev("drawn.fetchall()[0][0]") in shown["text/plain"]


def test_a_cell_can_use_a_named_connection(cell, shell, con):
    shell.push({"native": duckdb.connect()})
    cell("--connection con", "CREATE TABLE kept AS FROM people")
    assert con.sql("SELECT count(*) FROM kept").fetchall() == [(200,)]
    cell("pairs -c native", QUERY)
    assert shell.ev("pairs['n11'].fetchall()") == [(30,)]


def test_a_setting_or_a_write_shows_nothing(cell):
    assert cell("-c con", "SET threads = 1") == []
    assert cell("-c con", "CREATE TABLE kept AS FROM people") == []


def test_labels_stay_text_and_braces_stay_sql(cell):
    (shown,) = cell("", "SELECT '<b>{people} $people' FROM range(50)")
    assert "&lt;b&gt;{people} $people" in shown["text/html"]
    assert "The first 20 of 50 rows." in shown["text/html"]


@pytest.mark.parametrize(
    ("line", "sql", "message"),
    [
        ("", "SELECT CONFIRM(smoker, dead) FROM people", "dead"),
        ("-c people", QUERY, "not a connection"),
        ("a.b", QUERY, "cannot name a variable"),
    ],
)
def test_a_mistake_is_a_message_and_not_a_traceback(cell, line, sql, message):
    with pytest.raises(UsageError, match=message):
        cell(line, sql)
