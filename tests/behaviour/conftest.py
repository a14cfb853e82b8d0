import pytest

from duckconfirm import Error
from tests.support.engines import DuckEngine, KernelEngine, SparkEngine, Unsupported, engines


@pytest.fixture(params=engines("sql"))
def engine(request, tmp_path):
    """DuckDB counting by plain SQL, DuckDB counting by the kernel alone, and Spark."""
    if request.param == "kernel":
        _expect_gaps(request, "not_in_kernel", Unsupported)
        return KernelEngine()
    if request.param == "spark":
        _expect_gaps(request, "not_on_spark", Error)
        return SparkEngine(tmp_path)
    return DuckEngine(request.param)


def _expect_gaps(request, marker, exception):
    for gap in request.node.iter_markers(marker):
        request.applymarker(pytest.mark.xfail(reason=gap.args[0], raises=exception, strict=True))


def pytest_configure(config):
    config.addinivalue_line("markers", "not_in_kernel(reason): only SQL counts this, and why")
    config.addinivalue_line("markers", "not_on_spark(reason): Spark refuses this, for the reason")
