import pytest

import duckconfirm


@pytest.fixture
def con():
    with duckconfirm.connect() as connection:
        yield connection
