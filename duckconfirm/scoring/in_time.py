"""The result of CONFIRM with `time`."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.errors import Error
from duckconfirm.measures import clustered, flags, order
from duckconfirm.measures.record import Measure
from duckconfirm.planner.population import Commonest
from duckconfirm.program import TopK
from duckconfirm.scoring.confirm import Confirm
from duckconfirm.scoring.ordering import SortKey


class ConfirmInTime(Confirm):
    why_dependent = "with `time` they are moments of the same units"

    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        if self.plan.is_adjusted and self.plan.versus is not None:
            raise Error(
                "With `time`, `adjust` cannot go with `versus`. Leave one out, or put the columns "
                "to adjust for in GROUP BY."
            )
        terms = (*order.TERMS, *clustered.POOLED_TERMS)
        catalogue = self.formulas.catalogue.plus(*order.MEASURES).redefining(terms)
        self.formulas = replace(self.formulas, catalogue=catalogue)
        return super()._measures(asked)

    @property
    def _last_columns(self) -> list[str]:
        return [*super()._last_columns, *(measure.name for measure in order.MEASURES)]

    @property
    def _flags(self) -> list[flags.Flag]:
        return [*super()._flags, *flags.OF_ORDER]

    @property
    def _clustered_limits(self) -> tuple[Measure, ...]:
        return (*clustered.WIDENED_LIMITS, *clustered.POOLED_LIMITS)

    def top_k(self, order: list[SortKey], rows: int) -> TopK | None:
        found = super().top_k(order, rows)
        by_count = (order[0].column, order[0].direction) == ("n11", "DESC")
        return Commonest(*found) if found and by_count and not self.plan.min_support else found
