"""Feeds the rule kernel from DuckDB, and names the events in what it returns."""

from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa

from duckconfirm.counting.kernel import rule_mining, third_events
from duckconfirm.counting.kernel.resources import Resources
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.measures import ranking
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.hypergeometric import chance_of_at_least
from duckconfirm.measures.record import CELLS
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Activity, Plan
from duckconfirm.planner.population import Rows, Units
from duckconfirm.planner.rules import Keep, RuleSearch, ThirdEventSearch
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.programs import score_program
from duckconfirm.scoring.pooling import Sums
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.sqlgen.template import Step

FORMULAS = Formulas(BUILT_IN, DUCKDB)
RISKS = Sums(FORMULAS, ("risk_with", "risk_without"))
RESOURCES = Resources(threads=2, memory=1 << 31, spill_directory=None)


def programs(terms):
    return tuple(score_program(FORMULAS, term, CELLS) for term in terms)


STRONGEST_FIRST = programs(ranking.by_rr_safe("rr_safe", None, ("ic_lower", "DESC")))
BY_PHI = programs(ranking.by_measure("phi", "DESC"))


def plan_of(columns, x, y, **fields):
    """The columns named `unit`, `weight`, `key` and `stratum` play those parts."""

    def column(name):
        return Column(name, name, "VARCHAR", Kind.TEXT)

    def variables(names):
        return tuple(Variable(column(name), columns.index(name)) for name in names)

    population = Rows(weight=column("weight") if "weight" in columns else None)
    return Plan(
        DUCKDB,
        Step("source", None),
        Side("x", variables(x), len(x) > 1),
        Side("y", variables(y), len(y) > 1),
        Units((column("unit"),)) if "unit" in columns else population,
        keys=(column("key"),) * ("key" in columns),
        strata=variables(["stratum"] * ("stratum" in columns)),
        pooling=RISKS,
        **fields,
    )


def activity_of(plan):
    return Activity(plan.y, counts_x=plan.is_symmetric)


def run(entry, rows, plan, search, resources=RESOURCES, report=lambda _: None, batch_rows=1 << 19):
    with Workers(resources, report) as workers, rows.to_arrow_reader(batch_rows) as batches:
        return entry(plan, search, batches, workers)


def mine(rows, x, y, *, keep="best", activity=None, adjusts=False, top_k=None, how=None, **options):
    """`rows` is a relation or a query. With a unit, rules must hold at equal activity."""
    rows = duckdb.sql(rows) if isinstance(rows, str) else rows
    plan = plan_of(rows.columns, x, y, top_k=top_k)
    if adjusts:
        plan = replace(plan, activity=activity_of(plan))
    options.setdefault("order", STRONGEST_FIRST if plan.unit else BY_PHI)
    search = RuleSearch(
        chance_of_at_least,
        keep=Keep(keep),
        activity=activity_of(plan) if plan.unit and activity is not False else None,
        **options,
    )
    return run(rule_mining.count, rows, plan, search, **how or {})


def event_names(counted, columns=None):
    """By id. Given the input's columns, each name starts with its own."""
    names = {}
    for event in (*counted.y_events.to_pylist(), *counted.x_events.to_pylist()):
        text = f"{event['operator']}{event['cut']:g}" if event.get("operator") else None
        if columns:
            text = columns[event["var"]] + (text or f"={event['value']}")
        names[event["id"]] = text or event["value"]
    return names


def named(counted, columns=None):
    """The rules in order, by (premise, y), or by (key, premise, y) if there are groups."""
    names, rules = event_names(counted, columns), {}
    keys = {e["id"]: (e["key"],) if "key" in e else () for e in counted.y_events.to_pylist()}
    for rule in counted.rules.to_pylist():
        premise = frozenset(names[event] for event in rule["x_ids"])
        rules[*keys[rule["y_id"]], premise, names[rule["y_id"]]] = rule
    assert len(rules) == len(counted.rules)
    return rules


def explain(rows, x, y, *, top=1, activity=True, adjusts=False, min_count=None, how=None):
    """Every pair's candidates, from the events of x."""
    plan = plan_of(rows.columns, x, y, asked_min_count=min_count)
    plan = replace(
        plan, candidates=plan.x.variables, activity=activity_of(plan) if adjusts else None
    )
    (rr_safe,) = programs(ranking.by_measure("rr_safe", "DESC"))
    search = ThirdEventSearch(rr_safe, RISKS.program, top, activity_of(plan) if activity else None)
    return run(third_events.count, rows, plan, search, **how or {})


def candidates(counted):
    """For each (key, x, y), its candidates in order, each with its tables."""
    names = event_names(counted) | {third_events.ACTIVITY: "activity"}
    keys = {event["id"]: event.get("key") for event in counted.y_events.to_pylist()}
    found = {}
    for row in counted.tables.sort_by("place").to_pylist():
        pair = found.setdefault((keys[row["y_id"]], names[row["x_id"]], names[row["y_id"]]), {})
        pair.setdefault(names[row["c_id"]], []).append([row[cell] for cell in CELLS])
    return found


def log_of(matrix):
    """The rows (unit, event) of a matrix of units by events."""
    unit, event = np.nonzero(matrix)
    return duckdb.from_arrow(pa.table({"unit": unit.copy(), "event": event.copy()}))
