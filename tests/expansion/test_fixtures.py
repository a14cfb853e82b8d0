"""Each file in fixtures/ holds a title, a query, and what `expand` prints for it.

To rewrite them after a change, run this file with DUCKCONFIRM_REWRITE_FIXTURES=1 and read the diff.

Many queries are scored alike. So that those steps are printed once, a fixture may hold a line such
as `-- with_n to with_rr_safe: as in one_pair.sql` in their place.
"""

import os
import re
from pathlib import Path

import duckdb
import pytest

import duckconfirm
from tests.support.closeness import close
from tests.trust.events import CREATE_EVENTS

FOLDER = Path(__file__).parent / "fixtures"
NAMES = sorted(path.name for path in FOLDER.glob("*.sql"))
IN_FULL = "one_pair.sql"
DIVIDER = "\n-- expands to\n"
STEP = re.compile(r"^    (\w+) AS [A-Z ]*\(\n.*?^    \),?\n", re.MULTILINE | re.DOTALL)
REFERENCE = re.compile(rf"^    -- (\w+) to (\w+): as in {IN_FULL}\n", re.MULTILINE)


def read(name):
    query, _, expansion = (FOLDER / name).read_text("utf-8").partition(DIVIDER)
    return query, expansion


def restored(expansion):
    """With the steps that it refers to written out."""
    full = read(IN_FULL)[1]
    steps = {step[1]: step for step in STEP.finditer(full)}
    return REFERENCE.sub(lambda run: full[steps[run[1]].start() : steps[run[2]].end()], expansion)


def shortened(expansion, full):
    """With a reference for each run of scoring steps that `full` has too."""
    steps = list(STEP.finditer(full, full.index("    with_n AS")))
    while steps:
        runs = (steps[:length] for length in range(len(steps), 0, -1))
        run = next((r for r in runs if full[r[0].start() : r[-1].end()] in expansion), [])
        if run:
            reference = f"    -- {run[0][1]} to {run[-1][1]}: as in {IN_FULL}\n"
            expansion = expansion.replace(full[run[0].start() : run[-1].end()], reference)
        steps = steps[len(run) or 1 :]
    return expansion


def printed(con, query):
    return con.expand(query.split("\n", 1)[1]).rstrip("\n") + "\n"


@pytest.fixture
def con(con):
    return con.execute(CREATE_EVENTS)


@pytest.fixture(scope="module", autouse=True)
def _rewritten_on_request():
    if os.environ.get("DUCKCONFIRM_REWRITE_FIXTURES"):
        con = duckconfirm.connect().execute(CREATE_EVENTS)
        full = printed(con, read(IN_FULL)[0])
        for name in NAMES:
            query = read(name)[0]
            expansion = full if name == IN_FULL else shortened(printed(con, query), full)
            (FOLDER / name).write_text(query + DIVIDER + expansion, "utf-8", newline="\n")


@pytest.mark.parametrize("name", NAMES)
def test_expand_prints_the_fixture(con, name):
    query, expansion = read(name)
    assert query.startswith("-- ")
    assert printed(con, query) == restored(expansion)


@pytest.mark.parametrize("name", NAMES)
def test_on_plain_duckdb_the_fixture_gives_the_rows_of_its_query(con, name):
    query, expansion = read(name)
    with duckdb.connect() as plain:
        ours, theirs = con.sql(query), plain.execute(CREATE_EVENTS).sql(restored(expansion))
        assert (theirs.columns, theirs.types) == (ours.columns, ours.types)
        rows = ours.fetchall()
        assert rows
        assert theirs.fetchall() == close(rows)
