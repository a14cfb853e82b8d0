import shutil

import duckdb
import pytest

import duckconfirm
from tests.bi.clients import CLIENTS
from tests.support.data import EXAMPLE_DATA

_TABLES = f"""
CREATE TABLE people AS FROM '{EXAMPLE_DATA / "nhefs.csv"}';
CREATE TABLE admissions AS FROM '{EXAMPLE_DATA / "ucb_admissions.csv"}';
CREATE TABLE log AS SELECT
  i % 61 AS user_id,
  ['view', 'cart', 'buy', 'help', 'quit', 'rate'][1 + CAST(sqrt(i * i % 37 * (i % 5) / 5) AS INT)]
    AS event,
  TIMESTAMP '2024-01-01' + INTERVAL (i * 7 % 500) HOUR AS ts
FROM range(300) AS t(i);
"""


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A file with our macros and three tables. Tests change only copies of it."""
    path = tmp_path_factory.mktemp("bi") / "installed.duckdb"
    duckconfirm.install(path)
    with duckdb.connect(path) as con:
        con.execute(_TABLES)
    return path


@pytest.fixture
def database(installed, tmp_path):
    return shutil.copy(installed, tmp_path / "shop.duckdb")


@pytest.fixture(scope="session")
def ours():
    """Our connection to the same tables, with no stored macro to lean on."""
    with duckconfirm.connect() as con:
        con.execute(_TABLES)
        yield con


@pytest.fixture(scope="module", params=CLIENTS, ids=lambda client: client.name)
def client(request):
    return request.param
