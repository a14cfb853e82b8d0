import pytest

from tests.trust.events import CREATE_EVENTS


@pytest.fixture(params=["sql", "kernel"])
def counter(con, request):
    """A connection that has the table `ev`, for each way of counting."""
    con.counting = request.param
    return con.execute(CREATE_EVENTS)
