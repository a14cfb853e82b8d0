"""The sums over strata, or over the cells of a larger table, that some measures read."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckconfirm.measures.record import CELLS
from duckconfirm.program import Program
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import sums_program
from duckconfirm.scoring.scores import as_doubles, formula_of, with_columns
from duckconfirm.sqlgen.clauses import commas
from duckconfirm.sqlgen.template import Step, step


@dataclass(frozen=True)
class Sums:
    formulas: Formulas
    sums: Sequence[str]
    counts: Sequence[str] = CELLS  # the columns that each small table brings

    def step(self, name: str, cells: Step, by: Sequence[str], *also: str) -> Step:
        formulas = self.formulas
        # A sum that another one reads, as Breslow-Day reads the pooled odds, is a window.
        terms = formulas.depths(self.sums, self.counts)
        read = {read for term in terms for read in formulas.template(term).names}
        table = as_doubles(f"{name}_cells", cells, formulas, terms, self.counts, by)
        for layer in formulas.layers(self.sums, self.counts):
            if needed := [term for term in layer if term in read]:
                columns = [
                    f"sum({formula_of(term, formulas)}) OVER (PARTITION BY {commas(by)}) AS {term}"
                    if formulas.is_summed(term)
                    else f"{formula_of(term, formulas)} AS {term}"
                    for term in needed
                ]
                table = with_columns(f"{name}_with_{needed[0]}", table, columns)
        return step(
            name,
            """
            SELECT {by}, {also}, {sums}
            FROM {table}
            GROUP BY {by}
            """,
            by=by,
            also=also,
            sums=[
                f"max({term}) AS {term}"
                if term in read
                else f"CAST(sum({formula_of(term, formulas)}) AS DOUBLE) AS {term}"
                for term in self.sums
            ],
            table=table,
        )

    @property
    def program(self) -> Program:
        return sums_program(self.formulas, self.sums)
