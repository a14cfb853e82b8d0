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
from duckconfirm.counting.steps import Steps, case, one_of, partition_by
from duckconfirm.errors import Error
from duckconfirm.expansion.outer import Ranking
from duckconfirm.expansion.scores import Sums, add_scores, column_of
from duckconfirm.measures import clustered
from duckconfirm.measures.catalogue import DEFAULT_COLUMNS
from duckconfirm.measures.flags import DIRECTION_CHANGED, LOOKALIKE_LABEL, flags_with
from duckconfirm.measures.record import CELLS, TRIPLE_CELLS, Measure, Scope
from duckconfirm.measures.variables import VARIABLES
from duckconfirm.program import Shortlist
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import score_program

_ADJUSTED = ("rr_adj", "rr_adj_lower", "rr_adj_upper")


class Result(ABC):
    """What one function returns for a plan."""

    def __init__(self, plan: Plan, formulas: Formulas, asked: Sequence[str]) -> None:
        self.plan, self.formulas = plan, formulas
        self.measures = self._measures(asked)  # by column name
        self.wanted = [measure.name for measure in self.measures.values()]
        self.pooling = Sums(self.formulas, self.formulas.sums(self.wanted))

    @cached_property
    def columns(self) -> dict[str, str]:
        """SQL for each column, over the step that `score` adds."""
        return self._labels() | {
            name: f"CAST({column_of(measure.name, self.formulas)} AS {measure.type})"
            for name, measure in self.measures.items()
        }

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
        names = [*DEFAULT_COLUMNS, *_ADJUSTED * plan.is_adjusted, *asked]
        scopes = [Scope.PAIR, Scope.FAMILY, *[Scope.STRATA] * plan.is_adjusted]
        measures = self._looked_up(names, scopes, "CONFIRM")
        variants = [flags_with([*[DIRECTION_CHANGED] * plan.is_adjusted, LOOKALIKE_LABEL])]
        if plan.window:
            self._refuse_independence(
                [measures[name] for name in asked if name not in DEFAULT_COLUMNS]
            )
            variants += clustered.LIMITS
        self.formulas = replace(self.formulas, catalogue=self.formulas.catalogue.plus(*variants))
        return measures | {variant.column: variant for variant in variants}

    def _refuse_independence(self, measures: Sequence[Measure]) -> None:
        for measure in measures:
            if any(m.assumes_independence for m in self.formulas.measures_behind([measure.name])):
                raise Error(
                    f"{measure.name} takes the things counted as independent, but with `time` they "
                    "are moments of the same units. Use rr_lower and rr_upper, "
                    "which allow for that."
                )

    @property
    def has_families(self) -> bool:
        return any(measure.scope is Scope.FAMILY for measure in self.measures.values())

    @property
    def carried(self) -> list[str]:
        """What `count` yields besides the cells."""
        carried = [*self.plan.key_names, *PAIR_COLUMNS, *self.pooling.sums]
        carried += moments.SUMS * bool(self.plan.window)
        return carried + ["group_id", "family_size"] * self.has_families

    def count(self, steps: Steps) -> str:
        return add_confirm(steps, self.plan, self.pooling, with_families=self.has_families)

    def score(self, steps: Steps, counts: str) -> str:
        return add_scores(steps, counts, self.formulas, self.wanted, CELLS, self.carried)

    def shortlist(self, ranking: Ranking) -> Shortlist | None:
        """None unless the kernel can tell which pairs will come first."""
        measure = self.measures.get(ranking.column)
        is_score = measure or ranking.column in CELLS
        if not is_score or self.has_families or not lists_every_pair(self.plan):
            return None
        given = [*CELLS, *self.pooling.sums, *moments.SUMS * bool(self.plan.window)]
        name = measure.name if measure else ranking.column
        score = score_program(self.formulas, name, given, negated=not ranking.is_descending)
        return Shortlist(score, ranking.rows) if score else None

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
        scopes = [Scope.PAIR, Scope.TRIPLE, Scope.STRATA]
        return self._looked_up([*self._COLUMNS, *asked], scopes, "CONFOUNDERS")

    def count(self, steps: Steps) -> str:
        return add_confounders(steps, self.plan, self.pooling)

    def score(self, steps: Steps, counts: str) -> str:
        candidate = [*self.plan.key_names, "x_var", "event"]
        carried, cells = [*candidate, "x_value", *self.pooling.sums], [*CELLS, *TRIPLE_CELLS]
        boosts = add_scores(steps, counts, self.formulas, ["confounder_boost"], cells, carried)
        # Both values of a binary candidate have the same boost: name the one that raises y.
        order = "confounder_boost DESC NULLS LAST, keeps_c DESC, x_value ASC NULLS LAST"
        best = steps.add(
            "best_values",
            f"SELECT * FROM (SELECT *, row_number() OVER ({partition_by(candidate)} "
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
