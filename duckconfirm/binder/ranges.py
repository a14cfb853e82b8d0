"""Decides which quantities are cut into ranges."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from duckconfirm.binder.survey import Survey
from duckconfirm.counting.quantiles import DEFAULT_BINS, MOST_UNCUT_VALUES, is_cut
from duckconfirm.counting.sql.quantile_bins import as_number
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Bins, Column, CutRule, Kind, Spared, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.sqlgen.clauses import subquery
from duckconfirm.sqlgen.template import Sql, sql


def with_ranges(plan: Plan, asked: Bins | None, survey: Survey) -> Plan:
    """The plan, knowing which quantities to cut and which numbers are only 0 and 1."""
    wanted = _wanted(plan, asked)
    binary, empty, cut = _surveyed(
        {c: bins.rule for c, bins in wanted.items() if bins.rule}, survey
    )
    binary |= _bits_of_one_table(plan, survey)
    if survey.source.is_stored:
        cut |= empty
    elif asked and wanted and wanted.keys() <= empty:
        cut = empty
    if asked and not cut:
        raise Error(
            "`bins` has nothing to cut. It cuts dates, and numbers other than 0/1, but never text, "
            "nor a stratum or candidate of whole numbers that repeat. Leave it out, cast the text "
            "to a number, or write age // 10."
        )
    # A column that stands alone is text if it is cut. Any other may be judged afresh each time.
    alone = {side.only.column for side in (plan.x, plan.y) if not side.is_list}
    afresh = cut - alone if survey.source.is_stored else set()
    for rule, columns in _by_rule({c: wanted[c].rule for c in wanted if c not in afresh}).items():
        for outcome in (True, False):
            if alike := [column for column in columns if (column in cut) == outcome]:
                now = subquery(_judged(alike, rule, survey))
                test = "NOT is_cut" if outcome else "is_cut"
                survey.rely_on(sql("SELECT name FROM {now} WHERE {test}", now=now, test=test))

    def settled(variables: Iterable[Variable]) -> tuple[Variable, ...]:
        return tuple(map(settle, variables))

    def settle(variable: Variable) -> Variable:
        column = variable.column
        if column in afresh:
            return replace(variable, bins=wanted[column])
        if column in cut:
            bins = replace(wanted[column], rule=None)
            return replace(variable, bins=bins, may_be_indicator=False, tested_by=())
        return replace(variable, is_binary=column in binary)

    return replace(
        plan,
        x=replace(plan.x, variables=settled(plan.x.variables)),
        y=replace(plan.y, variables=settled(plan.y.variables)),
        strata=settled(plan.strata),
        candidates=settled(plan.candidates),
    )


def _bits_of_one_table(plan: Plan, survey: Survey) -> set[Column]:
    """0/1 columns have a plan as short as that of two conditions, which on few rows is worth asking."""
    sides = (plan.x, plan.y)
    numbers = [side.only.column for side in sides if side.only.column.kind is Kind.INTEGER]
    may_be_one = all(side.may_be_one_event for side in sides) and not (plan.unit or plan.strata)
    if not (numbers and may_be_one and survey.source.is_cheap_to_ask and survey.source.is_small()):
        return set()
    extremes = survey.ask(numbers, partial(_extremes, survey=survey))
    return {column for column, ends in extremes.items() if {*ends} <= {0, 1}}


def _wanted(plan: Plan, asked: Bins | None) -> dict[Column, Bins]:
    """How each quantity is cut if its rule holds, which depends on the part that it plays."""
    wanted: dict[Column, Bins] = {}

    def add(column: Column, usual: Bins | None, spared: Spared) -> None:
        is_time = column.kind is Kind.TIME
        if not (column.is_number or is_time):
            return
        if asked and (not asked.cuts or asked.are_times == is_time):
            spared = Spared.REPEATING if spared is Spared.REPEATING else Spared.NONE
            wanted[column] = replace(asked, rule=CutRule(needs_many=False, spared=spared))
        elif usual and not (spared is Spared.WHOLE and column.kind is Kind.INTEGER):
            spared = Spared.NONE if is_time and spared is Spared.WHOLE else spared
            wanted[column] = replace(usual, rule=CutRule(needs_many=True, spared=spared))

    for side in (plan.x, plan.y):
        # Whole numbers are labels, such as product codes, except in a list over rows.
        spared = Spared.NONE if side.is_list and not plan.unit else Spared.WHOLE
        has_reference = side.name == "x" and plan.versus is not None
        for variable in side.variables:
            add(variable.column, None if has_reference else Bins(DEFAULT_BINS), spared)
    for variable in (*plan.strata, *plan.candidates):
        # Ranges of a store's or a matched set's number would leave its confounding in.
        if variable.is_event_column:
            add(variable.column, None, Spared.WHOLE)
        else:
            add(variable.column, Bins(), Spared.REPEATING)
    return wanted


def _surveyed(
    rules: Mapping[Column, CutRule], survey: Survey
) -> tuple[set[Column], set[Column], set[Column]]:
    """The columns of 0 and 1, those with no value, and those to cut. Cheap questions come first."""
    # What is cut for its first rows alone is cut whatever follows, if no repeats can spare it.
    strict = {
        column: replace(rule, spared=Spared.WHOLE) if rule.spared is Spared.REPEATING else rule
        for column, rule in rules.items()
        if column.kind is not Kind.INTEGER or rule.spared is Spared.NONE
    }
    cut = _passing(strict, survey, only_first=True)
    binary, empty, unsettled = set(), set(), {}
    rest = [column for column in rules if column not in cut]
    extremes = partial(_extremes, survey=survey)
    for column, (low, high) in survey.ask(rest, extremes).items():
        if low is None:
            empty.add(column)
        elif column.is_number and 0 <= low <= high <= 1:
            binary.add(column)
        elif not (
            rules[column].needs_many
            and column.kind is Kind.INTEGER
            and high - low < MOST_UNCUT_VALUES
        ):
            unsettled[column] = rules[column]
    return binary, empty, cut | _passing(unsettled, survey, only_first=False)


def _extremes(column: Column, survey: Survey) -> list[str]:
    value = as_number(column, survey.dialect) if column.kind is Kind.TIME else column.name
    if column.kind is Kind.FRACTION:  # 0.5 lies between 0 and 1, yet is neither
        value = f"CASE WHEN {value} NOT IN (0, 1) THEN 2 WHEN {value} IS NOT NULL THEN 0 END"
    return [f"min({value})", f"max({value})"]


def _passing(rules: Mapping[Column, CutRule], survey: Survey, *, only_first: bool) -> set[Column]:
    names = {
        name
        for rule, columns in _by_rule(rules).items()
        for name, passes in survey.source.rows(
            _judged(columns, rule, survey, only_first=only_first), only_first=only_first
        )
        if passes
    }
    return {column for column in rules if column.name in names}


def _by_rule(rules: Mapping[Column, CutRule | None]) -> dict[CutRule, list[Column]]:
    found = defaultdict(list)
    for column, rule in rules.items():
        if rule:
            found[rule].append(column)
    return found


def _judged(
    columns: Sequence[Column], rule: CutRule, survey: Survey, *, only_first: bool = False
) -> Sql:
    """A query for each column's `name`, and whether it `is_cut`."""
    dialect, rows = survey.dialect, survey.counted(only_first=only_first)
    entries = dialect.make_array(
        dialect.make_struct({"name": f"'{c.name}'", "number": as_number(c, dialect)})
        for c in columns
    )
    counts_units = bool(survey.unit) and rule.spared is Spared.REPEATING
    weight = f"TRY_CAST({survey.weight} AS DOUBLE)" if survey.weight else "1"
    return sql(
        """
        SELECT name, {is_cut} AS is_cut
        FROM (
          SELECT name, number, sum(weight) AS weight
          FROM (
            SELECT {distinct}{unit}, entry.name, entry.number, weight
            FROM (SELECT {unit}, {each} AS entry, {weight} AS weight FROM {rows})
            WHERE entry.number IS NOT NULL
          )
          GROUP BY name, number
        )
        GROUP BY name
        """.replace("{distinct}", "DISTINCT " * counts_units),
        is_cut=is_cut(rule),
        unit=survey.unit if counts_units else (),
        each=dialect.explode.format(entries),
        weight=weight,
        rows=rows,
    )
