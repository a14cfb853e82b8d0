"""Binds a request's arguments and options to the source's columns, which gives the plan."""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.binder import reading
from duckconfirm.binder.adjustment import with_method
from duckconfirm.binder.arguments import Argument, ArgumentReader
from duckconfirm.binder.columns import Slot, Slots
from duckconfirm.binder.engine import Engine
from duckconfirm.binder.options import Options
from duckconfirm.binder.per_unit import activity, refuse_negations, with_event_columns
from duckconfirm.binder.person_time import as_events
from duckconfirm.binder.ranges import with_ranges
from duckconfirm.binder.searches import every_pair_plan, has_several_events, rule_plan
from duckconfirm.binder.source import Source
from duckconfirm.binder.survey import Survey
from duckconfirm.binder.unpaired import refuse_self_pairs, warn_if_no_pairs
from duckconfirm.binder.window import moments
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Kind, Side, Variable
from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.population import PersonTime, Population, Rows, Units
from duckconfirm.planner.rules import is_for_kernel
from duckconfirm.syntax.request import Request

MAX_COLUMN_PAIRS = 1_000_000


class Binder:
    def __init__(self, request: Request, options: Options, source: Source[Engine]) -> None:
        self._request, self._options, self._source = request, options, source
        self._engine, self._question = source.engine, Question(request.function)
        self._reader, self._slots = ArgumentReader(request.statement, source), Slots(source)

    def plan(self, keys: Sequence[str]) -> Plan:
        slots, options = self._slots, self._options
        unit = [slot.name for slot in self._option("per", "unit")]
        if unit:
            self._reader.aggregate_by([self._source.expressions[name] for name in (*keys, *unit)])
        x_span, y_span, *third = self._request.arguments
        x_argument, y_argument = (self._reader.read(s, combines=True) for s in (x_span, y_span))
        x = slots.add(x_argument, "v")
        y = x if self._are_alike(x_argument, y_argument) else slots.add(y_argument, "v")
        if len(x) * len(y) > MAX_COLUMN_PAIRS:
            raise Error(
                f"{len(x):,} columns against {len(y):,} is more than {MAX_COLUMN_PAIRS:,} pairs of "
                "columns. Shorten one list, or UNPIVOT the table and use `per`."
            )
        candidates = slots.add(self._reader.read(third[0]), "candidate") if third else []
        strata = self._option("adjust", "stratum")
        weight, time = self._one("weight", "amount"), self._one("time", "clock")
        cluster, at_risk = self._one("cluster", "cluster"), self._one("person_time", "at_risk")
        slots.describe()
        if self._question is Question.RULES:
            self._source.require_rows("RULES")

        rows, lists = self._source.step, slots.of_kind([*x, *y, *candidates], Kind.LIST)
        if lists:
            self._check_lists(lists[0], has_weight=bool(weight or at_risk))
            alone = [s[0].name for s, a in ((x, x_argument), (y, y_argument)) if not a.is_list]
            known = [] if unit else list(dict.fromkeys(alone)) or [""]
            rows = reading.elements(rows, list(slots.columns), lists, known, self._engine.dialect)
            slots.describe(rows)
            unit = unit or [reading.ROW_AS_UNIT]
        survey = Survey(self._source, rows, keys, unit, weight.name if weight else None)
        read = [*x, *y, *candidates, *strata, *filter(None, [at_risk])]
        # A reference value, or a column against itself, shows that its values are labels.
        are_labels = x if options.versus is not None or (x is y and not x_argument.is_list) else []
        may_be_misread = [s.name for s in read if s not in are_labels]
        unlisted = dict.fromkeys(name for name in may_be_misread if name not in lists)
        slots.columns = reading.cleaned(slots.columns, unlisted, survey)

        is_every_pair = self._question is Question.CANDIDATES and (
            x_argument.is_list
            or y_argument.is_list
            or has_several_events([slots.columns[s.name] for s in (x[0], y[0])], lists, survey)
        )
        are_conditions = self._question is Question.CANDIDATES and not is_every_pair
        if are_conditions and options.top:
            raise Error(
                "`top` is for an x or y with several events. With two conditions there is a row "
                "for each candidate, so use LIMIT."
            )
        population, outcome = (
            self._population(unit, weight, time),
            self._condition("y", y) if are_conditions else self._side("y", y_argument, y, x),
        )
        if at_risk:
            population, outcome = (
                PersonTime(),
                as_events(outcome, slots.columns[at_risk.name], survey),
            )
        plan = Plan(
            self._engine.dialect,
            survey.rows,
            self._condition("x", x) if are_conditions else self._side("x", x_argument, x, y),
            outcome,
            population,
            self._question,
            keys=tuple(slots.columns[name] for name in keys),
            strata=tuple(slots.variables(strata)),
            versus=options.versus,
            asked_min_count=options.min_count,
            min_support=options.min_support,
            max_pairs=self._engine.max_pairs,
            scans_parquet=self._source.only_file is not None,
            candidates=tuple(slots.variables(candidates, beside=[*x, *y])),
        )
        _check_versus(plan, options)
        if not are_conditions:
            refuse_self_pairs(plan)
        refuse_negations(plan, [*x, *y, *candidates], survey)
        members = (x[0].member, y[0].member)
        if self._question is Question.RULES:
            return rule_plan(plan, options, members, survey)
        if is_every_pair:
            plan = every_pair_plan(plan, options, members, survey)
        else:
            plan = with_ranges(with_event_columns(plan, survey), options.bins, survey)
            if options.adjust_activity:
                plan = replace(plan, activity=activity(plan, *members, survey))
            clusters = slots.variables([cluster])[0] if cluster else None
            plan = with_method(plan, options.method, clusters, survey)
            warn_if_no_pairs(plan, survey)
        if is_for_kernel(plan):  # so it is never stored
            return plan
        typed = [slots.as_given[slot.name] for slot in (*read, time) if slot]
        return replace(plan, source=survey.checked(list(dict.fromkeys(typed))))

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
            raise Error(f"`{option}` takes one column, not a list. Combine them with row(...).")
        return slots[0] if slots else None

    def _check_lists(self, name: str, *, has_weight: bool) -> None:
        label = self._slots.columns[name].label
        if self._question is Question.COLUMNS:
            raise Error(
                f"DEPENDENCE needs one value in each column, but {label} is a list. Use CONFIRM "
                f"for its elements, or `CAST({label} AS STRING)` for the list as a whole."
            )
        if has_weight:
            raise Error(
                f"`weight` cannot go with the list {label}, whose rows are units. Repeat each row "
                "instead: leave `weight` out, and add `, range(the weight)` to FROM."
            )

    def _condition(self, name: str, own: list[Slot]) -> Side:
        condition = replace(self._slots.columns[own[0].name], kind=Kind.CONDITION)
        return Side(name, (Variable(condition, own[0].var),), is_list=False)

    def _side(self, name: str, argument: Argument, own: list[Slot], other: list[Slot]) -> Side:
        # Alone, a column keeps 0 as an event if it is on both sides or has a reference value.
        has_reference = name == "x" and self._options.versus is not None
        is_on_both = own[0].var in {slot.var for slot in other}
        keeps_zero = not argument.is_list and (has_reference or is_on_both)
        given = self._slots.as_given
        variables = (
            replace(v, may_be_indicator=given[v.name].kind is not Kind.LIST and not keeps_zero)
            if v.column.is_number
            else v
            for v in self._slots.variables(own, beside=[*own, *other])
        )
        return Side(name, tuple(variables), argument.is_list)

    def _population(self, parts: list[str], weight: Slot | None, time: Slot | None) -> Population:
        columns = self._slots.columns
        unit = tuple(columns[part] for part in parts)
        if time:
            ties = self._options.ties
            return moments(unit, columns[time.name], self._request, self._engine, ties=ties)
        return Units(unit) if unit else Rows(weight=columns[weight.name] if weight else None)


def _check_versus(plan: Plan, options: Options) -> None:
    if plan.versus is None:
        return
    if plan.x.is_list or plan.x.only.is_condition:
        raise Error(
            "`versus` needs x to be one column with several values, not a list or a condition."
        )
    is_quantity = plan.x.only.column.is_number or plan.x.only.column.kind is Kind.TIME
    if options.bins and is_quantity and not options.versus_is_text:
        label = plan.x.only.column.label
        raise Error(
            f"`versus` names one value of {label}, but `bins` cuts it into ranges. Name a range "
            "by its label, as in `versus := '0 to 5'`, or leave `bins` out."
        )
