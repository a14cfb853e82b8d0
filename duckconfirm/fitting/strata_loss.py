"""When exact strata keep too little of the information, so that a model is needed."""

from collections.abc import Iterable

# `share_kept` is hopeful: on the Adult census data, 0.85 was really 0.78, and 0.76 was 0.61.
ENOUGH_KEPT = 0.9


def share_kept(n: float, strata: float, events: Iterable[tuple[float, float]] = ()) -> float:
    """The share of the information that survives splitting n things into strata.

    Each loses 1 / (the size of its stratum). The rarer side of an event carries the information,
    and may sit in the smaller strata, so the side that loses most decides. For x and for y,
    `events` gives how many have it, and the sum over strata of the share who have it.

    >>> share_kept(1000, 100)
    0.9
    >>> share_kept(1000, 100, [(50, 25)])
    0.5
    """
    sides = [(n, strata)]
    for count, shares in events:
        sides += [(count, shares), (n - count, strata - shares)]
    return 1 - max((lost / count for count, lost in sides if count > 0), default=0)


def needs_model(columns: int, kept: float) -> bool:
    """A model of one column would have a parameter for each stratum, and gain nothing.

    >>> needs_model(1, 0.5), needs_model(2, 0.5), needs_model(2, 0.95)
    (False, True, False)
    """
    return columns > 1 and kept < ENOUGH_KEPT
