"""q_value against SciPy's Benjamini-Hochberg, over every pair that could have appeared."""

import random
from collections import Counter

import pyarrow as pa
import pytest
from scipy.stats import false_discovery_control, fisher_exact

from tests.measures.running import connection

_rng = random.Random(7)
ROWS = [
    {"shop": shop, "plan": plan, "left": _rng.random() < (plan % 4) / 8}
    for shop, plans in (("north", 9), ("south", 5))
    for plan in range(plans)
    for _ in range(_rng.choice([6, 40]))
]
customers = pa.Table.from_pylist(ROWS)


def expected(min_count):
    shown, p_values = set(), {}
    for shop, plan in sorted({(row["shop"], row["plan"]) for row in ROWS}):
        cells = Counter((row["plan"] == plan, row["left"]) for row in ROWS if row["shop"] == shop)
        table = [[cells[x, y] for y in (True, False)] for x in (True, False)]
        p_values[shop, plan] = 1
        if table[0][0] >= min_count:
            shown.add((shop, plan))
            p_values[shop, plan] = fisher_exact(table).pvalue
    q_values = zip(p_values, false_discovery_control(list(p_values.values())), strict=True)
    return {pair: q for pair, q in q_values if pair in shown}


@pytest.mark.parametrize("min_count", [0, 3])
def test_hidden_pairs_stay_in_the_family(min_count):
    query = f"""
        SELECT shop, x, q_value
        FROM (SELECT shop, CONFIRM(plan, "left", min_count := {min_count}, measures := ['q_value'])
              FROM customers GROUP BY shop HAVING x <> 2)"""
    got = {(shop, plan): q for shop, plan, q in connection().sql(query).fetchall()}
    everything = expected(min_count)
    assert got == pytest.approx({key: q for key, q in everything.items() if key[1] != 2})
