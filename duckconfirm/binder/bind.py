"""Binds a request's arguments and options to the source's columns, which gives the plan."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder.arguments import Argument, ArgumentReader
from duckconfirm.binder.columns import Slot, Slots
from duckconfirm.binder.engine import Engine
from duckconfirm.binder.options import Options
from duckconfirm.binder.source import Source
from duckconfirm.binder.survey import Survey, surveyed
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Activity, Plan, Question
from duckconfirm.planner.population import Moments, Population, Rows, Units
from duckconfirm.sqlgen.template import verbatim
from duckconfirm.syntax.expressions import is_constant
from duckconfirm.syntax.request import Request

MAX_COLUMN_PAIRS = 1_000_000


class Binder:
    def __init__(self, request: Request, options: Options, source: Source[Engine]) -> None:
        self._request, self._options, self._source = request, options, source
        self._engine, self._question = source.engine, Question(request.function)
        self._reader, self._slots = ArgumentReader(request.statement, source), Slots(source)

    def plan(self, key_names: Sequence[str]) -> Plan:
        slots, options = self._slots, self._options
        x_argument, y_argument, *third = map(self._reader.read, self._request.arguments)
        x = slots.add(x_argument, "v")
        y = x if self._are_alike(x_argument, y_argument) else slots.add(y_argument, "v")
        if len(x) * len(y) > MAX_COLUMN_PAIRS:
            raise Error(
                f"{len(x):,} columns against {len(y):,} is more than {MAX_COLUMN_PAIRS:,} pairs of "
                "columns. Shorten one list, or UNPIVOT the table and use `per`."
            )
        candidates = slots.add(third[0], "candidate") if third else []
        unit, strata = self._option("per", "unit"), self._option("adjust", "stratum")
        weight, time = self._one("weight", "amount"), self._one("time", "clock")
        slots.describe()

        plan = Plan(
            self._engine.dialect,
            self._source.step,
            self._side("x", x_argument, x, y),
            self._side("y", y_argument, y, x),
            self._population(unit, weight, time),
            self._question,
            keys=tuple(slots.columns[name] for name in key_names),
            strata=tuple(slots.variables(strata)),
            versus=options.versus,
            asked_min_count=options.min_count,
            max_pairs=self._engine.max_pairs,
            candidates=tuple(slots.variables(candidates, beside=[*x, *y])),
        )
        _check(plan)
        survey = Survey(plan, self._source)
        plan = surveyed(plan, options.bins, survey)
        if options.adjust_activity:
            return replace(plan, activity=_activity(plan, x[0], y[0], survey))
        return plan

    def _are_alike(self, x: Argument, y: Argument) -> bool:
        x_vars, y_vars = (list(self._slots.vars_of(argument)) for argument in (x, y))
        return x_vars == y_vars and x.is_list == y.is_list

    def _option(self, option: str, prefix: str) -> list[Slot]:
        span = self._request.options.get(option)
        if span is None:
            return []
        argument = self._reader.read(span)
        for member in argument.members:
            if member.sql.startswith("'") and len(member.identity.tokens) == 1:
                raise Error(
                    f"`{option}` takes columns, but {member.sql} is a string. Leave out the quotes."
                )
        return self._slots.add(argument, prefix)

    def _one(self, option: str, prefix: str) -> Slot | None:
        slots = self._option(option, prefix)
        if len(slots) > 1:
            raise Error(f"`{option}` takes one column, not a list.")
        return slots[0] if slots else None

    def _side(self, name: str, argument: Argument, own: list[Slot], other: list[Slot]) -> Side:
        if self._question is Question.CANDIDATES:
            if argument.is_list:
                raise Error(f"CONFOUNDERS takes one condition as {name}, not a list.")
            condition = replace(self._slots.columns[own[0].name], kind=Kind.CONDITION)
            return Side(name, (Variable(condition, own[0].var),), is_list=False)
        # 0 is an event like any other where the column is on both sides, or has a reference value.
        keeps_zero = {slot.var for slot in other}
        if name == "x" and self._options.versus is not None:
            keeps_zero.add(own[0].var)
        variables = (
            replace(v, may_be_indicator=v.column.is_number and v.var not in keeps_zero)
            for v in self._slots.variables(own, beside=[*own, *other])
        )
        return Side(name, tuple(variables), argument.is_list)

    def _population(self, parts: list[Slot], weight: Slot | None, time: Slot | None) -> Population:
        columns = self._slots.columns
        unit = tuple(columns[part.name] for part in parts)
        if time:
            return self._moments(unit, columns[time.name])
        return Units(unit) if unit else Rows(weight=columns[weight.name] if weight else None)

    def _moments(self, unit: tuple[Column, ...], time: Column) -> Moments:
        if not time.is_number and time.kind is not Kind.TIME:
            raise Error(
                f"`time` takes a timestamp, a date or a number, but {time.label} is {time.type}. "
                "Cast it, as in `time := CAST(... AS TIMESTAMP)`."
            )
        span, statement = self._request.options["within"], self._request.statement
        within = f"({statement.text(span)})"
        width = self._width(time, within) if is_constant(span, statement) else None
        if width is None or not 0 < width < float("inf"):
            wanted = "number" if time.is_number else "interval, as in INTERVAL 7 DAY"
            raise Error(
                f"`within := {statement.typed(span)}` will not do: "
                f"as {time.label} is {time.type}, `within` takes a positive {wanted}."
            )
        ties = self._options.ties
        return Moments(unit, time=time, within=verbatim(within), width=float(width), ties=ties)

    def _width(self, time: Column, within: str) -> float | None:
        """The window's length as a number, or None if it cannot be added to the time."""
        length = f"CAST(0 + {within} AS DOUBLE)"
        if not time.is_number:
            start, seconds = f"CAST('2001-01-01' AS {time.type})", self._engine.dialect.seconds
            length = f"{seconds.format(f'{start} + {within}')} - {seconds.format(start)}"
        query = f"SELECT {length}"
        width: float | None = self._engine.rows(query)[0][0] if self._engine.binds(query) else None
        return width


def _check(plan: Plan) -> None:
    is_one_column = not plan.x.is_list and not plan.x.only.is_condition
    if plan.versus is not None and not is_one_column:
        raise Error(
            "`versus` needs x to be one column with several values, not a list or a condition."
        )


def _activity(plan: Plan, x: Slot, y: Slot, survey: Survey) -> Activity:
    """Which column's events measure a unit's activity."""
    if plan.x.is_list or plan.y.is_list or (plan.x.is_one_event and plan.y.is_one_event):
        raise Error(
            "`adjust_activity` needs x or y to be one column of events, and neither to be a list, "
            "as in CONFIRM(item, item = 'jam', per := basket, adjust_activity := true)."
        )
    x_reads, y_reads = x.member.identity, y.member.identity
    if plan.is_symmetric or (plan.y.is_one_event and y_reads.mentions(x_reads)):
        return Activity(plan.x, counts_x=True)
    if plan.x.is_one_event:
        return Activity(plan.y, left_out=plan.x.only if x_reads.mentions(y_reads) else None)
    # A 0/1 column, or one with a single value in each unit, says nothing of activity.
    has_y_events = not plan.y.is_one_event and survey.holds_events(plan.y.only.column)
    return Activity(plan.y if has_y_events else plan.x)
