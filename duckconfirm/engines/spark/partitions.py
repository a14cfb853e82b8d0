"""All pairs on Spark: the kernel counts each partition's units, and Spark sums the counts."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.counting.confirm import counts_rows
from duckconfirm.counting.kernel.inputs import Resources
from duckconfirm.counting.plan import Column, Kind, Plan, Side, Variable
from duckconfirm.counting.records import add_records
from duckconfirm.counting.steps import Steps, commas, group_by
from duckconfirm.counting.units import add_event_ids
from duckconfirm.expansion.engine import Readable

if TYPE_CHECKING:
    from duckconfirm.engines.spark.session import Session

# What the kernel of one task may hold before it spills to the executor's disk.
_TASK_MEMORY = 4 << 30
_PAIR, _X_MARGIN, _Y_MARGIN, _TOTAL = range(4)


def count(session: Session, plan: Plan, source: Readable) -> dict[str, str]:
    """Queries for the steps that the kernel counts, or nothing where Spark's joins should."""
    identity = [*plan.keys, *plan.unit]
    if (
        counts_rows(plan)
        or plan.window
        or plan.stratum_names
        or plan.x.is_one_event
        or plan.y.is_one_event
        or not all(column.is_canonical and column.kind is not Kind.OTHER for column in identity)
    ):
        return {}
    # Analysed once, a sample or rand() keeps its seed wherever it is read.
    everything = session.frame(source.probe(f"SELECT * FROM {source.name}"))
    source.replace_by(f"SELECT * FROM {session.hold(everything)}")
    rows = session.frame(source.probe(_event_ids(plan))).repartition("unit")
    schema = commas(
        (f"{key.name} {key.type}" for key in plan.keys),
        "kind INT, x_id INT, y_id_list ARRAY<INT>, k_list ARRAY<BIGINT>",
    )
    partial_counts = rows.mapInArrow(partial(_count_partition, _plan_over_ids(plan)), schema)
    counts = session.hold(partial_counts.repartition("x_id"))

    def summed(kind: int, *columns: str) -> str:
        # Spark would push the filter and the choice of columns below the shuffle, and then, seeing
        # different shuffles, run the kernel for each. It moves nothing that names the partition.
        own = f"kind = if(spark_partition_id() < 0, hash(*), {kind})"
        entries = f"SELECT *, inline(arrays_zip(y_id_list, k_list)) AS (y_id, k) FROM {counts}"
        return (
            f"SELECT {commas(columns, 'sum(k) AS k')} FROM ({entries} WHERE {own})"
            f"{group_by(columns)}"
        )

    joint = f"{summed(_PAIR, 'x_id', 'y_id')} HAVING sum(k) >= {plan.least_count}"
    if plan.is_symmetric:
        mirrored = "array(struct(x_id, y_id, k), struct(y_id AS x_id, x_id AS y_id, k))"
        joint = f"SELECT inline({mirrored}) FROM ({joint})"
    y_margins = summed(_X_MARGIN if plan.is_symmetric else _Y_MARGIN, "x_id")
    return {
        "joint": joint,
        "x_margins": summed(_X_MARGIN, "x_id"),
        "y_margins": f"SELECT x_id AS y_id, k FROM ({y_margins})",
        "totals": summed(_TOTAL, *plan.key_names),
    }


def _event_ids(plan: Plan) -> str:
    steps = Steps(plan.dialect)
    add_records(steps, plan)
    ids = ["x_id"] if plan.is_symmetric else ["x_id", "y_id"]
    columns = commas(plan.key_names, f"{_unit(plan)} AS unit", ids)
    return steps.query(f"SELECT {columns} FROM {add_event_ids(steps, plan)}")


def _unit(plan: Plan) -> str:
    """A BIGINT, or text that tells the parts apart by their lengths."""
    if len(plan.unit) == 1 and plan.unit[0].kind is Kind.INTEGER:
        return f"CAST({plan.unit[0].name} AS BIGINT)"
    # A timestamp's text is the same for both hours when clocks go back.
    names = (
        f"unix_micros({part.name})" if part.type == "timestamp" else part.name for part in plan.unit
    )
    *first, last = (f"CAST({name} AS STRING)" for name in names)
    return f"concat_ws(':', {commas((f'length({text}), {text}' for text in first), last)})"


def _plan_over_ids(plan: Plan) -> Plan:
    def side(name: str, of_side: str) -> Side:
        ids = Column(f"{of_side}_id", "", "INT", Kind.INTEGER)
        return Side(name, (Variable(ids, "xy".index(of_side)),), is_list=False)

    y = side("y", "x" if plan.is_symmetric else "y")
    return Plan(plan.dialect, "", side("x", "x"), y, plan.keys, plan.unit, min_count=1)


def _count_partition(plan: Plan, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs on an executor. The driver never loads Numba."""
    from duckconfirm.counting.kernel.events import count_events
    from duckconfirm.counting.kernel.machine import Machine

    with Machine(Resources(1, _TASK_MEMORY, tempfile.gettempdir()), lambda _: None) as machine:
        steps = count_events(plan, batches, machine)
    if steps is None:
        return
    xs, ys, joint, totals = (
        steps[name].table for name in ("x_values", "y_values", "pair_sums", "totals")
    )
    ids = (ys if plan.is_symmetric else pa.concat_tables([ys, xs]))["value"]
    pairs = pa.table(
        {name: ids.take(joint[name]) for name in ("x_id", "y_id")} | {"k": joint["n11"]}
    )
    tables = {
        _PAIR: pairs.filter(pc.field("x_id") < pc.field("y_id")) if plan.is_symmetric else pairs,
        _X_MARGIN: pa.table({"x_id": xs["value"], "k": xs["k"]}),
        _Y_MARGIN: pa.table({"x_id": ys["value"], "k": ys["k"]}),
        _TOTAL: totals,
    }
    types = {key: totals[key].type for key in plan.key_names}
    types |= {"kind": pa.int32(), "x_id": pa.int32(), "y_id": pa.int32(), "k": pa.int64()}
    for kind, table in tables.items():
        given = dict(zip(table.column_names, table.columns, strict=True))
        given["kind"] = pa.array(np.full(len(table), kind))
        columns = {
            name: given.get(name, pa.nulls(len(table))).cast(to) for name, to in types.items()
        }
        # Spark shuffles a few long rows far more quickly than many short ones.
        by_x = pa.table(columns).group_by([*plan.key_names, "kind", "x_id"], use_threads=False)
        yield from by_x.aggregate([("y_id", "list"), ("k", "list")]).to_batches(1 << 12)
