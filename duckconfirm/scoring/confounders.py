"""The result of CONFOUNDERS: a row for each candidate."""

from collections.abc import Sequence

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.cells import cell_totals
from duckconfirm.measures.candidates import FEWEST_HOLDERS, PREDICTION_SUMS, VALUE_SUMS
from duckconfirm.measures.flags import OF_A_MODEL, flags_with
from duckconfirm.measures.record import CELLS, TRIPLE_CELLS, Measure, Scope
from duckconfirm.measures.variants import BY_MODEL, POOLED_VARIANTS
from duckconfirm.planner.strategy import Counts
from duckconfirm.scoring.model import fitted_model
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.pooling import Sums
from duckconfirm.scoring.result import ADJUSTED_COLUMNS, METHOD_COLUMNS, Result
from duckconfirm.scoring.scores import scores
from duckconfirm.scoring.stages import Stage
from duckconfirm.sqlgen.clauses import of, one_of, same
from duckconfirm.sqlgen.template import sql, step


class Confounders(Result):
    _COLUMNS = (
        "confounder_boost",
        "confounder_possible",
        "rr",
        *ADJUSTED_COLUMNS,
        "explained",
        "verdict",
    )
    _CAN_BE_NAMED = f"c1 >= {FEWEST_HOLDERS} OR event IS NOT NULL"

    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        scopes = [Scope.PAIR, Scope.TRIPLE, Scope.STRATA, Scope.CANDIDATE]
        last = METHOD_COLUMNS * self.plan.is_adjusted
        asked = [name for name in asked if name not in last]
        measures = self._looked_up([*self._COLUMNS, *asked, *last], scopes)
        variants = [*POOLED_VARIANTS]
        if self.plan.covariates:
            variants += [BY_MODEL, flags_with(OF_A_MODEL)]
        return self._in_context(measures, variants)

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        matters = SortKey("verdict IN ('masks', 'reverses', 'may_explain') DESC")
        labels = (SortKey.of(column, "ASC") for column in ("candidate", "value"))
        return [*keys, matters, SortKey.of("explained", "DESC"), *labels]

    def stages(self, source: Source[Engine] | None) -> list[Stage]:
        stages = [Stage("rr_adj", self._pool_values), Stage("value", self._choose_value)]
        if source and self.plan.covariates:
            stages.append(fitted_model(self.plan, source, self.formulas.level))
        return stages

    @property
    def _candidate(self) -> list[str]:
        return [*self.plan.key_names, "x_var", "event"]

    @property
    def _strata(self) -> list[str]:
        return self.plan.stratum_names

    def _pool_values(self, counts: Counts) -> Counts:
        """For each value of each candidate: its eight cells, and the candidate's sums."""
        formulas, candidate = self.formulas, self._candidate
        in_strata = step(
            "value_strata",
            """
            SELECT {candidate}, x_value, {cells}, {triple},
              CASE WHEN x_value IS NULL AND event IS NULL THEN 0 ELSE 1 END AS is_known
            FROM {tables}
            WINDOW stratum AS (PARTITION BY {candidate}, {strata})
            """,
            candidate=candidate,
            cells=CELLS,
            triple=[f"{c} AS {c}1, (sum({c}) OVER stratum) - {c} AS {c}0" for c in CELLS],
            tables=counts.tables,
            strata=self._strata,
        )
        values = Sums(formulas, list(VALUE_SUMS), TRIPLE_CELLS).step(
            "value_sums", in_strata, [*candidate, "x_value"], *(f"sum({c}1) AS {c}" for c in CELLS)
        )
        predictions = Sums(formulas, list(PREDICTION_SUMS), list(VALUE_SUMS))
        pooled = [name for name in self.pooling.sums if name not in PREDICTION_SUMS]
        how_many = sql("count(*) OVER (PARTITION BY {keys})", keys=self.plan.key_names).text
        counted = [] if "candidate_count" in candidate else [f"{how_many} AS candidate_count"]
        candidates = Sums(formulas, pooled, [*CELLS, "is_known"]).step(
            "candidate_sums", in_strata, candidate, *cell_totals(), *counted
        )
        tables = step(
            "value_counts",
            """
            SELECT s.*, v.x_value, {prediction_sums}, {triple}
            FROM {values} v
            JOIN {candidates} s ON {its_candidate}
            JOIN {predictions} p ON {its_prediction}
            WHERE v.event IS NULL OR v.x_value IS NOT NULL
            """,
            prediction_sums=of("p", PREDICTION_SUMS),
            triple=[f"v.{cell} AS {cell}1, s.{cell} - v.{cell} AS {cell}0" for cell in CELLS],
            values=values,
            candidates=candidates,
            its_candidate=same("v", "s", candidate),
            predictions=predictions.step("predictions", values, candidate),
            its_prediction=same("v", "p", candidate),
        )
        columns = dict.fromkeys([*candidate, "x_value", *self.pooling.sums, "candidate_count"])
        return Counts(tables, tuple(columns), (*CELLS, *TRIPLE_CELLS))

    def _choose_value(self, counts: Counts) -> Counts:
        """Keeps each candidate's value with the highest boost.

        Both values of a binary candidate have the same, so the one that raises y is named. With
        no value common enough to name, c holds of nothing, and its point tests are NULL.
        """
        boosts = scores(
            counts.tables,
            self.formulas,
            ["confounder_boost"],
            counts.cells,
            counts.columns,
            "values_",
        )
        shown = ["CASE WHEN is_common THEN x_value END AS x_value"]
        for cell in CELLS:
            shown.append(f"CASE WHEN is_common THEN {cell}1 ELSE 0 END AS {cell}1")
            shown.append(f"CASE WHEN is_common THEN {cell}0 ELSE {cell} END AS {cell}0")
        tables = step(
            "best_values",
            """
            SELECT {kept}, {shown}
            FROM (
              SELECT *, row_number() OVER (
                PARTITION BY {candidate}
                ORDER BY is_common DESC, confounder_boost DESC NULLS LAST, keeps_c DESC,
                  x_value ASC NULLS LAST
              ) AS place
              FROM (SELECT *, {can_be_named} AS is_common FROM {boosts})
            )
            WHERE place = 1
            """,
            kept=[*(column for column in counts.columns if column != "x_value"), *CELLS],
            shown=shown,
            candidate=self._candidate,
            can_be_named=self._CAN_BE_NAMED,
            boosts=boosts,
        )
        return Counts(tables, counts.columns, counts.cells)

    def _labels(self) -> dict[str, str]:
        candidates, value = self.plan.candidates, "x_value"
        if conditions := [c.var for c in candidates if c.is_condition]:
            truth = "CAST(CAST(x_value AS BOOLEAN) AS STRING)"
            value = f"CASE WHEN {one_of('x_var', conditions)} THEN {truth} ELSE x_value END"
        return {"candidate": self._variable_labels("x_var", candidates), "value": value}
