"""RULES, and CONFOUNDERS for every pair, on Spark.

Spark reads, filters and cuts the rows in parallel. One task then searches them all, so that the
result, and any raising of min_count, do not depend on how they were partitioned.
"""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa

from duckconfirm.binder.source import Source
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.sql import searches
from duckconfirm.counting.sql.population import records, same_unit, units
from duckconfirm.counting.sql.quantile_bins import as_number
from duckconfirm.counting.sql.variables import canonical, value_of
from duckconfirm.engines.spark.partitions import TASK_MEMORY, unit_identity
from duckconfirm.engines.spark.session import Session
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Kind
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import RulePlan, SearchPlan, is_for_kernel
from duckconfirm.planner.strategy import Cost, Counts, Strategy
from duckconfirm.sqlgen.clauses import commas, of
from duckconfirm.sqlgen.template import Sql, revealed, sql, step

_ROWS_IN_A_BATCH = 1 << 14


def _count(plan: Plan, source: Source[Session]) -> Counts:
    from pyspark.sql.pandas.types import to_arrow_schema

    assert isinstance(plan, SearchPlan)
    session, schemas = source.engine, searches.schemas(plan)
    alone = (side.only.column for side in (plan.x, plan.y) if not side.is_list)
    for column in (*plan.keys, *plan.unit, *alone):
        if column.kind is Kind.OTHER or not (column.is_canonical or column.kind is Kind.FRACTION):
            raise Error(
                f"On Spark, {plan.question.value.upper()} cannot take {column.label}, whose type "
                f"is {column.type}. Cast it to plain text."
            )
    source.hold()
    # Each row of the output belongs to one table, and is NULL in the columns of the others.
    structs = {
        name: revealed(f"STRUCT<{commas(f'{c}: {type_}' for c, type_ in columns.items())}>")
        for name, columns in schemas.items()
    }
    nulls = commas(f"CAST(NULL AS {type_}) AS {name}" for name, type_ in structs.items())
    schema = session.frame(f"SELECT {nulls}").schema
    own = plan.of_events
    rows = session.frame(source.statement(_rows(own))).repartition(1)
    found = rows.mapInArrow(partial(_search, own, to_arrow_schema(schema)), schema)
    # Several steps read it, and the search must run once.
    held = session.keep(found.localCheckpoint(eager=False))
    tables = {
        name: step(
            f"found_{name}", "SELECT {t}.* FROM {held} WHERE {t} IS NOT NULL", t=name, held=held
        )
        for name in schemas
    }
    return searches.counts(plan, tables)


SEARCH: Strategy[Source[Session]] = Strategy(
    "kernel_search", is_for_kernel, lambda plan: Cost(1), _count, is_compiled=True
)


def _label(column: Column) -> str:
    """The kernel takes integers, times and text."""
    is_fraction = column.kind is Kind.FRACTION
    return f"CAST({canonical(column)} AS STRING)" if is_fraction else column.name


def _rows(plan: SearchPlan) -> Sql:
    dialect, rows = plan.dialect, records(plan)
    cuts = plan.search.cuts if isinstance(plan, RulePlan) else {}
    values = {}
    for side in (plan.x, plan.y):
        for v in side.variables:
            is_plain = not (side.is_list or v.bins or v.is_condition)
            value = _label(v.column) if is_plain else value_of(v, side, dialect)
            values[v.name] = as_number(v.column, dialect) if v.name in cuts else value
    strata = [stratum.name for stratum in plan.strata]
    table = sql("{rows}", rows=rows)
    if plan.unit and strata:
        table = sql(
            "(SELECT {own}, {strata} FROM {rows} r JOIN {units} u ON {same_unit})",
            own=of("r", [*plan.unit_names, *values]),
            strata=of("u", strata),
            rows=rows,
            units=units(plan, rows),
            same_unit=same_unit(plan, "r", "u"),
        )
    return sql(
        "SELECT {unit}, {keys}, {stratum}, {weight}, {values} FROM {table}",
        unit=f"{unit_identity(plan)} AS unit" if plan.unit else "",
        keys=[f"{_label(key)} AS {key.name}" for key in plan.keys],
        stratum=f"to_json(struct({commas(strata)})) AS stratum" if strata else "",
        weight="weight" if plan.weight else "",
        values=[f"{value} AS {name}" for name, value in values.items()],
        table=table,
    )


def _search(
    plan: SearchPlan, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Runs on an executor. The driver never loads Numba."""
    from duckconfirm.counting.kernel.runtime.workers import Workers
    from duckconfirm.counting.kernel.searches import search

    resources = Resources(1, TASK_MEMORY, tempfile.gettempdir())
    with Workers(resources, lambda _: None) as workers:
        found = search(plan, batches, workers)
    for name, table in found.items():
        fields = list(schema.field(name).type)
        typed = table.select([field.name for field in fields]).cast(pa.schema(fields))
        for batch in typed.to_batches(_ROWS_IN_A_BATCH):
            columns = [
                batch.to_struct_array() if field.name == name else pa.nulls(len(batch), field.type)
                for field in schema
            ]
            yield pa.record_batch(columns, schema=schema)
