"""Chains steps into one query, as a WITH clause."""

from collections import Counter

from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Sql, Step, joined, sql


def with_steps(query: Sql, dialect: Dialect) -> Sql:
    """The query after the steps that it needs. A step read twice is computed once.

    The result reads only the steps that are defined outside it.
    """
    steps = _in_order(query)
    reads = Counter(step.name for step in query.reads)
    for step in reversed(steps):
        for read in step.body.reads if step.body else ():
            reads[read.name] += reads[step.name] if step.is_cheap else 1

    def hint(step: Step) -> str:
        shared = dialect.not_materialized if step.is_cheap else dialect.materialized
        return shared if reads[step.name] > 1 else ""

    definitions = [
        sql("{name} AS {hint}(\n  {body}\n)", name=step.name, hint=hint(step), body=step.body)
        for step in steps
        if step.body
    ]
    ctes = joined(",\n", definitions).text
    text = f"WITH {ctes}\n{query.text}" if ctes else query.text
    return Sql(text, tuple(step for step in steps if step.body is None))


def _in_order(query: Sql) -> list[Step]:
    """Each step after those that it reads. Steps that are built alike count as one."""
    found: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if known := found.get(step.name):
            assert (known.body and known.body.text) == (step.body and step.body.text), step.name
            return
        for read in step.body.reads if step.body else ():
            visit(read)
        found[step.name] = step

    for step in query.reads:
        visit(step)
    return list(found.values())
