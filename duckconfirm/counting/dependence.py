"""The counting steps of DEPENDENCE."""

from duckconfirm.counting.pairs import CELLS_FROM_MARGINS
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.records import add_records, add_units
from duckconfirm.counting.steps import Steps, commas, of, partition_by, same
from duckconfirm.counting.strata import Pooling
from duckconfirm.counting.tallies import add_tallies


def add_dependence(steps: Steps, plan: Plan, pooling: Pooling) -> str:
    """A step with a row for each pair of variables: its keys, x_var, y_var, n and the sums."""
    dialect, keys = plan.dialect, plan.key_names
    if plan.unit:
        add_records(steps, plan, variables=())
        rows = add_units(steps, plan, plan.variables)
    else:
        rows = add_records(steps, plan)
    add_tallies(steps, plan, rows, plan.x, plan.y, keys)
    pair = [*keys, "x_var", "y_var"]
    margins = {"x1": ["x_value"], "y1": ["y_value"], "n": []}
    windows = (f"sum(k) OVER ({partition_by(pair, by)}) AS {name}" for name, by in margins.items())
    steps.add(
        "cell_tables",
        f"SELECT {commas(pair, CELLS_FROM_MARGINS)} "
        f"FROM (SELECT {commas(pair, 'k AS n11', windows)} "
        "FROM tallies WHERE x_value IS NOT NULL AND y_value IS NOT NULL)",
    )
    pooling.add_step(steps, "pair_sums", "cell_tables", pair, "sum(n11) AS n")
    # A pair with no complete row still gets its row, even from an empty table.
    x_vars, y_vars = (
        dialect.explode.format(dialect.make_array(str(v.var) for v in side.variables))
        for side in (plan.x, plan.y)
    )
    groups = f" CROSS JOIN (SELECT DISTINCT {commas(keys)} FROM tallies)" if keys else ""
    steps.add(
        "pairs",
        f"SELECT * FROM (SELECT {x_vars} AS x_var) CROSS JOIN (SELECT {y_vars} AS y_var){groups} "
        "WHERE x_var <> y_var",
    )
    return steps.add(
        "counts",
        f"SELECT {commas('p.*, CAST(coalesce(s.n, 0) AS BIGINT) AS n', of('s', pooling.sums))} "
        f"FROM pairs p LEFT JOIN pair_sums s ON {same('p', 's', pair)}",
    )
