import pytest

from tests.trust.events import CREATE_EVENTS


@pytest.fixture
def con(con):
    return con.execute(CREATE_EVENTS)
