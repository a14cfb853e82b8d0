"""One interface to each engine and way of counting, so that behaviour is tested once for all."""

import os
import shutil
import sys
import tempfile
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import duckconfirm
import duckconfirm.spark
from tests.support.strategies import KERNEL, NONE_CAN_COUNT


def engines(*in_sql):
    """Parameters for the fixture `engine`: these ways to count in SQL, the kernel, and Spark."""
    return [*in_sql, "kernel", pytest.param("spark", marks=pytest.mark.spark)]


def not_in_kernel(*values, reason):
    """One case of a parametrized test that only SQL can count."""
    return pytest.param(*values, marks=pytest.mark.not_in_kernel(reason))


class DuckEngine:
    def __init__(self, counting):
        self.con = duckconfirm.connect()
        self.con.counting = counting

    def load(self, name, table):
        self.con.from_arrow(as_table(table)).create(name)

    def rows(self, query, params=None):
        return self.con.sql(query, params=params).to_arrow_table().to_pylist()

    def refuses(self, query, match):
        with pytest.raises(duckconfirm.Error, match=match):
            self.con.execute(query).fetchall()


class Unsupported(Exception):
    """No kernel strategy counted the query."""


class KernelEngine(DuckEngine):
    def __init__(self):
        super().__init__("kernel")

    def rows(self, query, params=None):
        """Only a refusal may be left to SQL, which words it."""
        self.con.counting = KERNEL
        try:
            return super().rows(query, params)
        except duckconfirm.Error as error:
            if NONE_CAN_COUNT in str(error):
                raise Unsupported(query) from error
            raise
        finally:
            self.con.counting = "kernel"


class SparkEngine:
    def __init__(self, folder):
        self.spark, self.folder = spark_session(), folder

    def load(self, name, table):
        path = self.folder / f"{name}.parquet"
        pq.write_table(as_table(table), path)
        self.spark.read.parquet(str(path)).createOrReplaceTempView(name)

    def rows(self, query, params=None):
        return [
            row.asDict(True) for row in duckconfirm.spark.sql(self.spark, query, params).collect()
        ]

    def refuses(self, query, match):
        from py4j.protocol import Py4JJavaError  # when several stages fail at once
        from pyspark.errors import PySparkException

        with pytest.raises((duckconfirm.Error, PySparkException, Py4JJavaError), match=match):
            self.rows(query)


def as_table(table):
    return pa.Table.from_pylist(table) if isinstance(table, list) else pa.table(table)


def require_spark():
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    return pytest.importorskip("pyspark.sql", reason="Spark needs the extra `spark`")


def loopback_builder():
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    return require_spark().SparkSession.builder.config(
        map={
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.driver.memory": "3g",
            # On a few rows, Java's optimising compiler costs more than it saves.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
            "-XX:ReservedCodeCacheSize=512m",
            "spark.log.level": "ERROR",
            "spark.ui.enabled": "false",
            "spark.sql.warehouse.dir": os.path.join(tempfile.gettempdir(), "spark-warehouse"),
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "UTC",
        }
    )


@cache
def spark_session():
    """Classic Spark in ANSI mode, unless DUCKCONFIRM_SPARK holds `connect` or `lenient`."""
    mode = os.environ.get("DUCKCONFIRM_SPARK", "")
    builder = loopback_builder()
    spark = (builder.remote if "connect" in mode else builder.master)("local[2]").getOrCreate()
    spark.conf.set("spark.sql.ansi.enabled", "lenient" not in mode)
    # Compiling each query to Java takes far longer than running it on a few rows.
    spark.conf.set("spark.sql.codegen.wholeStage", False)
    spark.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    # So does planning it again after each shuffle. The cluster test keeps these three defaults.
    spark.conf.set("spark.sql.adaptive.enabled", False)
    return spark
