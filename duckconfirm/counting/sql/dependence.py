"""The counts of DEPENDENCE: sums over the cells of each pair of whole columns."""

from duckconfirm.counting.cells import CELLS_FROM_MARGINS
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import of, same
from duckconfirm.sqlgen.template import Step, sql, step


def column_counts(plan: Plan, tallies: Step) -> Counts:
    dialect, keys = plan.dialect, plan.key_names
    pair = [*keys, "x_var", "y_var"]
    cells = step(
        "cell_tables",
        """
        SELECT {pair}, {cells}
        FROM (
          SELECT {pair}, k AS n11,
            sum(k) OVER (PARTITION BY {pair}, x_value) AS x1,
            sum(k) OVER (PARTITION BY {pair}, y_value) AS y1,
            sum(k) OVER (PARTITION BY {pair}) AS n
          FROM {tallies}
          WHERE x_value IS NOT NULL AND y_value IS NOT NULL
        )
        """,
        pair=pair,
        cells=CELLS_FROM_MARGINS,
        tallies=tallies,
    )
    x_vars, y_vars = (
        dialect.explode.format(dialect.make_array(str(v.var) for v in side.variables))
        for side in (plan.x, plan.y)
    )
    groups = sql("CROSS JOIN (SELECT DISTINCT {keys} FROM {rows})", keys=keys, rows=tallies)
    # A pair with no complete row still gets its row, even from an empty table.
    pairs = step(
        "pairs",
        """
        SELECT *
        FROM (SELECT {x_vars} AS x_var)
        CROSS JOIN (SELECT {y_vars} AS y_var)
        {groups}
        WHERE x_var <> y_var
        """,
        x_vars=x_vars,
        y_vars=y_vars,
        groups=groups if keys else "",
    )
    assert plan.pooling
    tables = step(
        "column_counts",
        """
        SELECT p.*, CAST(coalesce(s.n, 0) AS BIGINT) AS n, {statistics}
        FROM {pairs} p
        LEFT JOIN {sums} s ON {same_pair}
        """,
        statistics=of("s", plan.statistics),
        pairs=pairs,
        sums=plan.pooling.step("pair_sums", cells, pair, "sum(n11) AS n"),
        same_pair=same("p", "s", pair),
    )
    return Counts(tables, (*pair, *plan.statistics), ("n",))
