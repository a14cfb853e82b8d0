"""Peers for all pairs that work on the unit-by-event matrix: products, and the Rust miners.

The miners are called below their pandas layers, where they are quickest.
"""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from scipy import sparse

from benchmarks.arrays import codes
from benchmarks.harness import Unavailable
from benchmarks.pair_peers import Call, Question, top_lower_limits

_MOST_EVENTS_FOR_BLAS, _UNITS_IN_A_BLOCK = 5000, 4096
Pairs = tuple[Any, Any, Any]  # x, y and n11


def incidence(question: Question) -> tuple[Any, Any, Any]:
    """Sparse unit-by-event matrices for x and y, and each x column's number of units."""
    table = _read(question)
    units = codes(table["unit"])
    groups = table[question.group].to_numpy() if question.group else np.zeros(1, np.int32)
    matrices = []
    for column in dict.fromkeys([question.y, "event"]):
        events = codes(table[column])
        width = events.max() + 1
        columns = events + groups * width if question.group else events
        matrices.append(sparse.csr_array((np.ones(len(units), np.int32), (units, columns))))
        matrices[-1].data[:] = 1
    group_of_unit = np.zeros(units.max() + 1, np.int32)
    if question.group:
        group_of_unit[units] = groups
    return matrices[-1], matrices[0], np.repeat(np.bincount(group_of_unit), width)


def _read(question: Question) -> Any:
    dictionaries = ["event", question.y]
    return pq.read_table(question.path, columns=question.columns, read_dictionary=dictionaries)


def _by_product(question: Question, multiply: Callable[[Any, Any], Pairs]) -> Call:
    def run() -> list[float]:
        xs, ys, totals = incidence(question)
        x, y, n11 = multiply(xs, ys)
        kept = n11 >= question.min_count
        if question.is_symmetric:
            kept &= x != y
        x, y = x[kept], y[kept]
        x1 = np.bincount(xs.indices)
        y1 = x1 if xs is ys else np.bincount(ys.indices)
        return top_lower_limits(n11[kept], x1[x], y1[y], totals[x])

    return run


def _entries(matrix: Any) -> Pairs:
    matrix = matrix.tocoo()
    return matrix.row, matrix.col, matrix.data


def _both_ways(x: Any, y: Any, n11: Any) -> Pairs:
    return np.concatenate([x, y]), np.concatenate([y, x]), np.tile(n11, 2)


def _for_one_column(question: Question) -> None:
    if question.group or not question.is_symmetric:
        raise Unavailable("takes one column of events")


def scipy_sparse(question: Question) -> Call:
    return _by_product(question, lambda xs, ys: _entries(xs.T.tocsr() @ ys))


def sparse_dot_topn(question: Question) -> Call:
    from sparse_dot_topn import sp_matmul

    def multiply(xs: Any, ys: Any) -> Pairs:
        left, right = sparse.csr_matrix(xs.T), sparse.csr_matrix(ys)
        return _entries(sp_matmul(left, right, n_threads=os.cpu_count()))

    return _by_product(question, multiply)


def graphblas(question: Question) -> Call:
    import graphblas as gb

    def pattern(matrix: Any) -> Any:
        return gb.Matrix.from_csr(matrix.indptr, matrix.indices, 1, "INT32", ncols=matrix.shape[1])

    def multiply(xs: Any, ys: Any) -> Pairs:
        left = pattern(xs)
        product = left.T.mxm(left if xs is ys else pattern(ys), gb.semiring.plus_pair["INT32"])
        return tuple(product.new().to_coo(sort=False))

    return _by_product(question, multiply)


def blas(question: Question) -> Call:
    """A dense product in float32, a block of units at a time. It needs no sparse matrix."""
    _for_one_column(question)

    def run() -> list[float]:
        table = _read(question)
        units, events = codes(table["unit"]), codes(table["event"])
        n, width = int(units.max()) + 1, int(events.max()) + 1
        if width > _MOST_EVENTS_FOR_BLAS:
            raise Unavailable("too many events")
        held, both = np.zeros((n, width), np.bool_), np.zeros((width, width))
        held[units, events] = True
        for start in range(0, n, _UNITS_IN_A_BLOCK):
            block = held[start : start + _UNITS_IN_A_BLOCK].astype(np.float32)
            both += block.T @ block
        x, y = np.nonzero((both >= question.min_count) & ~np.eye(width, dtype=bool))
        return top_lower_limits(both[x, y], both[x, x], both[y, y], n)

    return run


def rusket(question: Question) -> Call:
    from rusket._rusket import eclat_from_csr

    _for_one_column(question)

    def mine(held: Any, _: Any) -> Pairs:
        rows = (part.astype(np.int32, copy=False) for part in (held.indptr, held.indices))
        counts, offsets, items = eclat_from_csr(*rows, held.shape[1], question.min_count, 2)
        pairs = np.flatnonzero(np.diff(offsets) == 2)
        return _both_ways(items[offsets[pairs]], items[offsets[pairs] + 1], counts[pairs])

    return _by_product(question, mine)


def fastapriori(question: Question) -> Call:
    from fastapriori._fastapriori_rs import rust_compute_pairs

    _for_one_column(question)

    def run() -> list[float]:
        table = _read(question)
        is_whole = table["unit"].type == "int64"
        units = table["unit"].to_numpy() if is_whole else codes(table["unit"]).astype(np.int64)
        events = codes(table["event"])
        # It takes a share of the units, which are at most the highest id and one.
        share = (question.min_count - 0.5) / (units.max() + 1)
        found = rust_compute_pairs(units, events, int(events.max()) + 1, share)
        kept, n = found["instances"] >= question.min_count, found["n_transactions"]
        n11, confidence, lift = (found[name][kept] for name in ("instances", "confidence", "lift"))
        return top_lower_limits(n11, np.rint(n11 / confidence), np.rint(n * confidence / lift), n)

    return run


def mlxtend(question: Question) -> Call:
    import pandas as pd
    from mlxtend.frequent_patterns import fpgrowth

    def mine(held: Any, _: Any) -> Pairs:
        frame, n = pd.DataFrame.sparse.from_spmatrix(held.astype(bool)), held.shape[0]
        sets = fpgrowth(frame, min_support=(question.min_count - 0.5) / n, max_len=2)
        pairs = sets[sets["itemsets"].map(len) == 2]
        x, y = np.array([tuple(pair) for pair in pairs["itemsets"]]).T
        return _both_ways(x, y, np.rint(pairs["support"] * n))

    return _by_product(question, mine)
