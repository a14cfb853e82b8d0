"""Cuts numeric columns into quantile ranges with readable labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from duckconfirm.counting.quantiles import MAX_BINS, bin_count, bin_position
from duckconfirm.planner.columns import Bins, Kind, Variable
from duckconfirm.sqlgen.clauses import case, commas, one_of
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.symbols import Symbol
from duckconfirm.sqlgen.template import Step, step


def in_ranges(
    table: Step,
    variables: Sequence[Variable],
    others: Sequence[str],
    dialect: Dialect,
    *,
    is_weighted: bool = False,
) -> Step:
    """A step like `table`, with the variables that have bins holding their range's label."""
    binned = dict(enumerate(variable for variable in variables if variable.bins))
    if not binned:
        return table
    ranges = _ranges(table, binned, dialect, "weight" if is_weighted else "1")
    return step(
        f"{table.name}_in_ranges",
        """
        SELECT {others}, {variables}
        FROM {table}
        CROSS JOIN {cuts}
        """,
        others=[*others, *["weight"] * is_weighted],
        variables=[f"{_label(v, dialect)} AS {v.name}" if v.bins else v.name for v in variables],
        table=table,
        cuts=_cuts(table, ranges, binned, dialect),
    )


def _ranges(table: Step, variables: Mapping[int, Variable], dialect: Dialect, weight: str) -> Step:
    """The least and greatest number of each range of each variable."""
    entries = dialect.make_array(
        dialect.make_struct({"var": str(var), "number": f"CAST({v.name} AS DOUBLE)"})
        for var, v in variables.items()
    )
    numbers = step(
        f"{table.name}_numbers",
        """
        SELECT entry.var, entry.number, sum(weight) AS weight
        FROM (
          SELECT {each} AS entry, {weight} AS weight
          FROM {table}
        )
        WHERE NOT isnan(entry.number) AND entry.number IS NOT NULL
        GROUP BY entry.var, entry.number
        """,
        each=dialect.explode.format(entries),
        weight=weight,
        table=table,
    )
    total = Symbol("total")
    counts = {var: str(bin_count(v.bins or Bins(None), total)) for var, v in variables.items()}
    usual = max(set(counts.values()), key=lambda count: (len(count), count))
    count = case("var", {var: count for var, count in counts.items() if count != usual}, usual)
    so_far = "sum(weight) OVER (PARTITION BY var ORDER BY number ASC ROWS UNBOUNDED PRECEDING)"
    return step(
        f"{table.name}_ranges",
        """
        SELECT var, min(number) AS low, max(number) AS high
        FROM (
          SELECT var, number, floor({position}) AS bin
          FROM {numbers}
          JOIN (SELECT var, sum(weight) AS total FROM {numbers} GROUP BY var) USING (var)
        )
        GROUP BY var, bin
        """,
        position=str(bin_position(Symbol(count), Symbol(so_far), Symbol("weight"), total)),
        numbers=numbers,
    )


def _cuts(table: Step, ranges: Step, variables: Mapping[int, Variable], dialect: Dialect) -> Step:
    """One row, with the upper ends and the labels of each variable's ranges, in order."""
    each = dialect.make_struct({"high": "high", "label": range_label("var", variables)})
    return step(
        f"{table.name}_cuts",
        """
        SELECT {lists}
        FROM (
          SELECT var, {highs} AS highs, {labels} AS labels
          FROM (
            SELECT var, {in_order} AS ranges
            FROM {ranges}
            GROUP BY var
          )
        )
        """,
        # A FILTER would cost each aggregate a buffer as wide as all of them.
        lists=[
            f"max(CASE WHEN var = {var} THEN {field} END) AS {v.name}_{field}"
            for var, v in variables.items()
            for field in ("highs", "labels")
        ],
        highs=dialect.transform.format("ranges", "r", "r.high"),
        labels=dialect.transform.format("ranges", "r", "r.label"),
        in_order=dialect.sorted_list.format(each),
        ranges=ranges,
    )


def range_label(var: str, variables: Mapping[int, Variable]) -> str:
    """From `low` and `high`, printed in the type of the variable that `var` numbers."""
    of_type = defaultdict(list)
    for number, variable in variables.items():
        if variable.column.is_number:
            of_type[variable.column.sql_type].append(number)

    def text(end: str) -> str:
        own_types = (
            f"CASE WHEN {one_of(var, numbers)} THEN CAST(TRY_CAST({end} AS {type_}) AS STRING) END"
            for type_, numbers in of_type.items()
        )
        return f"coalesce({commas(own_types, f'CAST({end} AS STRING)')})"

    low, high = text("low + 0"), text("high + 0")  # adding turns -0.0 into 0.0
    return f"CASE WHEN low = high THEN {low} ELSE {low} || ' to ' || {high} END"


def _label(variable: Variable, dialect: Dialect) -> str:
    """Finds the value's range by binary search."""
    name = variable.name
    most = variable.bins.count if variable.bins and variable.bins.count else MAX_BINS
    strides = dialect.make_array(str(1 << power) for power in reversed(range(most.bit_length())))
    high = dialect.element.format(f"{name}_highs", "below + stride")
    advance = f"CASE WHEN {high} < CAST({name} AS DOUBLE) THEN below + stride ELSE below END"
    position = dialect.fold.format(strides, "below", "stride", advance, "0")
    label = dialect.element.format(f"{name}_labels", f"{position} + 1")
    nan = f"WHEN isnan({name}) THEN 'nan' " if variable.column.kind is Kind.FRACTION else ""
    return f"CASE {nan}WHEN {name} IS NOT NULL THEN {label} END"
