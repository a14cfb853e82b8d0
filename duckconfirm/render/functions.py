"""A call to a measure, in any of its forms, as one self-contained SQL expression."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckconfirm.errors import Error
from duckconfirm.measures.catalogue import DEFAULT_COLUMNS
from duckconfirm.measures.record import CELLS, TRIPLE_CELLS, Measure, Scope
from duckconfirm.render import arguments
from duckconfirm.render.formula import Template, compile_condition, hole
from duckconfirm.render.formulas import Formulas

STRUCT_NAME = "confirm"
STRUCT_DESCRIPTION = "Do x and y go together? The four counts and the main measures, as a struct."


@dataclass(frozen=True)
class Function:
    """A SQL function of ours: one measure, or with none, the struct of CONFIRM's columns."""

    name: str
    measure: Measure | None
    formulas: Formulas

    @staticmethod
    def named(name: str, formulas: Formulas) -> Function:
        measure = None if name == STRUCT_NAME else formulas.catalogue.functions[name]
        return Function(name, measure, formulas)

    @property
    def description(self) -> str:
        return self.measure.question if self.measure else STRUCT_DESCRIPTION

    @property
    def python_measures(self) -> list[Measure]:
        return self.formulas.python_measures([self.measure.name] if self.measure else [])

    @property
    def events(self) -> tuple[str, ...]:
        """The names of the conditions that the aggregate forms take."""
        scope = self.measure.scope if self.measure else Scope.PAIR
        return {Scope.PAIR: ("x", "y"), Scope.TRIPLE: ("x", "y", "c")}.get(scope, ())

    @property
    def signatures(self) -> list[tuple[str, ...]]:
        if self.measure and not self.events:
            return [self.measure.inputs]
        counts = CELLS if len(self.events) == 2 else TRIPLE_CELLS
        return [self.events, (*self.events, "weight"), counts]

    def is_aggregate(self, argument_count: int) -> bool:
        return bool(self.events) and argument_count - len(self.events) in (0, 1)

    def call(self, values: Sequence[str], suffix: str = "") -> str:
        """The body for these arguments. The suffix is the call's FILTER or OVER clause."""
        dialect = self.formulas.dialect
        if self.is_aggregate(len(values)):
            cells = arguments.counted_cells(*self._split(values), dialect, suffix)
            return self.of(cells, bind=True)
        if len(values) not in map(len, self.signatures):
            forms = " or ".join(f"{self.name}({', '.join(names)})" for names in self.signatures)
            raise Error(f"{self.name} cannot take {len(values)} arguments. Call it as {forms}.")
        if suffix:
            raise Error(
                f"FILTER and OVER need an aggregate, but this form of {self.name} is a scalar."
            )
        if self.measure and not self.events:
            return self.of(self._given_values(self.measure, values))
        return self.of(arguments.given_cells(values, dialect))

    def histogram(self, values: Sequence[str]) -> str:
        return arguments.histogram_of_cells(*self._split(values), self.formulas.dialect)

    def of(self, inputs: arguments.Inputs, *, bind: bool = False) -> str:
        result = self._result()
        if inputs.checks:
            result = f"CASE {' '.join(inputs.checks)} ELSE {result} END"
        return self.formulas.expression(Template(result), inputs.values, bind_inputs=bind)

    def _split(self, values: Sequence[str]) -> tuple[Sequence[str], str | None]:
        events = len(self.events)
        return values[:events], values[events] if len(values) > events else None

    def _result(self) -> str:
        if self.measure:
            return f"CAST({hole(self.measure.name)} AS {self.measure.type})"
        types = dict.fromkeys(CELLS, "BIGINT") | {
            name: self.formulas.catalogue[name].type for name in DEFAULT_COLUMNS
        }
        fields = {name: f"CAST({hole(name)} AS {type_})" for name, type_ in types.items()}
        return self.formulas.dialect.make_struct(fields)

    def _given_values(self, measure: Measure, values: Sequence[str]) -> arguments.Inputs:
        dialect = self.formulas.dialect
        inputs, unknown = {}, []
        for name, value in zip(measure.inputs, values, strict=True):
            listed = name in measure.list_inputs
            inputs[name] = f"CAST({value} AS {dialect.list_of_doubles if listed else 'DOUBLE'})"
            number = compile_condition(f"sum_over({name}, item)" if listed else name, dialect)
            unknown.append(f"coalesce(isnan({number.fill(inputs)}), true)")
        checks = [f"WHEN {' OR '.join(unknown)} THEN NULL"]
        if measure.requires:
            condition, words = measure.requires
            shown = ", ".join("{}" for _ in values)
            refusal = dialect.fail(f"{self.name} takes {words}, but was given {shown}.", *values)
            checks.append(f"WHEN NOT ({compile_condition(condition, dialect).text}) THEN {refusal}")
        return arguments.Inputs(inputs, checks)
