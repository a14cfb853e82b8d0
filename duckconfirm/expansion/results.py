"""The result columns of CONFIRM, CONFOUNDERS and DEPENDENCE, and the steps that yield them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from duckconfirm.counting import moments
from duckconfirm.counting.confirm import add_confirm
from duckconfirm.counting.confounders import add_confounders
from duckconfirm.counting.dependence import add_dependence
from duckconfirm.counting.pairs import PAIR_COLUMNS, lists_every_pair
from duckconfirm.counting.plan import Plan, Side, Variable
from duckconfirm.counting.steps import Steps, case, commas, of, one_of, partition_by, same
from duckconfirm.counting.strata import CELL_TOTALS
from duckconfirm.errors import Error
from duckconfirm.expansion.ordering import STRONGEST_FIRST, SortKey
from duckconfirm.expansion.scores import Sums, add_scores, column_of
from duckconfirm.measures import ranking
from duckconfirm.measures.candidates import FEWEST_HOLDERS, PREDICTION_SUMS, VALUE_SUMS
from duckconfirm.measures.catalogue import DEFAULT_COLUMNS
from duckconfirm.measures.record import CELLS, TRIPLE_CELLS, Measure, Scope
from duckconfirm.measures.variables import VARIABLES
from duckconfirm.measures.variants import POOLED_VARIANTS, variants
from duckconfirm.program import Shortlist
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import score_program

_ADJUSTED = ("rr_adj", "rr_adj_lower", "rr_adj_upper")


class Result(ABC):
    """What one function returns for a plan."""

    def __init__(
        self, plan: Plan, formulas: Formulas, asked: Sequence[str], mentioned: Sequence[str] = ()
    ) -> None:
        """`mentioned` are the names in HAVING, QUALIFY and ORDER BY, which may be measures too."""
        self.plan, self.formulas = plan, formulas
        self.columns = [*self._labels(), *self._measures(asked)]
        unlisted = [n for n in mentioned if n in formulas.catalogue and n not in self.columns]
        self.measures = self._measures([*asked, *unlisted])  # by column name
        self.names = {*self.columns, *self.measures}  # all that the user's clauses can read
        self._hidden: dict[str, str] = {}

    @property
    def wanted(self) -> list[str]:
        return [measure.name for measure in self.measures.values()]

    @cached_property
    def pooling(self) -> Sums:
        return Sums(self.formulas, self.formulas.sums(self.wanted))

    @property
    def outputs(self) -> dict[str, str]:
        """SQL for the columns and for what only the clauses read, over the step of `score`."""
        measures = {
            name: f"CAST({column_of(measure.name, self.formulas)} AS {measure.type})"
            for name, measure in self.measures.items()
        }
        return self._labels() | measures | self._hidden

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        """For a SELECT without ORDER BY, given the order of its GROUP BY keys."""
        return []

    def refined(self, order: list[SortKey], keys: list[SortKey]) -> list[SortKey]:
        """The user's order, with whatever it takes to mean what they expect."""
        return order

    @abstractmethod
    def count(self, steps: Steps) -> str: ...

    @abstractmethod
    def score(self, steps: Steps, counts: str) -> str: ...

    @abstractmethod
    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]: ...

    @abstractmethod
    def _labels(self) -> dict[str, str]: ...

    def _looked_up(
        self, names: Sequence[str], scopes: Sequence[Scope], title: str
    ) -> dict[str, Measure]:
        measures = {name: self.formulas.catalogue[name] for name in names}
        for name, measure in measures.items():
            if measure.scope is Scope.STRATA and Scope.STRATA not in scopes and title == "CONFIRM":
                raise Error(
                    f"The measure {name} needs strata. "
                    "Add `adjust := [...]` or `adjust_activity := true`."
                )
            if measure.scope not in scopes:
                raise Error(
                    f"{title} cannot give {name}, which is computed from {measure.scope.value}. "
                    f"`duckconfirm measures {name}` shows how to get it."
                )
        return measures

    def _in_context(
        self, measures: dict[str, Measure], variants: Sequence[Measure]
    ) -> dict[str, Measure]:
        """With each variant in the place of the measure that it stands for."""
        self.formulas = replace(self.formulas, catalogue=self.formulas.catalogue.plus(*variants))
        standing_for = {variant.column: variant for variant in variants}
        return {name: standing_for.get(m.name, m) for name, m in measures.items()}

    def _variable_labels(
        self, var: str, variables: Sequence[Variable], otherwise: str = "NULL"
    ) -> str:
        """The label of the variable that a column numbers. A list is quicker than a long CASE."""
        dialect = self.plan.dialect
        if len(variables) == 1 and otherwise == "NULL":
            return dialect.text(variables[0].column.label)
        labels = {v.var: dialect.text(v.column.label) for v in variables}
        if len(labels) <= 8:
            return case(var, labels, otherwise)
        listed = dialect.make_array(labels.get(number, "NULL") for number in range(max(labels) + 1))
        return f"coalesce({dialect.element.format(listed, f'{var} + 1')}, {otherwise})"


class Confirm(Result):
    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        plan = self.plan
        defaults = [*DEFAULT_COLUMNS, *_ADJUSTED * plan.is_adjusted]
        asked = [name for name in asked if name not in (*defaults, "rr_safe")]
        scopes = [Scope.PAIR, Scope.FAMILY, *[Scope.STRATA] * plan.is_adjusted]
        measures = self._looked_up([*defaults, *asked, "rr_safe"], scopes, "CONFIRM")
        if plan.window:
            self._refuse_independence([measures[name] for name in asked])
        return self._in_context(measures, self._variants)

    @cached_property
    def _variants(self) -> list[Measure]:
        plan = self.plan
        return variants(
            is_adjusted=plan.is_adjusted,
            by_activity=plan.activity is not None,
            is_clustered=plan.window is not None,
        )

    def _refuse_independence(self, measures: Sequence[Measure]) -> None:
        for measure in measures:
            if any(m.assumes_independence for m in self.formulas.measures_behind([measure.name])):
                raise Error(
                    f"{measure.name} takes the things counted as independent, but with `time` they "
                    "are moments of the same units. Use rr_lower and rr_upper, "
                    "which allow for that."
                )

    @property
    def needs_every_pair(self) -> bool:
        return any("q_value" in (m.name, m.column) for m in self.measures.values())

    @property
    def _sums(self) -> list[str]:
        return [*self.pooling.sums, *moments.SUMS * bool(self.plan.window)]

    @property
    def carried(self) -> list[str]:
        """What `count` yields besides the cells."""
        return [*self.plan.key_names, *PAIR_COLUMNS, *self._sums, "family_size", "safe_z"]

    def count(self, steps: Steps) -> str:
        counts = add_confirm(steps, self.plan, self.pooling)
        family = add_scores(steps, "family", self.formulas, ["safe_z"], ["family_size"], [])
        return steps.add(
            "family_counts",
            f"SELECT {steps.dialect.small_table.format('f')}c.*, f.family_size, f.safe_z "
            f"FROM {counts} c CROSS JOIN {family} f",
        )

    def score(self, steps: Steps, counts: str) -> str:
        return add_scores(steps, counts, self.formulas, self.wanted, CELLS, self.carried)

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        plan, by_label = self.plan, self._by_label(keys)
        strongest = [STRONGEST_FIRST, self._by_evidence("DESC")]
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
        if order[-1].column == "rr_safe":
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

    def shortlist(self, order: list[SortKey], rows: int) -> Shortlist | None:
        """None unless the kernel can tell which pairs will come first."""
        first, *rest = (key for key in order if not key.breaks_ties)
        by = self._sorted_by(first)
        if by is None or not rows or self.needs_every_pair or not lists_every_pair(self.plan):
            return None
        scores = ranking.by_measure(*by)
        if first.column == "rr_safe":
            then = self._sorted_by(rest[0]) if rest else None
            scores = ranking.by_rr_safe(by[0], None if first is STRONGEST_FIRST else by[1], then)
            rest = rest[bool(then) :]
        programs = [score_program(self.formulas, s, [*CELLS, *self._sums]) for s in scores]
        if not all(programs):
            return None
        return Shortlist(tuple(filter(None, programs)), rows, keeps_ties=bool(rest))

    def _sorted_by(self, key: SortKey) -> tuple[str, str] | None:
        """The measure or cell, and the direction."""
        measure = self.measures.get(key.column or "")
        name = measure.name if measure else key.column if key.column in CELLS else None
        return (name, key.direction) if name and key.direction else None

    def _labels(self) -> dict[str, str]:
        cells = {cell: f"CAST({cell} AS BIGINT)" for cell in CELLS}
        return self._side_labels(self.plan.x) | self._side_labels(self.plan.y) | cells

    def _side_labels(self, side: Side) -> dict[str, str]:
        var, value = f"{side.name}_var", f"{side.name}_value"
        column = self._variable_labels(var, side.variables)
        if side.all_conditions:
            value = column
        elif conditions := [v for v in side.variables if v.is_condition]:
            value = self._variable_labels(var, conditions, otherwise=value)
        return ({f"{side.name}_column": column} if side.is_list else {}) | {side.name: value}


class Confounders(Result):
    _COLUMNS = ("confounder_boost", "confounder_possible", "rr", *_ADJUSTED, "explained", "verdict")

    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        scopes = [Scope.PAIR, Scope.TRIPLE, Scope.STRATA, Scope.CANDIDATE]
        measures = self._looked_up([*self._COLUMNS, *asked], scopes, "CONFOUNDERS")
        return self._in_context(measures, POOLED_VARIANTS)

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        matters = SortKey("verdict IN ('masks', 'reverses', 'may_explain') DESC")
        labels = (SortKey.of(column, "ASC") for column in ("candidate", "value"))
        return [*keys, matters, SortKey.of("explained", "DESC"), *labels]

    def count(self, steps: Steps) -> str:
        """A step with a row for each value of each candidate.

        It has the eight cells of that value against the rest, and the candidate's sums.
        """
        cells, keys = add_confounders(steps, self.plan), self.plan.key_names
        candidate, strata = [*keys, "x_var", "event"], self.plan.stratum_names
        in_stratum = f"OVER ({partition_by(candidate, strata)})"
        triple = [f"{c} AS {c}1, sum({c}) {in_stratum} - {c} AS {c}0" for c in CELLS]
        steps.add(
            "value_strata",
            f"SELECT {commas(candidate, 'x_value', CELLS, triple)}, "
            "CASE WHEN x_value IS NULL AND event IS NULL THEN 0 ELSE 1 END AS is_known "
            f"FROM {cells}",
        )
        Sums(self.formulas, list(VALUE_SUMS), TRIPLE_CELLS).add_step(
            steps,
            "value_cells",
            "value_strata",
            [*candidate, "x_value"],
            *(f"sum({c}1) AS {c}" for c in CELLS),
        )
        Sums(self.formulas, list(PREDICTION_SUMS), list(VALUE_SUMS)).add_step(
            steps, "predictions", "value_cells", candidate
        )
        pooled = [name for name in self.pooling.sums if name not in PREDICTION_SUMS]
        Sums(self.formulas, pooled, [*CELLS, "is_known"]).add_step(
            steps,
            "candidate_sums",
            "value_strata",
            candidate,
            *CELL_TOTALS,
            f"count(*) OVER ({partition_by(keys)}) AS candidate_count",
        )
        triple = [f"v.{cell} AS {cell}1, s.{cell} - v.{cell} AS {cell}0" for cell in CELLS]
        return steps.add(
            "counts",
            f"SELECT {commas('s.*, v.x_value', of('p', PREDICTION_SUMS), triple)} "
            f"FROM value_cells v JOIN candidate_sums s ON {same('v', 's', candidate)} "
            f"JOIN predictions p ON {same('v', 'p', candidate)} "
            "WHERE v.event IS NULL OR v.x_value IS NOT NULL",
        )

    def score(self, steps: Steps, counts: str) -> str:
        candidate = [*self.plan.key_names, "x_var", "event"]
        sums = [*self.pooling.sums, "candidate_count"]
        carried, cells = [*candidate, "x_value", *sums], [*CELLS, *TRIPLE_CELLS]
        boosts = add_scores(steps, counts, self.formulas, ["confounder_boost"], cells, carried)
        is_common = f"(c1 >= {FEWEST_HOLDERS} OR event IS NOT NULL)"
        # Both values of a binary candidate have the same boost: name the one that raises y.
        order = (
            f"{is_common} DESC, confounder_boost DESC NULLS LAST, keeps_c DESC, "
            "x_value ASC NULLS LAST"
        )
        # With no value common enough to name, c holds of nothing, and its point tests are NULL.
        shown = [f"CASE WHEN {is_common} THEN x_value END AS x_value"]
        for cell in CELLS:
            shown.append(f"CASE WHEN {is_common} THEN {cell}1 ELSE 0 END AS {cell}1")
            shown.append(f"CASE WHEN {is_common} THEN {cell}0 ELSE {cell} END AS {cell}0")
        best = steps.add(
            "best_values",
            f"SELECT {commas(candidate, sums, CELLS, shown)} "
            f"FROM (SELECT *, row_number() OVER ({partition_by(candidate)} "
            f"ORDER BY {order}) "
            f"AS place FROM {boosts}) WHERE place = 1",
        )
        return add_scores(steps, best, self.formulas, self.wanted, cells, carried)

    def _labels(self) -> dict[str, str]:
        candidates = self.plan.candidates
        is_condition = one_of("x_var", (c.var for c in candidates if c.is_condition))
        truth = "CAST(CAST(x_value AS BOOLEAN) AS STRING)"
        return {
            "candidate": self._variable_labels("x_var", candidates),
            "value": f"CASE WHEN {is_condition} THEN {truth} ELSE x_value END",
        }


class Dependence(Result):
    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]:
        own = {measure.column or measure.name: measure for measure in VARIABLES.measures}
        return own | self._looked_up(
            [n for n in asked if n not in own], [Scope.VARIABLES], "DEPENDENCE"
        )

    def count(self, steps: Steps) -> str:
        return add_dependence(steps, self.plan, self.pooling)

    def score(self, steps: Steps, counts: str) -> str:
        carried = [*self.plan.key_names, "x_var", "y_var", *self.pooling.sums]
        return add_scores(steps, counts, self.formulas, self.wanted, ["n"], carried)

    def _labels(self) -> dict[str, str]:
        sides = (self.plan.x, self.plan.y)
        columns = {
            f"{s.name}_column": self._variable_labels(f"{s.name}_var", s.variables) for s in sides
        }
        return columns | {"n": "CAST(n AS BIGINT)"}


RESULTS: dict[str, type[Result]] = {
    "confirm": Confirm,
    "confounders": Confounders,
    "dependence": Dependence,
}
