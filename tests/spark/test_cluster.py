"""Spark in its other shapes. Each needs a process of its own, as a JVM has one context."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.data import ROOT, read_records, shared
from tests.support.engines import require_spark

pytestmark = pytest.mark.spark


def python(*arguments, **environment):
    require_spark()
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def test_behaviour_over_spark_connect_with_ansi_mode_off():
    some = (
        "zero_cell or everyone or repeats or sparse_strata or tiny_p or aggregates or "
        "each_verdict or sample or outer_select or no_condition or (units and code and 3)"
    )
    output = python(
        "-m",
        "pytest",
        "-q",
        "tests/behaviour",
        "-k",
        f"spark and ({some})",
        DUCKCONFIRM_SPARK="connect lenient",
    )
    assert "12 passed" in output


@pytest.mark.skipif(sys.platform != "linux", reason="finds the executor through /proc")
def test_groceries_on_two_executors_survives_losing_one(tmp_path):
    output = python(
        "-m", "tests.spark.lose_an_executor", str(shared("data/groceries.csv")), str(tmp_path)
    )
    run = json.loads(output.splitlines()[-1])
    rules = read_records(shared("reference/arules_groceries_pairs.csv"))
    expected = sorted(
        [rule["x"], rule["y"], *(int(rule[c]) for c in ("n11", "n10", "n01", "n00"))]
        for rule in rules
    )
    assert run["executors"] == 2
    assert run["killed_in_mid_job"]
    assert run["before"] == run["after"] == expected
