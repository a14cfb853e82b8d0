"""How many rules of each size could be formed from the events, seen or not."""

import numpy as np

from duckconfirm.counting.kernel.rules.transactions import Transactions, distinct_rows
from duckconfirm.counting.kernel.runtime.jit import Array, compiled


def possible_rules(units: Transactions, max_size: int) -> Array:
    """By size of premise, from 0, over all groups. A premise has no two events of one kind."""
    groups, ids = len(units.units_by_group), np.flatnonzero(units.support)
    xs, ys = ids[ids >= units.first_x], ids[ids < units.y_count]
    first, which = distinct_rows(np.column_stack([units.group_of_event[xs], units.kind[xs]]))
    premises = np.zeros((groups, max_size + 1))
    _choose(units.group_of_event[xs[first]], np.bincount(which), premises)
    outcomes = np.bincount(units.group_of_event[ys], minlength=groups)[:, None]
    used = np.arange(max_size + 1) * units.is_symmetric
    return np.asarray((premises * np.maximum(0, outcomes - used)).sum(axis=0))


@compiled
def _choose(group_of_kind: Array, events_of_kind: Array, ways: Array) -> None:
    """The elementary symmetric polynomials of each group's kinds."""
    ways[:, 0] = 1
    for kind in range(len(group_of_kind)):
        own = ways[group_of_kind[kind]]
        for size in range(len(own) - 1, 0, -1):
            own[size] += own[size - 1] * events_of_kind[kind]
