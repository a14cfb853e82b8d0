"""A pytest plugin that runs again just the tests that were skipped for want of reference data."""

import pytest

_KEY = "duckconfirm/skipped_for_data"
_skipped = set()


def pytest_addoption(parser):
    parser.addoption(
        "--skipped-for-data",
        action="store_true",
        help="run only the tests that the last run skipped because DUCKCONFIRM_SHARED was not set",
    )


def pytest_runtest_logreport(report):
    if report.skipped and "DUCKCONFIRM_SHARED" in str(report.longrepr):
        _skipped.add(report.nodeid)


def pytest_sessionfinish(session):
    if _skipped and not hasattr(session.config, "workerinput"):  # a worker sees only its share
        session.config.cache.set(_KEY, sorted(_skipped))


@pytest.hookimpl(trylast=True)  # xdist has by then added each test's group to its name
def pytest_collection_modifyitems(config, items):
    if config.getoption("--skipped-for-data"):
        wanted = set(config.cache.get(_KEY, []))
        items[:] = [item for item in items if item.nodeid in wanted]
