"""The result of RULES: a row for each premise and outcome, scored as a pair."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.measures import flags
from duckconfirm.measures.record import CELLS, Measure
from duckconfirm.measures.shrinkage import SHRINKAGE
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import RulePlan
from duckconfirm.scoring.confirm import Confirm
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.stages import Stage


class Rules(Confirm):
    plan: RulePlan

    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        of_all_pairs = {"q_value", *(measure.name for measure in SHRINKAGE.measures)}
        for name in asked:
            if self.formulas.catalogue[name].name in of_all_pairs:
                raise Error(
                    f"RULES cannot give {name}, which needs every rule that could be formed. "
                    "Use rr_safe, which allows for them all."
                )
        return super()._measures(asked)

    @property
    def _flags(self) -> list[flags.Flag]:
        return [*super()._flags, flags.MIN_COUNT_RAISED]

    @property
    def to_count(self) -> Plan:
        """The search needs the default order, in which it drops near-copies."""
        own = Rules(self.plan, self.formulas, ())
        first = own.top_k(own.default_order([], is_limited=True), 1)
        assert first
        search = replace(self.plan.search, order=first.scores)
        return replace(self.plan, pooling=self.pooling, search=search)

    def stages(self, source: Source[Engine] | None) -> list[Stage]:
        """Each rule comes with the size of its own family."""
        return []

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        if self.plan.has_one_outcome:
            self.measures["duckconfirm_phi"] = self.formulas.catalogue["phi"]
            return [SortKey.of("duckconfirm_phi", "DESC"), *self._by_label(keys)]
        return [SortKey.strongest("rr_safe"), self._by_evidence("DESC"), *self._by_label(keys)]

    def _by_label(self, keys: list[SortKey]) -> list[SortKey]:
        return super()._by_label([*keys, SortKey.of("size", "ASC", breaks_ties=True)])

    def _as_number(self, column: str | None) -> str | None:
        return None if column == "x" else super()._as_number(column)

    def _labels(self) -> dict[str, str]:
        premise = {"x": "x_value", "x_events": "x_labels", "size": "CAST(premise_size AS INT)"}
        cells = {cell: f"CAST({cell} AS BIGINT)" for cell in CELLS}
        return premise | self._side_labels(self.plan.y) | cells

    @property
    def _notes(self) -> dict[str, str]:
        return {"gain": "least_gain", "gain_p": "least_gain_p"}
