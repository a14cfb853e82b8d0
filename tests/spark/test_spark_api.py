"""What is particular to duckconfirm.spark."""

import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import duckconfirm
import duckconfirm.spark
from tests.support.closeness import close
from tests.support.engines import spark_session
from tests.support.logs import baskets

pytestmark = pytest.mark.spark
PAIRS = "SELECT CONFIRM(item, item, per := basket) FROM {} ORDER BY x, y"


@pytest.fixture
def source(tmp_path):
    pq.write_table(
        baskets("tea tea jam", "tea", "jam oats", "oats", "tea jam"), tmp_path / "log.parquet"
    )
    return f"parquet.`{tmp_path / 'log.parquet'}`"


def test_the_expansion_needs_no_spark_to_make_and_nothing_of_ours_to_run(source):
    hidden = (
        "import sys; sys.modules['pyspark'] = None; from duckconfirm.cli import main; "
        "sys.exit(main())"
    )
    command = [sys.executable, "-c", hidden, "expand", "--dialect", "spark", PAIRS.format(source)]
    plain = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert spark_session().sql(plain).collect()[-1][:6] == ("tea", "jam", 2, 1, 1, 1)


def test_text_that_must_be_surveyed_is_expanded_without_spark(source):
    plain = duckconfirm.spark.expand(f"SELECT CONFIRM(item, basket > 2) FROM {source} ORDER BY x")
    assert [row.x for row in spark_session().sql(plain).collect()] == ["jam", "oats", "tea"]


def test_the_kernel_runs_once_and_nothing_is_left_or_run_early(source, request):
    spark, adaptive = spark_session(), "spark.sql.adaptive.enabled"
    spark.conf.set(adaptive, True)  # as it is by default
    request.addfinalizer(lambda: spark.conf.set(adaptive, False))
    tracker, tables = spark.sparkContext.statusTracker(), spark.sql("SHOW TABLES").collect()
    jobs = tracker.getJobIdsForGroup()
    frame = duckconfirm.spark.sql(spark, PAIRS.format(source))
    # Spark runs a job to read the file's schema, but no shuffle.
    assert all(
        len(tracker.getJobInfo(job).stageIds) == 1
        for job in set(tracker.getJobIdsForGroup()) - set(jobs)
    )
    assert len(frame.collect()) == 4
    final_plan = frame._jdf.queryExecution().executedPlan().executedPlan().toString()
    assert final_plan.count("MapInArrow") == 1
    assert spark.sql("SHOW TABLES").collect() == tables


def test_named_arguments_braces_and_the_callers_own_measures(source):
    query = (
        "SELECT '{k}' AS tag, CONFIRM(item, item, per := basket, min_count := :least, "
        f"measures := ['gap', 'twice']) FROM {source} WHERE item <> :other HAVING x = 'tea'"
    )
    measures = {"gap": "n11 - n10 / 4", "twice": lambda n11, n10, n01, n00: 2 * n11}
    (row,) = duckconfirm.spark.sql(
        spark_session(), query, {"least": 2, "other": "oats"}, measures
    ).collect()
    assert (row.tag, row.gap, row.twice) == ("{k}", 1.75, 4)


def test_every_function_gives_what_duckdb_gives(con):
    from duckconfirm.measures.catalogue import BUILT_IN
    from duckconfirm.measures.record import Scope

    arguments = {Scope.PAIR: "a, b, c, d", Scope.TRIPLE: "a, b, c, d, d, a + 1, b, c"}
    calls = [f"{m.name}({arguments[m.scope]})" for m in BUILT_IN if m.scope in arguments]
    calls += [
        "posterior_prob(0.25, a)",
        "unkemenyze(0.5)",
        "or_to_rr(a, 0.1)",
        "frechet_ok(0.5, 0.5, 0.25)",
    ]
    calls += [
        "gini_impurity(array(a, b))",
        "priority_product(array(2, 3), array(a % 3, 1))",
        "surprise_index(array(a, b), 1)",
    ]
    calls += [
        "union_lower(array(0.5, 0.25), array(0.125))",
        "union_upper(array(0.5))",
        "combine_f(1, -1)",
    ]
    big = 10**12
    tables = [
        (30, 70, 10, 90),
        (5, 10, 0, 20),
        (0, 3, 4, 0),
        (4, 6, 0, 0),
        (0, 0, 0, 0),
        (big + 1, big, big, big - 1),
    ]
    values = ", ".join(str((n, *table)) for n, table in enumerate(tables))
    for start in range(0, len(calls), 30):
        query = (
            f"SELECT {', '.join(calls[start : start + 30])} "
            f"FROM (VALUES {values}) AS t(i, a, b, c, d) ORDER BY i"
        )
        found = [tuple(row) for row in duckconfirm.spark.sql(spark_session(), query).collect()]
        assert found == close(con.sql(query.replace("array(", "list_value(")).fetchall())


def test_errors_show_no_expansion(source):
    with pytest.raises(duckconfirm.Error, match="`itme`") as caught:
        duckconfirm.spark.sql(
            spark_session(), f"SELECT CONFIRM(itme, item, per := basket) FROM {source}"
        )
    assert "\n" not in str(caught.value)
    with pytest.raises(duckconfirm.Error, match="needs Python"):
        duckconfirm.spark.expand("SELECT fisher_p(1, 2, 3, 4)")
