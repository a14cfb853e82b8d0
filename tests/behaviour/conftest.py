import pytest

from duckconfirm import Error
from tests.support.engines import DuckEngine, SparkEngine


@pytest.fixture(params=["sql", "kernel", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request, tmp_path):
    """DuckDB counting by plain SQL, DuckDB counting by the kernel where it can, and Spark."""
    if request.param != "spark":
        return DuckEngine(request.param)
    for gap in request.node.iter_markers("not_on_spark"):
        request.applymarker(pytest.mark.xfail(reason=gap.args[0], raises=Error, strict=True))
    return SparkEngine(tmp_path)


def pytest_configure(config):
    config.addinivalue_line("markers", "not_on_spark(reason): Spark refuses this, for the reason")
