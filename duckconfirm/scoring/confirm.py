"""The result of CONFIRM: a row for each pair of events."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.sql import nulls
from duckconfirm.errors import Error
from duckconfirm.measures import clustered, flags, ranking, screening
from duckconfirm.measures.catalogue import DEFAULT_COLUMNS
from duckconfirm.measures.record import CELLS, Measure, Scope
from duckconfirm.measures.shrinkage import SHRINKAGE
from duckconfirm.measures.variants import BY_MODEL, POOLED_VARIANTS
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan
from duckconfirm.program import TopK
from duckconfirm.render.programs import score_program
from duckconfirm.scoring.model import fitted_model
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.prior import before_thresholds, shrinkage
from duckconfirm.scoring.result import ADJUSTED_COLUMNS, METHOD_COLUMNS, Result
from duckconfirm.scoring.stages import Stage, false_discovery, family_size
from duckconfirm.sqlgen.clauses import one_of


class Confirm(Result):
    safe_column = "rr_safe"
    why_dependent = "those of one `cluster` are not"

    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        plan = self.plan
        first, last = [*DEFAULT_COLUMNS, *ADJUSTED_COLUMNS * plan.is_adjusted], self._last_columns
        asked = [name for name in asked if name not in (*first, *last)]
        scopes = [Scope.PAIR, Scope.FAMILY, *[Scope.STRATA] * plan.is_adjusted]
        measures = self._looked_up([*first, *asked, *last], scopes)
        if plan.is_clustered:
            self._refuse_independence([measures[name] for name in asked])
        return self._in_context(measures, self._variants)

    @property
    def _last_columns(self) -> list[str]:
        """The default columns that come after the measures asked for."""
        return ["rr_safe", *METHOD_COLUMNS * self.plan.is_adjusted]

    @property
    def _flags(self) -> list[flags.Flag]:
        """Those that the four cells alone cannot raise."""
        plan, found = self.plan, []
        if plan.is_adjusted:
            found += [flags.DIRECTION_CHANGED]
            found += flags.OF_A_MODEL if plan.covariates else [flags.SPARSE_STRATA]
        found.append(flags.LOOKALIKE_LABEL)
        if "has_nulls" in plan.pair_columns:
            # Two chosen columns are known to lose NULLs, so it is said only if that leaves nothing.
            spoilt = replace(flags.NULLS_LEFT_OUT, when="has_nulls AND x1 * x0 * y1 * y0 = 0")
            found.append(flags.NULLS_LEFT_OUT if plan.x.is_list or plan.y.is_list else spoilt)
        return found

    @property
    def _clustered_limits(self) -> tuple[Measure, ...]:
        return clustered.LIMITS

    @cached_property
    def _variants(self) -> list[Measure]:
        """Each takes the place of the measure that its `column` names. A later one wins."""
        plan, found = self.plan, [flags.flags_with(self._flags)]
        if plan.is_clustered:
            found += [*self._clustered_limits, *screening.CLUSTERED]
        if plan.is_adjusted:
            found += [*POOLED_VARIANTS, *[BY_MODEL] * bool(plan.covariates)]
            found += screening.AT_EQUAL_ACTIVITY if plan.activity else screening.ADJUSTED
        return found

    def _refuse_independence(self, measures: Sequence[Measure]) -> None:
        for measure in measures:
            # A model's sums allow for its clusters, and q_value has a form that does.
            is_sound = measure.name == "q_value" or measure.scope is Scope.STRATA
            behind = self.formulas.measures_behind([measure.name])
            if any(m.assumes_independence for m in behind) and not (is_sound and self.plan.cluster):
                raise Error(
                    f"{measure.name} takes the things counted as independent, but "
                    f"{self.why_dependent}. Use rr_lower, rr_upper or rr_safe, which allow for it."
                )

    @property
    def _shrunk(self) -> list[Measure]:
        return [measure for measure in SHRINKAGE.measures if measure.name in self.wanted]

    @property
    def _expected(self) -> str:
        return "adjusted_expected_count" if self.plan.is_adjusted else "expected_count"

    @property
    def wanted(self) -> list[str]:
        names = super().wanted
        is_shrunk = any(measure.name in names for measure in SHRINKAGE.measures)
        return names + [self._expected] * is_shrunk

    @property
    def to_count(self) -> Plan:
        return before_thresholds(super().to_count) if self._shrunk else super().to_count

    def stages(self, source: Source[Engine] | None) -> list[Stage]:
        plan, formulas = self.plan, self.formulas
        stages = [family_size(formulas, has_few_pairs=plan.is_tabular and not plan.covariates)]
        if source and plan.covariates:
            stages.append(fitted_model(plan, source, formulas.level))
        if source and self._shrunk:
            stages.append(shrinkage(plan, source, formulas, self._expected, self._shrunk))
        q_values = [m.name for m in self.measures.values() if "q_value" in (m.name, m.column)]
        return stages + [false_discovery(formulas, name, self.wanted) for name in q_values[:1]]

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        plan, by_label = self.plan, self._by_label(keys)
        strongest = [SortKey.strongest(self.safe_column), self._by_evidence("DESC")]
        if (
            plan.unit
            or is_limited
            or plan.x.is_list
            or plan.y.is_list
            or not plan.y.may_be_one_event
        ):
            return [*strongest, *by_label]
        # One column against one event is a table to read.
        if plan.y.is_one_event:
            return by_label
        self._hidden["duckconfirm_is_table"] = "y_is_indicator"
        unless_a_table = (
            SortKey(f"CASE WHEN NOT duckconfirm_is_table THEN {key.sql.split()[0]} END DESC")
            for key in strongest
        )
        return [*unless_a_table, *by_label]

    def refined(self, order: list[SortKey], keys: list[SortKey]) -> list[SortKey]:
        refined = []
        for key in order:
            if number := self._as_number(key.column):
                words = key.sql.split()[1:]
                refined.append(key._replace(sql=" ".join([number, *words]), column=number))
            refined.append(key)
        if order[-1].column == self.safe_column:
            refined += [self._by_evidence(order[-1].direction or "ASC"), *self._by_label(keys)]
        return refined

    def _by_evidence(self, direction: str) -> SortKey:
        """For the rows that tie at an rr_safe of 1."""
        name = "ic_lower" if direction == "DESC" else "ic"
        column, measure = f"duckconfirm_{name}", self.formulas.catalogue[name]
        self.measures |= self._in_context({column: measure}, self._variants)
        return SortKey.of(column, direction)

    def _by_label(self, keys: list[SortKey]) -> list[SortKey]:
        columns = [
            column
            for name in ("x_column", "x", "y_column", "y")
            for column in (self._as_number(name), name)
            if column and name in self.columns
        ]
        return [*keys, *(SortKey.of(column, "ASC", breaks_ties=True) for column in columns)]

    def _as_number(self, column: str | None) -> str | None:
        """A hidden column that orders the labels of x or y, where some are numbers as text."""
        side = {"x": self.plan.x, "y": self.plan.y}.get(column or "")
        if side is None:
            return None
        numbers = [v.var for v in side.variables if v.bins or (side.is_list and v.column.is_number)]
        if not numbers:
            return None
        start = f"TRY_CAST(split_part({column}_value, ' to ', 1) AS DOUBLE)"
        if len(numbers) < len(side.variables):
            start = f"CASE WHEN {one_of(f'{column}_var', numbers)} THEN {start} END"
        self._hidden[f"duckconfirm_{column}_number"] = start
        return f"duckconfirm_{column}_number"

    def top_k(self, order: list[SortKey], rows: int) -> TopK | None:
        first, *rest = (key for key in order if not key.breaks_ties)
        by = self._sorted_by(first)
        if by is None or not self.plan.lists_every_pair:
            return None
        scores = ranking.by_measure(*by)
        if first.column == "rr_safe":
            then = self._sorted_by(rest[0]) if rest else None
            is_distance = first == SortKey.strongest("rr_safe")
            scores = ranking.by_rr_safe(by[0], None if is_distance else by[1], then)
            rest = rest[bool(then) :]
        given = [*CELLS, *self.pooling.sums, *self.plan.population.statistics]
        programs = [score_program(self.formulas, score, given) for score in scores]
        if not all(programs):
            return None
        return TopK(tuple(filter(None, programs)), rows, keeps_ties=bool(rest))

    def _sorted_by(self, key: SortKey) -> tuple[str, str] | None:
        """The measure or cell, and the direction."""
        measure = self.measures.get(key.column or "")
        name = measure.name if measure else key.column if key.column in CELLS else None
        return (name, key.direction) if name and key.direction else None

    def _labels(self) -> dict[str, str]:
        cells = {cell: f"CAST({cell} AS BIGINT)" for cell in CELLS}
        return self._side_labels(self.plan.x) | self._side_labels(self.plan.y) | cells

    @property
    def _notes(self) -> dict[str, str]:
        return {"determined_by": "determined_by"} if self.plan.adjusts_for_itself else {}

    def _side_labels(self, side: Side) -> dict[str, str]:
        own_var, value = f"{side.name}_var", f"{side.name}_value"
        var = nulls.column_var(self.plan, side.name, own_var)
        column = self._variable_labels(var, side.variables)
        if side.all_conditions:
            value = column
        elif conditions := [v for v in side.variables if v.is_condition]:
            value = self._variable_labels(var, conditions, otherwise=value)
        if var != own_var and any(variable.is_condition for variable in side.variables):
            value = (
                f"CASE WHEN {own_var} >= {nulls.NULL_VAR} THEN {nulls.NULL_LABEL} ELSE {value} END"
            )
        return ({f"{side.name}_column": column} if side.is_list else {}) | {side.name: value}
