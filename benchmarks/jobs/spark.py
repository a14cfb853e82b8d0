"""All pairs on a local Spark, beside FPGrowth and the ways to write it in Spark SQL."""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.data import Log
from benchmarks.harness import Contender, Job
from benchmarks.interfaces import Call
from benchmarks.pair_peers import Question, ranked_sql, self_join


def session() -> Any:
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "12g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    spark.range(10**6).selectExpr("id % 9 AS g").groupBy("g").count().collect()  # warms the JVM
    return spark


def ours(query: str, *, is_plain: bool = False) -> Call:
    import duckconfirm.spark

    spark = session()
    if is_plain:
        return spark_sql(duckconfirm.spark.expand(query))

    def run() -> list[float]:
        before = _shuffled_bytes(spark)
        limits = [row.rr_lower for row in duckconfirm.spark.sql(spark, query).collect()]
        print(f"(the kernel's way shuffled {_shuffled_bytes(spark) - before:,} bytes)", flush=True)
        return limits

    return run


def _shuffled_bytes(spark: Any) -> int:
    driver = spark.sparkContext._jsc.sc().statusStore().executorList(True).head()
    return int(driver.totalShuffleWrite())


def spark_sql(query: str) -> Call:
    spark = session()
    return lambda: [row.rr_lower for row in spark.sql(query).collect()]


def ranked_pairs(ctes: str, total: str) -> str:
    """From `half` (x, y, n11) and `margins` (e, k)."""
    return ranked_sql(
        f"WITH {ctes} SELECT n11, a.k AS x1, b.k AS y1, {total} AS n FROM ("
        "SELECT inline(array(struct(x, y, n11), struct(y AS x, x AS y, n11))) FROM half) "
        "JOIN margins a ON a.e = x JOIN margins b ON b.e = y"
    )


def fp_growth(source: str, min_count: int) -> Call:
    """FPGrowth cannot stop at pairs: it mines the itemsets of every size."""
    from pyspark.ml.fpm import FPGrowth

    spark = session()

    def run() -> list[float]:
        baskets = spark.sql(f"SELECT collect_set(event) AS items FROM {source} GROUP BY unit")
        n = baskets.cache().count()
        itemsets = FPGrowth(minSupport=(min_count - 0.5) / n).fit(baskets).freqItemsets
        itemsets.where("size(items) <= 2").cache().createOrReplaceTempView("itemsets")
        query = ranked_pairs(
            "margins AS (SELECT items[0] AS e, freq AS k FROM itemsets WHERE size(items) = 1), "
            "half AS (SELECT items[0] AS x, items[1] AS y, freq AS n11 FROM itemsets "
            "WHERE size(items) = 2)",
            str(n),
        )
        limits = [row.rr_lower for row in spark.sql(query).collect()]
        spark.catalog.clearCache()
        return limits

    return run


def all_pairs(min_count: int, *, with_alternatives: bool) -> Job:
    question = Question(Log().path, min_count=min_count)
    source = f"parquet.`{question.path}`"
    query = question.confirm().replace(f"'{question.path}'", source)
    peers: dict[str, Contender] = {
        "textbook self-join": partial(spark_sql, self_join(question, tuned=False, source=source)),
        "FPGrowth": partial(fp_growth, source, min_count),
    }
    if with_alternatives:
        peers["our plain SQL: exploded sets"] = partial(ours, query, is_plain=True)
    title = f"Spark, all pairs, 10M rows, min_count {min_count:,}"
    return Job(title, {"kernel on each partition": partial(ours, query)}, peers, timeout=200)


JOBS: dict[str, Callable[[], Job]] = {
    "spark": partial(all_pairs, 5, with_alternatives=True),
    "spark-common": partial(all_pairs, 10_000, with_alternatives=False),
}
