"""Order in time: each unit's moments, and the events that come within the window around them."""

from typing import NamedTuple

from duckconfirm.counting.sql.events import Events, shares_events
from duckconfirm.counting.sql.population import records, same_unit
from duckconfirm.counting.sql.variables import unpivoted
from duckconfirm.planner.columns import Kind, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.sqlgen.clauses import all_of, join_on, literal, of, same
from duckconfirm.sqlgen.symbols import double
from duckconfirm.sqlgen.template import Sql, Step, sql, step

_WINDOWS_IN_A_STRETCH = 3


class Timelines(NamedTuple):
    """A moment is `kept` if its window ends within the log.

    It is `present` if its unit has rows beyond both of its windows.
    """

    events: Events
    totals: Step  # each group's `units` and `last_time`
    spans: Step  # each unit's number `u`, its keys, `first_time` and `last_time`
    moments: Step  # u, time, x_var, x_id, the strata, `kept`, `present` and `in_baseline`
    x_moments: Step  # at least those whose event is in a pair
    outcomes: Step  # u, time and y_id
    contacts: Step  # a kept moment and a y_id near it


def finite_time(plan: Plan, window: Moments) -> str:
    """The time, or NULL where it is infinite or NaN."""
    name = window.time.name
    if window.time.kind is Kind.INTEGER:  # as a BIGINT it has room to be added to
        return name if "HUGEINT" in window.time.type else f"CAST({name} AS BIGINT)"
    finite = plan.dialect.is_finite_time.format(name)
    if window.time.kind is Kind.FRACTION:
        finite = f"abs({name}) < CAST('Infinity' AS DOUBLE)"
    return f"CASE WHEN {finite} THEN {window.time.elapsed(plan.dialect)} END"


def as_number(plan: Plan, window: Moments, time: str) -> str:
    """In the units of the window's width."""
    number = plan.dialect.seconds.format(time) if window.time.kind is Kind.TIME else time
    return f"CAST({number} AS DOUBLE)"


def is_one_column(plan: Plan) -> bool:
    """Whether every moment is an event of both sides, so that its id says all about it."""
    x = plan.x
    return shares_events(plan) and not (x.is_list or x.only.is_condition or x.only.may_be_indicator)


def holds_steps(plan: Plan) -> bool:
    """Whether the engine computes a step once, however often it is read."""
    return bool(plan.dialect.materialized)


def x_var(plan: Plan) -> list[str]:
    """The column that tells x's variables apart, if there are several."""
    return ["x_var"] * (len(plan.x.variables) > 1)


def timelines(plan: Plan, window: Moments) -> Timelines:
    keys, unit, dialect = plan.key_names, plan.unit_names, plan.dialect
    strata = [stratum.name for stratum in plan.strata]
    timed = step(
        "timed",
        "SELECT {unit}, {variables}, {time} AS time FROM {records}",
        unit=unit,
        variables=[*(variable.name for variable in plan.variables), *strata],
        time=finite_time(plan, window),
        records=records(plan, [*plan.variables, *plan.strata]),
    )
    spans = step(
        "spans",
        """
        SELECT {unit}, min(time) AS first_time, max(time) AS last_time
        FROM {timed}
        GROUP BY {unit}
        """,
        unit=unit,
        timed=timed,
    )
    totals = step(
        "totals",
        """
        SELECT {keys}, count(*) AS units, max(last_time) AS last_time
        FROM {spans}
        GROUP BY {keys}
        """,
        keys=keys,
        spans=spans,
    )
    with_a_time = sql("{timed} WHERE time IS NOT NULL", timed=timed)
    carried = [*unit, "time", *strata, *(variable.name for variable in plan.y.variables)]
    x_rows = Step("x_rows", unpivoted(with_a_time, plan.x, carried, dialect), is_cheap=True)
    instant = [*unit, "time", *x_var(plan)]
    moment = [*instant, "x_value"]
    y_rows = Step("y_rows", unpivoted(x_rows, plan.y, moment, dialect), is_cheap=True)
    events = Events.in_rows(plan, x_rows, y_rows, grouped=totals)
    distinct = step(
        "distinct_moments",
        """
        SELECT {moment}, r.time + {within} AS deadline, xe.id AS x_id, {strata}
        FROM {x_rows} r
        {its_event}
        WHERE r.x_value IS NOT NULL
        GROUP BY {moment}, xe.id
        """,
        moment=of("r", instant if is_one_column(plan) else moment),
        within=window.within,
        strata=[f"{_sole_stratum(plan, stratum)} AS {stratum.name}" for stratum in plan.strata],
        x_rows=x_rows,
        its_event=events.join(plan, "x", "r", "LEFT JOIN"),
    )
    moments = step(
        "moments",
        """
        SELECT m.*, m.deadline <= t.last_time AS kept,
          s.first_time + {within} < m.time AND m.deadline < s.last_time AS present
        FROM {distinct} m
        JOIN {spans} s ON {same_unit}
        {its_group}
        """,
        within=window.within,
        distinct=distinct,
        spans=spans,
        same_unit=same_unit(plan, "m", "s"),
        its_group=join_on(totals, "t", same("m", "t", keys)),
    )
    outcomes = step(
        "outcomes",
        """
        SELECT DISTINCT {moment}, r.time + {within} AS deadline, ye.id AS y_id
        FROM {y_rows} r
        {its_event}
        """,
        within=window.within,
        moment=of("r", moment),
        y_rows=y_rows,
        its_event=events.join(plan, "y", "r"),
    )
    if is_one_column(plan):
        same_rows = sql(
            "SELECT {instant}, deadline, x_id, x_id AS y_id FROM {moments}",
            instant=instant,
            moments=moments if holds_steps(plan) else distinct,
        )
        outcomes = Step("outcomes", same_rows, is_cheap=True)
    near = contacts(plan, window, moments, outcomes)
    return Timelines(events, totals, spans, moments, moments, outcomes, near)


def _sole_stratum(plan: Plan, stratum: Variable) -> str:
    name = stratum.name
    refusal = plan.dialect.fail(
        "{} differs between rows of the same unit, time and x. With `time` it needs one value for "
        "each moment: take its least or greatest with a window function in a subquery.",
        literal(plan.dialect, stratum.column.label),
    )
    varies = f"min({name}) <> max({name}) OR count({name}) BETWEEN 1 AND count(*) - 1"
    return f"CASE WHEN {varies} THEN {refusal} ELSE min({name}) END"


def nearby(plan: Plan, window: Moments, moments: Step, outcomes: Step, *, before: bool) -> Sql:
    """Joins each kept moment `m` to the outcomes `o` in its window, and perhaps the one before.

    Joining on stretches of a few windows keeps a long unit from costing its square.
    """

    def stretch(time: str) -> str:
        width = double(_WINDOWS_IN_A_STRETCH * window.width)
        return f"CAST(floor({as_number(plan, window, time)} / {width}) AS BIGINT)"

    dialect, start = plan.dialect, f"time - {window.within}" if before else "time"
    return sql(
        """
        (SELECT *, {each} AS stretch FROM {moments} WHERE kept) m
        JOIN (SELECT *, {its_stretch} AS stretch FROM {outcomes}) o
          ON {same_unit} AND o.stretch = m.stretch AND o.time <= m.deadline AND {not_too_early}
        """,
        each=dialect.explode.format(dialect.sequence.format(stretch(start), stretch("deadline"))),
        moments=moments,
        outcomes=outcomes,
        its_stretch=stretch("time"),
        same_unit=all_of(same_unit(plan, "m", "o"), same("m", "o", x_var(plan))),
        not_too_early="m.time <= o.deadline" if before else "m.time < o.time",
    )


def contacts(plan: Plan, window: Moments, moments: Step, outcomes: Step) -> Step:
    """Whether y `followed` the moment, is its `own`, or comes strictly after or before it.

    With one column, a moment's contact with itself is left out, as it is known without a join.
    """
    label = "x_id" if is_one_column(plan) else "x_value"
    itself = f"o.time = m.time AND o.{label} IS NOT DISTINCT FROM m.{label}"
    moment = [*plan.unit_names, "time", *x_var(plan), label, "x_id", *(s.name for s in plan.strata)]
    return step(
        "contacts",
        """
        SELECT {moment}, o.y_id, bool_or({followed}) AS followed, {own} AS own,
          bool_or(m.present AND o.time > m.time) AS is_after,
          bool_or(o.time < m.time) AS is_before,
          min(CASE WHEN m.present AND o.time <> m.time THEN {gap} END) AS gap
        FROM {nearby}
        WHERE (m.present OR o.time >= m.time) AND {is_another}
        GROUP BY {moment}, o.y_id
        """,
        moment=of("m", dict.fromkeys(moment)),
        followed=f"o.time >= m.time AND NOT ({itself})" if window.ties else "o.time > m.time",
        own="m.x_id = o.y_id" if is_one_column(plan) else f"bool_or({itself})",
        gap=f"abs({as_number(plan, window, 'o.time')} - {as_number(plan, window, 'm.time')})",
        nearby=nearby(plan, window, moments, outcomes, before=True),
        is_another=f"NOT ({itself})" * is_one_column(plan),
    )
