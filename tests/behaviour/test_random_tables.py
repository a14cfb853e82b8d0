"""Every engine and way of counting equals a brute-force count."""

from itertools import product

import pytest

from tests.support import brute_force as brute
from tests.support.closeness import close
from tests.support.engines import SparkEngine, engines, not_in_kernel
from tests.support.logs import random_log

# A table of rows has two SQL strategies. Units and moments have one each.
each_tabular_strategy = pytest.mark.parametrize(
    "engine", engines("sql_grouping_sets", "sql_unpivot"), indirect=True
)
UNSEEN_PAIRS = "pairs that never occur cannot be split by stratum or by `versus`"


def seeds(engine):
    return range(1 if isinstance(engine, SparkEngine) else 4)


def logs(engine):
    for seed in seeds(engine):
        engine.load(f"log{seed}", log := random_log(seed))
        yield f"log{seed}", log


def adjusted(row):
    return row["rr_adj"], row["rr_adj_lower"], row["rr_adj_upper"]


def assert_tables(rows, expected, *, is_adjusted, key=("region", "x", "y")):
    assert expected
    found = {tuple(row[column] for column in key): row for row in rows}
    assert len(found) == len(rows)
    assert {k: brute.cells(r) for k, r in found.items()} == {
        k: brute.total(s) for k, s in expected.items()
    }
    for pair, strata in expected.items() if is_adjusted else ():
        assert adjusted(found[pair]) == close(brute.mantel_haenszel(strata)), pair


@pytest.mark.parametrize(
    ("y", "per", "least", "options"),
    [
        ("item", ["unit"], 1, {}),
        ("item", ["name"], 0, {}),
        ("item", ["name", "shop"], 2, {}),
        ("code", ["unit"], 3, {}),
        not_in_kernel("code", ["unit"], 0, {"versus": "a"}, reason=UNSEEN_PAIRS),
        ("item", ["unit"], 1, {"versus": "b"}),
        ("item", ["unit"], 2, {"adjust": ["band"]}),
        ("item", ["name"], 1, {"activity": True}),
        not_in_kernel(
            "item", ["unit"], 0, {"activity": True, "adjust": ["band"]}, reason=UNSEEN_PAIRS
        ),
        ("item", ["unit"], 1, {"activity": True, "adjust": ["band"], "versus": "b"}),
        ("code", ["unit"], 1, {"adjust": ["band"], "versus": "b"}),
    ],
    ids=str,
)
def test_units(engine, y, per, least, options):
    written = {"adjust": "adjust := [band]", "activity": "adjust_activity := true"}
    written["versus"] = f"versus := '{options.get('versus')}'"
    call = ", ".join(
        [f"per := [{', '.join(per)}], min_count := {least}", *map(written.get, options)]
    )
    for table, log in logs(engine):
        rows = engine.rows(
            f"SELECT region, CONFIRM(item, {y}, {call}) FROM {table} GROUP BY region"
        )
        expected = {
            (*group, *pair): strata
            for group, own in brute.grouped(log, ["region"]).items()
            for pair, strata in brute.unit_strata(own, "item", y, per, **options).items()
            if brute.total(strata)[0] >= least
        }
        assert_tables(rows, expected, is_adjusted=bool({"adjust", "activity"} & options.keys()))


@each_tabular_strategy
@pytest.mark.parametrize(
    "options", [{}, {"adjust": ["band", "shop"]}, {"adjust": ["band"], "versus": "a"}], ids=str
)
def test_rows(engine, options):
    call = f", adjust := [{', '.join(options['adjust'])}], method := 'strata'" if options else ""
    call += ", versus := 'a'" * ("versus" in options)
    for table, log in logs(engine):
        rows = engine.rows(
            f"SELECT region, CONFIRM(item, code, min_count := 0{call}) FROM {table} GROUP BY region"
        )
        expected = {
            (*group, a, b): brute.row_strata(own, "item", a, "code", b, **options)
            for group, own in brute.grouped(log, ["region"]).items()
            for a in brute.values_of(own, "item") - {options.get("versus")}
            for b in brute.values_of(own, "code")
        }
        assert_tables(rows, expected, is_adjusted=bool(options))


@each_tabular_strategy
@pytest.mark.not_in_kernel("many columns against many must all be yes or no")
def test_lists_of_mixed_columns(engine):
    columns = "[item, code, flag]"
    for table, log in logs(engine):
        rows = engine.rows(f"SELECT CONFIRM({columns}, {columns}) FROM {table}")
        log = [row | {f"no {name}": value is None for name, value in row.items()} for row in log]
        events = [(c, v, str(v)) for c in ("item", "code") for v in brute.values_of(log, c)]
        events.append(("flag", True, "flag"))
        events = [(column, *event) for event in events for column in event[:1]]
        events += [(c, f"no {c}", True, "is NULL") for c in ("item", "code", "flag")]
        tables = {
            (x, x_label, y, y_label): brute.row_strata(log, x_field, a, y_field, b)
            for (x, x_field, a, x_label), (y, y_field, b, y_label) in product(events, repeat=2)
            if x != y
        }
        expected = {pair: strata for pair, strata in tables.items() if brute.total(strata)[0]}
        assert_tables(rows, expected, is_adjusted=False, key=("x_column", "x", "y_column", "y"))


@each_tabular_strategy
def test_conditions_for_each_unit(engine):
    for table, log in logs(engine):
        rows = engine.rows(
            f"SELECT CONFIRM([item = 'a', item = 'b'], code = 2, per := unit) FROM {table}"
        )
        tables = brute.unit_strata(log, "item", "code", ["unit"])
        expected = {(f"item = '{value}'",): tables[value, 2] for value in "ab"}
        assert_tables(rows, expected, is_adjusted=False, key=("x",))


def test_a_list_of_event_columns_for_each_unit(engine):
    for table, log in logs(engine):
        rows = engine.rows(f"SELECT CONFIRM([item, code], item, per := unit) FROM {table}")
        expected = {
            (column, str(a), b): strata
            for column in ("item", "code")
            for (a, b), strata in brute.unit_strata(log, column, "item", ["unit"]).items()
            if brute.total(strata)[0]
        }
        assert_tables(rows, expected, is_adjusted=False, key=("x_column", "x", "y"))


@each_tabular_strategy
def test_many_conditions_against_many(engine):
    tests = {f"item = '{v}'": lambda row, v=v: row["item"] and row["item"] == v for v in "abcd"}
    tests |= {
        f"time > {t}": lambda row, t=t: None if row["time"] is None else row["time"] > t
        for t in (3, 9, 15)
    }
    tests["flag"] = lambda row: row["flag"]
    listed = f"[{', '.join(tests)}]"
    for table, log in logs(engine):
        rows = engine.rows(
            f"SELECT region, CONFIRM({listed}, {listed}, adjust := [band], min_count := 0) "
            f"FROM {table} GROUP BY region HAVING 'is NULL' NOT IN (x, y)"
        )
        wide = [row | {name: test(row) for name, test in tests.items()} for row in log]
        expected = {
            (*group, x, y): brute.row_strata(own, x, True, y, True, adjust=["band"])
            for group, own in brute.grouped(wide, ["region"]).items()
            for x, y in product(tests, repeat=2)
            if x != y
        }
        assert_tables(rows, expected, is_adjusted=True)


@pytest.mark.parametrize(
    ("y", "within", "options"),
    [
        ("item", 3, {}),
        ("item", 1, {"ties": True}),
        not_in_kernel("item", 2.5, {}, reason="a window over whole numbers must be whole"),
        not_in_kernel("code", 4, {"ties": True}, reason="time order takes one column of events"),
        not_in_kernel(
            "code", 2, {"versus": "b"}, reason="time order takes one column and no `versus`"
        ),
    ],
    ids=str,
)
def test_order_in_time(engine, y, within, options):
    call = "".join(f", {name} := {value!r}" for name, value in options.items())
    for table, log in logs(engine):
        rows = engine.rows(
            f"SELECT region, CONFIRM(item, {y}, per := unit, time := time, "
            f"within := {within}{call}) "
            f"FROM {table} GROUP BY region"
        )
        tables = {
            (*group, a, b): brute.moment_tables(own, "item", a, y, b, ["unit"], within, **options)
            for group, own in brute.grouped(log, ["region"]).items()
            for a in brute.values_of(own, "item") - {options.get("versus")}
            for b in brute.values_of(own, y)
        }
        expected = {pair: units for pair, units in tables.items() if brute.total(units)[0]}
        assert_tables(rows, expected, is_adjusted=False)
        for row in rows:
            if clustered := brute.clustered_limits(expected[row["region"], row["x"], row["y"]]):
                lowers, uppers = zip(clustered, brute.mover_limits(*brute.cells(row)), strict=True)
                assert (row["rr_lower"], row["rr_upper"]) == close((min(lowers), max(uppers)))
