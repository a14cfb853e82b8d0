"""Random tables with awkward names and values, and their pairs counted one by one."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import product

NAMES = ["x", "y", "rr", "n11", "flags", "v0", "key0", "x_var", "weight", "per", "Mixed Case"]
NAMES += ["été", "ÉTÉ", 'a"b', "it's", "select", "confirm(", "🦆", "--", "$1", "{}"]
VALUES = {
    "BOOLEAN": [True, False],
    "TINYINT": [0, 1],
    "BIGINT": [-1, 2, 2**62],
    "DOUBLE": [0.0, -0.0, float("nan"), float("inf"), 2.5],
    "DECIMAL(6, 2)": [Decimal("1.50"), Decimal("2"), Decimal("-3.25")],
    "DATE": [date(2024, 2, 29), date(1969, 12, 31)],
    "VARCHAR": ["", "a", "A", "'); DROP TABLE t; --", "CONFIRM(a, b)"],
    "VARCHAR COLLATE nocase": ["tea", "TEA", "jam", "Jam"],
    "ENUM('low', 'high', 'unused')": ["low", "high"],
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str

    @property
    def sql(self):
        return '"' + self.name.replace('"', '""') + '"'

    def canonical(self, value):
        """Equal for values that GROUP BY takes as equal. NaN is unknown."""
        if value != value:
            return None
        return value.lower() if value and "nocase" in self.type else value


def create_table(con, rng):
    """Creates `t`. Returns its columns, and its rows as dicts of canonical values."""
    columns = [Column(name, rng.choice(list(VALUES))) for name in rng.sample(NAMES, 6)]
    rows = [
        [None if rng.random() < 0.1 else rng.choice(VALUES[column.type]) for column in columns]
        for _ in range(rng.randint(1, 40))
    ]
    definitions = ", ".join(f"{column.sql} {column.type}" for column in columns)
    con.execute(f"CREATE OR REPLACE TABLE t(id INT, {definitions})")
    # As text, since a NaN given as a parameter may be taken for NULL.
    texts = [None if v is None else str(v) for i, row in enumerate(rows) for v in (i, *row)]
    con.execute(f"INSERT INTO t VALUES {', '.join(['(?, ?, ?, ?, ?, ?, ?)'] * len(rows))}", texts)
    return columns, [{c: c.canonical(v) for c, v in zip(columns, row, strict=True)} for row in rows]


def count_pairs(rows, xs, ys, keys, unit, min_count):
    """Each (key values, x column, x value, y column, y value, cells) with n11 >= min_count > 0."""
    rows = [row for row in rows if all(row[part] is not None for part in unit)]
    both = set(xs) & set(ys)
    x_events, y_events = (
        [
            event
            for column in side
            for event in _events(
                column, rows, len(side) == 1 and column in both, len(side) > 1 and not unit
            )
        ]
        for side in (xs, ys)
    )
    for key, group in _grouped(rows, keys).items():
        for (x, x_value), (y, y_value) in product(x_events, y_events):
            if x == y and (x_value == y_value or not unit):
                continue
            if unit:
                things = _grouped(group, unit).values()
            else:
                needed = [c for c, value in ((x, x_value), (y, y_value)) if value is not None]
                things = [[row] for row in group if all(row[c] is not None for c in needed)]
            seen = [
                (any(r[x] == x_value for r in thing), any(r[y] == y_value for r in thing))
                for thing in things
            ]
            cells = tuple(map(seen.count, product((True, False), repeat=2)))
            if cells[0] >= min_count:
                yield key, x, x_value, y, y_value, cells


def _events(column, rows, keeps_zero, has_null_event):
    values = {row[column] for row in rows} - {None}
    if column.type == "BOOLEAN" or (not keeps_zero and values <= {0, 1}):
        values = {1}
    return [(column, value) for value in [*values, *[None] * has_null_event]]


def _grouped(rows, columns):
    groups = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups
