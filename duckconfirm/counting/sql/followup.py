"""Order in time: each pair's cells, and the sums over units that its intervals need.

Listing every unit for every pair would be far too slow. But each sum is a polynomial in a unit's
counts, and each of its terms is zero unless the unit holds the events that the term mentions. So a
term is summed over just those units, and only once for all the pairs that share it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from duckconfirm.counting.calendar import Grid, expected
from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.clustered import UnitMoments, cells_from_arms
from duckconfirm.counting.polynomial import Monomial, Polynomial
from duckconfirm.counting.sql.calendar import from_both_ends
from duckconfirm.counting.sql.commonest import commonest, narrowed
from duckconfirm.counting.sql.margins import counts_from_sums
from duckconfirm.counting.sql.moments import Timelines, is_one_column, timelines, x_var
from duckconfirm.counting.sql.pairs import listed_pairs
from duckconfirm.counting.sql.population import same_unit
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import ORDER_SUMS, PRODUCTS, UNIT_COUNTS, Commonest, Moments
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
    if isinstance(plan.top_k, Commonest) and is_one_column(plan) and not window.ties:
        pairs = listed_pairs(plan, lines.events, commonest(plan, window, lines, plan.top_k.rows))
        lines = narrowed(plan, window, lines, pairs)
        by_unit = _tallies(plan, lines, "unit", plan.unit_names)
    else:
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
            SELECT {by}, {ids}, {counts}, {also}
            FROM {rows}
            WHERE {is_event}
            GROUP BY {by}, {ids}
            """,
            by=[*by, *x_var(plan)],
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
    base = {"base": all_of("kept", is_reference)}
    everyone = counted("moments", lines.moments, [], base, holds_reference)
    of_pair = {"hits": _OF_PAIR["hits"]} if is_one_column(plan) else _OF_PAIR
    xy = counted(
        "pair_moments", lines.contacts, ["x_id", "y_id"], of_pair | _OF_ORDER, "min(gap) AS gap"
    )
    if not is_one_column(plan):
        x = counted("x_moments", lines.moments, ["x_id"], _OF_X)
        return _Tallies(everyone, x, counted("y_moments", lines.contacts, ["y_id"], of_y), xy)
    events = step(
        f"{prefix}_events",
        """
        SELECT {by}, id, sum(moments) AS moments, sum(follows) AS follows
        FROM (
          SELECT {by}, x_id AS id, 1e0 AS moments, 0e0 AS follows FROM {moments} WHERE kept
          UNION ALL
          SELECT {by}, y_id, 0e0, hits FROM {xy} WHERE hits > 0 AND x_id <> y_id
        )
        GROUP BY {by}, id
        """,
        by=by,
        moments=lines.x_moments,
        xy=xy,
    )
    x, y = (
        Step(
            f"{prefix}_{side}_moments",
            sql("SELECT {by}, {columns} FROM {events}", by=by, columns=columns, events=events),
            is_cheap=True,
        )
        for side, columns in (
            ("x", "id AS x_id, moments AS x_moments"),
            ("y", "id AS y_id, moments AS y_moments, follows"),
        )
    )
    return _Tallies(everyone, x, y, xy)


def _units(plan: Plan) -> list[UnitMoments]:
    """One unit's moments. With one column, the second is for an event against itself."""
    hits, own, follows, base, y_moments, x_follows, shared, holds_x = map(
        Polynomial.of,
        ("hits", "x_moments", "follows", "base", "y_moments", "x_follows", "shared", _HOLDS_X),
    )
    others = base - y_moments
    if plan.versus is not None:  # a unit with x is in no baseline
        parts = [(holds_x * follows, holds_x * others)]
    elif is_one_column(plan):
        parts = [(hits, own), (Polynomial(), Polynomial())]
    else:
        parts = [(x_follows, own - shared)]
    return [UnitMoments(hits, own, follows, others, *of_x) for of_x in parts]


def _cells(unit: UnitMoments) -> dict[str, Polynomial]:
    return dict(zip(CELLS, cells_from_arms(*(unit.counts[n] for n in UNIT_COUNTS)), strict=True))


def _sums(unit: UnitMoments) -> dict[str, Polynomial]:
    products = {name: unit.counts[a] * unit.counts[b] for name, (a, b) in PRODUCTS.items()}
    return products | {name: Polynomial.of(*factors) for name, factors in ORDER_SUMS.items()}


def _written(
    totals: Sequence[Mapping[str, Polynomial]], value_of: Callable[[Monomial], str]
) -> dict[str, str]:
    """SQL for each total of the pair `p`, given its polynomial for each of `_units`."""
    found = {}
    for name in totals[0]:
        usual, itself = (totals[at][name].written(value_of) for at in (0, -1))
        either = f"CASE WHEN p.x_id = p.y_id THEN {itself} ELSE {usual} END"
        found[name] = usual if usual == itself else either
    return found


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
        matches = all_of(same_unit(plan, to, alias), same(to, alias, x_var(plan)), more)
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
        "everyone": (by_unit.all, of("t", [*plan.key_names, *x_var(plan)]), []),
        "x_holders": (by_unit.x, ["t.x_id"], []),
        "y_holders": (by_unit.y, of("t", [*x_var(plan), "y_id"]), []),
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
    cells, sums = ([totals(unit) for unit in _units(plan)] for totals in (_cells, _sums))
    terms = {term: None for each in cells + sums for total in each.values() for term in total.terms}

    def summed(term: Monomial) -> str:
        return f"coalesce({_level(term)}.{_name(term)}, 0)"

    tick = Symbol(f"least(1, contacts.gap / {double(Grid.of(window).width)})")
    ends = {
        side: [Symbol(f"coalesce({side}_{end}, 0)") for end in ("far", "near")]
        for side in ("after", "before")
    }
    further = {"calendar": from_both_ends(plan, window, lines, pairs)}
    if plan.strata:
        further["pooled"] = _pooled(plan, lines, pairs)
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
        cells=[f"CAST({c} AS BIGINT) AS {name}" for name, c in _written(cells, summed).items()],
        sums=[f"{total} AS {name}" for name, total in _written(sums, summed).items()],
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


def _pooled(plan: Plan, lines: Timelines, pairs: Step) -> Step:
    """Each pair's sums over the strata that its moments fall in."""
    assert plan.pooling
    strata = [stratum.name for stratum in plan.strata]
    tallies = _tallies(plan, lines, "stratum", [*plan.key_names, *strata])
    cells = _written([_cells(unit) for unit in _units(plan)], lambda t: f"coalesce({_name(t)}, 0)")
    tables = step(
        "stratum_cells",
        """
        SELECT p.x_id, p.y_id, {cells}
        FROM {pairs} p
        JOIN {everyone} s ON {same_group}
        LEFT JOIN {x} x ON x.x_id = p.x_id AND {its_x}
        LEFT JOIN {y} y ON y.y_id = p.y_id AND {its_y}
        LEFT JOIN {xy} xy ON xy.x_id = p.x_id AND xy.y_id = p.y_id AND {its_xy}
        """,
        cells=[f"{cell} AS {name}" for name, cell in cells.items()],
        pairs=pairs,
        everyone=tallies.all,
        same_group=same("p", "s", [*plan.key_names, *x_var(plan)]),
        x=tallies.x,
        y=tallies.y,
        xy=tallies.xy,
        **{f"its_{alias}": same("s", alias, [*strata, *x_var(plan)]) for alias in ("x", "y", "xy")},
    )
    return plan.pooling.step("pooled_sums", tables, ["x_id", "y_id"])
