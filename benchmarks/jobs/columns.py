"""Tables with a row for each case: one pair, many columns, and many candidates."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks import interfaces
from benchmarks.data import chance, table
from benchmarks.harness import Contender, Job
from benchmarks.interfaces import Call
from benchmarks.pair_peers import ranked_sql, top_lower_limits

TEN_MEASURES = "rr odds_ratio risk_diff lift conviction kemeny_f phi confidence lr_pos confirm_z"


def _one_pair_file() -> str:
    columns = {"g": "(i % 50)::INT", "x": f"{chance(1)} < 0.3", "y": f"{chance(2)} < 0.2"}
    return table("one_pair", 30_000_000, columns | {"xi": "x::INT", "yi": "y::INT"})


def _ratio(n11: Any, n10: Any, n01: Any, n00: Any) -> list[float]:
    return sorted(np.atleast_1d(n11 / (n11 + n10) / (n01 / (n01 + n00))))


def polars_pair(path: str, grouped: bool) -> Call:
    import polars as pl

    x, y = pl.col("x"), pl.col("y")
    counts = {
        "n11": (x & y).sum(),
        "n10": (x & ~y).sum(),
        "n01": (~x & y).sum(),
        "n00": (~x & ~y).sum(),
    }

    def run() -> list[float]:
        rows = pl.scan_parquet(path)
        found = (rows.group_by("g").agg(**counts) if grouped else rows.select(**counts)).collect()
        return _ratio(*(found[name].to_numpy() for name in counts))

    return run


def pandas_pair(path: str, grouped: bool) -> Call:
    import pandas as pd

    def run() -> list[float]:
        frame = pd.read_parquet(path, columns=["x", "y", *["g"] * grouped])
        counts = pd.crosstab([frame["g"], frame["x"]] if grouped else frame["x"], frame["y"])
        return _ratio(*counts.to_numpy().reshape(-1, 4).T[::-1])

    return run


def one_pair(*, grouped: bool) -> Job:
    path = _one_pair_file()
    rest = f"FROM '{path}'{' GROUP BY g' * grouped} ORDER BY rr"
    n11, n10, n01, n00 = (
        f"count(*) FILTER ({x} AND {y})" for x in ("x", "NOT x") for y in ("y", "NOT y")
    )
    filters = f"SELECT {n11} / ({n11} + {n10}) / ({n01} / ({n01} + {n00})) AS rr {rest}"
    ten = ", ".join(f"{name}(x, y) AS {name}" for name in TEN_MEASURES.split())
    queries = {
        "rr(x, y)": "rr(x, y) AS rr",
        "ten measures": ten,
        "0/1 integers": "rr(xi, yi) AS rr",
        "CONFIRM(x, y)": "CONFIRM(x, y)",
    }
    ours: dict[str, Contender] = {
        name: partial(interfaces.python, f"SELECT {items} {rest}", "rr")
        for name, items in queries.items()
    }
    ours["stored macro"] = partial(interfaces.stored, f"SELECT rr(x, y) AS rr {rest}", "rr")
    return Job(
        f"One pair, 30M rows{', 50 groups' * grouped}",
        ours,
        {
            "four count(*) FILTER": partial(interfaces.native, filters, "rr"),
            "Polars": partial(polars_pair, path, grouped),
            "pandas crosstab": partial(pandas_pair, path, grouped),
        },
    )


def numpy_product(path: str) -> Call:
    def run() -> list[float]:
        file = pq.read_table(path)
        both = np.zeros((file.num_columns, file.num_columns))
        for batch in file.to_batches(65_536):
            bits = np.array([column.to_numpy(zero_copy_only=False) for column in batch], np.float32)
            both += bits @ bits.T
        x, y = np.nonzero(~np.eye(len(both), dtype=bool))
        return top_lower_limits(both[x, y], both[x, x], both[y, y], len(file))

    return run


def many_booleans() -> Job:
    path = table(
        "booleans", 2_000_000, {f"c{c}": f"{chance(c)} < {0.02 + c / 500}" for c in range(200)}
    )
    query = f"SELECT CONFIRM(COLUMNS(*), COLUMNS(*)) FROM '{path}' ORDER BY rr_lower DESC LIMIT 100"
    return Job(
        "All pairs among 200 BOOLEAN columns, 2M rows",
        {"Python": partial(interfaces.python, query, "rr_lower")},
        {"NumPy matrix product": partial(numpy_product, path)},
    )


def polars_screen(path: str, names: list[str]) -> Call:
    import polars as pl

    def run() -> list[float]:
        rows = pl.scan_parquet(path)
        found = pl.collect_all(
            [rows.group_by(name).agg(n11=pl.col("y").sum(), x1=pl.len()) for name in names]
        )
        n11, x1 = (np.concatenate([part[count] for part in found]) for count in ("n11", "x1"))
        return top_lower_limits(n11, x1, found[0]["n11"].sum(), found[0]["x1"].sum())

    return run


def screening() -> Job:
    columns = {f"c{c}": f"'level_' || floor({chance(c)} * {3 + c})::INT" for c in range(20)}
    path, names = (
        table("screening", 5_000_000, columns | {"y": f"{chance(99)} < 0.2"}),
        list(columns),
    )
    counts = "count_if(y) AS n11, count(*) AS x1"
    ways = {
        "GROUPING SETS": (
            f"SELECT grouping({', '.join(names)}) AS v, {counts} FROM '{path}' "
            f"GROUP BY GROUPING SETS ({', '.join(names)})"
        ),
        "UNION ALL": " UNION ALL ".join(
            f"SELECT '{n}' AS v, {counts} FROM '{path}' GROUP BY {n}" for n in names
        ),
        "UNPIVOT": (
            f"SELECT v, {counts} FROM (UNPIVOT '{path}' "
            "ON COLUMNS(* EXCLUDE y) INTO NAME v VALUE level) GROUP BY v, level"
        ),
    }
    margins = (
        "SELECT n11, x1, sum(n11) OVER (PARTITION BY v) AS y1, "
        "sum(x1) OVER (PARTITION BY v) AS n FROM ({})"
    )
    query = (
        f"SELECT CONFIRM(COLUMNS(* EXCLUDE y), y) FROM '{path}' ORDER BY rr_lower DESC LIMIT 100"
    )
    peers: dict[str, Contender] = {
        name: partial(interfaces.native, ranked_sql(margins.format(sql)), "rr_lower")
        for name, sql in ways.items()
    }
    return Job(
        "20 text columns against one outcome, 5M rows",
        {
            "Python": partial(interfaces.python, query, "rr_lower"),
            "view": partial(interfaces.stored, query, "rr_lower", as_view=True),
        },
        peers | {"Polars": partial(polars_screen, path, names)},
    )


def statsmodels_loop(path: str, bins: int | None) -> Call:
    import pandas as pd
    from statsmodels.stats.contingency_tables import StratifiedTable

    def run() -> list[float]:
        frame, ratios = pd.read_parquet(path), []
        for name in frame.columns.drop(["x", "y"]):
            strata = pd.qcut(frame[name], bins, labels=False) if bins else frame[name]
            counts = frame.groupby([strata, "x", "y"]).size().to_numpy().reshape(-1, 2, 2)
            ratios.append(StratifiedTable(list(counts[:, ::-1, ::-1])).riskratio_pooled)
        return sorted(ratios)

    return run


def confounders(kind: str, count: int, template: str, bins: int | None = None) -> Job:
    columns = {
        f"c{c}": template.format(chance=chance(c), levels=2 + c % 9, c=c) for c in range(count)
    }
    path = table(
        f"candidates_{kind}",
        1_000_000,
        columns | {"x": f"{chance(-1 % 997)} < 0.3", "y": f"{chance(998)} < 0.2"},
    )
    query = f"SELECT CONFOUNDERS(x, y, COLUMNS(* EXCLUDE (x, y))) FROM '{path}' ORDER BY rr_adj"
    return Job(
        f"CONFOUNDERS, {count} {kind} columns, 1M rows",
        {"Python": partial(interfaces.python, query, "rr_adj")},
        {"pandas and statsmodels": partial(statsmodels_loop, path, bins)},
    )


JOBS: dict[str, Callable[[], Job]] = {
    "one-pair": partial(one_pair, grouped=False),
    "one-pair-groups": partial(one_pair, grouped=True),
    "booleans": many_booleans,
    "screening": screening,
    "confounders": partial(confounders, "BOOLEAN", 200, "{chance} < 1 / {levels}"),
    "confounders-levels": partial(confounders, "integer", 200, "floor({chance} * {levels})::INT"),
    "confounders-continuous": partial(
        confounders, "continuous", 20, "hash(i, {c}) / 1e19", bins=100
    ),
}
