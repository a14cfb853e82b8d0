"""Cuts numeric columns into quantile ranges with readable labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from duckconfirm.counting.quantiles import MAX_BINS, bin_count, bin_position, is_cut
from duckconfirm.counting.sql.variables import canonical
from duckconfirm.planner.columns import Bins, Column, Kind, Variable
from duckconfirm.sqlgen.clauses import one_of
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.symbols import Symbol, double
from duckconfirm.sqlgen.template import Step, step


def as_number(column: Column, dialect: Dialect) -> str:
    """A quantity as the DOUBLE by which it is cut: a time is its microseconds since 1970."""
    is_time = column.kind is Kind.TIME
    value = dialect.microseconds.format(column.elapsed(dialect)) if is_time else column.name
    return f"CAST({value} AS DOUBLE)"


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
    numbers = _numbers(table, binned, dialect, "weight" if is_weighted else "1")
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
        cuts=_cuts(table, _ranges(table, numbers, binned), binned, dialect),
    )


def _numbers(table: Step, variables: Mapping[int, Variable], dialect: Dialect, weight: str) -> Step:
    """Each variable's distinct numbers, and the weight of those who hold each."""
    entries = dialect.make_array(
        dialect.make_struct({"var": str(var), "number": as_number(v.column, dialect)})
        for var, v in variables.items()
    )
    return step(
        f"{table.name}_numbers",
        """
        SELECT entry.var, entry.number, sum(weight) AS weight
        FROM (
          SELECT {each} AS entry, {weight} AS weight
          FROM {table}
        )
        WHERE entry.number IS NOT NULL
        GROUP BY entry.var, entry.number
        """,
        each=dialect.explode.format(entries),
        weight=weight,
        table=table,
    )


def _by_var(values: Mapping[int, str]) -> str:
    """Each variable's own SQL, written once for all that share it."""
    sharing = defaultdict(list)
    for var, value in values.items():
        sharing[value].append(var)
    *others, last = sharing
    branches = " ".join(f"WHEN {one_of('var', sharing[value])} THEN {value}" for value in others)
    return f"CASE {branches} ELSE {last} END" if others else last


def _bin(bins: Bins) -> str:
    if bins.cuts:
        rising = (f"WHEN number < {double(cut)} THEN {at}" for at, cut in enumerate(bins.cuts))
        return f"CASE {' '.join(rising)} ELSE {len(bins.cuts)} END"
    weight_so_far, weight, total = map(Symbol, ("weight_so_far", "weight", "total"))
    return f"floor({bin_position(bin_count(bins, total), weight_so_far, weight, total)})"


def _ranges(table: Step, numbers: Step, variables: Mapping[int, Variable]) -> Step:
    """The least and greatest number of each range. A variable whose rule fails has none."""
    bins = {var: v.bins for var, v in variables.items() if v.bins}
    holds = _by_var({var: is_cut(b.rule) if b.rule else "true" for var, b in bins.items()})
    return step(
        f"{table.name}_ranges",
        """
        SELECT var, min(number) AS low, max(number) AS high
        FROM (
          SELECT *,
            sum(weight) OVER (PARTITION BY var ORDER BY number ASC ROWS UNBOUNDED PRECEDING)
              AS weight_so_far
          FROM {numbers}
          JOIN (
            SELECT var, sum(weight) AS total
            FROM {numbers}
            GROUP BY var
            HAVING {holds}
          ) USING (var)
        )
        GROUP BY var, {bin}
        """,
        numbers=numbers,
        holds="" if holds == "true" else holds,
        bin=_by_var({var: _bin(own) for var, own in bins.items()}),
    )


def _cuts(table: Step, ranges: Step, variables: Mapping[int, Variable], dialect: Dialect) -> Step:
    """One row, with the upper ends and the labels of each variable's ranges, in order."""
    each = dialect.make_struct({"high": "high", "label": range_label(variables, dialect)})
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


def range_label(variables: Mapping[int, Variable], dialect: Dialect) -> str:
    """From `low` and `high`, printed in the type of the variable that `var` numbers."""

    def printed(end: str, column: Column) -> str:
        number = f"{end} + 0"  # adding turns -0.0 into 0.0
        if column.kind is Kind.TIME:
            is_zoned = column.type.upper() == dialect.zoned_time
            restore = dialect.zoned_from_microseconds if is_zoned else dialect.from_microseconds
            time = restore.format(f"CAST({end} AS BIGINT)")
            return f"CAST(CAST({time} AS {column.sql_type}) AS STRING)"
        as_double = f"CAST({number} AS STRING)"
        if not column.is_number or column.type.upper() == "DOUBLE":
            return as_double
        return f"coalesce(CAST(TRY_CAST({number} AS {column.sql_type}) AS STRING), {as_double})"

    low, high = (
        _by_var({var: printed(end, v.column) for var, v in variables.items()})
        for end in ("low", "high")
    )
    return f"CASE WHEN low = high THEN {low} ELSE {low} || ' to ' || {high} END"


def _label(variable: Variable, dialect: Dialect) -> str:
    """Finds the value's range by binary search."""
    name, number = variable.name, as_number(variable.column, dialect)
    bins = variable.bins or Bins()
    powers = range((bins.count or MAX_BINS).bit_length())
    strides = dialect.make_array(str(1 << power) for power in reversed(powers))
    high = dialect.element.format(f"{name}_highs", "below + stride")
    advance = f"CASE WHEN {high} < {number} THEN below + stride ELSE below END"
    position = dialect.fold.format(strides, "below", "stride", advance, "0")
    label = dialect.element.format(f"{name}_labels", f"{position} + 1")
    uncut = f"WHEN {name}_highs IS NULL THEN CAST({canonical(variable.column)} AS STRING) "
    return f"CASE {uncut * bool(bins.rule)}WHEN {number} IS NOT NULL THEN {label} END"
