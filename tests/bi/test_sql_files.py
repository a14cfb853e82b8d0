"""The files in sql/ give someone with only the DuckDB shell what `install` gives."""

import pytest

from tests.bi.clients import (
    DUCKDB_1_4,
    DUCKDB_1_5,
    SHELL,
    as_text,
    assert_same_rows,
    our_answer,
    without_options,
)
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
        assert_same_rows(without_options(rows), our_answer(ours, query))


@pytest.mark.parametrize("client", [SHELL, DUCKDB_1_4, DUCKDB_1_5], ids=lambda client: client.name)
@pytest.mark.parametrize("schema", ["main", "mine"])
def test_a_macro_of_the_users_is_kept_and_an_older_one_of_ours_is_replaced(client, schema):
    file = ROOT / "sql" / "lift_conviction_and_correlation.sql"
    before = [
        f"CREATE SCHEMA IF NOT EXISTS {schema}",
        f"USE {schema}",
        'CREATE MACRO "Lift"(a) AS a + 1',
        "COMMENT ON MACRO lift IS 'Mine'",
        "CREATE VIEW raised AS SELECT lift(41) AS answer",
        "CREATE MACRO pmi(a, b, c, d) AS -1",
        "COMMENT ON MACRO pmi IS 'Old [duckconfirm 0.1.0]'",
        f".read '{file}'" if client is SHELL else file.read_text(encoding="utf-8"),
    ]
    after = """
        SELECT answer, CAST(pmi(1, 1, 1, 1) AS INT) AS pmi, current_schema() AS here,
          (SELECT comment FROM duckdb_functions() WHERE function_name ILIKE 'lift') AS comment,
          (SELECT count(*) FROM duckdb_schemas() WHERE schema_name LIKE 'duckconfirm%') AS scratch
        FROM raised"""
    *_, told, found = client.run(":memory:", [*before, after], read_only=False)
    assert found == [{"answer": 42, "pmi": 0, "here": schema, "comment": "Mine", "scratch": 0}]
    if client is SHELL:
        assert told == [{"skipped, as you have a macro of this name": "lift"}]
