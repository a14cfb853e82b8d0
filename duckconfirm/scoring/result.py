"""What CONFIRM, CONFOUNDERS and DEPENDENCE share: result columns, and a SELECT for them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.measures.record import Measure, Scope
from duckconfirm.planner.columns import Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.program import Discoveries, TopK
from duckconfirm.render.formulas import Formulas
from duckconfirm.scoring.model import MODEL_SUMS
from duckconfirm.scoring.ordering import SortKey
from duckconfirm.scoring.pooling import Sums
from duckconfirm.scoring.scores import column_of, scores
from duckconfirm.scoring.stages import Stage
from duckconfirm.sqlgen.clauses import case, literal
from duckconfirm.sqlgen.template import Sql, sql

ADJUSTED_COLUMNS = ("rr_adj", "rr_adj_lower", "rr_adj_upper")
METHOD_COLUMNS = ("adjusted_by", "n_used")


class Result(ABC):
    """What one function returns for a plan."""

    def __init__(
        self, plan: Plan, formulas: Formulas, asked: Sequence[str], mentioned: Sequence[str] = ()
    ) -> None:
        """`mentioned` are the names in HAVING, QUALIFY and ORDER BY, which may be measures too."""
        self.plan, self.formulas = plan, formulas
        self.columns = [*self._labels(), *self._measures(asked), *self._notes]
        unlisted = [n for n in mentioned if n in formulas.catalogue and n not in self.columns]
        self.measures = self._measures([*asked, *unlisted])  # by column name
        self.names = {*self.columns, *self.measures}  # all that the user's clauses can read
        self._hidden: dict[str, str] = {}

    @property
    def wanted(self) -> list[str]:
        return [measure.name for measure in self.measures.values()]

    @property
    def pooling(self) -> Sums:
        supplied = [*self.plan.population.statistics, *MODEL_SUMS * bool(self.plan.covariates)]
        sums = [name for name in self.formulas.sums(self.wanted) if name not in supplied]
        return Sums(self.formulas, sums)

    @property
    def to_count(self) -> Plan:
        """The plan, with what scoring asks of counting."""
        return replace(self.plan, pooling=self.pooling)

    @property
    def outputs(self) -> dict[str, str]:
        """SQL for the columns and for what only the clauses read, over the scored counts."""
        measures = {
            name: f"CAST({column_of(measure.name, self.formulas)} AS {measure.type})"
            for name, measure in self.measures.items()
        }
        return self._labels() | measures | self._notes | self._hidden

    def default_order(self, keys: list[SortKey], *, is_limited: bool) -> list[SortKey]:
        """For a SELECT without ORDER BY, given the order of its GROUP BY keys."""
        return []

    def refined(self, order: list[SortKey], keys: list[SortKey]) -> list[SortKey]:
        """The user's order, with whatever it takes to mean what they expect."""
        return order

    def stages(self, source: Source[Engine] | None) -> list[Stage]:
        """A table macro has no source, and no stage that needs one."""
        return []

    def top_k(self, order: list[SortKey], rows: int) -> TopK | None:
        """None unless a strategy can tell which pairs will come first."""
        return None

    def discoveries(self, rate: float) -> Discoveries | None:
        """None unless a strategy can tell which pairs may have so low a q_value."""
        return None

    def select(self, counts: Counts, also: Sequence[str] = (), prefix: str = "") -> Sql:
        """The outputs, after the select items `also`. `prefix` starts the names of its steps."""
        quoted = self.plan.dialect.identifier
        return sql(
            """
            SELECT {also}, {outputs}
            FROM {scored}
            """,
            also=also,
            outputs=[f"{value} AS {quoted(name)}" for name, value in self.outputs.items()],
            scored=scores(
                counts.tables, self.formulas, self.wanted, counts.cells, counts.columns, prefix
            ),
        )

    @abstractmethod
    def _measures(self, asked: Sequence[str]) -> dict[str, Measure]: ...

    @abstractmethod
    def _labels(self) -> dict[str, str]: ...

    @property
    def _notes(self) -> dict[str, str]:
        """Columns after the measures, that counting or a stage has supplied."""
        return {}

    def _looked_up(self, names: Sequence[str], scopes: Sequence[Scope]) -> dict[str, Measure]:
        title = self.plan.question.value.upper()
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
            if self.plan.covariates and measure.scope is Scope.STRATA:
                self._refuse_without_strata(measure)
        return measures

    def _refuse_without_strata(self, measure: Measure) -> None:
        if not set(self.formulas.sums([measure.name])) <= set(MODEL_SUMS):
            raise Error(
                f"{measure.name} is computed from exact strata, but this adjustment takes a "
                "model. Adjust for fewer columns, or force strata with `method := 'strata'`."
            )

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
            return literal(dialect, variables[0].column.label)
        labels = {v.var: str(literal(dialect, v.column.label)) for v in variables}
        if len(labels) <= 8:
            return case(var, labels, otherwise)
        listed = dialect.make_array(labels.get(number, "NULL") for number in range(max(labels) + 1))
        return f"coalesce({dialect.element.format(listed, f'{var} + 1')}, {otherwise})"
