"""Every way to count on Spark."""

from duckconfirm.counting.sql.searches import NO_SEARCH
from duckconfirm.counting.sql.strategies import SQL_STRATEGIES
from duckconfirm.engines.spark.partitions import PARTITIONS
from duckconfirm.engines.spark.searches import SEARCH

STRATEGIES = (PARTITIONS, SEARCH, *SQL_STRATEGIES, NO_SEARCH)
