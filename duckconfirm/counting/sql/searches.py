"""Turns the tables of the kernel's searches, which know events by id, into counts."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Any

from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.sql import every_pair
from duckconfirm.counting.sql.events import lookalike_join
from duckconfirm.counting.sql.quantile_bins import range_label
from duckconfirm.planner.columns import Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import EveryPairPlan, RulePlan, SearchPlan, is_for_kernel
from duckconfirm.planner.strategy import Cost, Counts, FallBack, Strategy
from duckconfirm.sqlgen.clauses import case, literal, of
from duckconfirm.sqlgen.template import Step, joined, sql, step

Tables = Mapping[str, Step]


def schemas(plan: SearchPlan) -> dict[str, dict[str, str]]:
    """The type of each column of each table that a search gives."""
    keys = {key.name: str(key.sql_type) for key in plan.keys}
    cells, pair = dict.fromkeys(CELLS, "BIGINT"), {"x_id": "INT", "y_id": "INT"}
    found = {
        f"{side.name}_events": keys | {"id": "INT", "var": "INT", "value": _value_type(side)}
        for side in (plan.x, plan.y)
    }
    if not isinstance(plan, RulePlan):
        places = dict.fromkeys(("place", "c_id", "stratum", "level"), "INT")
        return found | {
            "pairs": pair | cells | {"candidate_count": "INT"},
            "tables": pair | places | cells,
        }
    if plan.search.cuts:
        found["x_events"] |= {"value": "STRING", "operator": "STRING", "cut": "DOUBLE"}
    rule = {"x_ids": "INT[]" if plan.dialect.name == "duckdb" else "ARRAY<INT>", "y_id": "INT"}
    numbers = dict.fromkeys([*plan.statistics, "family_size", "gain", "gain_p"], "DOUBLE")
    return found | {"rules": rule | cells | numbers | {"min_count_raised": "BOOLEAN"}}


def _value_type(side: Side) -> str:
    if side.is_list or side.only.bins:
        return "STRING"
    return "TINYINT" if side.only.is_condition else side.only.column.sql_type


def no_tables(plan: SearchPlan) -> Tables:
    return {
        name: step(
            f"found_{name}",
            "SELECT {columns} WHERE false",
            columns=[f"CAST(NULL AS {type_}) AS {column}" for column, type_ in schema.items()],
        )
        for name, schema in schemas(plan).items()
    }


def counts(plan: SearchPlan, found: Tables) -> Counts:
    if isinstance(plan, RulePlan):
        return _rules(plan, found)
    assert isinstance(plan, EveryPairPlan)
    return every_pair.of_units(plan, found)


def _columns_alone(plan: Plan, source: Any) -> Counts:
    assert isinstance(plan, SearchPlan)
    if source.engine.runs_now:
        raise FallBack
    return counts(plan, no_tables(plan))


# No SQL does a search's work, so EXPLAIN and DESCRIBE are shown its columns without rows.
NO_SEARCH: Strategy[Any] = Strategy(
    "no_search", is_for_kernel, lambda plan: Cost(inf), _columns_alone
)


def _rules(plan: RulePlan, found: Tables) -> Counts:
    dialect = plan.dialect
    x, y = (
        step(
            f"{side.name}_events",
            """
            SELECT {keys}, id, var, value, {label}, {lookalike} AS lookalike
            FROM (SELECT *, {ends} FROM {events})
            {alikes}
            """,
            keys=plan.key_names,
            label=f"{_event_label(plan)} AS label" * (side is plan.x),
            lookalike="alike IS NOT NULL" if alikes else "false",
            ends="cut AS low, cut AS high" * (side is plan.x and bool(plan.search.cuts)),
            events=events,
            alikes=alikes or "",
        )
        for side, events in ((plan.x, found["x_events"]), (plan.y, found["y_events"]))
        for alikes in [lookalike_join(plan, side, events)]
    )
    places = range(1, plan.search.max_size + 1)
    labels = dialect.make_array(f"x{place}.label" for place in places)
    in_order = _SORTED[dialect.name].format(labels)
    alike = " OR ".join(["ye.lookalike", *(f"x{place}.lookalike" for place in places)])
    premise = [
        sql(
            "LEFT JOIN {x} {alias} ON {alias}.id = {id}",
            x=x,
            alias=f"x{place}",
            id=dialect.element.format("r.x_ids", place),
        )
        for place in places
    ]
    tables = step(
        "rule_counts",
        """
        SELECT *, {joined} AS x_value
        FROM (
          SELECT {keys}, {in_order} AS x_labels, {size} AS premise_size,
            ye.var AS y_var, ye.value AS y_value, coalesce({alike}, false) AS lookalike,
            r.gain AS least_gain, r.gain_p AS least_gain_p, {numbers}
          FROM {rules} r
          JOIN {y} ye ON ye.id = r.y_id
          {premise}
        )
        """,
        joined=_JOINED[dialect.name].format("x_labels"),
        keys=of("ye", plan.key_names),
        in_order=in_order,
        size=dialect.length.format("r.x_ids"),
        alike=alike,
        numbers=of("r", [*CELLS, *plan.statistics, "family_size", "min_count_raised"]),
        rules=found["rules"],
        y=y,
        premise=joined("\n", premise),
    )
    return Counts(tables, (*plan.key_names, *plan.pair_columns, *plan.statistics), CELLS)


_SORTED = {
    "duckdb": "list_sort(list_filter({}, lambda e: e IS NOT NULL), 'ASC')",
    "spark": "array_sort(array_compact({}))",
}
_JOINED = {"duckdb": "array_to_string({}, ' AND ')", "spark": "array_join({}, ' AND ')"}


def _event_label(plan: RulePlan) -> str:
    """Such as `butter`, `carrier = EV`, `hour >= 17` or `NOT insured`."""
    dialect, cuts, value = plan.dialect, plan.search.cuts, "CAST(value AS STRING)"

    def label(variable: Variable) -> str:
        name = variable.column.label
        if variable.is_condition:
            bracketed = name if name.isidentifier() else f"({name})"
            yes = literal(dialect, bracketed if re.search(r"(?i)\bOR\b", name) else name)
            no = literal(dialect, f"NOT {bracketed}")
            return f"CASE WHEN {value} = '1' THEN {yes} ELSE {no} END"
        if variable.name in cuts:
            if variable.column.kind is Kind.FRACTION and isinstance(cuts[variable.name], tuple):
                # The column's own type might round a cut point that was given.
                variable = replace(variable, column=replace(variable.column, type="DOUBLE"))
            cut = range_label({variable.var: variable}, dialect)
            return f"concat({literal(dialect, name)}, ' ', operator, ' ', {cut})"
        is_named = plan.x.is_list or not plan.unit or _is_indicator(variable)
        return f"concat({literal(dialect, f'{name} = ')}, {value})" if is_named else value

    return case("var", {variable.var: label(variable) for variable in plan.x.variables})


def _is_indicator(variable: Variable) -> bool:
    return variable.may_be_indicator and variable.is_binary
