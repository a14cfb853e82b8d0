"""Order in time: each pair's cells, and the sums over units that its clustered interval needs.

Listing every unit for every pair would be far too slow, but a unit without x has the same counts
for all x, and likewise for y. So each sum is taken over all units as if they held neither event,
then corrected for those that hold x, those that hold y, and those that hold both.
"""

from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import Any, NamedTuple

from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.clustered import UnitMoments, cells_from_arms
from duckconfirm.counting.sql.margins import counts_from_sums
from duckconfirm.counting.sql.moments import Timelines, timelines
from duckconfirm.counting.sql.pairs import listed_pairs
from duckconfirm.counting.sql.population import same_unit
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import PRODUCTS, UNIT_COUNTS, Moments
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import all_of, join_on, same
from duckconfirm.sqlgen.symbols import Symbol
from duckconfirm.sqlgen.template import Part, Sql, Step, joined, sql, step

_FACTORS: dict[str, Sequence[str]] = {**{name: (name,) for name in UNIT_COUNTS}, **PRODUCTS}


class _ByUnit(NamedTuple):
    """Each unit's moments, counted as a whole, for each x, for each y and for each pair."""

    all: Step
    x: Step
    y: Step
    xy: Step


def count(plan: Plan) -> Counts:
    assert isinstance(plan.population, Moments)
    lines = timelines(plan, plan.population)
    by_unit = _by_unit(plan, lines)
    together = step(
        "joint",
        """
        SELECT x_id, y_id, CAST(sum(hits) AS BIGINT) AS k
        FROM {by_pair}
        WHERE hits > 0
        GROUP BY x_id, y_id
        """,
        by_pair=by_unit.xy,
    )
    pairs = listed_pairs(plan, lines.events, together)
    return counts_from_sums(plan, lines.events, pairs, _pair_sums(plan, lines, by_unit, pairs))


def _by_unit(plan: Plan, lines: Timelines) -> _ByUnit:
    is_baseline = "kept" if plan.versus is None else f"kept AND x_value = {plan.versus}"

    def counted(name: str, rows: Step, ids: list[str], *also: str, **conditions: str) -> Step:
        return step(
            name,
            """
            SELECT {unit}, x_var, {ids}, {counts}, {also}
            FROM {rows}
            WHERE {is_event}
            GROUP BY {unit}, x_var, {ids}
            """,
            unit=plan.unit_names,
            ids=ids,
            counts=[f"CAST(count_if({c}) AS DOUBLE) AS {name}" for name, c in conditions.items()],
            also=also,
            rows=rows,
            is_event="x_id IS NOT NULL" if "x_id" in ids else "",
        )

    reference = f"bool_or(x_value = {plan.versus}) AS is_reference" if plan.versus else ""
    return _ByUnit(
        counted("unit_moments", lines.moments, [], reference, base=is_baseline),
        counted("unit_x_moments", lines.moments, ["x_id"], x_moments="kept"),
        counted(
            "unit_y_moments",
            lines.contacts,
            ["y_id"],
            follows=f"{is_baseline} AND followed AND NOT own",
            y_moments=f"{is_baseline} AND own",
        ),
        counted(
            "unit_pair_moments",
            lines.contacts,
            ["x_id", "y_id"],
            hits="followed",
            x_follows="followed AND NOT own",
            shared="own",
        ),
    )


def _situations(plan: Plan) -> tuple[UnitMoments, ...]:
    """A unit's moments if it holds neither event, only x, only y, and both."""
    base, own, follows, y_moments = map(Symbol, ("base", "x_moments", "follows", "y_moments"))
    hits, x_follows, shared = (Symbol(f"coalesce({n}, 0)") for n in ("hits", "x_follows", "shared"))
    neither, only_y = (
        UnitMoments(others=base),
        UnitMoments(follows=follows, others=base - y_moments),
    )
    if plan.versus is not None:
        # A unit with x is in no baseline, and in neither arm if it has the reference value too.
        hits, own = (Symbol(f"CASE WHEN is_reference THEN 0 ELSE {n} END") for n in (hits, own))
        return neither, UnitMoments(own=own), only_y, UnitMoments(hits, own)
    only_x = neither._replace(own=own, x_others=own)
    both = only_y._replace(hits=hits, own=own, x_follows=x_follows, x_others=own - shared)
    return neither, only_x, only_y, both


def _pair_sums(plan: Plan, lines: Timelines, by_unit: _ByUnit, pairs: Step) -> Step:
    """For each of `pairs`: its cells, the sum of each product, and the number of units."""
    neither, only_x, only_y, both = _situations(plan)

    def of_unit(table: Step, alias: str, *more: str, kind: str = "JOIN") -> Sql:
        matches = all_of(same_unit(plan, "u", alias), f"u.x_var = {alias}.x_var", more)
        return sql("{kind} {t} {alias} ON {on}", kind=kind, t=table, alias=alias, on=matches)

    def summed(
        name: str, by: list[str], joins: list[Part], plus: list[UnitMoments], *minus: UnitMoments
    ) -> tuple[str, Sql]:
        """An alias for one part of the sums, and the join that brings it to each pair."""
        sums = step(
            f"sums_over_{name}",
            """
            SELECT {by}, {sums}
            FROM {units} u
            {joins}
            GROUP BY {by}
            """,
            by=by,
            sums=[
                f"sum({_correction(factors, plus, minus)}) AS {total}"
                for total, factors in _FACTORS.items()
            ],
            units=by_unit.all,
            joins=joined("\n", joins),
        )
        matches = same("p", name, (column.split(".")[1] for column in by))
        return name, sql("LEFT JOIN {sums} {name} ON {on}", sums=sums, name=name, on=matches)

    with_x, with_y = of_unit(by_unit.x, "ux"), of_unit(by_unit.y, "uy")
    with_both: list[Part] = [
        with_x,
        with_y,
        sql("JOIN {pairs} p ON p.x_id = ux.x_id AND p.y_id = uy.y_id", pairs=pairs),
        of_unit(by_unit.xy, "uxy", "uxy.x_id = ux.x_id", "uxy.y_id = uy.y_id", kind="LEFT JOIN"),
    ]
    everyone = [*(f"u.{key}" for key in plan.key_names), "u.x_var"]
    parts = [
        summed("everyone", everyone, [], [neither]),
        summed("x_holders", ["ux.x_id"], [with_x], [only_x], neither),
        summed("y_holders", ["u.x_var", "uy.y_id"], [with_y], [only_y], neither),
        summed("pair_holders", ["ux.x_id", "uy.y_id"], with_both, [both, neither], only_x, only_y),
    ]
    total = {
        name: sum(Symbol(f"coalesce({alias}.{name}, 0)") for alias, _ in parts) for name in _FACTORS
    }
    cells = cells_from_arms(*(total[name] for name in UNIT_COUNTS))
    return step(
        "pair_sums",
        """
        SELECT p.x_id, p.y_id, {cells}, {products}, CAST(t.units AS DOUBLE) AS units
        FROM {pairs} p
        {its_group}
        {parts}
        """,
        cells=[f"CAST({c} AS BIGINT) AS {name}" for name, c in zip(CELLS, cells, strict=True)],
        products=[f"{total[name]} AS {name}" for name in PRODUCTS],
        pairs=pairs,
        its_group=join_on(lines.totals, "t", same("p", "t", plan.key_names)),
        parts=joined("\n", (join for _, join in parts)),
    )


def _correction(
    factors: Sequence[str], plus: Sequence[UnitMoments], minus: Sequence[UnitMoments]
) -> Any:
    def total(situations: Sequence[UnitMoments]) -> Any:
        return sum(reduce(mul, (unit.counts[name] for name in factors)) for unit in situations)

    return total(plus) - total(minus) or "0e0"
