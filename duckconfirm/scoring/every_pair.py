"""The result of CONFOUNDERS for every pair: a row for each pair's best candidates."""

from dataclasses import replace

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.cells import cell_totals
from duckconfirm.counting.sql.nulls import NULL_LABEL, NULL_VAR
from duckconfirm.measures import ranking
from duckconfirm.measures.record import CELLS, TRIPLE_CELLS, Scope, Term
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import ACTIVITY, EveryPairPlan, ThirdEventSearch
from duckconfirm.planner.strategy import Counts
from duckconfirm.render.programs import score_program
from duckconfirm.scoring.confounders import Confounders
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.pooling import Sums
from duckconfirm.scoring.scores import scores
from duckconfirm.scoring.stages import Stage, family_size
from duckconfirm.sqlgen.clauses import same
from duckconfirm.sqlgen.template import Step, step

# With `remains`, the best of many candidates explains a little by chance alone.
_LEAST_EXPLAINED = 0.1
_RISKS = ("risk_with", "risk_without")
# First a ratio that cannot be estimated, then those that could be 1, each kind by its nearness to
# 1. A near-copy of x leaves a wild estimate, and would otherwise lose to a candidate that does
# nothing, so that the pair would seem to remain.
_NEARNESS = Term(
    "score",
    "CASE WHEN greatest(risk_with, risk_without) > 0 THEN "
    "least(risk_with, risk_without) / greatest(risk_with, risk_without) "
    "- CASE WHEN is_clear_adjusted THEN 2 ELSE 0 END ELSE 2 END",
)


class EveryPair(Confounders):
    plan: EveryPairPlan
    # No one level of activity stands for it.
    _CAN_BE_NAMED = f"({Confounders._CAN_BE_NAMED}) AND x_var <> {ACTIVITY}"

    @property
    def to_count(self) -> Plan:
        plan, formulas = self.plan, self.formulas
        rr_safe = score_program(formulas, ranking.by_measure("rr_safe", "DESC")[0], CELLS)
        sums = formulas.sums(["is_clear_adjusted"])
        is_clear = formulas.catalogue.definitions["is_clear_adjusted"].formula
        in_full = _NEARNESS.formula.replace("is_clear_adjusted", is_clear)
        nearness = score_program(formulas, Term("score", in_full), sums)
        assert rr_safe and nearness
        pooling = Sums(formulas, sums).program
        search = ThirdEventSearch(rr_safe, pooling, nearness, plan.top, plan.candidate_activity)
        return replace(plan, search=search, associated=self._associated)

    def _associated(self, pairs: Counts) -> Step:
        pairs = family_size(self.formulas).run(pairs)
        scored = scores(pairs.tables, self.formulas, ["rr_safe"], CELLS, pairs.columns, "crude_")
        return step("unlikely_pairs", "SELECT * FROM {scored} WHERE rr_safe <> 1", scored=scored)

    def stages(self, source: Source[Engine] | None) -> list[Stage]:
        return [
            *[Stage("candidate", self._with_base)] * self.plan.is_adjusted,
            *super().stages(source),
            *[Stage("top", self._ranked)] * bool(self.plan.attributes),
        ]

    def _with_base(self, counts: Counts) -> Counts:
        """Adds the log of the ratio that is left to explain after `adjust` alone."""
        candidate = [name for name in self._candidate if name != "base_log"]
        in_strata = step(
            "base_strata",
            "SELECT {grouped}, {totals} FROM {tables} GROUP BY {grouped}",
            grouped=[*candidate, "stratum"],
            totals=cell_totals(),
            tables=counts.tables,
        )
        tables = step(
            "cells_with_base",
            """
            SELECT c.*,
              CASE WHEN least(risk_with, risk_without) > 0 THEN ln(risk_with / risk_without) END
                AS base_log
            FROM {tables} c
            JOIN {base} b ON {its_base}
            """,
            tables=counts.tables,
            base=Sums(self.formulas, _RISKS).step("base_sums", in_strata, candidate),
            its_base=same("c", "b", candidate),
        )
        return replace(counts, tables=tables)

    def _ranked(self, counts: Counts) -> Counts:
        """Merges the candidates that SQL counted with those that the kernel ranked."""
        wanted = ["is_clear_adjusted"]
        tables = step(
            "top_candidates",
            """
            SELECT {kept}, nearness_place AS candidate_place
            FROM (
              SELECT *, row_number() OVER (
                PARTITION BY {keys}, of_x_var, of_x_value, of_y_var, of_y_value
                ORDER BY round({nearness}, 11) DESC, candidate_place ASC NULLS LAST, x_var ASC
              ) AS nearness_place
              FROM {tables}
            )
            WHERE nearness_place <= {top}
            """,
            kept=[name for name in (*counts.columns, *counts.cells) if name != "candidate_place"],
            keys=self.plan.key_names,
            nearness=_NEARNESS.formula,
            tables=scores(
                counts.tables, self.formulas, wanted, counts.cells, counts.columns, "near_"
            ),
            top=str(self.plan.top),
        )
        return replace(counts, tables=tables)

    @property
    def outputs(self) -> dict[str, str]:
        outputs = super().outputs
        outputs["verdict"] = "replace(verdict, 'not_estimable', 'inseparable')"
        share = "explained"
        if self.plan.is_adjusted:  # what `adjust` explains is not to the candidate's credit
            left = "CASE WHEN rr_adj > 0 THEN ln(rr_adj) END"
            share = f"1 - {left} / nullif(base_log, 0)"
        is_slight = f"verdict = 'remains' AND coalesce({share}, 0) < {_LEAST_EXPLAINED}"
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
        return [*super()._candidate, *self.plan.pair_columns, *["base_log"] * self.plan.is_adjusted]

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
        own_var, value = f"of_{side.name}_var", f"of_{side.name}_value"
        var = f"{own_var} % {NULL_VAR}"
        column = self._variable_labels(var, side.variables)
        if side.all_conditions:
            value = column
        elif conditions := [v for v in side.variables if v.is_condition]:
            value = self._variable_labels(var, conditions, otherwise=value)
        if side.is_list and not self.plan.unit:
            value = f"CASE WHEN {own_var} >= {NULL_VAR} THEN {NULL_LABEL} ELSE {value} END"
        return ({f"{side.name}_column": column} if side.is_list else {}) | {side.name: value}
