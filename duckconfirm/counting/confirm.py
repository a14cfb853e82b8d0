"""The counting steps of CONFIRM."""

from duckconfirm.counting import moments, strata
from duckconfirm.counting.pairs import (
    CELLS_FROM_MARGINS,
    PAIR_COLUMNS,
    add_family,
    add_pairs,
    described_pairs,
    margins_of_pairs,
)
from duckconfirm.counting.plan import Plan
from duckconfirm.counting.records import add_records, add_units
from duckconfirm.counting.rows import add_row_margins
from duckconfirm.counting.steps import Steps, commas, group_by, of
from duckconfirm.counting.units import add_unit_margins
from duckconfirm.values import cell_conditions, tally


def counts_rows(plan: Plan) -> bool:
    """Whether each thing counted has one value of each variable. Units of conditions do."""
    return not plan.unit or (plan.x.all_conditions and plan.y.all_conditions and not plan.window)


def add_confirm(steps: Steps, plan: Plan, pooling: strata.Pooling) -> str:
    """`family`, and a step with each pair's keys, PAIR_COLUMNS, cells and any sums."""
    rows, by_rows = add_records(steps, plan), counts_rows(plan)
    if plan.unit and by_rows:
        rows = add_units(steps, plan, plan.variables)
    if by_rows and _is_one_table(plan):
        return steps.add("counts", _one_table(steps, plan, rows))
    if plan.window:
        moments.add_moment_sums(steps, plan, plan.window)
    elif by_rows:
        add_row_margins(steps, plan, rows)
    else:
        add_unit_margins(steps, plan)
    add_pairs(steps, plan, counts_rows=by_rows)
    add_family(steps, plan, counts_rows=by_rows)
    return steps.add("counts", _cells(steps, plan, pooling, by_rows))


def _cells(steps: Steps, plan: Plan, pooling: strata.Pooling, by_rows: bool) -> str:
    described = [*plan.key_names, *PAIR_COLUMNS]
    columns = [*strata.CELL_NAMES, *pooling.sums, *moments.SUMS * bool(plan.window)]
    if steps.is_supplied("pair_sums"):
        return described_pairs(plan, "pair_sums", columns)
    if plan.window:
        table = moments.add_pair_sums(steps, plan)
    elif plan.stratum_names:
        cells = strata.add_stratum_cells(steps, plan, counts_rows=by_rows)
        table = pooling.add_step(steps, "pair_sums", cells, ["x_id", "y_id"], *strata.CELL_TOTALS)
    else:
        margins = margins_of_pairs(plan, described, counts_rows=by_rows)
        return f"SELECT {commas(described, CELLS_FROM_MARGINS)} FROM ({margins})"
    return (
        f"SELECT {commas(of('p', described), of('s', columns))} FROM pairs p "
        f"JOIN {table} s ON s.x_id = p.x_id AND s.y_id = p.y_id WHERE s.n11 >= p.least_n11"
    )


def _is_one_table(plan: Plan) -> bool:
    return plan.x.is_one_event and plan.y.is_one_event and not plan.stratum_names


def _one_table(steps: Steps, plan: Plan, rows: str) -> str:
    """Two conditions need only four aggregates."""
    x, y = plan.x.only, plan.y.only
    cells = (
        f"{tally(condition, 'weight' if plan.weight else None)} AS {name}"
        for name, condition in cell_conditions([x.name, y.name]).items()
    )
    steps.add(
        "tables", f"SELECT {commas(plan.key_names, cells)} FROM {rows}{group_by(plan.key_names)}"
    )
    steps.add("family", "SELECT count(*) AS family_size FROM tables")
    return (
        f"SELECT *, {x.var} AS x_var, 1 AS x_value, {y.var} AS y_var, 1 AS y_value, "
        "true AS y_is_indicator, false AS lookalike "
        f"FROM tables WHERE {x.var} <> {y.var} AND n11 >= {plan.least_count}"
    )
