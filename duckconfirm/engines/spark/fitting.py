"""Fits models on Spark. Each partition's rows are reduced to sums, and only those are collected."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from duckconfirm.fitting.request import Estimate, Request
from duckconfirm.fitting.risk_ratio import adjusted_risk_ratios
from duckconfirm.fitting.rows import Sums, total


@dataclass(frozen=True)
class _Rows:
    frame: Any
    cached: list[Any]  # every frame that is to be released afterwards

    def summed(self, function: Callable[[pa.RecordBatch, Any], Sums], state: Any) -> Sums:
        def of_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            sums = total(function(batch, state) for batch in batches if len(batch))
            yield pa.record_batch({"sums": [pickle.dumps(sums)]})

        parts = self.frame.mapInArrow(of_partition, "sums BINARY").collect()
        return total(pickle.loads(part.sums) for part in parts)

    def sample(self, share: float) -> _Rows:
        self.cached.append(self.frame.sample(fraction=min(1.0, share), seed=0).cache())
        return _Rows(self.cached[-1], self.cached)


def fit(frame: Any, requests: Mapping[int, Request]) -> dict[int, list[Estimate]]:
    cached = [frame.cache()]
    try:
        return {
            group: adjusted_risk_ratios(
                _Rows(frame.where(f"grp = {group}") if "grp" in frame.columns else frame, cached),
                request,
            )
            for group, request in requests.items()
        }
    finally:
        for each in cached:
            each.unpersist()


def with_columns(
    frame: Any,
    inputs: Sequence[str],
    function: Callable[..., Mapping[str, Any]],
    names: Sequence[str],
) -> Any:
    def extended(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            found = function(*(np.asarray(batch[name], np.float64) for name in inputs))
            for name in names:
                batch = batch.append_column(name, pa.array(found[name], mask=np.isnan(found[name])))
            yield batch

    schema = frame.selectExpr("*", *(f"CAST(NULL AS DOUBLE) AS {name}" for name in names)).schema
    return frame.mapInArrow(extended, schema)
