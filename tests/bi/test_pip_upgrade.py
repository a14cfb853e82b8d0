"""Upgrading from 0.1.0 with pip keeps the user's file whole, and runs no old compiled code."""

import json
import os
import sys
from collections import Counter
from itertools import permutations

import duckconfirm
from tests.support.data import ROOT, release
from tests.support.pip import OFFLINE, output_of

SALES = [(i // 3, i * i % 11) for i in range(300)]
FILL = f"""
import duckconfirm
duckconfirm.install("shop.duckdb")
duckconfirm.connect("shop.duckdb").execute('''
    CREATE TABLE sales AS FROM (VALUES {", ".join(map(str, SALES))}) AS t(basket, item);
    CREATE VIEW plain AS SELECT CONFIRM(item, item, per := basket) FROM sales;
    CREATE VIEW by_macro AS FROM confirm_pairs('sales', basket, item);
    CREATE MACRO mine(a) AS rr(30, 70, 10, 90) * a;
''').close()
"""
ASK = """
import json, duckconfirm
con = duckconfirm.connect("shop.duckdb", read_only=True)
con.counting = "kernel"
sources = ["(SELECT CONFIRM(item, item, per := basket) FROM sales)", "plain", "by_macro"]
print(json.dumps({
    "origin": duckconfirm.__file__,
    "pairs": [con.sql(f"SELECT x, y, n11 FROM {s} ORDER BY x, y").fetchall() for s in sources],
    "sales": con.sql("FROM sales").fetchall(),
    "mine": con.sql("SELECT mine(2)").fetchall(),
}))
"""


def pairs():
    baskets = [{item for basket, item in SALES if basket == each} for each in dict(SALES)]
    together = Counter(pair for basket in baskets for pair in permutations(basket, 2))
    return sorted([x, y, count] for (x, y), count in together.items())


def test_the_file_is_whole_and_the_answers_are_right(tmp_path):
    old, site, cache = release("22aa07c", tmp_path / "old"), tmp_path / "site", tmp_path / "cache"
    # pip would remove a cache inside the package. Unoptimized code is quicker to compile.
    env = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(cache), "NUMBA_OPT": "0"}
    expected = {
        "origin": str(site / "duckconfirm" / "__init__.py"),
        "pairs": [pairs()] * 3,
        "sales": list(map(list, SALES)),
        "mine": [[6]],
    }

    def python(*arguments):
        return output_of(sys.executable, *arguments, cwd=tmp_path, env=env)

    python("-m", "pip", "install", *OFFLINE, "--target", site, old)
    python("-c", FILL)
    assert json.loads(python("-c", ASK)) == expected
    assert list(cache.rglob("*.nbc"))

    python("-m", "pip", "install", *OFFLINE, "--upgrade", "--target", site, ROOT)
    assert python("-m", "duckconfirm", "--version") == f"duckconfirm {duckconfirm.__version__}\n"
    assert json.loads(python("-c", ASK)) == expected
    python("-m", "duckconfirm", "install", "shop.duckdb")
    assert json.loads(python("-c", ASK)) == expected
