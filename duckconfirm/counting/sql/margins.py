"""From margins and joint counts to each pair's table, pooled over any strata."""

from typing import NamedTuple

from duckconfirm.counting.cells import CELLS, CELLS_FROM_MARGINS, cell_totals
from duckconfirm.counting.sql.events import Events
from duckconfirm.counting.sql.pairs import family, listed_pairs, pair_counts
from duckconfirm.counting.strata import Arm, arms
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import all_of, of, same, union_all
from duckconfirm.sqlgen.template import Sql, Step, sql, step


class Margins(NamedTuple):
    """Counts, each called k, in each stratum.

    In a tabular plan a NULL leaves a row out of its own pairs only, so each pair of variables
    has margins of its own: `totals` is then also by x_var and y_var, `x` by y_var and `y` by x_var.
    """

    totals: Step  # by the keys
    x: Step  # by x_id
    y: Step  # by y_id
    joint: Step  # by x_id and y_id
    gaps: Step | None = None  # where rows are counted, the pairs of variables that NULLs cost some

    @staticmethod
    def mirrored(plan: Plan, totals: Step, x: Step, triangle: Step) -> Margins:
        """Where both sides have the same events, from the pairs with x_id below y_id."""
        dialect, strata = plan.dialect, plan.stratum_names
        both_ways = dialect.make_array(
            dialect.make_struct({"x_id": first, "y_id": second})
            for first, second in (("x_id", "y_id"), ("y_id", "x_id"))
        )
        y = step("y_margins", "SELECT x_id AS y_id, {strata}, k FROM {x}", strata=strata, x=x)
        joint = step(
            "joint",
            """
            SELECT pair.x_id, pair.y_id, {strata}, k
            FROM (SELECT {each} AS pair, {strata}, k FROM {triangle})
            """,
            strata=strata,
            each=dialect.explode.format(both_ways),
            triangle=triangle,
        )
        return Margins(totals, x, y, joint)


def counts_from_margins(plan: Plan, events: Events, margins: Margins) -> Counts:
    if not plan.stratum_names:
        pairs = listed_pairs(plan, events, margins.joint, margins.gaps)
        tables = _cells(plan, pairs, margins, [*plan.key_names, *plan.pair_columns])
        return pair_counts(plan, tables, family(plan, events))
    together = step(
        "together",
        """
        SELECT x_id, y_id, CAST(sum(k) AS BIGINT) AS k
        FROM {joint}
        GROUP BY x_id, y_id
        """,
        joint=margins.joint,
    )
    pairs = listed_pairs(plan, events, together, margins.gaps)
    cells = Step("stratum_cells", _cells(plan, pairs, margins, ["x_id", "y_id"]))
    assert plan.pooling
    totals = cell_totals(plan.population.count_type)
    sums = plan.pooling.step("pair_sums", _arms_matched(plan, cells), ["x_id", "y_id"], *totals)
    return counts_from_sums(plan, events, pairs, sums)


def counts_from_sums(plan: Plan, events: Events, pairs: Step, sums: Step) -> Counts:
    """From the x_id, y_id, cells and statistics of each of the listed pairs."""
    tables = sql(
        """
        SELECT {description}, {columns}
        FROM {pairs} p
        JOIN {sums} s ON s.x_id = p.x_id AND s.y_id = p.y_id
        WHERE {is_common}
        """,
        description=of("p", [*plan.key_names, *plan.pair_columns]),
        columns=of("s", [*CELLS, *plan.statistics]),
        pairs=pairs,
        sums=sums,
        is_common="" if plan.versus is None else "s.n11 >= p.min_n11",
    )
    return pair_counts(plan, tables, family(plan, events))


def _cells(plan: Plan, pairs: Step, margins: Margins, carried: list[str]) -> Sql:
    """Each pair's cells, in each stratum if there are strata."""
    strata = plan.stratum_names

    def for_pair(table: str, *variables: str) -> list[str]:
        return [f"{table}.{var} = p.{var}" for var in variables if plan.is_tabular]

    in_stratum = sql(
        "LEFT JOIN {joint} j ON j.x_id = p.x_id AND j.y_id = p.y_id AND {same_stratum}",
        joint=margins.joint,
        same_stratum=same("t", "j", strata),
    )
    return sql(
        """
        SELECT {carried}, {strata}, {cells}
        FROM (
          SELECT {hint}{of_pair}, {of_total}, {n11} AS n11,
            coalesce(xm.k, 0) AS x1, coalesce(ym.k, 0) AS y1, coalesce(t.k, 0) AS n
          FROM {pairs} p
          LEFT JOIN {totals} t ON {its_total}
          LEFT JOIN {x_margins} xm ON xm.x_id = p.x_id AND {its_x}
          LEFT JOIN {y_margins} ym ON ym.y_id = p.y_id AND {its_y}
          {in_stratum}
        )
        """,
        carried=carried,
        strata=strata,
        cells=CELLS_FROM_MARGINS,
        hint="" if strata else plan.dialect.small_table.format("t, xm, ym"),
        of_pair=of("p", carried),
        of_total=of("t", strata),
        n11="coalesce(j.k, 0)" if strata else "p.n11",
        pairs=pairs,
        totals=margins.totals,
        its_total=all_of(for_pair("t", "x_var", "y_var"), same("p", "t", plan.key_names)),
        x_margins=margins.x,
        its_x=all_of(for_pair("xm", "y_var"), same("t", "xm", strata)),
        y_margins=margins.y,
        its_y=all_of(for_pair("ym", "x_var"), same("t", "ym", strata)),
        in_stratum=in_stratum if strata else "",
    )


def _arms_matched(plan: Plan, cells: Step) -> Step:
    """Where the two arms of a stratum come from different rows of `cells`, brings them together."""
    if not any(arm.is_reference or arm.has_one_less for arm in arms(plan)):
        return cells
    strata = ["x_id", "y_id", *(stratum.name for stratum in plan.strata)]

    def one_arm(arm: Arm) -> Sql:
        own = "{}"
        if arm.is_reference is not None:
            own = f"CASE WHEN {'NOT ' * (not arm.is_reference)}is_reference THEN {{}} ELSE 0 END"
        return sql(
            "SELECT {strata}, {activity}, {own_cells} FROM {cells}",
            strata=strata,
            activity=f"activity{'_less_one AS activity' * arm.has_one_less}" * bool(plan.activity),
            own_cells=[f"{own.format(c) if c in arm.cells else 0} AS {c}" for c in CELLS],
            cells=cells,
        )

    return step(
        "matched_cells",
        """
        SELECT {grouped}, {totals}
        FROM (
          {arms}
        )
        GROUP BY {grouped}
        """,
        grouped=[*strata, *["activity"] * bool(plan.activity)],
        totals=cell_totals(plan.population.count_type),
        arms=union_all(map(one_arm, arms(plan))),
    )
