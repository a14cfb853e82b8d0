"""Measures together with the terms that they need, in the order of evaluation."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.measures.intervals import normal_quantile
from duckconfirm.measures.record import CELLS, Measure, Term
from duckconfirm.render.formula import Template, compile_definition
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.symbols import double

# Engines plan slowly when a long expression is repeated, and run slowly when a short one is bound.
_LONGEST_WRITTEN_OUT = 1500


@dataclass(frozen=True)
class Formulas:
    """A catalogue, written for one engine at one confidence level."""

    catalogue: Catalogue
    dialect: Dialect
    level: float = 0.95
    alpha: float = 0.5

    @property
    def constants(self) -> dict[str, str]:
        values = {"z": normal_quantile(self.level), "level": self.level, "alpha": self.alpha}
        return {name: double(value) for name, value in values.items()}

    def template(self, name: str) -> Template:
        return compile_definition(self.catalogue.definitions[name], self.dialect)

    def is_summed(self, name: str) -> bool:
        definition = self.catalogue.definitions[name]
        return isinstance(definition, Term) and definition.summed

    def depths(
        self, wanted: Iterable[str], given: Collection[str] = CELLS, *, into_sums: bool = True
    ) -> Mapping[str, int]:
        """All that must be computed, each after what it reads, with its distance from `given`.

        A name without a definition is a column that counting supplies.
        """
        return _depths(self, tuple(wanted), frozenset(given), into_sums)

    def layers(self, wanted: Iterable[str], given: Collection[str] = CELLS) -> list[list[str]]:
        """The same in layers, of which each reads only the layers before it."""
        depths = self.depths(wanted, given)
        return [
            [name for name, depth in depths.items() if depth == layer]
            for layer in range(1, max(depths.values(), default=0) + 1)
        ]

    def sums(self, wanted: Iterable[str]) -> list[str]:
        """The sums over strata that the wanted measures read."""
        return [name for name in self.depths(wanted, into_sums=False) if self.is_summed(name)]

    def measures_behind(self, wanted: Iterable[str]) -> list[Measure]:
        """The wanted measures and every measure that they read."""
        needed = (self.catalogue.definitions[name] for name in self.depths(wanted))
        return [definition for definition in needed if isinstance(definition, Measure)]

    def python_measures(self, wanted: Iterable[str]) -> list[Measure]:
        return [m for m in self.measures_behind(wanted) if m.function is not None]

    def expression(
        self, result: Template, inputs: Mapping[str, str], *, bind_inputs: bool = False
    ) -> str:
        """One self-contained expression for the result, given SQL for each input."""
        layers = self.layers(result.names, inputs)
        # Spark cannot call Python from inside a lambda.
        can_bind = not self.python_measures(result.names)
        if bind_inputs and can_bind:
            bound = {name: f"duckconfirm_cells['{name}']" for name in inputs}
            return self.dialect.let("duckconfirm_cells", inputs, self.expression(result, bound))
        return self._nest(result, layers, self.constants | dict(inputs), can_bind)

    def _nest(
        self, result: Template, layers: list[list[str]], known: dict[str, str], can_bind: bool
    ) -> str:
        written = dict(known)
        for layer in layers:
            written |= {name: f"({self.template(name).fill(written)})" for name in layer}
            if can_bind and max(len(written[name]) for name in layer) > _LONGEST_WRITTEN_OUT:
                break
        else:
            return result.fill(written)
        variable = f"duckconfirm_terms{len(layers)}"
        fields = {name: self.template(name).fill(known) for name in layers[0]}
        known = known | {name: f"{variable}['{name}']" for name in fields}
        return self.dialect.let(variable, fields, self._nest(result, layers[1:], known, can_bind))


@lru_cache(maxsize=1024)
def _depths(
    formulas: Formulas, wanted: tuple[str, ...], given: frozenset[str], into_sums: bool
) -> Mapping[str, int]:
    found: dict[str, int] = {}

    def visit(name: str) -> int:
        if name in given or name not in formulas.catalogue.definitions:
            return 0
        if name not in found:
            stops = not into_sums and formulas.is_summed(name)
            reads = formulas.template(name).names
            found[name] = 0 if stops else 1 + max(map(visit, reads), default=0)
        return found[name]

    for name in wanted:
        visit(name)
    return found
