"""Seeded random event logs, with NULLs and duplicates throughout."""

import random

import pyarrow as pa


def random_log(seed, rows=150, units=25):
    rng = random.Random(seed)

    def maybe(value, missing=0.08):
        return None if rng.random() < missing else value

    bands = [maybe(rng.choice("uv"), 0.2) for _ in range(units)]
    log = []
    for _ in range(rows):
        unit = rng.randrange(units)
        log.append(
            {
                "unit": maybe(unit * 7919 - 50, 0.03),
                "name": maybe("" if unit == 0 else f"user {unit}" + "é" * unit, 0.03),
                "shop": maybe(rng.randrange(2), 0.03),
                "region": maybe(rng.choice(["north", "south"])),
                "band": bands[unit],
                "item": maybe(rng.choices("abcdef", [8, 5, 3, 2, 1, 1])[0]),
                "code": maybe(rng.choice([2, 3, 5])),
                "flag": maybe(rng.random() < 0.3),
                "time": maybe(rng.randrange(20), 0.03),
            }
        )
    return log


def rows_of_table(n11, n10, n01, n00, **more):
    """Rows of two conditions, x and y, that make this table."""
    cells = {(True, True): n11, (True, False): n10, (False, True): n01, (False, False): n00}
    return [{"x": x, "y": y, **more} for (x, y), count in cells.items() for _ in range(count)]


def baskets(*contents):
    rows = [(basket, item) for basket, items in enumerate(contents) for item in items.split()]
    return pa.table({"basket": [b for b, _ in rows], "item": [item for _, item in rows]})
