"""The ways to call a measure agree, and refuse what is no condition or count."""

from functools import cache
from itertools import product

import pyarrow as pa
import pytest

import duckconfirm
from duckconfirm.measures.catalogue import BUILT_IN, DEFAULT_COLUMNS
from duckconfirm.measures.record import CELLS, Scope
from tests.measures.running import PAIR_NAMES, columns, connection, evaluate, names_in, row

pytestmark = pytest.mark.xdist_group("measure forms")

PAIR_TABLES = tuple(table for table in product([0, 1, 4], repeat=4) if any(table))
TRIPLE_TABLES = tuple((*a, *b) for a in PAIR_TABLES[::7] for b in PAIR_TABLES[::5])


def weighted_rows(tables):
    """A row for each cell of each table, and rows with a NULL, which must not count."""
    rows = []
    for id_, table in enumerate(tables):
        for position, weight in enumerate(table):
            x, y, c = position % 4 < 2, position % 2 == 0, position < 4
            rows.append({"id": id_, "x": x, "y": y, "c": c, "w": weight})
        unknown = ["x", "y", "w"] + ["c"] * (len(table) == 8)
        rows += [rows[-1] | {"w": 3, column: None} for column in unknown]
    return pa.Table.from_pylist(rows)


def aggregate(names, tables, arguments, source):
    cells = weighted_rows(tables)  # noqa: F841
    calls = ", ".join(f'{name}({arguments}) AS "{name}"' for name in names)
    return columns(connection().sql(f"SELECT {calls} FROM {source} GROUP BY id ORDER BY id"))


@cache
def scalars():
    return evaluate(PAIR_NAMES, PAIR_TABLES)


@pytest.mark.parametrize(
    ("arguments", "source"), [("x, y, w", "cells"), ("x, y", "cells, range(w)")]
)
def test_weights_and_repeated_rows_equal_the_counts(arguments, source):
    assert aggregate(PAIR_NAMES, PAIR_TABLES, arguments, source) == scalars()


@pytest.mark.parametrize(
    ("arguments", "source"), [("x, y, c, w", "cells"), ("x, y, c", "cells, range(w)")]
)
def test_the_same_for_three_events(arguments, source):
    names = names_in(Scope.TRIPLE)
    assert aggregate(names, TRIPLE_TABLES, arguments, source) == evaluate(names, TRIPLE_TABLES)


def test_confirm_gives_every_measure_as_a_column():
    cells = weighted_rows(PAIR_TABLES)  # noqa: F841
    query = f"""SELECT id, CONFIRM(x, y, weight := w, measures := {PAIR_NAMES})
                FROM cells GROUP BY id ORDER BY id"""
    got = columns(connection().sql(query))
    got["flags"] = [flags.removesuffix(",nulls_left_out") for flags in got["flags"]]
    assert {name: got[name] for name in PAIR_NAMES} == scalars()


def test_the_struct_holds_the_counts_and_the_default_columns():
    cells = weighted_rows(PAIR_TABLES)  # noqa: F841
    query = "SELECT s.* FROM (SELECT id, confirm(x, y, w) AS s FROM cells GROUP BY id) ORDER BY id"
    counts = dict(zip(CELLS, map(list, zip(*PAIR_TABLES, strict=True)), strict=True))
    expected = counts | {name: scalars()[name] for name in DEFAULT_COLUMNS}
    assert columns(connection().sql(query)) == expected


def test_an_alias_is_the_same_function():
    aliases = {a: m.name for m in BUILT_IN if m.scope is Scope.PAIR for a in m.aliases}
    assert evaluate(aliases, PAIR_TABLES) == {a: scalars()[name] for a, name in aliases.items()}


def test_nothing_counted_gives_null():
    calls = "rr(x, y), rr(x, y, 2), fisher_p(x, y), venn(x, y), confounder_boost(x, y, x)"
    assert row(f"SELECT {calls} FROM (SELECT true x, true y) WHERE false") == (None,) * 5
    assert row(f"SELECT {calls} FROM (SELECT true x, NULL y)") == (None,) * 5


def test_a_null_count_gives_null():
    calls = (f"{name}(1, 2, NULL, 4)" for name in ("rr", "confidence", "flags", "fisher_p"))
    assert row(f"SELECT {', '.join(calls)}") == (None,) * 4


@pytest.mark.parametrize(
    "condition",
    [
        *(f"x::INT::{type_}" for type_ in ("UTINYINT", "HUGEINT", "DOUBLE", "DECIMAL(3, 1)")),
        "x::INT::TEXT",
        "x::TEXT",
        "if(x, 'Yes', 'No')",
        "if(x, 't', 'f')::ENUM('t', 'f')",
    ],
)
def test_what_serves_as_a_condition(condition):
    cells = "(VALUES (true, 1, 30), (true, 0, 70), (false, 1, 10), (false, 0, 90)) t(x, y, w)"
    assert row(f"SELECT rr({condition}, y, w) FROM {cells}") == pytest.approx((3,))


@pytest.mark.parametrize("type_", ["UTINYINT", "HUGEINT", "DOUBLE", "DECIMAL(5, 2)", "TEXT"])
def test_a_whole_number_of_any_type_is_a_count(type_):
    assert row(f"SELECT rr(130::{type_}, 130::{type_}, 10, 90)") == pytest.approx((5,))


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ("1, 2", "2"),
        ("0, -1", "-1"),
        ("0, 0.5, 1", "0.5"),
        ("0, 'nan'::DOUBLE", "nan"),
        ("'1', '2'", "2"),
        ("'true', 'maybe'", "maybe"),
        ("'yes', ''", ""),
        ("DATE '2020-01-01'", "2020-01-01"),
    ],
)
@pytest.mark.parametrize(
    "call", ["rr(v, true)", "fisher_p(true, v, 2)", "confounder_boost(true, true, v)"]
)
def test_any_other_value_is_an_error_that_shows_it(call, values, shown):
    with pytest.raises(duckconfirm.Error, match=f"^{shown} is not a condition"):
        connection().execute(f"SELECT {call} FROM unnest([{values}]) t(v)").fetchall()


@pytest.mark.parametrize("value", ["-1", "1.5", "'many'", "true", "'inf'::DOUBLE", "1e17"])
@pytest.mark.parametrize("call", ["rr(true, true, v)", "rr(1, 2, v, 4)", "fisher_p(v, 1, 1, 1)"])
def test_a_bad_weight_or_count_is_an_error(call, value):
    with pytest.raises(duckconfirm.Error, match="is not a count"):
        connection().execute(f"SELECT {call} FROM (SELECT {value} AS v)").fetchall()
