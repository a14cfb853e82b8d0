"""Order in time: each pair's cells, and the sums over units that its intervals need.

Listing every unit for every pair would be far too slow. But each sum is a polynomial in a unit's
counts, and each of its terms is zero unless the unit holds the events that the term mentions. So a
term is summed over just those units, and only once for all the pairs that share it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import mul
from typing import NamedTuple

from duckconfirm.counting.calendar import Grid, expected
from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.clustered import UnitMoments, cells_from_arms
from duckconfirm.counting.polynomial import Monomial, Polynomial
from duckconfirm.counting.sql.calendar import from_both_ends
from duckconfirm.counting.sql.margins import counts_from_sums
from duckconfirm.counting.sql.moments import Timelines, timelines
from duckconfirm.counting.sql.pairs import listed_pairs
from duckconfirm.counting.sql.population import same_unit
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import ORDER_SUMS, PRODUCTS, UNIT_COUNTS, Moments
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import all_of, join_on, of, same
from duckconfirm.sqlgen.symbols import Symbol, double
from duckconfirm.sqlgen.template import Part, Sql, Step, joined, sql, step

_HOLDS_X = "holds_x"  # 1 or 0
_OF_X = {"x_moments": "kept"}
_OF_Y = {"follows": "followed AND NOT own", "y_moments": "own"}
_OF_PAIR = {"hits": "followed", "x_follows": "followed AND NOT own", "shared": "own"}
_OF_ORDER = {"y_after": "is_after", "y_before": "is_before"}


class _Tallies(NamedTuple):
    """Moments counted as a whole, for each x, for each y and for each pair."""

    all: Step
    x: Step
    y: Step
    xy: Step


def count(plan: Plan) -> Counts:
    window = plan.population
    assert isinstance(window, Moments)
    lines = timelines(plan, window)
    by_unit = _tallies(plan, lines, "unit", plan.unit_names)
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
    sums = _pair_sums(plan, window, lines, by_unit, pairs)
    return counts_from_sums(plan, lines.events, pairs, sums)


def _tallies(plan: Plan, lines: Timelines, prefix: str, by: Sequence[str]) -> _Tallies:
    is_reference = "" if plan.versus is None else f"x_value = {plan.versus}"

    def counted(
        name: str, rows: Step, ids: list[str], conditions: Mapping[str, str], also: str = ""
    ) -> Step:
        return step(
            f"{prefix}_{name}",
            """
            SELECT {by}, x_var, {ids}, {counts}, {also}
            FROM {rows}
            WHERE {is_event}
            GROUP BY {by}, x_var, {ids}
            """,
            by=by,
            ids=ids,
            counts=[
                f"CAST(count(CASE WHEN {condition} THEN 1 END) AS DOUBLE) AS {count}"
                for count, condition in conditions.items()
            ],
            also=also,
            rows=rows,
            is_event="x_id IS NOT NULL" if "x_id" in ids else "",
        )

    holds_reference = is_reference and f"bool_or({is_reference}) AS is_reference"
    of_y = {name: all_of(is_reference, condition) for name, condition in _OF_Y.items()}
    gap = "min(gap) AS gap"
    return _Tallies(
        counted(
            "moments", lines.moments, [], {"base": all_of("kept", is_reference)}, holds_reference
        ),
        counted("x_moments", lines.moments, ["x_id"], _OF_X),
        counted("y_moments", lines.contacts, ["y_id"], of_y),
        counted("pair_moments", lines.contacts, ["x_id", "y_id"], _OF_PAIR | _OF_ORDER, gap),
    )


def _arms(plan: Plan) -> dict[str, Polynomial]:
    """One unit's n11, x1, n01 and x0."""
    hits, own, follows, base, y_moments, x_follows, shared, holds_x = map(
        Polynomial.of,
        ("hits", "x_moments", "follows", "base", "y_moments", "x_follows", "shared", _HOLDS_X),
    )
    others = base - y_moments
    if plan.versus is not None:  # a unit with x is in no baseline
        return UnitMoments(hits, own, follows, others, holds_x * follows, holds_x * others).counts
    return UnitMoments(hits, own, follows, others, x_follows, own - shared).counts


def _level(term: Monomial) -> str:
    """Which units a term is summed over."""
    if {*term} & {*_OF_PAIR, *_OF_ORDER}:
        return "contacts"
    has_x, has_y = ({*term} & names for names in ({*_OF_X, _HOLDS_X}, {*_OF_Y}))
    return (("everyone", "y_holders"), ("x_holders", "holders"))[bool(has_x)][bool(has_y)]


def _sums_over_units(
    plan: Plan, by_unit: _Tallies, pairs: Step, terms: Iterable[Monomial]
) -> list[Sql]:
    """For each level, the join that brings its terms' sums to the pairs `p`."""

    def its(table: Step, alias: str, to: str, *more: str, kind: str = "JOIN") -> Sql:
        matches = all_of(same_unit(plan, to, alias), f"{to}.x_var = {alias}.x_var", more)
        return sql("{kind} {t} {alias} ON {on}", kind=kind, t=table, alias=alias, on=matches)

    def is_listed(x: str, y: str) -> Sql:
        return sql(f"SEMI JOIN {{pairs}} p ON p.x_id = {x}.x_id AND p.y_id = {y}.y_id", pairs=pairs)

    def value(factor: str) -> str:
        # With `versus`, a unit that has the reference value too is in neither arm.
        if plan.versus is not None and factor in ("hits", "x_moments"):
            return f"CASE WHEN is_reference THEN 0 ELSE {factor} END"
        return factor

    around: list[Part] = [
        is_listed("t", "t"),
        its(by_unit.x, "ux", "t", "ux.x_id = t.x_id", kind="LEFT JOIN"),
        its(by_unit.y, "uy", "t", "uy.y_id = t.y_id", kind="LEFT JOIN"),
    ]
    both: list[Part] = [its(by_unit.y, "uy", "t"), is_listed("t", "uy")]
    levels: dict[str, tuple[Step, list[str], list[Part]]] = {
        "everyone": (by_unit.all, of("t", [*plan.key_names, "x_var"]), []),
        "x_holders": (by_unit.x, ["t.x_id"], []),
        "y_holders": (by_unit.y, ["t.x_var", "t.y_id"], []),
        "holders": (by_unit.x, ["t.x_id", "uy.y_id"], both),
        "contacts": (by_unit.xy, ["t.x_id", "t.y_id"], around),
    }
    found = []
    for level, (table, by, joins) in levels.items():
        own = [term for term in terms if _level(term) == level]
        reads_unit = plan.versus is not None or any("base" in term for term in own)
        whole_unit = its(by_unit.all, "u", "t", kind="LEFT JOIN")
        sums = step(
            f"sums_over_{level}",
            """
            SELECT {by}, {sums}, {gap}
            FROM {table} t
            {joins}
            GROUP BY {by}
            """,
            by=by,
            sums=[
                f"sum({' * '.join(value(f) for f in term if f != _HOLDS_X)}) AS {_name(term)}"
                for term in own
            ],
            gap="min(gap) AS gap" * (level == "contacts"),
            table=table,
            joins=joined("\n", [*joins, *[whole_unit] * (reads_unit and level != "everyone")]),
        )
        matches = same("p", level, (column.split(".")[1] for column in by))
        found.append(sql("LEFT JOIN {sums} {level} ON {on}", sums=sums, level=level, on=matches))
    return found


def _name(term: Monomial) -> str:
    return "_by_".join(term)


def _pair_sums(
    plan: Plan, window: Moments, lines: Timelines, by_unit: _Tallies, pairs: Step
) -> Step:
    """For each of `pairs`: its cells and the plan's statistics."""
    arms = _arms(plan)
    cells = dict(zip(CELLS, cells_from_arms(*(arms[name] for name in UNIT_COUNTS)), strict=True))
    sums = {name: reduce(mul, (arms[f] for f in factors)) for name, factors in PRODUCTS.items()}
    sums |= {name: Polynomial.of(*factors) for name, factors in ORDER_SUMS.items()}
    terms = {term: None for total in (cells | sums).values() for term in total.terms}

    def summed(term: Monomial) -> str:
        return f"coalesce({_level(term)}.{_name(term)}, 0)"

    tick = Symbol(f"least(1, contacts.gap / {double(Grid.of(window).width)})")
    ends = {
        side: [Symbol(f"coalesce({side}_{end}, 0)") for end in ("far", "near")]
        for side in ("after", "before")
    }
    further = {"calendar": from_both_ends(plan, window, lines, pairs)}
    if plan.strata:
        further["pooled"] = _pooled(plan, lines, pairs, cells)
    return step(
        "pair_sums",
        """
        SELECT p.x_id, p.y_id, {cells}, {sums}, {expected},
          CAST(t.units AS DOUBLE) AS units, {pooled}
        FROM {pairs} p
        {its_group}
        {levels}
        {further}
        """,
        cells=[f"CAST({c.written(summed)} AS BIGINT) AS {name}" for name, c in cells.items()],
        sums=[f"{total.written(summed)} AS {name}" for name, total in sums.items()],
        expected=[
            f"{expected(far, near, tick)} AS expected_{side}" for side, (far, near) in ends.items()
        ],
        pooled=of("pooled", plan.pooling.sums if plan.pooling else ()),
        pairs=pairs,
        its_group=join_on(lines.totals, "t", same("p", "t", plan.key_names)),
        levels=joined("\n", _sums_over_units(plan, by_unit, pairs, terms)),
        further=joined(
            "\n",
            (
                sql("LEFT JOIN {t} {a} ON {a}.x_id = p.x_id AND {a}.y_id = p.y_id", t=t, a=alias)
                for alias, t in further.items()
            ),
        ),
    )


def _pooled(plan: Plan, lines: Timelines, pairs: Step, cells: Mapping[str, Polynomial]) -> Step:
    """Each pair's sums over the strata that its moments fall in."""
    assert plan.pooling
    strata = [stratum.name for stratum in plan.strata]
    tallies = _tallies(plan, lines, "stratum", [*plan.key_names, *strata])
    tables = step(
        "stratum_cells",
        """
        SELECT p.x_id, p.y_id, {cells}
        FROM {pairs} p
        JOIN {everyone} s ON s.x_var = p.x_var AND {same_group}
        LEFT JOIN {x} x ON x.x_id = p.x_id AND {its_x}
        LEFT JOIN {y} y ON y.y_id = p.y_id AND y.x_var = p.x_var AND {its_y}
        LEFT JOIN {xy} xy ON xy.x_id = p.x_id AND xy.y_id = p.y_id AND {its_xy}
        """,
        cells=[
            f"{cell.written(lambda term: f'coalesce({_name(term)}, 0)')} AS {name}"
            for name, cell in cells.items()
        ],
        pairs=pairs,
        everyone=tallies.all,
        same_group=same("p", "s", plan.key_names),
        x=tallies.x,
        y=tallies.y,
        xy=tallies.xy,
        **{f"its_{alias}": same("s", alias, strata) for alias in ("x", "y", "xy")},
    )
    return plan.pooling.step("pooled_sums", tables, ["x_id", "y_id"])
