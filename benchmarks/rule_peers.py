"""Other ways to get the 100 rules of highest lift from a Parquet file, each in its best form.

Each returns those lifts, highest first. None tests its rules, which RULES does by default.
"""

from itertools import combinations, pairwise
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from benchmarks.arrays import codes as codes_of
from benchmarks.arrays import top
from benchmarks.rule_data import RuleLog, WideTable


def _incidence(log: RuleLog) -> Any:
    table = pq.read_table(log.path, read_dictionary=["event"])
    ones = np.ones(len(table), np.bool_)
    return sparse.csr_array((ones, (codes_of(table["unit"]), codes_of(table["event"]))))


def pyfim(log: RuleLog, max_size: int) -> list[float]:
    import fim

    matrix = _incidence(log)
    events = matrix.indices.tolist()
    baskets = [events[start:end] for start, end in pairwise(matrix.indptr.tolist())]
    # Mode `o` takes the support of the whole rule, and not of its premise.
    options = {"supp": -log.min_count, "conf": 0, "zmin": 2, "zmax": max_size + 1, "mode": "o"}
    return top([rule[2] for rule in fim.eclat(baskets, target="r", report="l", **options)])


def rusket(log: RuleLog, max_size: int) -> list[float]:
    """Its Rust miner finds the itemsets, and NumPy makes their rules."""
    from rusket._rusket import eclat_from_csr

    matrix = _incidence(log)
    (units, events), rows = matrix.shape, (matrix.indptr, matrix.indices)
    rows = tuple(part.astype(np.int32) for part in rows)
    found = eclat_from_csr(*rows, events, log.min_count, max_size + 1)
    counts, offsets, items = (np.asarray(part).astype(np.int64) for part in found)
    support, sizes = np.bincount(matrix.indices), np.diff(offsets)
    lifts, keys, known = [], np.arange(events), support
    for size in range(2, max_size + 2):
        own = np.flatnonzero(sizes == size)
        sets = np.sort(items[offsets[own, None] + np.arange(size)])
        powers = events ** np.arange(size)
        for place in range(size):
            premise = np.delete(sets, place, axis=1) @ powers[:-1]
            x1 = known[np.searchsorted(keys, premise)]
            lifts.append(counts[own] * units / (x1 * support[sets[:, place]]))
        order = np.argsort(sets @ powers)
        keys, known = (sets @ powers)[order], counts[own][order]
    return top(np.concatenate(lifts))


def numpy_bincount(wide: WideTable, max_size: int) -> list[float]:
    table = pq.read_table(wide.path, read_dictionary=wide.columns)
    codes = [codes_of(table[name]).astype(np.intp) for name in wide.columns]
    values, lifts = [int(column.max()) + 1 for column in codes], []
    failed = table["failed"].to_numpy()
    base = failed.mean()

    def extend(cell: Any, cells: int, first: int, size: int) -> None:
        for at in range(first, len(codes)):
            own = cell + cells * codes[at]
            counts = np.bincount(own, minlength=cells * values[at]).reshape(-1, 2)
            counts = counts[counts[:, 1] >= wide.min_count]
            lifts.append(counts[:, 1] / counts.sum(axis=1) / base)
            if size < max_size:
                extend(own, cells * values[at], at + 1, size + 1)

    extend(failed.astype(np.intp), 2, 0, 1)
    return top(np.concatenate(lifts))


def group_by(wide: WideTable, max_size: int) -> list[float]:
    """A GROUP BY for each set of columns, over small integer codes."""
    with duckdb.connect() as con:
        con.execute("SET enable_progress_bar = false")
        table = pq.read_table(wide.path, read_dictionary=wide.columns)
        codes = {name: codes_of(table[name]).astype(np.uint8) for name in wide.columns}
        con.register("codes", pa.table(codes | {"failed": table["failed"]}))
        con.execute("CREATE TABLE t AS FROM codes")
        base, lifts = pc.mean(table["failed"]).as_py(), []
        for size in range(1, max_size + 1):
            for columns in combinations(wide.columns, size):
                lifts += con.execute(
                    f"SELECT count_if(failed) / count(*) / {base} FROM t "
                    f"GROUP BY {', '.join(columns)} HAVING count_if(failed) >= {wide.min_count}"
                ).fetchall()
    return top([lift for (lift,) in lifts])
