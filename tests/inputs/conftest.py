import pytest

from tests.support.data import EXAMPLE_DATA, TEST_DATA


@pytest.fixture(params=["sql", "kernel", "view"])
def run(request, con, here):
    """Runs a query among the sample files: by SQL, by the kernel where it can, or as a view."""
    con.counting = "sql" if request.param == "view" else request.param

    def rows(query):
        if request.param == "view":
            con.execute(f"CREATE OR REPLACE VIEW result AS {query}")
            query = "FROM result"
        return con.sql(query).to_arrow_table().to_pylist()

    return rows


@pytest.fixture
def here(con, monkeypatch):
    monkeypatch.chdir(TEST_DATA)
    con.execute(f"SET file_search_path = '{EXAMPLE_DATA / 'layouts'}'")
    return con
