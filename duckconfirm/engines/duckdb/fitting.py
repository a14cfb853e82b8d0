"""Brings DuckDB's rows to the code that fits models and priors, and its answers back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.engines.duckdb.batches import plain_batches
from duckconfirm.fitting.request import Estimate, Request
from duckconfirm.fitting.risk_ratio import adjusted_risk_ratios
from duckconfirm.fitting.rows import BATCH_ROWS, LocalRows

Read = Callable[[], Iterable[pa.RecordBatch]]


def fit(
    relation: Callable[[], duckdb.DuckDBPyRelation],
    requests: Mapping[int, Request],
    resources: Resources,
) -> dict[int, list[Estimate]]:
    def read() -> Iterator[pa.RecordBatch]:
        with relation().to_arrow_reader(BATCH_ROWS) as stream:
            yield from plain_batches(stream)

    everyone, found = _held_if_small(read, resources.memory // 3), {}
    for group, request in requests.items():
        own = everyone
        if len(requests) > 1:
            own = _held_if_small(partial(_of_group, everyone, group), resources.memory // 6)
        elif "grp" in relation().columns:
            own = partial(_of_group, everyone, group)
        found[group] = adjusted_risk_ratios(LocalRows(own, resources.threads), request)
    return found


def _of_group(read: Read, group: int) -> Iterator[pa.RecordBatch]:
    return (batch.filter(pc.field("grp") == group) for batch in read())


def _held_if_small(read: Read, most_bytes: int) -> Read:
    """A fit takes several passes. Rows that do not fit in memory are read again for each."""
    batches, size = [], 0
    for batch in read():
        batches.append(batch)
        if (size := size + batch.nbytes) > most_bytes:
            return read
    return lambda: filter(len, batches)


def computed(
    inputs: duckdb.DuckDBPyRelation, function: Callable[..., Mapping[str, Any]]
) -> pa.Table:
    """`place`, which is the first input, and the function of the others. NaN stands for NULL."""
    rows, *columns = inputs.to_arrow_table().columns
    found = function(*(np.asarray(column, np.float64) for column in columns))
    arrays = {name: pa.array(values, mask=np.isnan(values)) for name, values in found.items()}
    return pa.table({"place": rows, **arrays})
