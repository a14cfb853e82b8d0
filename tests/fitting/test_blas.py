"""Fits that overlap leave BLAS with the threads that it had."""

import numpy  # noqa: F401 (loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from duckconfirm.fitting.blas import one_blas_thread


def threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_last_fit_to_end_lifts_the_limit():
    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
