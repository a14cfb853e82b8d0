"""The result of CONFIRM with `person_time`: rates in place of risks."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.measures import rates, screening
from duckconfirm.measures.flags import FEW_EVENTS, flags_with
from duckconfirm.measures.record import Measure
from duckconfirm.scoring.confirm import Confirm
from duckconfirm.scoring.dispersion import quasi_poisson
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.result import ADJUSTED_COLUMNS
from duckconfirm.scoring.stages import Stage


class Rates(Confirm):
    safe_column = "rate_ratio_safe"

    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        plan = self.plan
        if asked:
            raise Error(f"{asked[0]} is a measure of risks, so it cannot go with `person_time`.")
        measures = {measure.name: measure for measure in rates.MEASURES}
        safe = screening.ADJUSTED[0] if plan.is_adjusted else screening.RR_SAFE
        if plan.cluster:
            measures |= {limit.column: limit for limit in rates.CLUSTERED_LIMITS}
            safe = screening.CLUSTERED[0]
        measures[self.safe_column] = safe
        catalogue = self.formulas.catalogue
        for name in ADJUSTED_COLUMNS * plan.is_adjusted:
            measures[name.replace("rr", "rate_ratio")] = catalogue[name]
        measures["flags"] = flags_with([FEW_EVENTS, *self._flags], of_table=False)
        catalogue = catalogue.plus(*rates.MEASURES, *measures.values()).redefining(rates.TERMS)
        self.formulas = replace(self.formulas, catalogue=catalogue)
        return measures

    def stages(self, source: Source[Engine] | None) -> list[Stage]:
        dispersion = [quasi_poisson(self.plan, [*self.pooling.sums])] * (not self.plan.cluster)
        return dispersion + super().stages(source)

    def _by_evidence(self, direction: str) -> SortKey:
        return SortKey.of("events_x", direction)

    def _labels(self) -> dict[str, str]:
        restored = "" if self.plan.cluster else " * dispersion"
        cells = {
            "events_x": f"CAST(round(n11{restored}) AS BIGINT)",
            "time_x": f"n10{restored}",
            "events_rest": f"CAST(round(n01{restored}) AS BIGINT)",
            "time_rest": f"n00{restored}",
        }
        return self._side_labels(self.plan.x) | self._side_labels(self.plan.y) | cells
