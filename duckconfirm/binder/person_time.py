"""Binds `person_time`: y becomes a number of events, and each row brings a time at risk."""

from duckconfirm.binder.survey import Survey
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.population import PersonTime
from duckconfirm.sqlgen.template import Step, sql
from duckconfirm.sqlgen.values import NOT_A_COUNT, as_count, is_no_count


def as_events(y: Side, time: Column, survey: Survey) -> Side:
    """The side that stands for an event. Moves the survey on to rows with checked numbers."""
    events, dialect = y.only.column, survey.dialect
    if y.is_list or not (events.is_number or y.is_one_event) or not time.is_number:
        raise Error(
            "With `person_time`, y is one condition or one column of counts, and the time at risk "
            "is a number, such as `date_diff('day', entry, exit) / 365.25`."
        )
    count = f"CAST({events.name} AS BIGINT)"
    if events.is_number:
        refusal = dialect.fail(NOT_A_COUNT, events.name)
        count = (
            f"CASE WHEN {is_no_count(events.name)} THEN {refusal} ELSE {as_count(events.name)} END"
        )
    length = f"CAST({time.name} AS DOUBLE)"
    refusal = dialect.fail("{} is not a time at risk, which is 0 or more.", time.name)
    body = sql(
        """
        SELECT *, true AS {is_event}, {count} AS events,
          CASE WHEN {length} BETWEEN 0 AND 1e300 THEN {length} ELSE {refusal} END AS time_at_risk
        FROM {rows}
        WHERE {events} IS NOT NULL AND {time} IS NOT NULL
        """,
        is_event=PersonTime.IS_EVENT,
        count=count,
        length=length,
        refusal=refusal,
        rows=survey.rows,
        events=events.name,
        time=time.name,
    )
    survey.rows = Step("at_risk", body, is_cheap=True)
    column = Column(PersonTime.IS_EVENT, events.label, "BOOLEAN", Kind.CONDITION)
    return Side("y", (Variable(column, y.only.var),), is_list=False)
