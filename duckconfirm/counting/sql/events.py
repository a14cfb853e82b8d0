"""Which values are events. Each event of each group gets an id."""

from typing import NamedTuple

from duckconfirm.counting.sql import nulls
from duckconfirm.counting.sql.variables import is_tested, value_of
from duckconfirm.planner.columns import Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.clauses import commas, literal, one_of, same
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Part, Sql, Step, sql, step

_AS_NUMBER = "TRY_CAST(value AS DOUBLE)"


class Events(NamedTuple):
    """Each side's events: id, the keys, var, value, is_indicator, lookalike and any tested_by."""

    x: Step
    y: Step

    @staticmethod
    def in_rows(plan: Plan, x_rows: Step, y_rows: Step, grouped: Step) -> Events:
        """From each side's rows of `x_var` and `x_value`. Every group has a row in `grouped`."""
        x, y = (
            step(
                f"{side}_values",
                """
                SELECT DISTINCT {keys}, {side}_var AS var, {side}_value AS value
                FROM {rows}
                WHERE {side}_value IS NOT NULL AND {is_event}
                """,
                is_event=nulls.is_event(plan, side),
                keys=plan.key_names,
                side=side,
                rows=rows,
            )
            for side, rows in (("x", x_rows), ("y", y_rows))
        )
        return Events.among(plan, x, y, grouped, have_ids=False)

    @staticmethod
    def among(plan: Plan, x: Step, y: Step, grouped: Step, *, have_ids: bool) -> Events:
        """From each side's distinct keys, `var` and `value`, which may have an `id` already."""
        x_events = _events(plan, plan.x, x, grouped, have_ids)
        if shares_events(plan):
            return Events(x_events, x_events)
        return Events(x_events, _events(plan, plan.y, y, grouped, have_ids))

    def join(self, plan: Plan, side: str, rows: str, kind: str = "JOIN") -> Sql:
        """Joins a row to its event, `xe` or `ye`."""
        return sql(
            "{kind} {events} {side}e ON {side}e.var = {rows}.{side}_var "
            "AND {side}e.value = {rows}.{side}_value AND {same_group}",
            kind=kind,
            events=self.x if side == "x" else self.y,
            side=side,
            rows=rows,
            same_group=same(rows, f"{side}e", plan.key_names),
        )


def shares_events(plan: Plan) -> bool:
    return plan.is_symmetric and plan.versus is None


def has_tests(plan: Plan) -> bool:
    """Whether some condition only tests for some events, and so must not be paired with them."""
    return any(variable.tested_by for variable in plan.variables)


def _events(plan: Plan, side: Side, values: Step, grouped: Step, have_ids: bool) -> Step:
    dialect, identity = plan.dialect, commas(plan.key_names, "var, value")
    # Negative, so as to differ from any ids that the kernel has given out.
    new_id = f"-CAST(row_number() OVER (ORDER BY {identity}) AS INT)"
    event_id, offered = "id" if have_ids else f"{new_id} AS id", values
    is_indicator, keeps = "false AS is_indicator", ""
    if indicators := [v for v in side.variables if v.is_condition or v.may_be_indicator]:
        offered = _with_ones(plan, side, indicators, values, grouped, have_ids)
        event_id = f"coalesce(id, {new_id}) AS id" if have_ids else event_id
        is_indicator = "is_indicator"
        keeps = f"CASE WHEN is_indicator THEN {_AS_NUMBER} = 1 ELSE is_seen END"
    if plan.versus is not None and side is plan.x:
        offered = step(
            "x_values_and_reference",
            "SELECT *, bool_or(value = {versus}) OVER () AS has_reference FROM {offered}",
            versus=plan.versus,
            offered=offered,
        )
        refusal = dialect.fail(
            "The value {} of `versus` never occurs in {}. Check its spelling and case.",
            plan.versus,
            literal(dialect, side.only.column.label),
        )
        keeps = f"CASE WHEN has_reference THEN value <> {plan.versus} ELSE {refusal} END"
    lookalikes = lookalike_join(plan, side, values)
    return step(
        f"{side.name}_events",
        """
        SELECT {event_id}, {identity}, {is_indicator}, {lookalike} AS lookalike, {tested_by}
        FROM {offered}
        {lookalikes}
        WHERE {keeps}
        """,
        event_id=event_id,
        identity=identity,
        is_indicator=is_indicator,
        lookalike="alike IS NOT NULL" if lookalikes else "false",
        tested_by=f"{_tested_by(side, dialect)} AS tested_by" if has_tests(plan) else "",
        offered=offered,
        lookalikes=lookalikes or "",
        keeps=keeps,
    )


def _with_ones(
    plan: Plan, side: Side, indicators: list[Variable], values: Step, grouped: Step, have_ids: bool
) -> Step:
    """The values seen, and a 1 for each indicator: its event exists even where it never holds."""
    dialect, keys = plan.dialect, plan.key_names
    can_indicate = one_of("var", (variable.var for variable in indicators))
    if len(indicators) == len(side.variables):
        can_indicate = ""
    ones: Part
    if side.only.column.kind is Kind.UNKNOWN:
        can_indicate = "NOT regexp_matches(typeof(value), '^(VARCHAR|ENUM)')"
        ones = sql(
            """
            SELECT {var} AS var, try(cast_to_type('1', nothing)) AS value
            FROM (SELECT any_value(value) AS nothing FROM {values} WHERE false)
            """,
            var=str(side.only.var),
            values=values,
        )
    else:
        entries = dialect.make_array(
            dialect.make_struct({"var": str(v.var), "value": _one(v, side, plan)})
            for v in indicators
        )
        ones = f"SELECT one.var, one.value FROM (SELECT {dialect.explode.format(entries)} AS one)"
    groups = sql("CROSS JOIN (SELECT DISTINCT {keys} FROM {rows})", keys=keys, rows=grouped)
    return step(
        f"{side.name}_values_and_ones",
        """
        SELECT {identity}, {known_id}, bool_or(is_seen) AS is_seen,
          {can_indicate} AND bool_and({is_bit}) OVER (PARTITION BY var) AS is_indicator
        FROM (
          SELECT {identity}, {id}, true AS is_seen FROM {values}
          UNION ALL
          SELECT {identity}, {no_id}, false
          FROM (
            {ones}
          )
          {groups}
        )
        WHERE value IS NOT NULL
        GROUP BY {identity}
        """,
        identity=[*keys, "var", "value"],
        id="id" * have_ids,
        no_id="NULL" * have_ids,
        known_id="max(id) AS id" * have_ids,
        can_indicate=can_indicate,
        is_bit=f"coalesce({_AS_NUMBER} IN (0, 1), false)",
        values=values,
        ones=ones,
        groups=groups if keys else "",
    )


def _one(variable: Variable, side: Side, plan: Plan) -> str:
    one = "true" if variable.is_condition else f"TRY_CAST(1 AS {variable.column.sql_type})"
    return value_of(variable, side, plan.dialect, one)


def lookalike_join(plan: Plan, side: Side, values: Step) -> Sql | None:
    """Gives `alike` to each event whose label looks like another one."""
    texts = [v.var for v in side.variables if v.column.kind in (Kind.TEXT, Kind.UNKNOWN)]
    if not texts:
        return None
    dialect = plan.dialect
    alikes = step(
        f"{side.name}_lookalikes",
        """
        SELECT var AS alike_var, {each} AS alike
        FROM (
          SELECT var, {labels} AS labels
          FROM (
            SELECT DISTINCT var, CAST(value AS STRING) AS label
            FROM {values}
            WHERE {is_text}
          )
          GROUP BY var, {look}
          HAVING count(*) > 1
        )
        """,
        each=dialect.explode.format("labels"),
        labels=dialect.set_of.format("label"),
        values=values,
        is_text=one_of("var", texts) if len(texts) < len(side.variables) else "",
        look=dialect.lookalike_key.format("label"),
    )
    return sql(
        "LEFT JOIN {alikes} ON alike_var = var AND alike = CAST(value AS STRING)", alikes=alikes
    )


def _tested_by(side: Side, dialect: Dialect) -> str:
    """A list of the conditions that only test for this event, padded with -1."""
    entries = [
        f"CASE WHEN var <> {v.var} THEN -1 "
        f"WHEN {is_tested(v, side, test, 'value')} THEN {condition} ELSE -1 END"
        for v in side.variables
        for condition, test in v.tested_by
    ]
    return dialect.make_array(entries or ["-1"])
