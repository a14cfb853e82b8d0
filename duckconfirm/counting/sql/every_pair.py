"""The counts of CONFOUNDERS for every pair: each pair's table within each value of a candidate.

The kernel ranks the events of units as candidates. SQL counts those that have one value for each
row or unit, which are few, and scoring ranks them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from duckconfirm.counting.cells import CELLS, CELLS_FROM_MARGINS
from duckconfirm.counting.sql.contingency import Contingency
from duckconfirm.counting.sql.nulls import NULL_VAR
from duckconfirm.counting.sql.population import records, same_unit, units
from duckconfirm.counting.sql.tables import counts_from_tallies
from duckconfirm.counting.sql.variables import unpivoted
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.rules import ACTIVITY, EveryPairPlan, same_fields
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import of, same, subquery, union_all
from duckconfirm.sqlgen.template import Part, Sql, Step, sql, step
from duckconfirm.sqlgen.values import cell_conditions, tally


def of_units(plan: EveryPairPlan, found: Mapping[str, Step]) -> Counts:
    """From the kernel's tables."""
    x, y = found["x_events"], found["y_events"]
    pairs = step(
        "associated_pairs",
        """
        SELECT {keys}, p.x_id, p.y_id, xe.var AS x_var, xe.value AS x_value,
          ye.var AS y_var, ye.value AS y_value, {cells}, p.candidate_count
        FROM {pairs} p
        JOIN {x} xe ON xe.id = p.x_id
        JOIN {y} ye ON ye.id = p.y_id
        """,
        keys=of("ye", plan.key_names),
        cells=of("p", CELLS),
        pairs=found["pairs"],
        x=x,
        y=y,
    )
    of_events = sql(
        """
        SELECT x_id, y_id, place, stratum, coalesce(c.var, {activity}) AS c_var, c.value AS event,
          CASE WHEN c.id IS NULL THEN CAST(level AS STRING) WHEN level = 1 THEN c.value END
            AS c_value,
          {cells}
        FROM {tables} t
        LEFT JOIN (
          SELECT id, var, CAST(value AS STRING) AS value FROM {x}
          UNION
          SELECT id, var, CAST(value AS STRING) AS value FROM {y}
        ) c ON c.id = t.c_id
        """,
        activity=str(ACTIVITY),
        cells=CELLS,
        tables=found["tables"],
        x=x,
        y=y,
    )
    of_attributes = [_of_attributes(plan, pairs, found)] if plan.attributes else []
    tables = Step("candidate_tables", union_all([of_events, *of_attributes]))
    return _counts(plan, pairs, tables, "t.x_id = p.x_id AND t.y_id = p.y_id")


def _of_attributes(plan: EveryPairPlan, pairs: Step, found: Mapping[str, Step]) -> Sql:
    dialect, strata = plan.dialect, _strata(plan)
    rows = records(plan, to_cut=plan.of_events.variables)
    members, attributes = units(plan, rows, plan.attributes), Side("c", plan.attributes, True)
    levels = Step("levels", unpivoted(members, attributes, [*plan.unit_names, *strata], dialect))
    level = ["c_var", "c_value", *strata]
    x, y = (
        step(
            f"{side.name}_holders",
            """
            SELECT DISTINCT {unit}, e.id AS {side}_id
            FROM {values} r
            JOIN {events} e ON e.var = r.{side}_var AND e.value = r.{side}_value AND {same_group}
            WHERE e.id IN (SELECT {side}_id FROM {pairs})
            """,
            unit=of("r", plan.unit_names),
            side=side.name,
            values=subquery(unpivoted(rows, side, plan.unit_names, dialect)),
            events=found[f"{side.name}_events"],
            same_group=same("r", "e", plan.key_names),
            pairs=pairs,
        )
        for side in (plan.x, plan.y)
    )
    both = sql(
        """
        (
          SELECT x.*, y.y_id
          FROM {x} x
          JOIN {y} y ON {same_unit}
          JOIN {pairs} p ON p.x_id = x.x_id AND p.y_id = y.y_id
        )
        """,
        x=x,
        y=y,
        same_unit=same_unit(plan, "x", "y"),
        pairs=pairs,
    )

    def by_level(holders: Part, *ids: str) -> Sql:
        return subquery(
            sql(
                """
                SELECT {grouped}, count(*) AS k
                FROM {holders} h
                JOIN {levels} l ON {same_unit}
                GROUP BY {grouped}
                """,
                grouped=[*ids, *of("l", level)],
                holders=holders,
                levels=levels,
                same_unit=same_unit(plan, "h", "l"),
            )
        )

    return sql(
        """
        SELECT x_id, y_id, NULL, {stratum}, c_var, NULL, c_value, {cells}
        FROM (
          SELECT p.x_id, p.y_id, {level}, t.k AS n,
            coalesce(j.k, 0) AS n11, coalesce(xm.k, 0) AS x1, coalesce(ym.k, 0) AS y1
          FROM {pairs} p
          JOIN (SELECT {grouped}, count(*) AS k FROM {levels} GROUP BY {grouped}) t ON {same_group}
          LEFT JOIN {x} xm ON xm.x_id = p.x_id AND {its_x}
          LEFT JOIN {y} ym ON ym.y_id = p.y_id AND {its_y}
          LEFT JOIN {both} j ON j.x_id = p.x_id AND j.y_id = p.y_id AND {its_joint}
        )
        """,
        stratum=_stratum(plan),
        cells=CELLS_FROM_MARGINS,
        level=of("t", level),
        pairs=pairs,
        grouped=[*plan.key_names, *level],
        levels=levels,
        same_group=same("p", "t", plan.key_names),
        x=by_level(x, "x_id"),
        y=by_level(y, "y_id"),
        both=by_level(both, "x_id", "y_id"),
        its_x=same("t", "xm", level),
        its_y=same("t", "ym", level),
        its_joint=same("t", "j", level),
    )


def of_rows(plan: Plan) -> Counts:
    assert isinstance(plan, EveryPairPlan) and plan.associated
    rows, dialect, strata = records(plan), plan.dialect, _strata(plan)
    crude = replace(Plan(**same_fields(plan)), question=Question.PAIRS, candidates=(), strata=())
    tallies = Contingency.of(crude).by_unpivoting(rows)
    pairs = step(
        "associated_pairs",
        "SELECT *, 0 AS candidate_count FROM {found}",
        found=plan.associated(counts_from_tallies(crude, tallies)),
    )
    split_by, weight = [*plan.key_names, *strata], ["weight"] * bool(plan.weight)
    sides, spread = [plan.x, plan.y, Side("c", plan.candidates, is_list=True)], sql("{r}", r=rows)
    described: list[str] = []
    for at, side in enumerate(sides):
        later = dict.fromkeys(v.name for rest in sides[at + 1 :] for v in rest.variables)
        spread = subquery(
            unpivoted(spread, side, [*split_by, *weight, *described, *later], dialect)
        )
        described += [f"{side.name}_var", f"{side.name}_value"]
    triples = step(
        "triples",
        """
        SELECT {grouped}, {total} AS k
        FROM {spread}
        WHERE x_var <> y_var AND c_var <> x_var AND c_var <> y_var
        GROUP BY {grouped}
        """,
        grouped=[*split_by, *described],
        total="sum(weight)" if weight else "count(*)",
        spread=spread,
    )
    pair = [*plan.key_names, *described[:4]]
    holds = [
        f"CASE WHEN p.{s}_var >= {NULL_VAR} THEN t.{s}_value IS NULL "
        f"ELSE t.{s}_value = p.{s}_value END AS has_{s}"
        for s in "xy"
    ]
    tables = step(
        "candidate_tables",
        """
        SELECT {pair}, CAST(NULL AS INT) AS place, {stratum} AS stratum, c_var,
          CAST(NULL AS STRING) AS event, c_value, {cells}
        FROM (
          SELECT {of_pair}, {of_triple}, {holds}
          FROM {pairs} p
          JOIN {triples} t
            ON t.x_var = p.x_var % {null_var} AND t.y_var = p.y_var % {null_var} AND {same_group}
        )
        WHERE has_x IS NOT NULL AND has_y IS NOT NULL
        GROUP BY {pair}, {strata}, c_var, c_value
        """,
        pair=pair,
        stratum=_stratum(plan),
        cells=[f"{tally(c, 'k')} AS {n}" for n, c in cell_conditions(["has_x", "has_y"]).items()],
        of_pair=of("p", pair),
        of_triple=of("t", [*strata, "c_var", "c_value", "k"]),
        holds=holds,
        pairs=pairs,
        triples=triples,
        null_var=str(NULL_VAR),
        same_group=same("p", "t", plan.key_names),
        strata=strata,
    )
    return _counts(plan, pairs, tables, same("p", "t", pair))


def _strata(plan: Plan) -> Sequence[str]:
    return [stratum.name for stratum in plan.strata]


def _stratum(plan: Plan) -> str:
    return f"dense_rank() OVER (ORDER BY {', '.join(_strata(plan))})" if plan.strata else "0"


def _counts(plan: EveryPairPlan, pairs: Step, tables: Step, its_pair: str) -> Counts:
    """A pair with no candidate to try keeps its own table, under a NULL x_var."""
    cells = step(
        "candidate_cells",
        """
        SELECT {keys}, {pair}, t.place AS candidate_place,
          greatest(1, p.candidate_count + {attributes}) AS candidate_count,
          t.stratum, t.c_var AS x_var, t.event, t.c_value AS x_value, {cells}
        FROM {pairs} p
        LEFT JOIN {tables} t ON {its_pair}
        """,
        keys=of("p", plan.key_names),
        pair=[f"p.{s}_{part} AS of_{s}_{part}" for s in "xy" for part in ("var", "value")],
        attributes=str(len(plan.attributes)),
        cells=[f"coalesce(t.{cell}, p.{cell}) AS {cell}" for cell in CELLS],
        pairs=pairs,
        tables=tables,
        its_pair=its_pair,
    )
    described = (*plan.key_names, *plan.pair_columns, "stratum", "x_var", "event", "x_value")
    return Counts(cells, described, CELLS)
