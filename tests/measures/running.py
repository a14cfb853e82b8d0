"""Runs many measures over many tables in one query, and compares the results."""

import math
from functools import cache
from itertools import product

import pyarrow as pa

import duckconfirm
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import Scope

SMALL_TABLES = tuple(product(range(7), repeat=4))


def names_in(scope):
    return [measure.name for measure in BUILT_IN if measure.scope is scope]


PAIR_NAMES = names_in(Scope.PAIR)
NUMERIC_NAMES = [name for name in PAIR_NAMES if BUILT_IN[name].type == "DOUBLE"]


@cache
def connection(ieee=True):
    """Shared, so that each macro is created once. Tests must leave nothing in it."""
    con = duckconfirm.connect()
    con.execute(f"SET ieee_floating_point_ops = {ieee}")
    return con


def row(query, ieee=True):
    (only,) = connection(ieee).sql(query).fetchall()
    return only


def columns(relation):
    return relation.to_arrow_table().to_pydict()


def evaluate(names, tables, ieee=True):
    """For each name, its scalar form's result on each table of four or eight counts."""
    counts = pa.table({f"c{i}": cell for i, cell in enumerate(zip(*tables, strict=True))})
    calls = (f'"{name}"({", ".join(counts.column_names)}) AS "{name}"' for name in names)
    return columns(connection(ieee).sql(f"SELECT {', '.join(calls)} FROM counts"))


def agrees(got, expected, relative=1e-9, absolute=0.0):
    if got is None or expected is None or isinstance(expected, bool | str):
        return got == expected
    return math.isclose(got, float(expected), rel_tol=relative, abs_tol=absolute)


def disagreements(tables, got, expected, **tolerance):
    """The first few (table, got, expected) that differ."""
    results = zip(tables, got, expected, strict=True)
    return [result for result in results if not agrees(*result[1:], **tolerance)][:3]
