"""Each pair's table in each stratum."""

from collections.abc import Sequence
from typing import Protocol

from duckconfirm.counting.pairs import CELLS_FROM_MARGINS, margins_of_pairs
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.steps import Steps, commas, union_all
from duckconfirm.program import Program

CELL_NAMES = ("n11", "n10", "n01", "n00")
# With `versus`, the second arm is the units with the reference value, and the first those without.
ARMS = {True: ("n11", "n10"), False: ("n01", "n00")}  # by whether x holds


class Pooling(Protocol):
    """Sums over many small tables. Counting asks for them without knowing what they are."""

    @property
    def sums(self) -> Sequence[str]: ...

    def add_step(self, steps: Steps, name: str, cells: str, by: Sequence[str], *also: str) -> str:
        """A step with the columns `by`, the aggregates `also`, and each sum."""

    @property
    def program(self) -> Program:
        """The same for the kernel, which also adds up the cells."""


CELL_TOTALS = tuple(f"CAST(sum({cell}) AS BIGINT) AS {cell}" for cell in CELL_NAMES)


def add_stratum_cells(steps: Steps, plan: Plan, *, counts_rows: bool) -> str:
    pair = ["x_id", "y_id"]
    margins = margins_of_pairs(plan, pair, counts_rows=counts_rows)
    cells = steps.add(
        "split_cells",
        f"SELECT {commas(pair, plan.stratum_names, CELLS_FROM_MARGINS)} FROM ({margins})",
    )
    if plan.versus is None and not (plan.activity and plan.activity.counts_x):
        return cells
    strata = [*pair, *(stratum.name for stratum in plan.strata)]
    arms = union_all(_one_arm(plan, has_x, strata) for has_x in ARMS)
    grouped = commas(strata, ["activity"] * bool(plan.activity))
    return steps.add(
        "stratum_cells", f"SELECT {commas(grouped, CELL_TOTALS)} FROM ({arms}) GROUP BY {grouped}"
    )


def has_one_less(plan: Plan, has_x: bool) -> bool:
    """Whether the event that puts a unit in this arm is among those that activity counts."""
    return bool(plan.activity and plan.activity.counts_x and (has_x or plan.versus is not None))


def _one_arm(plan: Plan, has_x: bool, strata: list[str]) -> str:
    cells = [cell if cell in ARMS[has_x] else "0" for cell in CELL_NAMES]
    if plan.versus is not None:
        cells = [f"CASE WHEN {'NOT ' * has_x}is_reference THEN {c} ELSE 0 END" for c in cells]
    activity = f"activity{'_less_one' * has_one_less(plan, has_x)} AS activity"
    named = (f"{sql} AS {cell}" for sql, cell in zip(cells, CELL_NAMES, strict=True))
    return f"SELECT {commas(strata, [activity] * bool(plan.activity), named)} FROM split_cells"
