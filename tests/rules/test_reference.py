"""Rules of public data sets, against those of arules."""

import duckdb
import numpy as np
import pytest

from duckconfirm.measures.record import CELLS
from tests.rules.feeding import mine, named
from tests.support.data import shared


def groceries(**options):
    path = shared("data/groceries.csv")
    rows = f"SELECT basket_id AS unit, item FROM '{path}'"
    return named(mine(rows, ["item"], ["item"], **options))


def wide(name, outcome, value, **options):
    rows = duckdb.sql(f"""
        SELECT * REPLACE (CASE WHEN {outcome} = '{value}' THEN {outcome} END AS {outcome})
        FROM read_csv('{shared(f"data/{name}.csv.gz")}', all_varchar = true)""")
    x = [column for column in rows.columns if column != outcome]
    return named(mine(rows, x, [outcome], **options), rows.columns)


def mushroom(**options):
    return wide("mushroom", "Class", "poisonous", **options)


def adult(**options):
    return wide("adult", "income", "large", **options)


def reference(name):
    table = duckdb.sql(f"FROM '{shared(f'reference/arules_{name}.csv.gz')}'").to_arrow_table()
    parts = [column for column in table.column_names if column.startswith("premise")]
    return {
        (frozenset(filter(None, map(rule.get, parts))), rule["consequent"]): rule
        for rule in table.to_pylist()
    }


@pytest.mark.parametrize(
    ("data", "name", "options"),
    [
        (groceries, "groceries_rules", {"min_count": 20}),
        (mushroom, "mushroom_rules", {"min_count": 20}),
        (adult, "adult_rules3", {"min_count": 100, "max_size": 3}),
    ],
)
def test_rules_equal_those_of_arules(data, name, options):
    expected, found = reference(name), data(keep="all", **options)
    assert found.keys() == expected.keys()
    for key, rule in expected.items():
        assert [found[key][cell] for cell in CELLS] == [rule[cell] for cell in CELLS]
    np.testing.assert_allclose(
        [found[key]["gain_p"] for key in expected],
        np.exp([rule["log_p_productive"] for rule in expected.values()]),
        rtol=1e-9,
        atol=1e-300,
    )
    improving = {key for key, rule in expected.items() if not rule["is_redundant"]}
    assert data(keep="improving", **options).keys() == improving


def test_significant_baskets_are_the_productive_rules_of_arules():
    productive = {k for k, r in reference("groceries_rules").items() if r["productive_layered"]}
    assert groceries(keep="significant", min_count=20, activity=False).keys() == productive


def test_groceries_has_one_rule_of_three_events():
    triples = [{*premise, y} for premise, y in groceries() if len(premise) == 2]
    assert triples == [{"bottled beer", "red/blush wine", "liquor"}]


def test_a_foul_odor_is_among_the_first_signs_of_poison():
    assert {"Odor=foul"} in [premise for premise, _ in mushroom()][:3]
