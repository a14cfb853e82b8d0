"""The source's rows, checked and cut into ranges, and the units that they make up."""

from collections.abc import Sequence

from duckconfirm.counting.sql.quantile_bins import in_ranges
from duckconfirm.counting.sql.variables import canonical
from duckconfirm.counting.strata import activity_band
from duckconfirm.planner.columns import Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import PersonTime
from duckconfirm.sqlgen.clauses import all_of, literal, same
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.symbols import Symbol
from duckconfirm.sqlgen.template import Step, step
from duckconfirm.sqlgen.values import (
    NOT_A_CONDITION,
    NOT_A_COUNT,
    as_condition,
    as_count,
    is_no_condition,
    is_no_count,
)


def records(plan: Plan, to_cut: Sequence[Variable] | None = None) -> Step:
    """The rows that count, with `to_cut` in ranges. With units, strata are cut later."""
    dialect, others = plan.dialect, [*plan.unit_names, *plan.population.carried]
    everything = [*plan.variables, *plan.strata]
    listed = {v.name for side in (plan.x, plan.y) if side.is_list for v in side.variables}
    listed |= {candidate.name for candidate in plan.candidates}
    weight = plan.weight and _checked_weight(plan.weight.name, dialect)
    rows = step(
        "records",
        """
        SELECT {others}, {variables}, {weight}
        FROM {source}
        WHERE {in_a_unit} AND {counts}
        """,
        others=others,
        variables=[_checked(v, dialect, becomes_text=v.name in listed) for v in everything],
        weight=f"{weight} AS weight" if weight else "",
        source=plan.source,
        in_a_unit=all_of(f"{part.name} IS NOT NULL" for part in plan.unit),
        counts=f"{weight} > 0" if weight else "",
    )
    if to_cut is None:
        to_cut = plan.variables if plan.unit else everything
    names = {variable.name for variable in to_cut}
    others += [v.name for v in everything if v.name not in names]
    return in_ranges(rows, to_cut, others, dialect, is_weighted=bool(weight))


def _checked_weight(name: str, dialect: Dialect) -> str:
    refusal = dialect.fail(NOT_A_COUNT, name)
    return f"CASE WHEN {is_no_count(name)} THEN {refusal} ELSE {as_count(name)} END"


def _checked(variable: Variable, dialect: Dialect, *, becomes_text: bool) -> str:
    name = variable.name
    if variable.is_condition and variable.column.type.upper() != "BOOLEAN":
        refusal = dialect.fail(NOT_A_CONDITION, name)
        return (
            f"CASE WHEN {is_no_condition(name)} THEN {refusal} "
            f"ELSE {as_condition(name)} END AS {name}"
        )
    if becomes_text and not variable.bins and not variable.column.is_canonical:
        return f"{canonical(variable.column)} AS {name}"
    return name


def units(plan: Plan, rows: Step, attributes: Sequence[Variable] = ()) -> Step:
    """One row for each unit, with its strata and the given variables.

    A condition holds if it holds on any row. Any other variable must have one value in a unit.
    """
    dialect = plan.dialect
    values = {s.name: _sole_value(s, dialect, null_is_value=True) for s in plan.strata}
    for v in attributes:
        values[v.name] = _holds(v.name) if v.is_condition else _sole_value(v, dialect)
    derived = {}
    if plan.versus is not None:
        derived["is_reference"] = _holds(f"{plan.x.only.name} = {plan.versus}")
    if activity := plan.activity:
        event = activity.side.only.name
        if activity.left_out:
            event = f"CASE WHEN {activity.left_out.name} THEN NULL ELSE {event} END"
        for less, name in enumerate(activity.names):
            band = activity_band(Symbol(f"count(DISTINCT {event})") - less)
            derived[name] = f"CAST({band} AS BIGINT)"
    table = step(
        "units",
        """
        SELECT {unit}, {values}
        FROM {rows}
        GROUP BY {unit}
        """,
        unit=plan.unit_names,
        values=[f"{value} AS {name}" for name, value in (values | derived).items()],
        rows=rows,
    )
    return in_ranges(table, [*plan.strata, *attributes], [*plan.unit_names, *derived], dialect)


def members(plan: Plan) -> Step:
    """For a tabular plan: a row for each thing counted, be it a row or a unit."""
    if isinstance(plan.population, PersonTime):
        kept = [variable.name for variable in (*plan.x.variables, *plan.strata)]
        return step(
            "events_and_time",
            """
            SELECT {kept}, arm AS {is_event},
              CASE WHEN arm THEN events ELSE time_at_risk END AS weight
            FROM {records}
            CROSS JOIN (VALUES (true), (false)) AS arms(arm)
            """,
            kept=[*plan.key_names, *kept],
            is_event=PersonTime.IS_EVENT,
            records=records(plan),
        )
    if not plan.unit:
        return records(plan)
    return units(plan, records(plan, to_cut=()), plan.variables)


def same_unit(plan: Plan, left: str, right: str) -> str:
    parts = (f"{left}.{part.name} = {right}.{part.name}" for part in plan.unit)
    return all_of(parts, same(left, right, plan.key_names))


def _holds(condition: str) -> str:
    return f"coalesce(bool_or({condition}), false)"


def _sole_value(variable: Variable, dialect: Dialect, *, null_is_value: bool = False) -> str:
    name = variable.name
    low, high = f"min({name})", f"max({name})"
    varies = f"{low} <> {high}"
    if null_is_value:
        varies += f" OR count({name}) BETWEEN 1 AND count(*) - 1"
    refusal = dialect.fail(
        "{} varies within a unit, which has both {} and {}. With `per` it needs one value for "
        "each unit: take its first or greatest with a window function in a subquery.",
        literal(dialect, variable.column.label),
        low,
        f"CASE WHEN {low} <> {high} THEN CAST({high} AS STRING) ELSE 'NULL' END",
    )
    return f"CASE WHEN {varies} THEN {refusal} ELSE {low} END"
