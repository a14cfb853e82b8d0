"""Forces a strategy on a connection, and finds out which one counted."""

import re

from duckconfirm.engines.duckdb.strategies import STRATEGIES

# Unlike `counting = "kernel"`, these leave no SQL strategy to fall back on.
KERNEL = [strategy.name for strategy in STRATEGIES if strategy.is_compiled]
SQL = [strategy.name for strategy in STRATEGIES if not strategy.is_compiled]
NONE_CAN_COUNT = "None of the strategies"


def counted_by(con, query):
    """Run the query, and name the strategy that counted it."""
    (name,) = re.findall(r"counted by (\w+)", con.sql(f"EXPLAIN ANALYZE {query}").fetchall()[-1][1])
    return name
