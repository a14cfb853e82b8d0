"""Seeded random queries against a brute-force count, by both ways of counting."""

import random
from collections import Counter

import pytest

from tests.fuzz.cases import seeds
from tests.fuzz.tables import count_pairs, create_table

STEP_NAMES = ["records", "pairs", "counts", "joint", "duckconfirm_source", "duckconfirm_result"]
GAPS = [" ", "\n", "\r\n", "\t", " /* CONFIRM( ' */ ", " -- ) ? $1 🦆\n", "/* /* ; */ */"]
# In these, ~ is a gap, NAME is a name that we use too, and LOW is a number or a parameter.
SOURCES = [
    ("", "t AS s~WHERE id >= LOW"),
    ("", "(FROM t WHERE id >= LOW) s~WHERE 'CONFIRM(' <> ';'"),
    ("WITH NAME AS (SELECT * FROM t WHERE id >= LOW)~", "NAME~s"),
    ("WITH NAME(n) AS (FROM range(LOW, 99))~", "t s JOIN NAME ON NAME.n = s.id"),
    ("", "t s SEMI JOIN range(99) NAME(n) ON n = id AND n >= LOW"),
]
PLACES = [
    "{}",
    "SELECT 1;~{};",
    "FROM ({})",
    "WITH NAME AS ({})~SELECT * FROM NAME",
    "({0}) UNION ALL ({0}) EXCEPT ALL ({0})",
    "CREATE OR REPLACE TEMP TABLE result AS {}",
]


def random_query(rng, xs, ys, keys, unit, min_count):
    def name(column):
        return rng.choice(["", "s.", '"S".']) + column.sql

    def argument(columns):
        return name(columns[0]) if len(columns) == 1 else f"[{',~'.join(map(name, columns))}]"

    options = f",~min_count := {min_count}" + (f",~per => {argument(unit)}" if unit else "")
    call = f"{rng.choice(['CONFIRM', 'confirm'])}~({argument(xs)},~{argument(ys)}{options}~)"
    items = ",~".join([*(f"{name(key)} AS k{n}" for n, key in enumerate(keys)), call])
    ways = [rng.choice([name(key), f"k{n}", str(n + 1)]) for n, key in enumerate(keys)]
    grouping = f"~GROUP~BY {rng.choice(['ALL', ', '.join(ways)])}" if keys else ""
    tail = rng.choice(["", "~HAVING n11 > 0", "~ORDER BY rr DESC LIMIT 9999"])
    ctes, source = rng.choice(SOURCES)
    select = f"{ctes}SELECT~{items}~FROM~{source}{grouping}{tail}"
    query = rng.choice(PLACES).format(select).replace("NAME", rng.choice(STEP_NAMES))
    return "".join(part + rng.choice(GAPS) for part in query.split("~"))


def with_parameter(rng, query, value):
    marker, params = rng.choice(
        [
            (str(value), None),
            ("?", [value] * query.count("LOW")),
            ("$1", [value]),
            ("$Low", {"low": value}),
        ]
    )
    return query.replace("LOW", marker), params


def label(side, column, value):
    """A list's values come as text and a condition's as its SQL, so those are not compared."""
    if len(side) > 1:
        return column.name
    return None if column.type == "BOOLEAN" else column.canonical(value)


def found_label(side, row, name):
    if len(side) == 1:
        return label(side, side[0], row[name])
    spelling = row[f"{name}_column"]
    return next(c.name for c in side if spelling in (c.name, f"s.{c.sql}", f'"S".{c.sql}'))


@pytest.mark.filterwarnings("ignore::duckconfirm.NoPairsWarning")
@pytest.mark.parametrize("seed", seeds(30))
def test_against_brute_force(con, seed):
    rng = random.Random(seed)
    columns, rows = create_table(con, rng)
    xs = rng.sample(columns, rng.choice([1, 1, 2, 3]))
    ys = xs if rng.random() < 0.3 else rng.sample(columns, rng.choice([1, 1, 2]))
    keys, unit = (rng.sample(columns, rng.choice([0, 0, 1, 1, 2])) for _ in range(2))
    if len({*xs, *ys}) == 1 and (not unit or xs[0].type == "BOOLEAN"):  # which has no pairs
        ys = [next(column for column in columns if column not in xs)]
    low, min_count = rng.randint(0, 4), rng.choice([1, 1, 2])
    query, params = with_parameter(rng, random_query(rng, xs, ys, keys, unit, min_count), low)
    expected = Counter(
        (key, label(xs, x, x_value), label(ys, y, y_value), cells)
        for key, x, x_value, y, y_value, cells in count_pairs(
            rows[low:], xs, ys, keys, unit, min_count
        )
    )
    for counting in ("sql", "kernel", "auto"):
        con.counting = counting
        result = con.sql(query, params=params)
        result = con.sql("FROM temp.result") if query.startswith("CREATE") else result
        found = Counter(
            (
                tuple(key.canonical(row[f"k{n}"]) for n, key in enumerate(keys)),
                found_label(xs, row, "x"),
                found_label(ys, row, "y"),
                (row["n11"], row["n10"], row["n01"], row["n00"]),
            )
            for row in (dict(zip(result.columns, r, strict=True)) for r in result.fetchall())
        )
        assert found == expected, f"{con.counting}: {query}"
