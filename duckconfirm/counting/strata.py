"""Each pair's table in each stratum."""

from collections.abc import Sequence
from typing import Protocol

from duckconfirm.counting.pairs import CELLS_FROM_MARGINS, margins_of_pairs
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.steps import Steps, commas, union_all
from duckconfirm.program import Program

# Activity leaves out x and y themselves, so a cell's units are this much less active than counted.
OWN_EVENTS = {"n11": 2, "n10": 1, "n01": 1, "n00": 0}
# With `versus`, the second arm is the units with the reference value, and the first those without.
IN_REFERENCE_ARM = {"n11": False, "n10": False, "n01": True, "n00": True}
CELL_NAMES = tuple(OWN_EVENTS)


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
    if plan.versus is None and not plan.by_activity:
        return cells
    strata = [*pair, *(stratum.name for stratum in plan.strata)]
    moved = union_all(_one_cell(plan, cell, strata) for cell in CELL_NAMES)
    grouped = commas(strata, ["activity"] * plan.by_activity)
    return steps.add(
        "stratum_cells", f"SELECT {commas(grouped, CELL_TOTALS)} FROM ({moved}) GROUP BY {grouped}"
    )


def _one_cell(plan: Plan, cell: str, strata: list[str]) -> str:
    count = cell
    if plan.versus is not None:
        count = (
            f"CASE WHEN is_reference = {str(IN_REFERENCE_ARM[cell]).lower()} THEN {cell} ELSE 0 END"
        )
    activity = [f"activity - {OWN_EVENTS[cell]} AS activity"] * plan.by_activity
    cells = (f"{count if other == cell else 0} AS {other}" for other in CELL_NAMES)
    return f"SELECT {commas(strata, activity, cells)} FROM split_cells"
