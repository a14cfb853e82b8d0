"""All pairs on Spark: the kernel counts each partition's units, and Spark sums the counts."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckconfirm.binder.source import Source
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.sql.cooccurrence import event_ids
from duckconfirm.counting.sql.margins import Margins, counts_from_margins
from duckconfirm.counting.sql.population import records
from duckconfirm.engines.spark.session import Session
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Cost, Counts, FallBack, Strategy
from duckconfirm.sqlgen.clauses import commas
from duckconfirm.sqlgen.template import Step, sql, step

# What the kernel of one task may hold before it spills to the executor's disk.
TASK_MEMORY = 4 << 30
_PAIR, _X_MARGIN, _Y_MARGIN, _TOTAL = range(4)


def _supports(plan: Plan) -> bool:
    is_one_against_all = plan.x.is_one_event or plan.y.is_one_event
    identity = [*plan.keys, *plan.unit]
    return (
        plan.is_incidence
        and not (plan.stratum_names or is_one_against_all)
        and all(column.is_canonical and column.kind is not Kind.OTHER for column in identity)
    )


def _count(plan: Plan, source: Source[Session]) -> Counts:
    session = source.engine
    source.hold()
    events, ids = event_ids(plan, records(plan))
    query = sql(
        "SELECT {keys}, {unit} AS unit, {ids} FROM {rows}",
        keys=plan.key_names,
        unit=unit_identity(plan),
        ids=["x_id"] if plan.is_symmetric else ["x_id", "y_id"],
        rows=ids,
    )
    rows = session.frame(source.statement(query)).repartition("unit")
    schema = commas(
        (f"{key.name} {key.type}" for key in plan.keys),
        "kind INT, x_id INT, y_id_list ARRAY<INT>, k_list ARRAY<BIGINT>",
    )
    partial_counts = rows.mapInArrow(partial(_count_partition, _plan_over_ids(plan)), schema)
    counts = session.keep(partial_counts.repartition("x_id"))

    def summed(name: str, kind: int, *columns: str, having: str = "") -> Step:
        # Spark would push the filter and the choice of columns below the shuffle, and then, seeing
        # different shuffles, run the kernel for each. It moves nothing that names the partition.
        return step(
            name,
            """
            SELECT {columns}, sum(k) AS k
            FROM (
              SELECT *, inline(arrays_zip(y_id_list, k_list)) AS (y_id, k)
              FROM {counts}
              WHERE kind = if(spark_partition_id() < 0, hash(*), {kind})
            )
            GROUP BY {grouped}
            HAVING {having}
            """,
            columns=columns,
            counts=counts,
            kind=str(kind),
            grouped=[column.split()[0] for column in columns],
            having=having,
        )

    totals, x = summed("totals", _TOTAL, *plan.key_names), summed("x_margins", _X_MARGIN, "x_id")
    pairs = summed("common_pairs", _PAIR, "x_id", "y_id", having=f"sum(k) >= {plan.min_count}")
    if plan.is_symmetric:
        return counts_from_margins(plan, events, Margins.mirrored(plan, totals, x, pairs))
    y = summed("y_margins", _Y_MARGIN, "x_id AS y_id")
    return counts_from_margins(plan, events, Margins(totals, x, y, pairs))


PARTITIONS = Strategy(
    "kernel_partitions", _supports, lambda plan: Cost(1), _count, is_compiled=True
)


def unit_identity(plan: Plan) -> str:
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
    return replace(
        plan, x=side("x", "x"), y=y, asked_min_count=1, min_support=None, pooling=None, top_k=None
    )


def _count_partition(plan: Plan, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs on an executor. The driver never loads Numba."""
    from duckconfirm.counting.kernel import cooccurrence
    from duckconfirm.counting.kernel.runtime.workers import Workers

    try:
        with Workers(Resources(1, TASK_MEMORY, tempfile.gettempdir()), lambda _: None) as workers:
            counts = cooccurrence.count(plan, batches, workers)
    except FallBack:  # too late for another strategy
        raise Error(
            "One partition's pairs do not fit in memory. Raise spark.sql.shuffle.partitions, "
            "raise `min_count`, or leave outsized units out in WHERE."
        ) from None
    if counts is None:
        return
    xs, ys, joint, totals = counts.x_events, counts.y_events, counts.pairs, counts.groups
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
