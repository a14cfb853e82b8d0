"""Cuts numeric columns into quantile ranges with readable labels."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from duckconfirm.counting.plan import Bins, Kind, Variable
from duckconfirm.counting.steps import Steps, case, commas, one_of

MAX_BINS = 4096
MOST_UNCUT_VALUES = 20
DEFAULT_BINS = 5

# Coarse strata leave confounding in, so their number grows with the data.
_GROWING = f"least({MAX_BINS}, greatest({DEFAULT_BINS}, ceil(cbrt(total) - 1e-9)))"
# Over a column's values, each with the `weight` of those who hold it.
MOSTLY_SHARED = "10 * sum(CASE WHEN weight > 1 THEN weight ELSE 0 END) >= 9 * sum(weight)"


def is_whole(number: str) -> str:
    return f"{number} = round({number})"


def bin_count(bins: Bins, total: int) -> int:
    """For the kernel, which cannot wait for SQL to work out `_GROWING`."""
    return bins.count or min(MAX_BINS, max(DEFAULT_BINS, math.ceil(math.cbrt(total) - 1e-9)))


def cut(
    steps: Steps,
    table: str,
    variables: Sequence[Variable],
    others: Sequence[str],
    weight: str = "1",
) -> str:
    """A step like `table`, with the variables that have bins holding their range's label."""
    binned = [variable for variable in variables if variable.bins]
    if not binned:
        return table
    cuts = _cuts(steps, table, binned, weight)
    columns = [f"{_label(steps, v)} AS {v.name}" if v.bins else v.name for v in variables]
    return steps.add(
        f"binned_{table}", f"SELECT {commas(others, columns)} FROM {table} CROSS JOIN {cuts}"
    )


def _cuts(steps: Steps, table: str, variables: Sequence[Variable], weight: str) -> str:
    """One row, with each variable's ranges in order.

    A value goes to the range that holds the middle of its run, so equal values stay together
    and a very common one does not swallow its neighbours.
    """
    dialect = steps.dialect
    numbered = dict(enumerate(variables))
    numbers = dialect.make_array(
        dialect.make_struct({"var": str(i), "number": f"CAST({v.name} AS DOUBLE)"})
        for i, v in numbered.items()
    )
    steps.add(
        f"{table}_numbers",
        "SELECT entry.var, entry.number, sum(weight) AS weight "
        f"FROM (SELECT {dialect.explode.format(numbers)} AS entry, {weight} AS weight "
        f"FROM {table}) "
        "WHERE NOT isnan(entry.number) AND entry.number IS NOT NULL "
        "GROUP BY entry.var, entry.number",
    )
    count = case(
        "var",
        {i: str(v.bins.count) for i, v in numbered.items() if v.bins and v.bins.count},
        _GROWING,
    )
    steps.add(
        f"{table}_ranges",
        "SELECT var, min(number) AS low, max(number) AS high FROM ("
        f"SELECT var, number, floor({count} * (sum(weight) OVER "
        "(PARTITION BY var ORDER BY number ASC ROWS UNBOUNDED PRECEDING) - weight / 2e0) / total) "
        f"AS bin FROM {table}_numbers "
        f"JOIN (SELECT var, sum(weight) AS total FROM {table}_numbers GROUP BY var) "
        "USING (var)) GROUP BY var, bin",
    )
    label = range_label("var", numbered)
    ranges = dialect.sorted_list.format(dialect.make_struct({"high": "high", "label": label}))
    steps.add(
        f"{table}_range_lists",
        f"SELECT var, {dialect.transform.format('ranges', 'r', 'r.high')} AS highs, "
        f"{dialect.transform.format('ranges', 'r', 'r.label')} AS labels "
        f"FROM (SELECT var, {ranges} AS ranges FROM {table}_ranges GROUP BY var)",
    )
    lists = (
        f"max({field}) FILTER (WHERE var = {i}) AS {v.name}_{field}"
        for i, v in numbered.items()
        for field in ("highs", "labels")
    )
    return steps.add(f"{table}_cuts", f"SELECT {commas(lists)} FROM {table}_range_lists")


def range_label(var: str, variables: Mapping[int, Variable]) -> str:
    """From `low` and `high`, printed in the type of the variable that `var` numbers."""
    of_type = defaultdict(list)
    for number, variable in variables.items():
        if variable.column.is_number:
            of_type[variable.column.type].append(number)

    def text(end: str) -> str:
        own_types = (
            f"CASE WHEN {one_of(var, numbers)} THEN CAST(TRY_CAST({end} AS {type_}) AS STRING) END"
            for type_, numbers in of_type.items()
        )
        return f"coalesce({commas(own_types, f'CAST({end} AS STRING)')})"

    low, high = text("low + 0"), text("high + 0")  # adding turns -0.0 into 0.0
    return f"CASE WHEN low = high THEN {low} ELSE {low} || ' to ' || {high} END"


def _label(steps: Steps, variable: Variable) -> str:
    """Finds the value's range by binary search."""
    dialect, name = steps.dialect, variable.name
    most = variable.bins.count if variable.bins and variable.bins.count else MAX_BINS
    strides = dialect.make_array(str(1 << power) for power in reversed(range(most.bit_length())))
    high = dialect.element.format(f"{name}_highs", "below + stride")
    advance = f"CASE WHEN {high} < CAST({name} AS DOUBLE) THEN below + stride ELSE below END"
    position = dialect.fold.format(strides, "below", "stride", advance, "0")
    label = dialect.element.format(f"{name}_labels", f"{position} + 1")
    nan = f"WHEN isnan({name}) THEN 'nan' " if variable.column.kind is Kind.FRACTION else ""
    return f"CASE {nan}WHEN {name} IS NOT NULL THEN {label} END"
