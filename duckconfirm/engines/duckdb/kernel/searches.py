"""RULES, and CONFOUNDERS for every pair, by the kernel's searches."""

from functools import partial

from duckconfirm.binder.source import Source
from duckconfirm.counting.sql import searches
from duckconfirm.counting.sql.population import records
from duckconfirm.counting.sql.quantile_bins import as_number
from duckconfirm.counting.sql.variables import value_of
from duckconfirm.engines.duckdb.kernel.cooccurrence import rows_of_units
from duckconfirm.engines.duckdb.kernel.labels import (
    as_counted,
    can_label,
    identity,
    label,
    labelled,
)
from duckconfirm.engines.duckdb.kernel.scan import scan, step_over
from duckconfirm.engines.duckdb.session import Session
from duckconfirm.errors import Error
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import RulePlan, SearchPlan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.template import Sql, sql


def count(plan: Plan, source: Source[Session]) -> Counts:
    from duckconfirm.counting.kernel.searches import search

    assert isinstance(plan, SearchPlan)
    if not can_label(plan):
        raise Error(
            f"{plan.question.value.upper()} cannot take a collated or nested column as x, y or a "
            "key. Make it plain text, as with lower(name) or concat_ws(' ', a, b)."
        )
    own = plan.of_events
    rows = _wide_rows(own) if isinstance(own, RulePlan) and not own.unit else rows_of_units(own)
    found = scan(source, rows, partial(search, own), own.variables, unit=own.unit)
    tables = {
        name: step_over(
            found[name],
            f"found_{name}",
            [f"CAST({column} AS {type_}) AS {column}" for column, type_ in schema.items()],
            source,
        )
        for name, schema in searches.schemas(plan).items()
        if found
    }
    return searches.counts(plan, tables or searches.no_tables(plan))


def _wide_rows(plan: RulePlan) -> Sql:
    values = {
        v.name: as_number(v.column, plan.dialect)
        if v.name in plan.search.cuts
        else label(as_counted(v, side), value_of(v, side, plan.dialect))
        for side in (plan.x, plan.y)
        for v in side.variables
    }
    strata = [as_counted(stratum) for stratum in plan.strata]
    return sql(
        "SELECT {keys}, {stratum}, {weight}, {values} FROM {rows} r",
        keys=map(labelled, plan.keys),
        stratum=f"{identity(strata, 'r')} AS stratum" if strata else "",
        weight="weight" if plan.weight else "",
        values=[f"{value} AS {name}" for name, value in values.items()],
        rows=records(plan),
    )
