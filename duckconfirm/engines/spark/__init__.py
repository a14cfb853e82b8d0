"""Apache Spark: the same plans and measures, in a second dialect."""
