"""What a measure returns for tables with empty cells, found by running it."""

from collections import defaultdict
from functools import cache
from itertools import product

import duckdb

from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import CELLS, Measure, Scope
from duckconfirm.render.formula import Template, hole
from duckconfirm.render.formulas import Formulas
from duckconfirm.sqlgen.dialects import DUCKDB

_EMPTY_CELL = {cell: (cell,) for cell in CELLS}
_EMPTY_MARGIN = {
    "x1": ("n11", "n10"),
    "x0": ("n01", "n00"),
    "y1": ("n11", "n01"),
    "y0": ("n10", "n00"),
}
# Far enough apart that a value which depends on the other cells cannot come out the same.
_OTHER_COUNTS = (1, 2, 7, 1000)


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    return duckdb.connect()


def fixed_values(measure: Measure) -> dict[str, str]:
    """Each cell or margin that settles the measure's value by being empty, with that value.

    >>> fixed_values(BUILT_IN["rr"])
    {'n11': '0', 'n01': 'inf'}
    """
    if measure.scope is not Scope.PAIR or measure.type != "DOUBLE":
        return {}
    formulas = Formulas(BUILT_IN.plus(measure), DUCKDB)
    if formulas.python_measures([measure.name]):
        return {}
    # An empty margin always gives the neutral value, where there is one.
    cases = _EMPTY_CELL | (_EMPTY_MARGIN if measure.neutral is None else {})
    tables = (
        str((case, *table))
        for case, empty in cases.items()
        for table in product(*([0] if cell in empty else _OTHER_COUNTS for cell in CELLS))
    )
    value = formulas.expression(
        Template(hole(measure.name)), {cell: f"CAST({cell} AS DOUBLE)" for cell in CELLS}
    )
    query = f"SELECT empty, {value} FROM (VALUES {', '.join(tables)}) t(empty, {', '.join(CELLS)})"
    seen = defaultdict(set)
    for case, result in _engine().cursor().sql(query).fetchall():
        seen[case].add("NULL" if result is None else f"{result + 0.0:.9g}")
    return {case: seen[case].pop() for case in cases if len(seen[case]) == 1}
