"""The work between counting and scoring. Each stage takes counts and returns counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from duckconfirm.planner.strategy import Counts
from duckconfirm.render.formulas import Formulas
from duckconfirm.scoring.scores import column_of, scores
from duckconfirm.sqlgen.clauses import of
from duckconfirm.sqlgen.template import step


@dataclass(frozen=True)
class Stage:
    name: str  # as users know it
    run: Callable[[Counts], Counts]
    needs_every_pair: bool = False  # so no strategy may keep only the top ones
    needs_python: bool = False  # so no view can hold it


def family_size(formulas: Formulas, *, has_few_pairs: bool = False) -> Stage:
    """Gives each pair the size of the family, and the normal quantile that allows for it.

    Few pairs can each compute the quantile for themselves, which is quicker to plan.
    """

    def run(counts: Counts) -> Counts:
        assert counts.family
        family, columns = counts.family, ["family_size"]
        if not (has_few_pairs or counts.is_top_k):
            family = scores(family, formulas, ["safe_z"], ["family_size"], [], "family_")
            columns.append("safe_z")
        tables = step(
            "counts_in_family",
            """
            SELECT {hint}c.*, {columns}
            FROM {tables} c
            CROSS JOIN {family} f
            """,
            hint=formulas.dialect.small_table.format("f"),
            tables=counts.tables,
            columns=of("f", columns),
            family=family,
        )
        return replace(counts, tables=tables, columns=(*counts.columns, *columns))

    return Stage("rr_safe", run)


def false_discovery(formulas: Formulas, q_value: str, wanted: Sequence[str]) -> Stage:
    """Ranks the p-values of all the pairs. The wanted measures met on the way are kept."""

    def run(counts: Counts) -> Counts:
        given = {*counts.cells, *counts.columns}
        kept = [name for name in formulas.depths([q_value], given) if name in wanted]
        tables = step(
            "counts_with_q_value",
            "SELECT {columns} FROM {scored}",
            columns=[*counts.columns, *counts.cells, *(column_of(name, formulas) for name in kept)],
            scored=scores(counts.tables, formulas, kept, counts.cells, counts.columns, "all_"),
        )
        return replace(counts, tables=tables, columns=(*counts.columns, *kept))

    return Stage("q_value", run, needs_every_pair=True, needs_python=True)
