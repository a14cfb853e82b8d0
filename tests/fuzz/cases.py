"""How many cases each fuzz test runs. DUCKCONFIRM_FUZZ multiplies the number."""

import os

_FACTOR = int(os.environ.get("DUCKCONFIRM_FUZZ", "1"))


def seeds(count):
    return range(count * _FACTOR)
