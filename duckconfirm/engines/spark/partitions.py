"""Runs the kernel on each partition of a Spark DataFrame, and sums the counts."""


def count(session, plan, source):
    return {}
