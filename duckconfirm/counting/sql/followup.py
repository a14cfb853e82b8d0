"""Order in time: each pair's cells, and the sums over units that its intervals need.

Listing every unit for every pair would be far too slow. But each sum is a polynomial in a unit's
counts, and each of its terms is zero unless the unit holds the events that the term mentions. So a
term is summed over just those units, and only once for all the pairs that share it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from duckconfirm.counting.calendar import Grid, expected
from duckconfirm.counting.cells import CELLS
from duckconfirm.counting.clustered import UnitMoments, cells_from_arms
from duckconfirm.counting.polynomial import Monomial, Polynomial
from duckconfirm.counting.sql.calendar import from_both_ends
from duckconfirm.counting.sql.commonest import commonest, narrowed
from duckconfirm.counting.sql.moment_tallies import OF_ORDER, OF_PAIR, OF_X, OF_Y, Tallies, tallies
from duckconfirm.counting.sql.moments import Timelines, holds_steps, is_one_column, timelines, x_var
from duckconfirm.counting.sql.pairs import family, listed_pairs, pair_counts
from duckconfirm.counting.sql.population import same_unit
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import ORDER_SUMS, PRODUCTS, UNIT_COUNTS, Commonest, Moments
from duckconfirm.planner.strategy import Counts
from duckconfirm.sqlgen.clauses import all_of, join_on, of, same
from duckconfirm.sqlgen.symbols import Symbol, double
from duckconfirm.sqlgen.template import Part, Sql, Step, joined, sql, step

_HOLDS_X = "holds_x"  # 1 or 0


def count(plan: Plan) -> Counts:
    window = plan.population
    assert isinstance(window, Moments)
    lines = timelines(plan, window)
    if isinstance(plan.top_k, Commonest) and is_one_column(plan) and not window.ties:
        pairs = listed_pairs(plan, lines.events, commonest(plan, window, lines, plan.top_k.rows))
        lines = narrowed(plan, window, lines, pairs)
        by_unit = tallies(plan, lines, "unit", plan.unit_names)
    else:
        by_unit = tallies(plan, lines, "unit", plan.unit_names)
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
    tables = sql(
        """
        SELECT {columns}
        FROM {sums}
        WHERE {is_common}
        """,
        columns=[*plan.key_names, *plan.pair_columns, *CELLS, *plan.statistics],
        sums=sums,
        is_common="" if plan.versus is None else "n11 >= min_n11",
    )
    return pair_counts(plan, tables, family(plan, lines.events))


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
    if {*term} & {*OF_PAIR, *OF_ORDER}:
        return "contacts"
    has_x, has_y = ({*term} & names for names in ({*OF_X, _HOLDS_X}, {*OF_Y}))
    return (("everyone", "y_holders"), ("x_holders", "holders"))[bool(has_x)][bool(has_y)]


def _sums_over_units(
    plan: Plan, by_unit: Tallies, pairs: Step, terms: Iterable[Monomial]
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
        is_listed("t", "t") if holds_steps(plan) else "",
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
    plan: Plan, window: Moments, lines: Timelines, by_unit: Tallies, pairs: Step
) -> Step:
    """For each of `pairs`: its description, its cells and the plan's statistics."""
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
        SELECT {described}, {cells}, {sums}, {expected},
          CAST(t.units AS DOUBLE) AS units, {pooled}
        FROM {pairs} p
        {its_group}
        {levels}
        {further}
        """,
        described=of("p", [*plan.key_names, *plan.pair_columns, *["min_n11"] * bool(plan.versus)]),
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
    by_stratum = tallies(plan, lines, "stratum", [*plan.key_names, *strata])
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
        everyone=by_stratum.all,
        same_group=same("p", "s", [*plan.key_names, *x_var(plan)]),
        x=by_stratum.x,
        y=by_stratum.y,
        xy=by_stratum.xy,
        **{f"its_{alias}": same("s", alias, [*strata, *x_var(plan)]) for alias in ("x", "y", "xy")},
    )
    return plan.pooling.step("pooled_sums", tables, ["x_id", "y_id"])
