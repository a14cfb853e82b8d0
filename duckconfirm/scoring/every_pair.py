"""The result of CONFOUNDERS for every pair: a row for each pair's best candidates."""

from dataclasses import replace

from duckconfirm.measures import ranking
from duckconfirm.measures.record import CELLS, TRIPLE_CELLS, Scope
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import ACTIVITY, EveryPairPlan, ThirdEventSearch
from duckconfirm.render.programs import score_program
from duckconfirm.scoring.confounders import Confounders
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.pooling import Sums

# With `remains`, the best of many candidates explains a little by chance alone.
_LEAST_EXPLAINED = 0.1


class EveryPair(Confounders):
    plan: EveryPairPlan
    _CAN_BE_NAMED = "event IS NOT NULL"  # no one level of activity stands for it

    @property
    def to_count(self) -> Plan:
        plan, formulas = self.plan, self.formulas
        rr_safe = score_program(formulas, ranking.by_measure("rr_safe", "DESC")[0], CELLS)
        assert rr_safe
        risks = Sums(formulas, ("risk_with", "risk_without")).program
        search = ThirdEventSearch(rr_safe, risks, plan.top, plan.candidate_activity)
        return replace(plan, search=search)

    @property
    def outputs(self) -> dict[str, str]:
        outputs = super().outputs
        outputs["verdict"] = "replace(verdict, 'not_estimable', 'inseparable')"
        is_slight = f"verdict = 'remains' AND explained < {_LEAST_EXPLAINED}"
        scopes = {name: measure.scope for name, measure in self.measures.items()}
        for name, scope in (scopes | dict.fromkeys(("candidate", "value"), Scope.TRIPLE)).items():
            is_void = "x_var IS NULL"  # there was no candidate to try
            if scope is Scope.TRIPLE and self.plan.top == 1:
                is_void += f" OR {is_slight}"
            if scope is not Scope.PAIR:
                outputs[name] = f"CASE WHEN {is_void} THEN NULL ELSE {outputs[name]} END"
        ranked = {name: name for name in ("candidate_place", *CELLS, *TRIPLE_CELLS)}
        return ranked | outputs

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        labels = [name for name in ("x_column", "x", "y_column", "y") if name in self.columns]
        rest = (SortKey.of(column, "ASC") for column in (*labels, "candidate_place"))
        return [*keys, SortKey.of("n11", "DESC"), *rest]

    @property
    def _candidate(self) -> list[str]:
        return [*super()._candidate, *self.plan.pair_columns]

    @property
    def _strata(self) -> list[str]:
        return ["stratum"]

    def _labels(self) -> dict[str, str]:
        own = super()._labels()
        own["candidate"] = (
            f"CASE WHEN x_var = {ACTIVITY} THEN 'activity' ELSE {own['candidate']} END"
        )
        pair = self._side_labels(self.plan.x) | self._side_labels(self.plan.y)
        return pair | {"n11": "CAST(n11 AS BIGINT)"} | own

    def _side_labels(self, side: Side) -> dict[str, str]:
        var, value = f"of_{side.name}_var", f"of_{side.name}_value"
        column = self._variable_labels(var, side.variables)
        if side.all_conditions:
            value = column
        elif conditions := [v for v in side.variables if v.is_condition]:
            value = self._variable_labels(var, conditions, otherwise=value)
        return ({f"{side.name}_column": column} if side.is_list else {}) | {side.name: value}
