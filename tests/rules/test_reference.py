"""Rules of public data sets, against those of arules."""

import duckdb
import numpy as np
import pytest

from tests.rules.asking import cells, rules
from tests.support.data import shared


def groceries(options=""):
    path = shared("data/groceries.csv")
    return rules(f"SELECT RULES(item, item, per := basket_id{options}) FROM '{path}'")


def wide(name, outcome, value, options):
    """Named as arules names them. Its reference keeps each value of a yes-or-no column."""
    query = f"""
        SELECT RULES(COLUMNS(* EXCLUDE {outcome}), {outcome} = '#{value}'{options})
        FROM (
          SELECT '#' || COLUMNS(*) AS "\\0"
          FROM read_csv('{shared(f"data/{name}.csv.gz")}', all_varchar = true))"""
    return {
        (frozenset(event.replace(" = #", "=") for event in premise), f"{outcome}={value}"): rule
        for (premise, _), rule in rules(query).items()
    }


def mushroom(options=""):
    return wide("mushroom", "Class", "poisonous", options)


def adult(options=""):
    return wide("adult", "income", "large", options)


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
        (groceries, "groceries_rules", ", min_count := 20"),
        (mushroom, "mushroom_rules", ", min_count := 20"),
        (adult, "adult_rules3", ", min_count := 100, max_size := 3"),
    ],
)
def test_rules_equal_those_of_arules(data, name, options):
    expected, found = reference(name), data(f"{options}, keep := 'all'")
    assert found.keys() == expected.keys()
    for key, rule in expected.items():
        assert cells(found[key]) == cells(rule)
    np.testing.assert_allclose(
        [found[key]["gain_p"] for key in expected],
        np.exp([rule["log_p_productive"] for rule in expected.values()]),
        rtol=1e-9,
        atol=1e-300,
    )
    improving = {key for key, rule in expected.items() if not rule["is_redundant"]}
    assert data(f"{options}, keep := 'improving'").keys() == improving


def test_significant_baskets_are_the_productive_rules_of_arules():
    productive = {k for k, r in reference("groceries_rules").items() if r["productive_layered"]}
    options = ", keep := 'significant', min_count := 20, adjust_activity := false"
    assert groceries(options).keys() == productive


def test_groceries_has_one_rule_of_three_events():
    triples = [{*premise, y} for premise, y in groceries() if len(premise) == 2]
    assert triples == [{"bottled beer", "red/blush wine", "liquor"}]


def test_a_foul_odor_is_among_the_first_signs_of_poison():
    assert {"Odor=foul"} in [premise for premise, _ in mushroom()][:3]
