"""Order in time: each unit's moments, and the events that follow them within the window."""

from typing import NamedTuple

from duckconfirm.counting.sql.events import Events
from duckconfirm.counting.sql.population import records, same_unit
from duckconfirm.counting.sql.variables import unpivoted
from duckconfirm.planner.columns import Kind
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments
from duckconfirm.sqlgen.clauses import join_on, of, same
from duckconfirm.sqlgen.template import Step, sql, step


class Timelines(NamedTuple):
    events: Events
    totals: Step  # each group's `units` and `last_time`
    moments: Step  # with x_id, and `kept`: whether the whole window lies within the log
    contacts: Step  # each kept moment and y_id: whether y `followed`, and whether it is y's `own`


def finite_time(plan: Plan, window: Moments) -> str:
    """The time, or NULL where it is infinite or NaN."""
    name = window.time.name
    if window.time.kind is Kind.INTEGER:  # as a BIGINT it has room to be added to
        return name if "HUGEINT" in window.time.type else f"CAST({name} AS BIGINT)"
    finite = plan.dialect.is_finite_time.format(name)
    if window.time.kind is Kind.FRACTION:
        finite = f"abs({name}) < CAST('Infinity' AS DOUBLE)"
    return f"CASE WHEN {finite} THEN {window.time.elapsed(plan.dialect)} END"


def timelines(plan: Plan, window: Moments) -> Timelines:
    keys, unit, dialect = plan.key_names, plan.unit_names, plan.dialect
    timed = step(
        "timed",
        "SELECT {unit}, {variables}, {time} AS time FROM {records}",
        unit=unit,
        variables=[variable.name for variable in plan.variables],
        time=finite_time(plan, window),
        records=records(plan),
    )
    totals = step(
        "totals",
        """
        SELECT {keys}, count(*) AS units, max(time) AS last_time
        FROM (SELECT {unit}, max(time) AS time FROM {timed} GROUP BY {unit})
        GROUP BY {keys}
        """,
        keys=keys,
        unit=unit,
        timed=timed,
    )
    moment = [*unit, "time", "x_var", "x_value"]
    with_a_time = sql("{timed} WHERE time IS NOT NULL", timed=timed)
    carried = [*unit, "time", *(variable.name for variable in plan.y.variables)]
    x_rows = Step("x_rows", unpivoted(with_a_time, plan.x, carried, dialect), is_cheap=True)
    y_rows = Step("y_rows", unpivoted(x_rows, plan.y, moment, dialect), is_cheap=True)
    events = Events.in_rows(plan, x_rows, y_rows, grouped=totals)
    moments = step(
        "moments",
        """
        SELECT m.*, xe.id AS x_id, m.time + {within} <= t.last_time AS kept
        FROM (SELECT DISTINCT {moment} FROM {x_rows} WHERE x_value IS NOT NULL) m
        {its_group}
        {its_event}
        """,
        within=window.within,
        moment=moment,
        x_rows=x_rows,
        its_group=join_on(totals, "t", same("m", "t", keys)),
        its_event=events.join(plan, "x", "m", "LEFT JOIN"),
    )
    outcomes = step(
        "outcomes",
        """
        SELECT DISTINCT {moment}, ye.id AS y_id
        FROM {y_rows} r
        {its_event}
        """,
        moment=of("r", moment),
        y_rows=y_rows,
        its_event=events.join(plan, "y", "r"),
    )
    return Timelines(events, totals, moments, _contacts(plan, window, moments, outcomes))


def _contacts(plan: Plan, window: Moments, moments: Step, outcomes: Step) -> Step:
    """Joining on stretches of time as long as the window keeps a unit from costing its square."""
    dialect = plan.dialect

    def stretch(time: str) -> str:
        number = dialect.seconds.format(time) if window.time.kind is Kind.TIME else time
        return f"CAST(floor(CAST({number} AS DOUBLE) / {window.width!r}) AS BIGINT)"

    stretches = dialect.sequence.format(stretch("time"), stretch(f"time + {window.within}"))
    itself = "o.time = m.time AND o.x_value IS NOT DISTINCT FROM m.x_value"
    return step(
        "contacts",
        """
        SELECT {moment}, o.y_id, bool_or({followed}) AS followed, bool_or({itself}) AS own
        FROM (SELECT *, {each} AS stretch FROM {moments} WHERE kept) m
        JOIN {outcomes} o ON {same_unit} AND o.x_var = m.x_var AND {its_stretch} = m.stretch
          AND o.time BETWEEN m.time AND m.time + {within}
        GROUP BY {moment}, o.y_id
        """,
        moment=of("m", [*plan.unit_names, "time", "x_var", "x_value", "x_id", "kept"]),
        followed=f"NOT ({itself})" if window.ties else "o.time > m.time",
        itself=itself,
        each=dialect.explode.format(stretches),
        moments=moments,
        outcomes=outcomes,
        same_unit=same_unit(plan, "m", "o"),
        its_stretch=stretch("o.time"),
        within=window.within,
    )
