"""Which pairs of events appear, and the four cells of each."""

from collections.abc import Iterable

from duckconfirm.counting.events import shares_events
from duckconfirm.counting.plan import Plan, Side
from duckconfirm.counting.steps import Steps, commas, of, same, union_all

# With the group's keys, these describe a pair in `pairs` and in `counts`.
PAIR_COLUMNS = ("x_var", "x_value", "y_var", "y_value", "y_is_indicator", "lookalike")
CELLS_FROM_MARGINS = "n11, x1 - n11 AS n10, y1 - n11 AS n01, n - x1 - y1 + n11 AS n00"


def add_pairs(steps: Steps, plan: Plan, *, counts_rows: bool) -> None:
    """The step `pairs`, from `joint`. Its n11 is an upper bound where `versus` leaves units out."""
    together = "joint"
    if plan.stratum_names and not plan.window:
        together = steps.add(
            "together",
            "SELECT x_id, y_id, CAST(sum(k) AS BIGINT) AS k FROM joint GROUP BY x_id, y_id",
        )
    allowed, cases = _allowed(plan, counts_rows), _when_unseen_pairs_show(plan)
    least_seen = max(1, plan.least_count)
    columns = commas(
        "xe.id AS x_id, ye.id AS y_id",
        _description(plan),
        f"CASE WHEN {' OR '.join(cases) or 'false'} THEN 0 ELSE {least_seen} END AS least_n11",
    )
    seen = (
        f"SELECT {plan.dialect.small_table.format('xe, ye')}{columns}, t.k AS n11 "
        f"FROM {_with_events(together)} "
        f"WHERE {allowed} AND t.k >= {least_seen}"
    )
    unseen = [
        f"SELECT {columns}, 0 FROM x_events xe JOIN y_events ye "
        f"ON {same('xe', 'ye', plan.key_names)} "
        f"LEFT JOIN {together} t ON t.x_id = xe.id AND t.y_id = ye.id "
        f"WHERE {allowed} AND {shown} AND t.k IS NULL"
        for shown in cases
    ]
    steps.add("pairs", union_all([seen, *unseen]))


def lists_every_pair(plan: Plan) -> bool:
    """Whether the pairs that appear are just those that occur `least_count` times."""
    shares_variables = {v.var for v in plan.x.variables} & {v.var for v in plan.y.variables}
    return (
        plan.least_count > 0
        and plan.versus is None
        and not any(v.is_condition or v.may_be_indicator or v.tested_by for v in plan.variables)
        and (plan.is_symmetric or not shares_variables)
    )


def described_pairs(plan: Plan, table: str, columns: Iterable[str]) -> str:
    """A query for the pairs that appear, from a table that has the cells of all that might."""
    return (
        f"SELECT {commas(_description(plan), of('t', columns))} FROM {_with_events(table)} "
        f"WHERE {_allowed(plan, counts_rows=False)} AND t.n11 >= {plan.least_count}"
    )


def _description(plan: Plan) -> str:
    return commas(
        of("xe", plan.key_names),
        "xe.var AS x_var, xe.value AS x_value, ye.var AS y_var, ye.value AS y_value",
        "ye.is_indicator AS y_is_indicator, xe.lookalike OR ye.lookalike AS lookalike",
    )


def _with_events(table: str) -> str:
    return f"{table} t JOIN x_events xe ON xe.id = t.x_id JOIN y_events ye ON ye.id = t.y_id"


def _when_unseen_pairs_show(plan: Plan) -> list[str]:
    """Cases that do not overlap. By default they show when a side turns out to be one event."""
    if plan.min_count is not None:
        return ["true"] if plan.min_count == 0 else []
    if plan.x.is_one_event or plan.y.is_one_event:
        return ["true"]
    cases = ["xe.is_indicator"] if plan.x.may_be_one_event else []
    if plan.y.may_be_one_event:
        cases.append(" AND NOT ".join(["ye.is_indicator", *cases]))
    return cases


def _allowed(plan: Plan, counts_rows: bool) -> str:
    if plan.window:
        return "true"  # an event may follow itself
    return f"{_untested(plan)} AND {'xe.var <> ye.var' if counts_rows else _other_event(plan)}"


def _untested(plan: Plan) -> str:
    tested = any(variable.tested_by for variable in plan.variables)
    return "xe.tested_by <> ye.var AND ye.tested_by <> xe.var" if tested else "true"


def _other_event(plan: Plan) -> str:
    if shares_events(plan):
        return "xe.id <> ye.id"
    if not {v.var for v in plan.x.variables} & {v.var for v in plan.y.variables}:
        return "true"
    x, y = (_comparable(plan, side) for side in (plan.x, plan.y))
    return f"(xe.var <> ye.var OR {x} <> {y})"


def _comparable(plan: Plan, side: Side) -> str:
    value = f"{side.name}e.value"
    return value if plan.x.is_list == plan.y.is_list else f"CAST({value} AS STRING)"


def margins_of_pairs(plan: Plan, carried: list[str], *, counts_rows: bool) -> str:
    """A query with each pair's n11, x1, y1 and n, in each stratum if there are strata."""
    strata = plan.stratum_names

    def for_pair(table: str, *variables: str) -> list[str]:
        """Rows with a NULL are left out, so each pair of variables has margins of its own."""
        return [f"{table}.{var} = p.{var}" for var in variables if counts_rows]

    x_of, y_of = for_pair("xm", "y_var"), for_pair("ym", "x_var")
    joins = [
        f"LEFT JOIN totals t ON {same('p', 't', plan.key_names, *for_pair('t', 'x_var', 'y_var'))}",
        f"LEFT JOIN x_margins xm ON {same('t', 'xm', strata, 'xm.x_id = p.x_id', *x_of)}",
        f"LEFT JOIN y_margins ym ON {same('t', 'ym', strata, 'ym.y_id = p.y_id', *y_of)}",
    ]
    if strata:
        joins.append(
            f"LEFT JOIN joint j ON {same('t', 'j', strata, 'j.x_id = p.x_id', 'j.y_id = p.y_id')}"
        )
    margins = (
        f"{'coalesce(j.k, 0)' if strata else 'p.n11'} AS n11, coalesce(xm.k, 0) AS x1, "
        "coalesce(ym.k, 0) AS y1, coalesce(t.k, 0) AS n"
    )
    hint = "" if strata else plan.dialect.small_table.format("t, xm, ym")
    return (
        f"SELECT {hint}{commas(of('p', carried), of('t', strata), margins)} "
        f"FROM pairs p {' '.join(joins)}"
    )


def add_family(steps: Steps, plan: Plan, *, counts_rows: bool) -> None:
    """The step `family`: how many pairs could have appeared in all groups, without listing them."""
    keys = plan.key_names
    for side in "xy":
        kinds = commas(keys, "var, tested_by")
        steps.add(
            f"{side}_kinds",
            f"SELECT {kinds}, CAST(count(*) AS DOUBLE) AS k FROM {side}_events GROUP BY {kinds}",
        )
    size, allowed = "xe.k * ye.k", "true"
    if not plan.window:  # where an event may follow itself
        others = "xe.k * (ye.k - CASE WHEN xe.tested_by = ye.tested_by THEN 1 ELSE 0 END)"
        size = f"CASE WHEN xe.var = ye.var THEN {0 if counts_rows else others} ELSE {size} END"
        allowed = _untested(plan)
    steps.add(
        "family",
        f"SELECT sum({size}) AS family_size "
        f"FROM x_kinds xe JOIN y_kinds ye ON {same('xe', 'ye', keys)} WHERE {allowed}",
    )
