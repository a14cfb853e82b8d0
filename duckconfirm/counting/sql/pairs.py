"""Which pairs of events appear in the result, and how many could have."""

from duckconfirm.counting.cells import CELLS, least_n11
from duckconfirm.counting.limits import ALL_AGAINST_ALL, too_many_pairs
from duckconfirm.counting.sql import nulls
from duckconfirm.counting.sql.events import Events, has_tests, shares_events
from duckconfirm.planner.columns import Side
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import all_of, commas, join_on, of, same, union_all
from duckconfirm.sqlgen.symbols import Symbol
from duckconfirm.sqlgen.template import Sql, Step, sql, step

_UNTESTED = "NOT array_contains(xe.tested_by, ye.var) AND NOT array_contains(ye.tested_by, xe.var)"


def pair_counts(plan: Plan, tables: Sql, family: Step, *, is_top_k: bool = False) -> Counts:
    found = Step("pair_counts", tables)
    if plan.min_support:
        found = step(
            "supported_pair_counts",
            "SELECT * FROM {found} WHERE n11 >= {least}",
            found=found,
            least=str(least_n11(plan.min_support, *map(Symbol, CELLS))),
        )
    columns = (*plan.key_names, *plan.pair_columns, *plan.statistics)
    return Counts(found, columns, CELLS, family, is_top_k)


def listed_pairs(plan: Plan, events: Events, together: Step, gaps: Step | None = None) -> Step:
    """The pairs that may appear, from the count k of those seen together.

    Where `versus` leaves units out, n11 is only an upper bound, so `min_n11` says what it needs.
    `gaps` has the keys, x_var and y_var of the pairs of columns that lose rows to NULLs.
    """
    allowed, cases = _allowed(plan), _when_unseen_pairs_show(plan)
    least = max(1, plan.min_count)
    columns = ["xe.id AS x_id, ye.id AS y_id", _description(plan)]
    if plan.versus is not None:
        min_n11 = f"CASE WHEN {' OR '.join(cases)} THEN 0 ELSE {least} END" if cases else str(least)
        columns.append(f"{0 if '' in cases else min_n11} AS min_n11")
    seen = sql(
        """
        SELECT {hint}{columns}, t.k AS n11
        FROM {together} t
        {with_events}
        WHERE {allowed} AND t.k >= {least}
        """,
        hint=plan.dialect.small_table.format("xe, ye"),
        columns=columns,
        together=together,
        with_events=_with_events(events),
        allowed=allowed,
        least=str(least),
    )
    unseen = (
        sql(
            """
            SELECT {columns}, 0
            FROM {x_events} xe
            {each_y}
            LEFT JOIN {together} t ON t.x_id = xe.id AND t.y_id = ye.id
            WHERE {allowed} AND {shown} AND t.k IS NULL
            """,
            columns=columns,
            x_events=_within_limit(plan, events),
            each_y=join_on(events.y, "ye", same("xe", "ye", plan.key_names)),
            together=together,
            allowed=allowed,
            shown=shown,
        )
        for shown in cases
    )
    if gaps is None:
        return Step("pairs", union_all([seen, *unseen]))
    return step(
        "pairs",
        """
        SELECT p.*, g.x_var IS NOT NULL AS has_nulls
        FROM (
          {listed}
        ) p
        LEFT JOIN {gaps} g ON g.x_var = p.x_var AND g.y_var = p.y_var AND {same_group}
        """,
        listed=union_all([seen, *unseen]),
        gaps=gaps,
        same_group=same("p", "g", plan.key_names),
    )


def described_pairs(plan: Plan, events: Events, tables: Step) -> Sql:
    """The pairs that appear, from the x_id, y_id, cells and statistics of all that might."""
    return sql(
        """
        SELECT {description}, {columns}
        FROM {tables} t
        {with_events}
        WHERE {allowed} AND t.n11 >= {min_count}
        """,
        description=_description(plan),
        columns=of("t", [*CELLS, *plan.statistics]),
        tables=tables,
        with_events=_with_events(events),
        allowed=_allowed(plan),
        min_count=str(plan.min_count),
    )


def family(plan: Plan, events: Events) -> Step:
    """How many pairs could have appeared in all groups, without listing them."""
    x_kinds, y_kinds = (
        step(
            f"{side.name}_by_variable",
            """
            SELECT {kind}, CAST(count(*) AS DOUBLE) AS k
            FROM {side}
            GROUP BY {kind}
            """,
            kind=[*plan.key_names, "var", *["tested_by"] * has_tests(plan)],
            side=side,
        )
        for side in events
    )
    size, may_repeat = "xe.k * ye.k", plan.population.pairs_event_with_itself
    if plan.x.vars & plan.y.vars and not may_repeat:
        itself = "CASE WHEN xe.tested_by = ye.tested_by THEN 1 ELSE 0 END" if has_tests(plan) else 1
        within = 0 if plan.is_tabular else f"xe.k * (ye.k - {itself})"
        size = f"CASE WHEN {_same_column(plan)} THEN {within} ELSE {size} END"
    return step(
        "family",
        """
        SELECT sum({size}) AS family_size
        FROM {x_kinds} xe
        {each_y}
        WHERE {allowed}
        """,
        size=size,
        x_kinds=x_kinds,
        each_y=join_on(y_kinds, "ye", same("xe", "ye", plan.key_names)),
        allowed="" if may_repeat else _untested(plan),
    )


def _within_limit(plan: Plan, events: Events) -> Step:
    """x's events, unless pairing each with every y would make too many."""
    if plan.asked_min_count != 0:
        return events.x
    message = too_many_pairs("{}", ALL_AGAINST_ALL, plan.max_pairs)
    return step(
        "x_events_within_limit",
        """
        SELECT e.*
        FROM {x_events} e
        CROSS JOIN {family}
        WHERE CASE WHEN family_size > {most} THEN {refusal} ELSE true END
        """,
        x_events=events.x,
        family=family(plan, events),
        most=str(plan.max_pairs),
        refusal=plan.dialect.fail(message, "CAST(family_size AS BIGINT)"),
    )


def _description(plan: Plan) -> str:
    return commas(
        of("xe", plan.key_names),
        "xe.var AS x_var, xe.value AS x_value, ye.var AS y_var, ye.value AS y_value",
        "ye.is_indicator AS y_is_indicator, xe.lookalike OR ye.lookalike AS lookalike",
    )


def _with_events(events: Events) -> Sql:
    return sql(
        "JOIN {x} xe ON xe.id = t.x_id\nJOIN {y} ye ON ye.id = t.y_id", x=events.x, y=events.y
    )


def _when_unseen_pairs_show(plan: Plan) -> list[str]:
    """Conditions that do not overlap, of which an empty one always holds.

    By default such pairs show when a side turns out to be one event.
    """
    if plan.asked_min_count is not None:
        return [""] if plan.asked_min_count == 0 else []
    if plan.x.is_one_event or plan.y.is_one_event:
        return [""]
    cases = ["xe.is_indicator"] if plan.x.may_be_one_event else []
    if plan.y.may_be_one_event:
        cases.append(" AND NOT ".join(["ye.is_indicator", *cases]))
    return cases


def _allowed(plan: Plan) -> str:
    if plan.population.pairs_event_with_itself:
        return ""
    return all_of(_untested(plan), _other_event(plan) if plan.x.vars & plan.y.vars else "")


def _untested(plan: Plan) -> str:
    return _UNTESTED if has_tests(plan) else ""


def _other_event(plan: Plan) -> str:
    if plan.is_tabular:
        return f"NOT ({_same_column(plan)})"
    if shares_events(plan):
        return "xe.id <> ye.id"
    x, y = (_comparable(plan, side) for side in (plan.x, plan.y))
    return f"(xe.var <> ye.var OR {x} <> {y})"


def _same_column(plan: Plan) -> str:
    return f"{nulls.column_var(plan, 'x', 'xe.var')} = {nulls.column_var(plan, 'y', 'ye.var')}"


def _comparable(plan: Plan, side: Side) -> str:
    value = f"{side.name}e.value"
    return value if plan.x.is_list == plan.y.is_list else f"CAST({value} AS STRING)"
