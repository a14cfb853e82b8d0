import pytest

from tests.support.strategies import KERNEL


@pytest.fixture
def both_ways():
    """A query's rows by the kernel, which may not hand over, and by SQL."""

    def run(con, query):
        results = []
        for con.counting in (KERNEL, "sql"):
            results.append(con.sql(f"FROM ({query}) ORDER BY ALL").fetchall())
        return results

    return run
