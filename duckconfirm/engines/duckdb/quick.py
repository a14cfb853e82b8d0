"""Feeds the kernel, and hands its counts back to DuckDB."""

from __future__ import annotations

import json
import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from duckconfirm.counting.kernel import inputs
from duckconfirm.counting.plan import Column, Plan
from duckconfirm.counting.steps import commas
from duckconfirm.counting.strata import Pooling
from duckconfirm.engines.duckdb import choice
from duckconfirm.expansion.engine import Readable
from duckconfirm.program import Shortlist

if TYPE_CHECKING:
    from duckconfirm.engines.duckdb.session import Session


def reads_a_stream(plan_json: str) -> bool:
    """Whether a physical plan scans an Arrow source of unknown length, which may be one-shot."""
    operators = list(json.loads(plan_json))
    for operator in operators:
        operators += operator["children"]
        if (
            "ARROW" in operator["name"]
            and int(operator["extra_info"].get("Estimated Cardinality", 0)) <= 1
        ):
            return True
    return False


def count(
    session: Session, plan: Plan, source: Readable, pooling: Pooling, shortlist: Shortlist | None
) -> dict[str, str]:
    """Queries for the steps that the kernel has counted, or nothing where SQL should count."""
    if session.counting == "sql" or not inputs.can_count(plan):
        return {}
    if session.counting == "auto" and choice.is_quick_in_sql(session, plan, source):
        return {}
    if (plan.strata or not plan.unit) and session.counting == "kernel":
        session.before_reading(source)  # SQL may have to read it again
    plan = _with_collations(session, plan, source)
    if not inputs.can_count(plan):
        return {}

    from duckconfirm.counting.kernel.bits import count_bits
    from duckconfirm.counting.kernel.events import count_events
    from duckconfirm.counting.kernel.machine import Machine
    from duckconfirm.counting.kernel.screening import count_screened
    from duckconfirm.engines.duckdb.batches import plain_batches

    if screening := inputs.Screening.of(plan):
        rows, counter = screening.rows(), partial(count_screened, screening)
    elif inputs.is_bit_matrix(plan):
        rows, counter = inputs.bit_rows(plan), partial(count_bits, plan)
    else:
        rows = inputs.event_rows(plan)
        counter = partial(count_events, plan, pooling=pooling, shortlist=shortlist)
    resources, relation = _resources(session), session.relation(source.probe(rows))
    text_bytes = _text_in_a_row(session, plan, source) if screening else 0
    batch_rows = resources.batch_rows(len(relation.columns), text_bytes)
    try:
        with (
            Machine(resources, session.report) as machine,
            relation.to_arrow_reader(batch_rows) as stream,
        ):
            steps = counter(plain_batches(stream), machine)
    except inputs.LeftToSql:
        return {}
    if steps is None:
        source.replace_by(choice.first_rows(session, source, 0)[0])
        return {}
    return {
        name: f"SELECT {step.columns} FROM ({session.hold(session.native.from_arrow(step.table))})"
        for name, step in steps.items()
    }


def _with_collations(session: Session, plan: Plan, source: Readable) -> Plan:
    texts = [column.name for column in inputs.text_columns(plan)]
    collated = (
        session.collated(source.probe(f"SELECT * FROM {source.name}"), texts) if texts else ()
    )

    def marked(column: Column) -> Column:
        return replace(column, is_canonical=False) if column.name in collated else column

    def all_marked(variables: Any) -> Any:
        return tuple(replace(variable, column=marked(variable.column)) for variable in variables)

    return replace(
        plan,
        x=replace(plan.x, variables=all_marked(plan.x.variables)),
        y=replace(plan.y, variables=all_marked(plan.y.variables)),
        keys=tuple(map(marked, plan.keys)),
        unit=tuple(map(marked, plan.unit)),
        strata=all_marked(plan.strata),
    )


def _text_in_a_row(session: Session, plan: Plan, source: Readable) -> int:
    """In bytes, judged by the first rows. A table's columns may include long free text."""
    texts = commas(column.name for column in inputs.text_columns(plan))
    if not texts:
        return 0
    first = f"SELECT strlen(concat({texts})) AS size FROM {source.name} LIMIT 2048"
    ((size,),) = session.rows(source.probe(f"SELECT avg(size) FROM ({first})"))
    return int(size or 0)


def _resources(session: Session) -> inputs.Resources:
    ((threads, memory, directory),) = session.rows(
        "SELECT current_setting('threads'), "
        "try(parse_formatted_bytes(current_setting('memory_limit'))), "
        "current_setting('temp_directory')"
    )
    return inputs.Resources(threads, memory or sys.maxsize, directory or None)
