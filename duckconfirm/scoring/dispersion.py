"""The stage that allows for events that recur more in some rows than a Poisson count would.

It is the quasi-Poisson method: dividing all events and times by the dispersion leaves every ratio
as it is, and multiplies every variance by it.
"""

from dataclasses import replace

from duckconfirm.counting.sql.population import records
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.scoring.stages import Stage
from duckconfirm.sqlgen.clauses import commas, of, same
from duckconfirm.sqlgen.template import Step, step

# With fewer rows to spare, as in a published table of totals, their spread says too little.
LEAST_DEGREES = 30
_NOT_SCALED = ("usable_strata",)


def quasi_poisson(plan: Plan, sums: list[str]) -> Stage:
    """Also adds the column `dispersion`, by which the cells can be restored."""

    def run(counts: Counts) -> Counts:
        scaled = [*counts.cells, *(name for name in sums if name not in _NOT_SCALED)]
        tables = step(
            "dispersed_counts",
            """
            SELECT {kept}, {scaled}, coalesce(d.dispersion, 1) AS dispersion
            FROM {tables} t
            LEFT JOIN {dispersions} d ON {same_group}
            """,
            kept=of("t", (name for name in counts.columns if name not in scaled)),
            scaled=[f"t.{name} / coalesce(d.dispersion, 1) AS {name}" for name in scaled],
            tables=counts.tables,
            dispersions=_dispersions(plan),
            same_group=same("t", "d", plan.key_names),
        )
        return replace(counts, tables=tables, columns=(*counts.columns, "dispersion"))

    return Stage("rate_ratio", run)


def _dispersions(plan: Plan) -> Step:
    """For each group with recurring events: their squared residuals, over their number."""
    alike = [*plan.strata, *(() if plan.x.is_list else plan.x.variables)]
    cells = step(
        "spread_of_events",
        """
        SELECT {keys}, count(*) AS size, max(events) AS most, sum(1e0 * events) AS events,
          sum(1e0 * events) / sum(time_at_risk) AS rate, sum(1e0 * events * events) AS ee,
          sum(events * time_at_risk) AS et, sum(time_at_risk * time_at_risk) AS tt
        FROM {records}
        WHERE time_at_risk > 0
        GROUP BY {by}
        """,
        keys=plan.key_names,
        records=records(plan),
        by=commas(plan.key_names, (variable.name for variable in alike)),
    )
    return step(
        "dispersions",
        """
        SELECT {keys},
          greatest(1, sum((ee - 2 * rate * et + rate * rate * tt) * size / (size - 1)) / sum(events))
            AS dispersion
        FROM {cells}
        WHERE size > 1
        GROUP BY {keys}
        HAVING max(most) > 1 AND sum(size - 1) >= {least}
        """,
        keys=plan.key_names,
        cells=cells,
        least=str(LEAST_DEGREES),
    )
