"""What the binder learns from a survey, a macro must find out as it runs."""

from dataclasses import dataclass
from typing import cast

from duckconfirm.binder.survey import Survey
from duckconfirm.binder.text_forms import Text, classified, is_one_of, tidied
from duckconfirm.counting.sql.contingency import Contingency
from duckconfirm.counting.sql.events import Events
from duckconfirm.counting.sql.margins import counts_from_margins
from duckconfirm.counting.sql.population import members, records
from duckconfirm.counting.sql.tables import tally_margins
from duckconfirm.planner.columns import Column, Kind
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import subquery
from duckconfirm.sqlgen.dialects import DUCKDB, Dialect
from duckconfirm.sqlgen.template import Sql, Step, joined, sql, step

_IS_TEXT = "regexp_matches(typeof({}), '^(VARCHAR|ENUM)')"
_NUMBERS_AS_TEXT = (
    "{} holds numbers, but is text because of values such as NA, blanks or spaces. "
    "Write TRY_CAST(column AS DOUBLE) to take those as unknown, or '#' || column to keep them."
)


@dataclass(frozen=True)
class _Rows:
    """As much of a survey as it takes to tell what text holds."""

    rows: Sql
    dialect: Dialect = DUCKDB

    def counted(self, *, only_first: bool) -> Sql:
        return self.rows


def _what_text_holds(rows: Step, x: str, y: str) -> Sql:
    """A `name`, x or y, and what it `holds`. Other types cost nothing to run."""
    texts = sql(
        "SELECT {texts} FROM {rows} WHERE {any_text}",
        texts=[
            f"CASE WHEN {_IS_TEXT.format(value)} THEN {value} END AS {name}"
            for name, value in (("x", x), ("y", y))
        ],
        rows=rows,
        any_text=" OR ".join(map(_IS_TEXT.format, (x, y))),
    )
    columns = [Column(name, name, "STRING", Kind.TEXT) for name in "xy"]
    return subquery(classified(columns, cast(Survey, _Rows(subquery(texts))), only_first=False))


def count_rows(plan: Plan) -> Counts:
    """Yes-or-no text is read in the tallies, which spares a second pass over the rows."""
    given = Contingency.of(plan).by_grouping_sets(members(plan))
    tallies = step(
        "clean_tallies",
        """
        SELECT {split_by}, x_var, y_var, k, {values}, {yeses}
        FROM {given}
        CROSS JOIN (
          SELECT {are_conditions}
          FROM {holdings}
          WHERE CASE WHEN holds IN ('{labels}', '{condition}') THEN true ELSE {refusal} END
        )
        """,
        split_by=[*plan.key_names, *plan.stratum_names],
        values=[
            f"CASE WHEN NOT {side}_is_condition THEN {side}_value "
            f"WHEN {_says(side, 'true')} THEN {side}_yes "
            f"WHEN {_says(side, 'false')} THEN {side}_value END AS {side}_value"
            for side in "xy"
        ],
        yeses=[f"CASE WHEN {side}_is_condition THEN {side}_yes END AS {side}_yes" for side in "xy"],
        given=subquery(
            sql(
                "SELECT *, {yeses} FROM {given}",
                yeses=[
                    f"min({s}_value) FILTER ({_says(s, 'true')}) OVER () AS {s}_yes" for s in "xy"
                ],
                given=given,
            )
        ),
        are_conditions=[
            f"count(*) FILTER (name = '{side}' AND holds = '{Text.CONDITION.value}') > 0 "
            f"AS {side}_is_condition"
            for side in "xy"
        ],
        holdings=_what_text_holds(given, "x_value", "y_value"),
        labels=Text.LABELS.value,
        condition=Text.CONDITION.value,
        refusal=DUCKDB.fail(_NUMBERS_AS_TEXT, "name"),
    )
    x, y = Events.in_rows(plan, tallies, tallies, grouped=tallies)
    events = Events(_or_yes(plan, "x", x, tallies), _or_yes(plan, "y", y, tallies))
    return counts_from_margins(plan, events, tally_margins(plan, events, tallies))


def _says(side: str, word: str) -> str:
    value = f"{side}_value"
    return f"{_IS_TEXT.format(value)} AND {is_one_of(tidied(value), word, DUCKDB)}"


def _or_yes(plan: Plan, side: str, events: Step, tallies: Step) -> Step:
    """The events; or for yes-or-no text, one in each group, even where it never holds."""
    return step(
        f"{side}_events_or_yes",
        """
        SELECT *
        FROM {events}
        WHERE (SELECT count({side}_yes) = 0 FROM {tallies})
        UNION ALL
        SELECT CAST(row_number() OVER () AS INT), *, true, false
        FROM (SELECT DISTINCT {keys}, {side}_var, {side}_yes FROM {tallies})
        WHERE {side}_yes IS NOT NULL
        """,
        side=side,
        events=events,
        tallies=tallies,
        keys=plan.key_names,
    )


def refusing_unread(plan: Plan, tables: Step) -> Step:
    """The tables of two columns in units, unless CONFIRM would read those columns otherwise."""
    rows, x, y = records(plan), plan.x.only.name, plan.y.only.name
    yes_or_no = DUCKDB.fail(
        "{} is yes-or-no text. Write it as a condition, such as column = 'Yes'.", "name"
    )
    checks = [
        sql(
            """
            (
              SELECT count(*) FILTER (CASE holds
                WHEN '{labels}' THEN false WHEN '{condition}' THEN {yes_or_no} ELSE {numbers}
              END) = 0
              FROM {holdings}
            )
            """,
            labels=Text.LABELS.value,
            condition=Text.CONDITION.value,
            yes_or_no=yes_or_no,
            numbers=DUCKDB.fail(_NUMBERS_AS_TEXT, "name"),
            holdings=_what_text_holds(rows, x, y),
        )
    ]
    if plan.activity:
        checks.append(_holds_events(plan, rows))
    return step(
        "checked_pair_counts",
        "SELECT * FROM {tables} WHERE {checks}",
        tables=tables,
        checks=joined(" AND ", checks),
    )


def _holds_events(plan: Plan, rows: Step) -> Sql:
    """Activity is counted in y, where CONFIRM would choose the column by what each holds."""
    x, y = plan.x.only.name, plan.y.only.name
    return sql(
        """
        (
          SELECT CASE WHEN bool_and(is_unfit) OR NOT bool_or(varies) THEN {refusal} ELSE true END
          FROM (
            SELECT min({y}) <> max({y}) AS varies, typeof(min({x})) = 'BOOLEAN' OR (
              NOT {is_text} AND bool_and(coalesce(TRY_CAST({y} AS DOUBLE) IN (0, 1), {y} IS NULL))
            ) AS is_unfit
            FROM {rows}
            GROUP BY {unit}
          )
        )
        """,
        refusal=DUCKDB.fail(
            "With `y`, `adjust_activity` of confirm_pairs needs two columns of events, of which a "
            "unit can hold several. For a condition or an attribute, store CONFIRM as a view."
        ),
        x=x,
        y=y,
        is_text=_IS_TEXT.format(f"min({y})"),
        rows=rows,
        unit=plan.unit_names,
    )
