"""Which values are events. Each event of each group gets an id."""

from duckconfirm.counting.plan import Kind, Plan, Side, Variable
from duckconfirm.counting.records import value_of
from duckconfirm.counting.steps import Steps, commas, one_of, same, union_all

_AS_NUMBER = "TRY_CAST(value AS DOUBLE)"


def add_events(steps: Steps, plan: Plan, rows: dict[str, str], grouped: str) -> None:
    """`x_events` and `y_events`, from each side's table of `x_var` and `x_value`.

    Every group has a row in the table `grouped`.
    """
    steps.add("groups", f"SELECT DISTINCT {commas(plan.key_names)} FROM {grouped}")
    for side in (plan.x, plan.y):
        name = side.name
        if side is plan.y and shares_events(plan):
            steps.add("y_events", "SELECT * FROM x_events")
            continue
        steps.add(
            f"{name}_values",
            "SELECT DISTINCT "
            f"{commas(plan.key_names, f'{name}_var AS var, {name}_value AS value')}, "
            f"CAST(NULL AS INT) AS id FROM {rows[name]} WHERE {name}_value IS NOT NULL",
        )
        steps.add(f"{name}_events", _events(steps, plan, side))


def shares_events(plan: Plan) -> bool:
    return plan.is_symmetric and plan.versus is None


def event_join(plan: Plan, side: str, rows: str, kind: str = "JOIN") -> str:
    """Joins a row to its event, `xe` or `ye`."""
    event = f"{side}e"
    matches = f"{event}.var = {rows}.{side}_var AND {event}.value = {rows}.{side}_value"
    return f"{kind} {side}_events {event} ON {same(rows, event, plan.key_names, matches)}"


def _events(steps: Steps, plan: Plan, side: Side) -> str:
    dialect = plan.dialect
    identity = commas(plan.key_names, "var, value")
    indicators = [v for v in side.variables if v.is_condition or v.may_be_indicator]
    offered = f"{side.name}_values"
    facts, keeps = ["false AS is_indicator"], "true"
    if indicators:
        offered = _with_ones(plan, side, indicators)
        only_bits = f"bool_and(coalesce({_AS_NUMBER} IN (0, 1), false)) OVER (PARTITION BY var)"
        facts = [f"{_can_indicate(indicators)} AND {only_bits} AS is_indicator"]
        keeps = f"CASE WHEN is_indicator THEN {_AS_NUMBER} = 1 ELSE is_seen END"
    if plan.versus is not None and side is plan.x:
        facts.append(f"bool_or(value = {plan.versus}) OVER () AS has_reference")
        refusal = dialect.fail(
            "The value {} of `versus` never occurs in {}. Check its spelling and case.",
            plan.versus,
            dialect.text(side.only.column.label),
        )
        keeps = f"CASE WHEN has_reference THEN value <> {plan.versus} ELSE {refusal} END"
    alike, join = _lookalike(steps, plan, side)
    # Negative, so as to differ from any ids that the kernel has given out.
    new_id = f"-CAST(row_number() OVER (ORDER BY {identity}) AS INT)"
    event_id = "id" if steps.is_supplied(offered) else f"coalesce(id, {new_id}) AS id"
    return (
        f"SELECT {event_id}, {identity}, is_indicator, {alike} AS lookalike, "
        f"{_tested_by(plan, side)} AS tested_by "
        f"FROM (SELECT *, {commas(facts)} FROM {offered}){join} WHERE {keeps}"
    )


def _can_indicate(indicators: list[Variable]) -> str:
    if indicators[0].column.kind is Kind.UNKNOWN:
        return "NOT regexp_matches(typeof(value), '^(VARCHAR|ENUM)')"
    return one_of("var", (variable.var for variable in indicators))


def _with_ones(plan: Plan, side: Side, indicators: list[Variable]) -> str:
    """The values seen, and a 1 for each indicator: its event exists even where it never holds."""
    dialect, keys = plan.dialect, plan.key_names
    ones = dialect.make_array(
        dialect.make_struct({"var": str(v.var), "value": value_of(v, side, dialect, _one(v, side))})
        for v in indicators
    )
    each_group = " FROM groups" if keys else ""
    offers = union_all(
        [
            f"SELECT {commas(keys, 'var, value, id')}, true AS is_seen FROM {side.name}_values",
            f"SELECT {commas(keys, 'one.var, one.value')}, NULL, false "
            f"FROM (SELECT {commas(keys, dialect.explode.format(ones))} AS one{each_group})",
        ]
    )
    identity = commas(keys, "var, value")
    return (
        f"(SELECT {identity}, max(id) AS id, bool_or(is_seen) AS is_seen "
        f"FROM ({offers}) WHERE value IS NOT NULL GROUP BY {identity})"
    )


def _one(variable: Variable, side: Side) -> str:
    if variable.column.kind is Kind.UNKNOWN:
        typed_null = f"(SELECT any_value(value) FROM {side.name}_values WHERE false)"
        return f"(SELECT try(cast_to_type('1', nothing)) FROM {typed_null} AS types(nothing))"
    return f"TRY_CAST(1 AS {variable.column.type})"


def _lookalike(steps: Steps, plan: Plan, side: Side) -> tuple[str, str]:
    """Whether an event's label looks like another one, and the join that this needs."""
    texts = [v.var for v in side.variables if v.column.kind in (Kind.TEXT, Kind.UNKNOWN)]
    if not texts:
        return "false", ""
    dialect, text = plan.dialect, "CAST(value AS STRING)"
    labels = (
        f"SELECT DISTINCT var, {text} AS label FROM {side.name}_values WHERE {one_of('var', texts)}"
    )
    alikes = steps.add(
        f"{side.name}_alikes",
        f"SELECT var AS alike_var, {dialect.explode.format('labels')} AS alike FROM ("
        f"SELECT var, {dialect.set_of.format('label')} AS labels FROM ({labels}) "
        f"GROUP BY var, {dialect.lookalike_key.format('label')} HAVING count(*) > 1)",
    )
    return "alike IS NOT NULL", f" LEFT JOIN {alikes} ON alike_var = var AND alike = {text}"


def _tested_by(plan: Plan, side: Side) -> str:
    """The condition that only tests for this event, or -1."""
    branches = [
        f"WHEN var = {variable.var} AND {_equals(plan, side, variable, constant)} THEN {condition}"
        for variable in side.variables
        for condition, constant in variable.tested_by
    ]
    return f"CASE {' '.join(branches)} ELSE -1 END" if branches else "-1"


def _equals(plan: Plan, side: Side, variable: Variable, constant: str) -> str:
    if side.is_list or variable.is_condition:
        return f"TRY_CAST(value AS {variable.column.type}) = {constant}"
    return f"value = {constant}"
