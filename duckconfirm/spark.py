"""The same queries on Apache Spark. Only `sql` needs the optional extra `spark`."""

from duckconfirm.engines.spark.api import expand, sql

__all__ = ["expand", "sql"]
