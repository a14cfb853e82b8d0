import marimo
import nbformat
import polars as pl
import pyarrow as pa
import pytest
from nbclient import NotebookClient

from tests.support.data import ROOT

QUERY = "SELECT CONFIRM(smoker, died) FROM people"


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.table])
def test_pandas_polars_and_arrow_go_in_and_come_out(con, people, convert):
    people = convert(people)
    result = con.sql(QUERY)
    assert result.df()["n11"].tolist() == [30]
    assert result.pl()["n10"].to_list() == [70]
    assert result.to_arrow_table()["rr"].to_pylist() == [pytest.approx(3)]


def test_jupysql_runs_confirm_on_our_connection(shell, con, people, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # where JupySQL keeps its settings
    con.sql("CREATE TABLE people AS FROM people")
    shell.run_line_magic("load_ext", "sql")
    shell.run_line_magic("sql", "con")
    result = shell.run_cell_magic(
        "sql", "", "SELECT CONFIRM(smoker, died, level := 0.9) FROM people"
    )
    assert result.DataFrame()["rr"].tolist() == [pytest.approx(3)]


def test_a_marimo_sql_cell_runs_confirm_on_our_connection(con, people):
    con.register("people", people)
    assert list(marimo.sql(QUERY, engine=con, output=False)["rr"]) == [pytest.approx(3)]


def test_a_jupyter_kernel_runs_the_example():
    notebook = nbformat.read(ROOT / "examples" / "smoking_and_death.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    for words in ("1.07-1.63", "23.8% of cases", "may_explain", "adjusted for age"):
        assert words in str(outputs)
    assert not [output for output in outputs if output.get("name") == "stderr"]
