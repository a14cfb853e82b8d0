"""Groceries and CAERS, split in half and shuffled. Skipped without the reference data."""

from functools import cache, partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from tests.simulation.activity import UNBIASED, at_equal_activity
from tests.simulation.design import Design, Runs, Share
from tests.simulation.logs import scattered, shuffled_keeping_sizes, stacked, with_empty_units
from tests.simulation.screening import NOTHING_FOUND, screen
from tests.support.data import read_records, shared


@cache
def _coded(file: str, unit: str, *events: str) -> pa.Table:
    """The log, with its units and events numbered from 0."""
    records = read_records(shared(f"data/{file}"))
    columns = {"unit": unit} | {event: event for event in events}
    return pa.table(
        {
            name: np.unique([record[column] for record in records], return_inverse=True)[1]
            for name, column in columns.items()
        }
    )


groceries = partial(_coded, "groceries.csv", "basket_id", "item")
caers = partial(_coded, "caers.csv", "report_id", "product", "event")


def halved(rng: Generator, read) -> pa.Table:
    unit = read()["unit"].to_numpy()
    return read().append_column("first_half", pa.array(rng.permutation(unit.max() + 1)[unit] % 2))


def each_event_shuffled(rng: Generator, read) -> pa.Table:
    log = read()
    units = np.unique(log["unit"])
    columns = []
    for column in log.column_names[1:]:
        held = log.group_by(["unit", column]).aggregate([])
        columns.append(scattered(rng, column, np.bincount(held[column]), units))
    return with_empty_units(stacked(*columns), len(units))


def _designs(name: str, read, columns: str, replicated: float) -> list[Design]:
    top_in_other_half = f"""
        FROM (
            SELECT CONFIRM({columns}, per := unit) FROM sample WHERE first_half = 1
            ORDER BY rr_safe DESC, ic_lower DESC, x, y LIMIT 100
        ) LEFT JOIN (
            SELECT CONFIRM({columns}, per := unit, measures := ['fisher_p_greater'])
            FROM sample WHERE first_half = 0
        ) USING (x, y)"""
    hold = Share(
        "the top 100 that hold in the other half",
        "count(*) FILTER (fisher_p_greater < 0.05) / 100",
        low=replicated,
    )
    return [
        Design(
            f"{name}, halved", partial(halved, read=read), top_in_other_half, (hold,), Runs(1, 5)
        ),
        Design(
            f"{name}, each event shuffled",
            partial(each_event_shuffled, read=read),
            screen(columns),
            NOTHING_FOUND,
            Runs(3, 20),
        ),
    ]


DESIGNS = [
    *_designs("Groceries", groceries, "item, item", replicated=0.95),
    *_designs("CAERS", caers, "product, event", replicated=0.55),
    Design(
        "Groceries, shuffled with sizes kept, pairs expected 20 times",
        lambda rng: shuffled_keeping_sizes(rng, groceries()),
        at_equal_activity(clauses="HAVING expected_count >= 20"),
        UNBIASED,
        Runs(1, 5),
    ),
]
