"""From a request to a plan, by asking the engine about the source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from duckconfirm.counting.bins import DEFAULT_BINS
from duckconfirm.counting.plan import Bins, Column, Kind, Plan, Side, Variable, Window
from duckconfirm.errors import Error
from duckconfirm.expansion.engine import Engine
from duckconfirm.expansion.members import Argument, ArgumentReader, Member
from duckconfirm.expansion.options import Options
from duckconfirm.expansion.source import Source
from duckconfirm.expansion.survey import Survey
from duckconfirm.syntax.expressions import Identity, is_constant
from duckconfirm.syntax.request import Request

MAX_COLUMN_PAIRS = 1_000_000


@dataclass(frozen=True)
class _Slot:
    """A member of an argument, as a column of the source."""

    member: Member
    name: str
    var: int


class Planner:
    def __init__(self, request: Request, options: Options, source: Source, engine: Engine) -> None:
        self._request, self._options, self._source, self._engine = request, options, source, engine
        self._reader = ArgumentReader(request.statement, source, engine)
        self._identities: dict[tuple[str, ...], list[tuple[Identity, int]]] = {}
        self._var_count = 0
        self._labels: dict[str, str] = {}
        self._columns: dict[str, Column] = {}

    def plan(self, key_names: Sequence[str]) -> Plan:
        arguments = [self._reader.read(span) for span in self._request.arguments]
        x, y = (self._slots(argument, "v") for argument in arguments[:2])
        is_symmetric = [s.var for s in x] == [s.var for s in y] and arguments[
            0
        ].is_list == arguments[1].is_list
        if is_symmetric:
            for slot in y:
                del self._source.expressions[slot.name]
            y = x
        candidates = self._slots(arguments[2], "candidate") if arguments[2:] else []
        if len(x) * len(y) > MAX_COLUMN_PAIRS:
            raise Error(
                f"{len(x):,} columns against {len(y):,} is more than {MAX_COLUMN_PAIRS:,} pairs of "
                "columns. Shorten one list, or UNPIVOT the table and use `per`."
            )
        unit, strata = self._option("per", "unit"), self._option("adjust", "stratum")
        weight, time = self._one("weight", "amount"), self._one("time", "clock")
        listed = [*x * arguments[0].is_list, *y * arguments[1].is_list, *candidates]
        self._describe([slot.name for slot in listed])

        plan = Plan(
            self._engine.dialect,
            self._source.name,
            self._side("x", arguments[0], x, y),
            self._side("y", arguments[1], y, x),
            keys=tuple(self._columns[name] for name in key_names),
            unit=tuple(self._columns[slot.name] for slot in unit),
            weight=self._columns[weight.name] if weight else None,
            strata=tuple(self._variable(slot) for slot in strata),
            by_activity=self._options.adjust_activity,
            window=self._window(self._columns[time.name]) if time else None,
            versus=self._options.versus,
            min_count=self._options.min_count,
            candidates=tuple(self._variable(slot, [*x, *y]) for slot in candidates),
        )
        self._check(plan)
        return _with_bins(
            plan, self._options, Survey(self._source, self._engine, plan.unit, plan.weight)
        )

    def _slots(self, argument: Argument, prefix: str) -> list[_Slot]:
        slots: dict[int, _Slot] = {}
        for member in argument.members:
            var = self._var(member.identity)
            if var not in slots:
                slots[var] = _Slot(member, self._source.add(prefix, member.sql), var)
                self._labels[slots[var].name] = member.label
        return list(slots.values())

    def _var(self, identity: Identity) -> int:
        alike = self._identities.setdefault(identity.tokens, [])
        for other, var in alike:
            if identity.matches(other):
                return var
        alike.append((identity, self._var_count))
        self._var_count += 1
        return alike[-1][1]

    def _option(self, option: str, prefix: str) -> list[_Slot]:
        span = self._request.options.get(option)
        if span is None:
            return []
        argument = self._reader.read(span)
        for member in argument.members:
            if member.sql.startswith("'") and len(member.identity.tokens) == 1:
                raise Error(
                    f"`{option}` takes columns, but {member.sql} is a string. Leave out the quotes."
                )
        return self._slots(argument, prefix)

    def _one(self, option: str, prefix: str) -> _Slot | None:
        slots = self._option(option, prefix)
        if len(slots) > 1:
            raise Error(f"`{option}` takes one column, not a list.")
        return slots[0] if slots else None

    def _describe(self, listed: Iterable[str]) -> None:
        source, engine = self._source, self._engine
        everything = f"SELECT * FROM {source.name}"
        if "WHERE" in self._request.select.clauses and self._request.may_be_correlated:
            source.is_correlated = not engine.binds(source.probe(everything))
        for name, type_, kind, is_canonical in engine.describe(source.probe(everything)):
            self._columns[name] = Column(
                name, self._labels.get(name, name), type_, kind, is_canonical
            )
        texts = [name for name in listed if self._columns[name].kind is Kind.TEXT]
        for name in engine.collated(source.probe(everything), texts) if texts else ():
            self._columns[name] = replace(self._columns[name], is_canonical=False)

    def _side(self, name: str, argument: Argument, own: list[_Slot], other: list[_Slot]) -> Side:
        if self._request.function == "confounders":
            if argument.is_list:
                raise Error(f"CONFOUNDERS takes one condition as {name}, not a list.")
            condition = replace(self._columns[own[0].name], kind=Kind.CONDITION)
            return Side(name, (Variable(condition, own[0].var),), is_list=False)
        shared = {slot.var for slot in other}
        compares = name == "x" and self._options.versus is not None
        variables = (
            replace(
                self._variable(slot, [*own, *other]),
                may_be_indicator=self._columns[slot.name].is_number
                and slot.var not in shared
                and not compares,
            )
            for slot in own
        )
        return Side(name, tuple(variables), argument.is_list)

    def _variable(self, slot: _Slot, others: Sequence[_Slot] = ()) -> Variable:
        tests = ((other.var, other.member.tests) for other in others)
        tested_by = {
            var: test[1] for var, test in tests if test and test[0].matches(slot.member.identity)
        }
        return Variable(
            self._columns[slot.name], slot.var, tested_by=tuple(sorted(tested_by.items()))
        )

    def _window(self, time: Column) -> Window:
        span, statement = self._request.options["within"], self._request.statement
        within, dialect = f"({statement.text(span)})", self._engine.dialect
        if not time.is_number and time.kind is not Kind.TIME:
            raise Error(
                f"`time` takes a timestamp, a date or a number, but {time.label} is {time.type}. "
                "Cast it, as in `time := CAST(... AS TIMESTAMP)`."
            )
        start = "0" if time.is_number else f"CAST('2001-01-01' AS {time.type})"
        length = f"CAST({start} + {within} AS DOUBLE)"
        if not time.is_number:
            length = " - ".join(
                dialect.seconds.format(end) for end in (f"{start} + {within}", start)
            )
        is_usable = is_constant(span, statement) and self._engine.binds(f"SELECT {length}")
        ((width,),) = self._engine.rows(f"SELECT {length}") if is_usable else [(None,)]
        if width is None or not 0 < width < float("inf"):
            wanted = (
                "a positive number"
                if time.is_number
                else "a positive interval, as in INTERVAL 7 DAY"
            )
            raise Error(
                f"`within := {statement.typed(span)}` will not do: "
                f"as {time.label} is {time.type}, `within` takes {wanted}."
            )
        return Window(time, within, float(width), self._options.ties)

    def _check(self, plan: Plan) -> None:
        x = plan.x
        if plan.versus is not None and (x.is_list or x.only.is_condition):
            raise Error(
                "`versus` needs x to be one column with several values, not a list or condition."
            )
        if plan.by_activity and (not plan.is_symmetric or x.is_list or x.only.is_condition):
            raise Error(
                "`adjust_activity` needs both events from one column, "
                "as in CONFIRM(item, item, per := basket, adjust_activity := true)."
            )


def _with_bins(plan: Plan, options: Options, survey: Survey) -> Plan:
    """Decide which numbers are cut, and which candidates are columns of events."""
    events: set[Column] = set()
    if plan.unit:
        events = survey.varying(
            [c.column for c in plan.candidates if not c.is_condition], plan.keys
        )
    unasked: dict[Column, Bins | None] = {}
    for side in (plan.x, plan.y):
        unasked |= {v.column: Bins(DEFAULT_BINS) if side.is_list else None for v in side.variables}
    unasked |= {
        v.column: None if v.column in events else Bins(None)
        for v in (*plan.strata, *plan.candidates)
    }
    binary, many = survey.numbers(
        [c for c, bins in unasked.items() if c.is_number and (bins or options.bins)]
    )

    def settled(variables: tuple[Variable, ...]) -> tuple[Variable, ...]:
        return tuple(map(settle, variables))

    def settle(variable: Variable) -> Variable:
        column = variable.column
        variable = replace(variable, is_event_column=column in events, is_binary=column in binary)
        bins = Bins(options.bins) if options.bins else unasked[column] if column in many else None
        if bins is None or not column.is_number or column in binary:
            return variable
        return replace(variable, bins=bins, may_be_indicator=False, tested_by=())

    return replace(
        plan,
        x=replace(plan.x, variables=settled(plan.x.variables)),
        y=replace(plan.y, variables=settled(plan.y.variables)),
        strata=settled(plan.strata),
        candidates=settled(plan.candidates),
    )
