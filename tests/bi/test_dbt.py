"""dbt builds examples/dbt through our plugin. DUCKCONFIRM_DBT names the program."""

import json
import os
import shutil
import subprocess

import pytest

from tests.bi.clients import CURRENT, answers_of, assert_same_rows, our_answer
from tests.support.data import EXAMPLE_DATA, ROOT

DBT = os.environ.get("DUCKCONFIRM_DBT")
pytestmark = [
    pytest.mark.xdist_group("dbt"),
    pytest.mark.skipif(not DBT, reason="`make test-dbt` installs dbt and runs these"),
]

PEOPLE = "{{ ref('people') }}"
EXAMPLE = {
    "quitting_by_sex": "SELECT sex, CONFIRM(qsmk, death, adjust := [age]) FROM people GROUP BY sex",
    "risk_factors": (
        "SELECT CONFIRM([qsmk, age, education, exercise], death, measures := ['q_value']) "
        "FROM people"
    ),
}
# Each with how it is materialized.
MORE = {
    "function_view": ("view", "SELECT sex, rr(qsmk, death) AS rr FROM people GROUP BY sex"),
    "macro_table": ("table", "FROM confirm('people', education, death, by := sex)"),
    "exact": ("table", "SELECT fisher_p(qsmk, death) AS p FROM people"),
    "by_model": (
        "table",
        "SELECT CONFIRM(qsmk, death, adjust := [age, wt71], method := 'model') FROM people",
    ),
    "appended": ("incremental", "SELECT CONFOUNDERS(qsmk, death, [age, sex]) FROM people"),
}
NO_VIEW = "SELECT CONFIRM(qsmk, death, measures := ['fisher_p']) FROM people"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The example and a few more models, built twice, since dbt then swaps old for new."""
    folder = tmp_path_factory.mktemp("dbt")
    shutil.copytree(EXAMPLE_DATA, folder / "data")
    ignored = shutil.ignore_patterns("study.duckdb", "target")
    project = shutil.copytree(ROOT / "examples" / "dbt", folder / "dbt", ignore=ignored)
    for name, (kind, query) in (MORE | {"no_view": ("view", NO_VIEW)}).items():
        model = f"{{{{ config(materialized='{kind}') }}}}\n-- depends_on: {PEOPLE}\n{query}"
        (project / "models" / f"{name}.sql").write_text(model)
    env = {"PYTHONPATH": str(ROOT), "HOME": str(folder), "DO_NOT_TRACK": "1"}
    for _ in range(2):
        done = subprocess.run([DBT, "build"], cwd=project, env=env, capture_output=True, text=True)
        assert (project / "target" / "run_results.json").exists(), done.stdout + done.stderr
    return project


def test_only_the_view_that_needs_python_fails(project):
    results = json.loads((project / "target" / "run_results.json").read_text())["results"]
    by_name = {result["unique_id"].split(".")[-1]: result for result in results}
    assert "needs Python" in by_name.pop("no_view")["message"]
    assert {name: result["status"] for name, result in by_name.items()} == {
        "age_explains_quitting": "pass",
        **dict.fromkeys(["people", *EXAMPLE, *MORE], "success"),
    }


def test_a_client_without_us_reads_our_numbers_from_the_models(project, ours):
    queries = EXAMPLE | {name: query for name, (_, query) in MORE.items()}
    found = answers_of(CURRENT, project / "study.duckdb", {n: f"FROM {n}" for n in queries})
    for name, query in queries.items():
        expected = our_answer(ours, query) * (2 if name == "appended" else 1)
        assert expected
        assert_same_rows(found[name], expected)
