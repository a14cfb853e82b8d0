"""Order in time: the grid on which the calendar's share of y is taken.

Time is cut into cells of an eighth of the window. At each boundary between cells, the share of the
units present that have y in the window after it, and in the one before, is exact. A moment of x
takes the shares from the two ends of its cell, so a burst of x and y within a cell favours neither
order. A grid that would have too many cells is folded onto itself.
"""

from typing import Any, NamedTuple

from duckconfirm.planner.columns import Kind
from duckconfirm.planner.population import Moments

CELLS_IN_A_WINDOW = 8
NUDGE = 0.001  # of a cell, so that rounding cannot put a round time on either side of a boundary
_MOST_CELLS, _DAY = 1536, 86_400


class Grid(NamedTuple):
    width: float  # of a cell, in seconds or in the time's own units
    cells: int  # after which it starts again

    @staticmethod
    def of(window: Moments) -> Grid:
        """Folding at whole weeks, or else at whole days, keeps their cycles."""
        width = window.width / CELLS_IN_A_WINDOW
        for cycle in (7 * _DAY, _DAY) if window.time.kind is Kind.TIME else ():
            if cycles := _MOST_CELLS * width // cycle:
                return Grid(width, round(cycles * cycle / width))
        return Grid(width, _MOST_CELLS)


def expected(far: Any, near: Any, tick: Any) -> Any:
    """A window's expected count, given those from the two ends of each moment's cell.

    The window from the `near` end holds the moment's own cell. Half of that cell belongs to it if
    time is continuous, and none if the cell has one time, since ties are in neither window. `tick`
    tells which: it is the least gap seen between x and y, in cells, and at most 1.

    >>> expected(10, 20, tick=0), expected(10, 20, tick=1)
    (15.0, 10.0)
    """
    return (far + near + tick * (far - near)) / 2.0
