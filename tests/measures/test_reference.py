"""The reference entries, and the files that are generated from the catalogue."""

import re
from functools import cache

import duckdb
import pytest

from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.render.edge_cases import fixed_values
from duckconfirm.render.reference import entry, readable
from scripts.generate import generated_files
from tests.measures.running import NUMERIC_NAMES, evaluate
from tests.support.data import EXAMPLE_DATA, ROOT

pytestmark = pytest.mark.xdist_group("measure reference")

files = cache(generated_files)


@cache
def bare_duckdb():
    con = duckdb.connect()
    for path, text in files().items():
        if path.suffix == ".sql":
            con.execute(text)
    return con


def test_generated_files_are_fresh():
    on_disk = {path: path.read_text(encoding="utf-8") for path in files() if path.exists()}
    stale = [path.name for path, text in files().items() if on_disk.get(path) != text]
    stale += [path.name for path in ROOT.glob("sql/*.sql") if path not in files()]
    assert stale == [], "run `make generate`"


def test_the_sql_files_need_no_python():
    nhefs = f"'{EXAMPLE_DATA / 'nhefs.csv'}'"
    expected = [(pytest.approx((102 / 428) / (216 / 1201)),)]
    for query in (
        f"SELECT rr(qsmk, death) FROM {nhefs}",
        f"SELECT confirm(qsmk, death).rr FROM {nhefs}",
        f"SELECT rr FROM confirm({nhefs}, qsmk = 1, death = 1)",
    ):
        assert bare_duckdb().sql(query).fetchall() == expected


def test_duckdb_and_the_reference_give_one_description():
    query = "SELECT function_name, comment FROM duckdb_functions() WHERE comment IS NOT NULL"
    comments = dict(bare_duckdb().sql(query).fetchall())
    for name, measure in BUILT_IN.functions.items():
        if measure.function is None:
            assert f"\n{comments[name].split(' [duckconfirm')[0]}\n" in entry(measure)


def test_the_page_has_every_measure_and_no_dead_link():
    page = files()[ROOT / "docs" / "measures.md"]
    headings = re.findall("^#+ (.*)", page, flags=re.MULTILINE)
    anchors = {heading.lower().replace(",", "").replace(" ", "-") for heading in headings}
    assert {measure.name for measure in BUILT_IN} <= anchors
    assert set(re.findall(r"\]\(#(.*?)\)", page)) <= anchors
    assert "Copyright (C) 2002 - 2004, Jan Hajek" in page


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("odds_ratio", {"n11": "0", "n10": "inf", "n01": "inf", "n00": "0"}),
        ("sheps_rds", {"n10": "1", "n00": "-inf"}),
        ("phi", {}),
        ("confidence", {"n11": "0", "n10": "1", "x1": "NULL", "y1": "0", "y0": "1"}),
    ],
)
def test_edge_cases(name, expected):
    assert fixed_values(BUILT_IN[name]) == expected


def test_a_formula_as_shown_is_the_formula_as_computed():
    rearranged = [BUILT_IN[name] for name in NUMERIC_NAMES if "accurate" in BUILT_IN[name].formula]
    cells = """(VALUES (30, 70, 10, 90, 100, 100, 40, 160, 200, 20))
               t(n11, n10, n01, n00, x1, x0, y1, y0, n, expected_count)"""
    shown = ", ".join(readable(measure.formula) for measure in rearranged)
    computed = evaluate([measure.name for measure in rearranged], [(30, 70, 10, 90)])
    (got,) = duckdb.connect().sql(f"SELECT {shown} FROM {cells}").fetchall()
    assert list(got) == pytest.approx([value for (value,) in computed.values()])
