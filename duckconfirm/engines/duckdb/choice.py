"""Chooses between plain SQL and the kernel, from the data.

Work is measured in steps. A step is the time that SQL takes to join one pair of rows.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from duckconfirm.counting.confirm import counts_rows
from duckconfirm.counting.kernel.inputs import Screening
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.steps import commas
from duckconfirm.expansion.engine import Readable

if TYPE_CHECKING:
    from duckconfirm.engines.duckdb.session import Session

_TO_LOAD_THE_KERNEL, _TO_START_THE_KERNEL = 20_000_000, 400_000
_SMALL = 4_000_000  # such a query never loads the kernel
_FOR_A_ROW, _LEAST_SAVED_ON_A_ROW = 20, 4


class _Budget:
    """Middling queries load the kernel once they have, together, cost as much as loading it."""

    def __init__(self) -> None:
        self._spent = 0.0

    @property
    def steps(self) -> float:
        if "duckconfirm.counting.kernel.events" in sys.modules:
            return _TO_START_THE_KERNEL
        return max(_SMALL, _TO_LOAD_THE_KERNEL - self._spent)

    def spend(self, steps: float) -> bool:
        """Whether it can afford them."""
        is_affordable = steps <= self.steps
        self._spent += steps * (steps > _SMALL)
        return is_affordable


_BUDGET = _Budget()


def is_quick_in_sql(session: Session, plan: Plan, source: Readable) -> bool:
    """The rows read to find out become the source if they are all, so a small file is read once."""
    width = len(plan.x.variables) * len(plan.y.variables)
    effort = 4 if plan.stratum_names or plan.window else 1
    for_a_row: float = effort * max(_FOR_A_ROW, width)
    if screening := Screening.of(plan):
        for_a_row = screening.steps_saved
        if for_a_row < _LEAST_SAVED_ON_A_ROW:
            return True
    most = int(_BUDGET.steps / for_a_row)
    session.before_reading(source)
    head, rows = first_rows(session, source, most + 1)
    if rows > most:
        session.held.pop()
        return False
    source.replace_by(head)
    steps = rows * for_a_row
    if not counts_rows(plan) and rows * rows * width * effort > _BUDGET.steps:
        ((pairs,),) = session.rows(source.probe(_pairs_to_join(plan, source.name, width)))
        steps = max(steps, effort * pairs)
    return _BUDGET.spend(steps)


def _pairs_to_join(plan: Plan, rows: str, width: int) -> str:
    in_units = (
        f"SELECT sum(k * k) * {width} FROM (SELECT count(*) AS k FROM {rows} "
        f"GROUP BY {commas(plan.unit_names)})"
    )
    if plan.min_count != 0:
        return in_units
    xs, ys = (
        " + ".join(f"count(DISTINCT {v.name})" for v in side.variables) for side in (plan.x, plan.y)
    )
    return f"SELECT ({in_units}) + ({xs}) * ({ys}) FROM {rows}"


def first_rows(session: Session, source: Readable, most: int) -> tuple[str, int]:
    head = session.relation(source.probe(f"SELECT * FROM {source.name} LIMIT {most}")).materialize()
    return session.hold(head), len(head)
