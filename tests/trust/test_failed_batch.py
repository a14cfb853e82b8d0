"""A batch that fails leaves its thread's tables half made. Compiled code would write past them."""

from threading import Event

import pytest

from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.workers import Workers


def test_no_batch_starts_after_one_has_failed():
    started, both_wait = [], Event()

    def batches():
        yield from range(2)
        both_wait.set()

    def work(batch):
        started.append(batch)
        both_wait.wait()
        raise MemoryError

    with Workers(Resources(1, 10**9, None), lambda percentage: None) as workers:
        with pytest.raises(MemoryError):
            list(workers.map(work, batches()))
        list(workers.map(abs, [0]))  # waits until the one thread has been through its queue
    assert started == [0]
