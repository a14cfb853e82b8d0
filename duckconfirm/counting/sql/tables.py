"""The counts of a tabular plan, in which each thing counted has one value of each variable."""

from collections.abc import Callable

from duckconfirm.counting.sql import candidates, nulls
from duckconfirm.counting.sql.contingency import Contingency
from duckconfirm.counting.sql.dependence import column_counts
from duckconfirm.counting.sql.events import Events
from duckconfirm.counting.sql.margins import Margins, counts_from_margins
from duckconfirm.counting.sql.pairs import pair_counts
from duckconfirm.counting.sql.population import members
from duckconfirm.planner.columns import Kind, Side
from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import of
from duckconfirm.sqlgen.template import Step, sql, step
from duckconfirm.sqlgen.values import cell_conditions, tally


def count_tallies(way: Callable[[Contingency, Step], Step], plan: Plan) -> Counts:
    contingency = Contingency.of(plan)
    if plan.question is Question.CANDIDATES:
        return candidates.count(plan, lambda cases: way(contingency, cases))
    return counts_from_tallies(plan, way(contingency, members(plan)))


def counts_from_tallies(plan: Plan, tallies: Step) -> Counts:
    if plan.question is Question.CANDIDATES:
        return candidates.count(plan, lambda _: tallies)
    if plan.question is Question.COLUMNS:
        return column_counts(plan, tallies)
    tallies = nulls.with_null_events(plan, tallies)
    events = Events.in_rows(plan, tallies, tallies, grouped=tallies)
    return counts_from_margins(plan, events, _margins(plan, events, tallies))


def _margins(plan: Plan, events: Events, tallies: Step) -> Margins:
    split_by = [*plan.key_names, *(stratum.name for stratum in plan.strata)]
    with_ids = step(
        "event_tallies",
        """
        SELECT {columns}, {is_reference}, xe.id AS x_id, ye.id AS y_id
        FROM {tallies} t
        {with_x}
        {with_y}
        WHERE t.x_value IS NOT NULL AND t.y_value IS NOT NULL
        """,
        columns=of("t", [*split_by, "x_var", "y_var", "k"]),
        is_reference=f"t.x_value = {plan.versus} AS is_reference" if plan.versus else "",
        tallies=tallies,
        with_x=events.join(plan, "x", "t", "LEFT JOIN"),
        with_y=events.join(plan, "y", "t", "LEFT JOIN"),
    )

    def summed(name: str, *by: str) -> Step:
        return step(
            name,
            """
            SELECT {grouped}, CAST(sum(k) AS {count_type}) AS k
            FROM {with_ids}
            GROUP BY {grouped}
            """,
            grouped=[*by, *plan.stratum_names],
            count_type=plan.population.count_type,
            with_ids=with_ids,
        )

    return Margins(
        summed("totals", *plan.key_names, "x_var", "y_var"),
        summed("x_margins", "x_id", "y_var"),
        summed("y_margins", "y_id", "x_var"),
        summed("joint", "x_id", "y_id"),
        nulls.gaps(plan, tallies),
    )


def is_one_table(plan: Plan) -> bool:
    are_events = all(side.is_one_event or _is_bit(side) for side in (plan.x, plan.y))
    is_plain = plan.question is Question.PAIRS and plan.is_tabular and not plan.stratum_names
    return are_events and is_plain


def _is_bit(side: Side) -> bool:
    is_bit = side.only.column.kind is Kind.INTEGER and side.only.is_binary
    return is_bit and side.may_be_one_event and not (side.is_list or side.only.tested_by)


def count_one_table(plan: Plan) -> Counts:
    """Two conditions need only four aggregates."""
    x, y, weight = plan.x.only, plan.y.only, "weight" if plan.population.is_weighted else None
    holds = [v.name if v.is_condition else f"({v.name} = 1)" for v in (x, y)]
    x_value, y_value = (
        "1" if v.is_condition else f"CAST(1 AS {v.column.sql_type})" for v in (x, y)
    )
    tables = step(
        "tables",
        """
        SELECT {keys}, {cells}, {has_nulls}
        FROM {members}
        GROUP BY {keys}
        """,
        keys=plan.key_names,
        cells=[
            f"{tally(condition, weight, type_=plan.population.count_type)} AS {cell}"
            for cell, condition in cell_conditions(holds).items()
        ],
        has_nulls="" if plan.unit else f"count(*) > count({' = '.join(holds)}) AS has_nulls",
        members=members(plan),
    )
    described = sql(
        """
        SELECT *, {x} AS x_var, {x_value} AS x_value, {y} AS y_var, {y_value} AS y_value,
          true AS y_is_indicator, false AS lookalike
        FROM {tables}
        WHERE {is_common}
        """,
        x=str(x.var),
        y=str(y.var),
        x_value=x_value,
        y_value=y_value,
        tables=tables,
        is_common=f"n11 >= {plan.min_count}" if plan.min_count else "",
    )
    family = step("family", "SELECT count(*) AS family_size FROM {tables}", tables=tables)
    return pair_counts(plan, described, family)
