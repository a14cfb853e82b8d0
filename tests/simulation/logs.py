"""Random event logs. A matrix `held` has a row for each unit and a column for each event."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray


def happens(rng: Generator, odds: NDArray) -> NDArray:
    return rng.random(odds.shape) < odds / (1 + odds)


def log_of(held: NDArray, column: str = "item") -> pa.Table:
    """A row for each event held, so that empty units are missing, as in a real log."""
    unit, event = np.nonzero(held)
    return pa.table({"unit": unit, column: event})


def stacked(*logs: pa.Table) -> pa.Table:
    """The rows of all, with NULL in the columns that a log lacks."""
    return pa.concat_tables(logs, promote_options="default")


def with_empty_units(log: pa.Table, units: int) -> pa.Table:
    return stacked(log, pa.table({"unit": np.arange(units)}))


def scattered(rng: Generator, column: str, counts: NDArray, units: NDArray) -> pa.Table:
    """Each event in as many units as its count, whatever the other events do."""
    holders = [rng.choice(units, count, replace=False) for count in counts]
    event = np.repeat(np.arange(len(counts)), counts)
    return pa.table({"unit": np.concatenate(holders), column: event})


def shuffled_keeping_sizes(rng: Generator, log: pa.Table, rounds: int = 25) -> pa.Table:
    """Keeps each unit's size and each item's frequency, by the curveball method.

    In each round the units pair off, and each pair deals out afresh the items that it does not
    have in common.
    """
    unit, item = log["unit"].to_numpy().copy(), log["item"].to_numpy()
    for _ in range(rounds):
        pair = (rng.permutation(unit.max() + 1) // 2)[unit]
        keys = pair * (item.max() + 1) + item
        _, first, copies = np.unique(keys, return_index=True, return_counts=True)
        dealt = first[copies == 1]
        unit[dealt] = unit[dealt[np.argsort(pair[dealt] + rng.random(len(dealt)))]]
    return pa.table({"unit": unit, "item": item})
