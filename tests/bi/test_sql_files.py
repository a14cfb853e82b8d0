"""The files in sql/ give someone with only the DuckDB shell what `install` gives."""

import pytest

from tests.bi.clients import SHELL, as_text, assert_same_rows, our_answer
from tests.support.data import EXAMPLE_DATA, ROOT

pytestmark = pytest.mark.xdist_group("bi")

NHEFS = EXAMPLE_DATA / "nhefs.csv"
MACROS = (
    "SELECT function_name, function_type, CAST(parameters AS VARCHAR) AS parameters, comment "
    "FROM duckdb_functions() WHERE NOT internal ORDER BY ALL"
)


def test_the_shell_reads_the_same_macros_and_gets_our_numbers(installed, ours):
    reads = [f".read '{path}'" for path in sorted(ROOT.glob("sql/*.sql"))]
    scalar = f"SELECT sex, rr(qsmk, death) AS rr FROM '{NHEFS}' GROUP BY sex"
    queries = {
        scalar: scalar,
        f"FROM confirm('{NHEFS}', education, death)": (
            "SELECT CONFIRM(education, death) FROM people"
        ),
        f"FROM confirm_pairs('{NHEFS}', age, education)": (
            "SELECT CONFIRM(education, education, per := age) FROM people"
        ),
    }
    answers = SHELL.run(":memory:", [*reads, MACROS, *map(as_text, queries)], read_only=False)
    assert answers[: len(reads)] == [[]] * len(reads)
    macros, *results = answers[len(reads) :]
    assert [macros] == SHELL.run(installed, [MACROS])
    for rows, query in zip(results, queries.values(), strict=True):
        assert_same_rows(rows, our_answer(ours, query))
