"""One random set of baskets gives the same counts in every layout, and through every format."""

import random
import re
from itertools import permutations

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.inputs.test_column_kinds import TEA_AND_JAM
from tests.support.brute_force import cells
from tests.support.data import ROOT, TEST_DATA

ITEMS = ["tea", "jam", "oats", "rice", "salt"]
PADDED = "list_value(*COLUMNS(*))"


def random_baskets(seed):
    rng = random.Random(seed)
    return [rng.sample(ITEMS, rng.randint(1, 4)) for _ in range(rng.randint(20, 40))]


def one_hot(yes, no):
    return lambda baskets: {i: [yes if i in basket else no for basket in baskets] for i in ITEMS}


def frequencies(baskets):
    kinds = sorted({frozenset(basket) for basket in baskets}, key=sorted)
    times = [list(map(frozenset, baskets)).count(kind) for kind in kinds]
    return one_hot(1, 0)(kinds) | {"n": times}


ALL_COLUMNS = "COLUMNS(*), COLUMNS(*)"
LAYOUTS = {
    "long": (
        lambda baskets: {
            "basket": [number for number, basket in enumerate(baskets) for _ in basket],
            "item": [item for basket in baskets for item in basket],
        },
        "item, item, per := basket",
    ),
    "list": (lambda baskets: {"items": baskets}, "items, items"),
    "text": (
        lambda baskets: {"id": range(len(baskets)), "items": list(map("|".join, baskets))},
        "string_split(items, '|'), string_split(items, '|')",
    ),
    "padded": (
        lambda baskets: {
            f"item{at}": [[*b, None, None, None][at] for b in baskets] for at in range(4)
        },
        f"{PADDED}, {PADDED}",
    ),
    "booleans": (one_hot(True, False), ALL_COLUMNS),
    "bits": (one_hot(1, 0), ALL_COLUMNS),
    "doubles": (one_hot(1.0, 0.0), ALL_COLUMNS),
    "words": (one_hot("Yes", "No"), ALL_COLUMNS),
    "letters": (one_hot("Y", "N"), ALL_COLUMNS),
    "frequencies": (frequencies, "COLUMNS(* EXCLUDE n), COLUMNS(* EXCLUDE n), weight := n"),
}


def stored(table, format_, folder, con):
    if format_ in ("csv", "parquet"):
        path = folder / f"baskets.{format_}"
        (pyarrow.csv.write_csv if format_ == "csv" else pyarrow.parquet.write_table)(table, path)
        return f"'{path}'"
    convert = {"pandas": pa.Table.to_pandas, "polars": pl.from_arrow, "arrow": pa.table}[format_]
    con.register("baskets", convert(table))
    return "baskets"


def by_items(rows):
    return {(r.get("x_column", r["x"]), r.get("y_column", r["y"])): cells(r) for r in rows}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_format_gives_the_same_counts(con, tmp_path, layout):
    write, call = LAYOUTS[layout]
    formats = ["csv"] * (layout != "list") + ["parquet", "pandas", "polars", "arrow"]
    for seed, format_ in enumerate(formats):
        baskets, con.counting = random_baskets(seed), ("sql", "kernel")[seed % 2]
        held = {
            pair: [(pair[0] in basket, pair[1] in basket) for basket in baskets]
            for pair in permutations(ITEMS, 2)
        }
        expected = {
            pair: tuple(
                map(both.count, ((True, True), (True, False), (False, True), (False, False)))
            )
            for pair, both in held.items()
            if (True, True) in both
        }
        table = stored(pa.table(write(baskets)), format_, tmp_path, con)
        rows = con.sql(f"SELECT CONFIRM({call}) FROM {table}").to_arrow_table().to_pylist()
        assert by_items(rows) == expected, format_


def recipes():
    page = (ROOT / "docs" / "files.md").read_text()
    return re.findall(r"^(SELECT CONFIRM\(.*?);$", page, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("query", [query for query in recipes() if "layouts/" in query])
def test_each_recipe_finds_the_same_baskets(con, monkeypatch, query):
    monkeypatch.chdir(ROOT)
    found = by_items(con.sql(query).to_arrow_table().to_pylist())
    if "faers" in query:
        assert found["ALPHAMAB", "Rash"] == (2, 1, 1, 2)
    else:
        assert len(found) == 18
        assert found["tea", "jam"] == TEA_AND_JAM


@pytest.mark.parametrize(
    ("file", "change", "pair"),
    [
        ("ragged_header.csv", ("header = false", "header = true"), ("tea", "jam")),
        ("fimi.dat", ("split(line, ',')", "split(trim(line), ' ')"), ("1", "2")),
    ],
)
def test_the_variants_of_one_basket_a_line(con, monkeypatch, file, change, pair):
    monkeypatch.chdir(ROOT)
    (query,) = (q.replace("ragged.csv", file).replace(*change) for q in recipes() if "ragged" in q)
    assert by_items(con.sql(query).to_arrow_table().to_pylist())[pair] == TEA_AND_JAM


def test_the_recipe_for_faers_keeps_rows_between_stray_quotes(con):
    (options,) = {re.search(r"txt'(, delim.*?)\)", q)[1] for q in recipes() if "faers" in q}
    path = TEST_DATA / "faers_quote.txt"
    assert len(con.sql(f"FROM read_csv('{path}'{options})")) == 8
