"""The result of DEPENDENCE: a row for each pair of whole columns."""

from collections.abc import Sequence

from duckconfirm.measures.record import Measure, Scope
from duckconfirm.measures.variables import VARIABLES
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.result import Result


class Dependence(Result):
    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        own = {measure.column or measure.name: measure for measure in VARIABLES.measures}
        return own | self._looked_up([n for n in asked if n not in own], [Scope.VARIABLES])

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        labels = (
            SortKey.of(column, "ASC", breaks_ties=True) for column in ("x_column", "y_column")
        )
        return [SortKey.of("cramers_v", "DESC"), *keys, *labels]

    def _labels(self) -> dict[str, str]:
        sides = (self.plan.x, self.plan.y)
        columns = {
            f"{s.name}_column": self._variable_labels(f"{s.name}_var", s.variables) for s in sides
        }
        return columns | {"n": "CAST(n AS BIGINT)"}
