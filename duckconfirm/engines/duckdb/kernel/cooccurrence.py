"""All pairs over units, or over their moments, by the kernel's product of the incidence matrix."""

from dataclasses import replace
from functools import partial

from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.events import Events
from duckconfirm.counting.sql.margins import Margins, counts_from_margins
from duckconfirm.counting.sql.moments import finite_time
from duckconfirm.counting.sql.pairs import described_pairs, family, pair_counts
from duckconfirm.counting.sql.population import records, same_unit, units
from duckconfirm.counting.sql.variables import value_of
from duckconfirm.engines.duckdb.kernel.labels import (
    as_counted,
    can_label,
    fits_int64,
    identity,
    label,
    labelled,
    restored,
    restored_value,
)
from duckconfirm.engines.duckdb.kernel.scan import scan, step_over
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.planner.columns import Kind
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.template import Sql, sql


def supports_units(plan: Plan) -> bool:
    leaves_events_out = plan.activity is not None and plan.activity.left_out is not None
    pools_unseen_pairs = bool(plan.stratum_names) and plan.min_count == 0
    return plan.is_incidence and can_label(plan) and not (leaves_events_out or pools_unseen_pairs)


def supports_moments(plan: Plan) -> bool:
    if not isinstance(window := plan.population, Moments):
        return False
    time = window.time
    is_whole = fits_int64(time) and window.width.is_integer()
    has_exact_ticks = time.kind is Kind.TIME or is_whole or time.type == "DOUBLE"
    is_one_column = plan.is_symmetric and not plan.x.is_list and not plan.x.only.is_condition
    is_plain = not plan.stratum_names and plan.min_count > 0
    return has_exact_ticks and is_one_column and is_plain and can_label(plan)


def count(plan: Plan, source: Source[Session]) -> Counts:
    from duckconfirm.counting.kernel import cooccurrence

    counter = partial(cooccurrence.count, plan)
    counted = scan(source, rows_of_units(plan), counter, plan.variables, unit=plan.unit)
    keys = list(map(restored, plan.keys))
    totals = step_over(counted.groups, "totals", [keys, "k"], source)
    x, y = (
        step_over(
            table,
            f"{side.name}_values",
            [keys, "var", restored_value(side, "value"), "id"],
            source,
        )
        for side, table in ((plan.x, counted.x_events), (plan.y, counted.y_events))
    )
    events = Events.among(plan, x, y, totals, have_ids=True)
    if plan.min_count:
        tables = described_pairs(plan, events, step_over(counted.pairs, "pair_sums", "*", source))
        return pair_counts(plan, tables, family(plan, events), is_top_k=plan.top_k is not None)
    margins = Margins(  # from which SQL adds the pairs that never occur
        totals,
        step_over(counted.x_events, "x_margins", "id AS x_id, k", source),
        step_over(counted.y_events, "y_margins", "id AS y_id, k", source),
        step_over(counted.pairs, "joint", "x_id, y_id, CAST(n11 AS BIGINT) AS k", source),
    )
    return counts_from_margins(plan, events, margins)


def rows_of_units(plan: Plan) -> Sql:
    """The unit, keys, stratum, each variable's value and, in time order, the time and deadline."""
    rows = records(plan)
    columns = [labelled(key, f"r.{key.name}") for key in plan.keys]
    needs_units = plan.versus is not None or any(stratum.bins for stratum in plan.strata)
    if plan.strata:
        strata = [as_counted(stratum) for stratum in plan.strata]
        columns.append(f"{identity(strata, 'u' if needs_units else 'r')} AS stratum")
    columns += ["u.is_reference"] * (plan.versus is not None)
    values = {
        v.name: label(as_counted(v, side), value_of(v, side, plan.dialect, f"r.{v.name}"))
        for side in (plan.x, plan.y)
        for v in side.variables
    }
    if isinstance(window := plan.population, Moments):
        time = finite_time(plan, window)
        values = {name: f"CASE WHEN {time} IS NOT NULL THEN {v} END" for name, v in values.items()}
        columns += _clock(time, window)
    its_unit = sql(
        "JOIN {units} u ON {same_unit}",
        units=units(replace(plan, activity=None), rows),
        same_unit=same_unit(plan, "r", "u"),
    )
    return sql(
        "SELECT {unit} AS unit, {columns}, {values} FROM {rows} r {its_unit}",
        unit=identity(list(plan.unit), "r"),
        columns=columns,
        values=[f"{value} AS {name}" for name, value in values.items()],
        rows=rows,
        its_unit=its_unit if needs_units else "",
    )


def _clock(time: str, window: Moments) -> list[str]:
    ticks = "epoch_us({})" if window.time.kind is Kind.TIME else "{}"
    if window.time.type == "TIMESTAMP_NS":
        ticks = "epoch_ns({})"
    deadline = ticks.format(f"{time} + {window.within}")
    if window.time.kind is Kind.INTEGER:
        deadline = f"CAST({deadline} AS BIGINT)"
    return [f"{ticks.format(time)} AS time", f"{deadline} AS deadline"]
