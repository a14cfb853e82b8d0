"""Runs RULES and CONFOUNDERS on a few rows."""

import numpy as np
import pyarrow as pa

import duckconfirm
from duckconfirm.measures.record import CELLS


def rows_of(query, table=None, **config):
    """`table` is known to the query as `t`."""
    with duckconfirm.connect(config=config) as con:
        if table is not None:
            con.register("t", pa.Table.from_pylist(table) if isinstance(table, list) else table)
        return con.sql(query).to_arrow_table().to_pylist()


def rules(query, table=None, **config):
    """In order, by (premise, y), or by (key, premise, y) if there are groups."""
    rows = rows_of(query, table, **config)
    found = {
        (*[row["key"] for _ in {"key"} & row.keys()], frozenset(row["x_events"]), row["y"]): row
        for row in rows
    }
    assert len(found) == len(rows)
    return found


def cells(row):
    return [row[cell] for cell in CELLS]


def log_of(matrix):
    """The rows (unit, event) of a matrix of units by events."""
    unit, event = np.nonzero(matrix)
    return pa.table({"unit": unit.copy(), "event": event.copy()})
