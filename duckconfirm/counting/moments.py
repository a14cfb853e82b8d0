"""Order in time: which moments of x are followed by y within the window.

For a pair, a unit has four counts: n11, x1, n01 and x0. The clustered interval needs the sum
over units of each product of two of them. Listing every unit for every pair would be far too
slow, but a unit without x has the same counts for all x, and likewise for y. So each sum is
taken over all units as if they held neither event, then corrected for those that hold x, those
that hold y, and those that hold both.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from duckconfirm.counting.events import add_events, event_join
from duckconfirm.counting.plan import Kind, Plan, Window
from duckconfirm.counting.records import unpivoted
from duckconfirm.counting.steps import Steps, commas, group_by, of, same
from duckconfirm.counting.units import same_unit

UNIT_COUNTS = ("n11", "x1", "n01", "x0")
PRODUCTS = {f"{a}_{b}": (a, b) for a, b in combinations_with_replacement(UNIT_COUNTS, 2)}
SUMS = (*PRODUCTS, "units")  # what each pair has besides its cells
_FACTORS = {name: (name,) for name in UNIT_COUNTS} | PRODUCTS

Counts = tuple[str | None, ...]  # SQL for each of UNIT_COUNTS; None is zero


def finite_time(plan: Plan, window: Window) -> str:
    """The time, or NULL where it is infinite or NaN."""
    name = window.time.name
    if window.time.kind is Kind.INTEGER:
        return (
            name if "HUGEINT" in window.time.type else f"CAST({name} AS BIGINT)"
        )  # room to add to
    finite = plan.dialect.is_finite_time.format(name)
    if window.time.kind is Kind.FRACTION:
        finite = f"abs({name}) < CAST('Infinity' AS DOUBLE)"
    return f"CASE WHEN {finite} THEN {name} END"


def add_moment_sums(steps: Steps, plan: Plan, window: Window) -> None:
    """The step `joint`, and each unit's counts for `add_pair_sums`."""
    _add_moments(steps, plan, window)
    _add_contacts(steps, plan, window)
    unit = [*plan.unit_names, "x_var"]
    baseline = "kept" if plan.versus is None else f"kept AND x_value = {plan.versus}"
    reference = [] if plan.versus is None else [f"bool_or(x_value = {plan.versus}) AS is_reference"]
    steps.add(
        "unit_all",
        f"SELECT {commas(unit, f'count_if({baseline}) AS base', reference)} "
        f"FROM moments{group_by(unit)}",
    )
    steps.add(
        "unit_x",
        f"SELECT {commas(unit)}, x_id, count_if(kept) AS x_moments FROM moments "
        f"WHERE x_id IS NOT NULL{group_by(unit, 'x_id')}",
    )
    steps.add(
        "unit_y",
        f"SELECT {commas(unit)}, y_id, count_if({baseline} AND followed AND NOT own) AS y_follows, "
        f"count_if({baseline} AND own) AS y_moments FROM contacts{group_by(unit, 'y_id')}",
    )
    steps.add(
        "unit_xy",
        f"SELECT {commas(unit)}, x_id, y_id, count_if(followed) AS hits, "
        "count_if(followed AND NOT own) AS other_hits, count_if(own) AS shared "
        f"FROM contacts WHERE x_id IS NOT NULL{group_by(unit, 'x_id, y_id')}",
    )
    steps.add(
        "joint",
        "SELECT x_id, y_id, CAST(sum(hits) AS BIGINT) AS k FROM unit_xy WHERE hits > 0 "
        "GROUP BY x_id, y_id",
    )


def _add_moments(steps: Steps, plan: Plan, window: Window) -> None:
    keys, unit, dialect = plan.key_names, plan.unit_names, plan.dialect
    variables = [variable.name for variable in plan.variables]
    steps.add(
        "timed",
        f"SELECT {commas(unit, variables)}, {finite_time(plan, window)} AS time FROM records",
    )
    steps.add(
        "totals",
        f"SELECT {commas(keys, 'count(*) AS units')}, max(time) AS last_time FROM ("
        f"SELECT {commas(unit)}, max(time) AS time FROM timed{group_by(unit)}){group_by(keys)}",
    )
    y_names = [variable.name for variable in plan.y.variables]
    with_x = unpivoted("timed WHERE time IS NOT NULL", plan.x, [*unit, "time", *y_names], dialect)
    steps.add("x_rows", with_x, keep=False)
    with_both = unpivoted("x_rows", plan.y, [*unit, "time", "x_var", "x_value"], dialect)
    steps.add("y_rows", with_both, keep=False)
    add_events(steps, plan, {"x": "x_rows", "y": "y_rows"}, grouped="totals")
    moment = [*unit, "time", "x_var", "x_value"]
    steps.add(
        "moments",
        f"SELECT m.*, xe.id AS x_id, m.time + {window.within} <= t.last_time AS kept "
        f"FROM (SELECT DISTINCT {commas(moment)} FROM x_rows WHERE x_value IS NOT NULL) m "
        f"JOIN totals t ON {same('m', 't', keys)} {event_join(plan, 'x', 'm', 'LEFT JOIN')}",
    )
    steps.add(
        "outcomes",
        f"SELECT DISTINCT {commas(of('r', moment))}, ye.id AS y_id "
        f"FROM y_rows r {event_join(plan, 'y', 'r')}",
    )


def _add_contacts(steps: Steps, plan: Plan, window: Window) -> None:
    """For each kept moment and y: whether y follows it, and whether it is itself a y.

    Joining on stretches of time as long as the window keeps a long unit from costing its square.
    """
    dialect = plan.dialect

    def stretch(time: str) -> str:
        number = dialect.seconds.format(time) if window.time.kind is Kind.TIME else time
        return f"CAST(floor(CAST({number} AS DOUBLE) / {window.width!r}) AS BIGINT)"

    stretches = dialect.sequence.format(stretch("time"), stretch(f"time + {window.within}"))
    itself = "o.time = m.time AND o.x_value IS NOT DISTINCT FROM m.x_value"
    followed = f"NOT ({itself})" if window.ties else "o.time > m.time"
    near = same_unit(plan, "m", "o", "o.x_var = m.x_var", f"{stretch('o.time')} = m.stretch")
    moment = of("m", [*plan.unit_names, "time", "x_var", "x_value", "x_id", "kept"])
    steps.add(
        "contacts",
        f"SELECT {commas(moment)}, o.y_id, bool_or({followed}) AS followed, "
        f"bool_or({itself}) AS own "
        f"FROM (SELECT *, {dialect.explode.format(stretches)} AS stretch FROM moments "
        "WHERE kept) m "
        f"JOIN outcomes o ON {near} AND o.time BETWEEN m.time AND m.time + {window.within}"
        f"{group_by(moment, 'o.y_id')}",
    )


def add_pair_sums(steps: Steps, plan: Plan) -> str:
    """For each of `pairs`: its cells, the sum of each product, and the number of units."""
    neither: Counts = (None, None, None, "base")
    only_y: Counts = (None, None, "y_follows", "base - y_moments")
    only_x: Counts = (None, "x_moments", None, "base - x_moments")
    hits, other_hits, shared = (f"coalesce({name}, 0)" for name in ("hits", "other_hits", "shared"))
    both: Counts = (
        hits,
        "x_moments",
        f"y_follows - {other_hits}",
        f"base - y_moments - x_moments + {shared}",
    )
    if plan.versus is not None:
        # A unit with x is in no baseline, and in neither arm if it has the reference value too.
        n11, x1 = (f"CASE WHEN is_reference THEN 0 ELSE {count} END" for count in both[:2])
        only_x, both = (None, x1, None, None), (n11, x1, None, None)

    def unit_join(table: str, alias: str, *more: str, kind: str = "JOIN") -> str:
        return (
            f" {kind} {table} {alias} "
            f"ON {same_unit(plan, 'u', alias, f'u.x_var = {alias}.x_var', *more)}"
        )

    with_x, with_y = unit_join("unit_x", "ux"), unit_join("unit_y", "uy")
    with_both = (
        f"{with_x}{with_y} JOIN pairs p ON p.x_id = ux.x_id AND p.y_id = uy.y_id"
        + unit_join("unit_xy", "uxy", "uxy.x_id = ux.x_id", "uxy.y_id = uy.y_id", kind="LEFT JOIN")
    )
    parts = {
        "all": (of("u", [*plan.key_names, "x_var"]), "", [neither], []),
        "x": (["ux.x_id"], with_x, [only_x], [neither]),
        "y": (["u.x_var", "uy.y_id"], with_y, [only_y], [neither]),
        "xy": (["ux.x_id", "uy.y_id"], with_both, [both, neither], [only_x, only_y]),
    }
    joins = f"JOIN totals t ON {same('p', 't', plan.key_names)}"
    for name, (by, joined, plus, minus) in parts.items():
        sums = (
            f"sum({_correction(factors, plus, minus)}) AS {total}"
            for total, factors in _FACTORS.items()
        )
        steps.add(
            f"sums_{name}", f"SELECT {commas(by, sums)} FROM unit_all u{joined}{group_by(by)}"
        )
        joins += (
            f" LEFT JOIN sums_{name} ON {same('p', f'sums_{name}', (c.split('.')[1] for c in by))}"
        )
    total = {
        name: " + ".join(f"coalesce(sums_{part}.{name}, 0)" for part in parts) for name in _FACTORS
    }
    cells = {
        "n11": total["n11"],
        "n10": f"{total['x1']} - ({total['n11']})",
        "n01": total["n01"],
        "n00": f"{total['x0']} - ({total['n01']})",
    }
    columns = [f"CAST({count} AS BIGINT) AS {name}" for name, count in cells.items()]
    columns += [f"{total[name]} AS {name}" for name in PRODUCTS]
    return steps.add(
        "pair_sums",
        f"SELECT p.x_id, p.y_id, {commas(columns)}, CAST(t.units AS DOUBLE) AS units "
        f"FROM pairs p {joins}",
    )


def _correction(factors: Sequence[str], plus: list[Counts], minus: list[Counts]) -> str:
    terms = ["0e0"]
    for sign, counts in [*(("+", c) for c in plus), *(("-", c) for c in minus)]:
        values = [counts[UNIT_COUNTS.index(factor)] for factor in factors]
        if None not in values:
            terms.append(f"{sign} " + " * ".join(f"CAST({value} AS DOUBLE)" for value in values))
    return " ".join(terms)
