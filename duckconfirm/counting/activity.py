"""Strata of activity: how many distinct events a unit has.

Given that number, independent events stay independent however much the units differ in size.
"""

import math

# Above this, counts are banded, or else a few large units would each be alone in a stratum.
_MOST_EXACT, _BAND_WIDTH = 32, 1.1


def band(count: int) -> int:
    """
    >>> [band(count) for count in (0, 32, 33, 35, 36, 64)]
    [0, 32, 33, 33, 34, 40]
    """
    if count <= _MOST_EXACT:
        return count
    return _MOST_EXACT + math.ceil(math.log(count / _MOST_EXACT, _BAND_WIDTH))


def band_sql(count: str) -> str:
    above = f"CAST(ceil(ln(({count}) / {_MOST_EXACT}e0) / ln({_BAND_WIDTH}e0)) AS BIGINT)"
    return f"CASE WHEN {count} <= {_MOST_EXACT} THEN {count} ELSE {_MOST_EXACT} + {above} END"
