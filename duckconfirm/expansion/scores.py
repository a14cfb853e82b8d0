"""Measures as SQL steps over counts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from duckconfirm.counting.steps import Steps, commas, partition_by
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import CELLS
from duckconfirm.program import Program
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import sums_program


def column_of(name: str, formulas: Formulas) -> str:
    """A user's measure may be named like a keyword."""
    return name if name in BUILT_IN.definitions else formulas.dialect.identifier(name)


def _sql(name: str, formulas: Formulas) -> str:
    template = formulas.template(name)
    defined = (read for read in template.names if read in formulas.catalogue.definitions)
    return template.fill(formulas.constants | {read: column_of(read, formulas) for read in defined})


def _add_doubles(
    steps: Steps, name: str, table: str, carried: Iterable[str], counts: Iterable[str]
) -> str:
    doubles = (f"CAST({count} AS DOUBLE) AS {count}" for count in counts)
    return steps.add(name, f"SELECT {commas(carried, doubles)} FROM {table}")


def add_scores(
    steps: Steps,
    table: str,
    formulas: Formulas,
    wanted: Sequence[str],
    counts: Sequence[str],
    carried: Collection[str],
) -> str:
    """A step with the carried columns, the counts as DOUBLE, and a column for each wanted name."""
    scores = _add_doubles(steps, f"{table}_scores0", table, carried, counts)
    for depth, layer in enumerate(formulas.layers(wanted, {*counts, *carried}), start=1):
        columns = (f"{_sql(name, formulas)} AS {column_of(name, formulas)}" for name in layer)
        scores = steps.add(f"{table}_scores{depth}", f"SELECT *, {commas(columns)} FROM {scores}")
    return scores


@dataclass(frozen=True)
class Sums:
    """The sums over strata, or over cells, that some measures read."""

    formulas: Formulas
    sums: Sequence[str]
    counts: Sequence[str] = CELLS  # the columns that each small table brings

    def add_step(self, steps: Steps, name: str, cells: str, by: Sequence[str], *also: str) -> str:
        formulas = self.formulas
        # A sum that another one reads, as Breslow-Day reads the pooled odds, is a window.
        terms = formulas.depths(self.sums, self.counts)
        read = {read for term in terms for read in formulas.template(term).names}
        table = _add_doubles(steps, f"{name}_terms0", cells, by, self.counts)
        for depth, layer in enumerate(formulas.layers(self.sums, self.counts), start=1):
            columns = [
                f"sum({_sql(term, formulas)}) OVER ({partition_by(by)}) AS {term}"
                if formulas.is_summed(term)
                else f"{_sql(term, formulas)} AS {term}"
                for term in layer
                if term in read
            ]
            if columns:
                table = steps.add(
                    f"{name}_terms{depth}", f"SELECT *, {commas(columns)} FROM {table}"
                )
        sums = (
            f"max({term}) AS {term}"
            if term in read
            else f"CAST(sum({_sql(term, formulas)}) AS DOUBLE) AS {term}"
            for term in self.sums
        )
        return steps.add(
            name, f"SELECT {commas(by, also, sums)} FROM {table} GROUP BY {commas(by)}"
        )

    @property
    def program(self) -> Program:
        return sums_program(self.formulas, self.sums)
