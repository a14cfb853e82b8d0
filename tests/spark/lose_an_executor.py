"""Counts Groceries on a local cluster, then again while one of its executors is killed."""

import json
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckconfirm.spark
from tests.support.engines import loopback_builder

QUERY = "SELECT CONFIRM(item, item, per := basket_id) FROM groceries HAVING n11 >= 99"


def ancestors(process):
    while process > 1:
        process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        yield process


def main(groceries, folder):
    import pyspark
    from pyspark.sql.functions import udf

    home = Path(folder, "home")  # a worker writes its logs into Spark's home
    home.mkdir()
    for name in ("jars", "bin", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    (home / "RELEASE").touch()
    os.environ |= {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
    }
    builder = loopback_builder().config("spark.scheduler.minRegisteredResourcesRatio", "1")
    spark = builder.master("local-cluster[2,1,1024]").getOrCreate()
    log = spark.read.csv(groceries, header=True)

    def rules(frame):
        frame.createOrReplaceTempView("groceries")
        return sorted(list(row[:6]) for row in duckconfirm.spark.sql(spark, QUERY).collect())

    before = rules(log)
    executors = len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) - 1
    held, released = Path(folder, "held"), Path(folder, "released")

    @udf("string")
    def stall(item):
        """Holds a task open until its executor has been killed."""
        if not released.exists():
            Path(f"{held}.{os.getpid()}").write_text(str(os.getpid()))
            os.rename(f"{held}.{os.getpid()}", held)
        for _ in range(1200):
            if released.exists():
                break
            time.sleep(0.1)
        return item

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(rules, log.repartition(4).withColumn("item", stall("item")))
        while not held.exists() and not job.done():
            time.sleep(0.1)
        line = list(ancestors(int(held.read_text())))
        assert os.getpid() in line, "only an executor that this process started may be killed"
        executor = next(
            p for p in line if b"ExecutorBackend" in Path(f"/proc/{p}/cmdline").read_bytes()
        )
        was_running = not job.done()
        os.kill(executor, signal.SIGKILL)
        released.touch()
        after = job.result()
    spark.stop()
    print(
        json.dumps(
            {
                "executors": executors,
                "killed_in_mid_job": was_running,
                "before": before,
                "after": after,
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
