"""The test within strata, against convolved hypergeometric distributions."""

import numpy as np
import pytest

from duckconfirm.counting.kernel.rules.exact_tail import is_significant
from tests.rules import by_hand


@pytest.mark.parametrize("seed", range(12))
def test_the_conditional_test_turns_at_the_exact_tail(seed):
    rng = np.random.default_rng(seed)
    tables = rng.poisson(np.array([1.5, 2, 3, 8]) * 3 ** (seed % 4), (1 + 3 * (seed // 2), 4))
    tail = by_hand.tail(tables.tolist())
    assert is_significant(tables.astype(float), tail * (1 + 1e-8))
    assert not is_significant(tables.astype(float), tail * (1 - 1e-8))
