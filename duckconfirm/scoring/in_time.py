"""The result of CONFIRM with `time`."""

from duckconfirm.measures import clustered
from duckconfirm.measures.record import Measure
from duckconfirm.scoring.confirm import Confirm


class ConfirmInTime(Confirm):
    why_dependent = "with `time` they are moments of the same units"

    @property
    def _clustered_limits(self) -> tuple[Measure, ...]:
        return clustered.WIDENED_LIMITS
