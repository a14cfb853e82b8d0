"""Other ways to get the top 100 pairs by rr_lower from a Parquet log, each in its best form."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.arrays import top
from benchmarks.harness import Unavailable

Z = 1.959963984540054
Call = Callable[[], list[float]]


@dataclass(frozen=True)
class Question:
    path: str
    y: str = "event"
    group: str | None = None
    min_count: int = 5

    @property
    def is_symmetric(self) -> bool:
        return self.y == "event"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, ["unit", "event", self.y, self.group])))

    def confirm(self, options: str = "") -> str:
        grouping = f" GROUP BY {self.group}" if self.group else ""
        return (
            f"SELECT CONFIRM(event, {self.y}, per := unit, min_count := {self.min_count}{options}) "
            f"FROM '{self.path}'{grouping} ORDER BY rr_lower DESC LIMIT 100"
        )


def top_lower_limits(n11: Any, x1: Any, y1: Any, n: Any) -> list[float]:
    n11, x1, y1, n = (np.asarray(count, np.float64) for count in (n11, x1, y1, n))
    n01, x0 = y1 - n11, n - x1
    with np.errstate(all="ignore"):
        p, q = n11 / x1, n01 / x0
        low = (n11 + Z * Z / 2 - Z * np.sqrt(n11 * (1 - p) + Z * Z / 4)) / (x1 + Z * Z)
        high = (n01 + Z * Z / 2 + Z * np.sqrt(n01 * (1 - q) + Z * Z / 4)) / (x0 + Z * Z)
        a = low * (2 * p - low)
        lower = np.nan_to_num(a / (p * q + np.sqrt(a * (high - q) ** 2 + (q * (p - low)) ** 2)))
    return top(lower)


def ranked_sql(counts: str) -> str:
    """The same ranking in SQL, over a query with n11, x1, y1 and n."""
    z, zz = f"{Z}e0", f"{Z * Z}e0"
    return f"""
    SELECT a / (p * q + sqrt(a * power(high - q, 2) + power(q * (p - low), 2))) AS rr_lower FROM (
      SELECT *, low * (2 * p - low) AS a FROM (
        SELECT *, (n11 + {zz} / 2 - {z} * sqrt(n11 * (1 - p) + {zz} / 4)) / (x1 + {zz}) AS low,
          (y1 - n11 + {zz} / 2 + {z} * sqrt((y1 - n11) * (1 - q) + {zz} / 4))
            / (n - x1 + {zz}) AS high
        FROM (SELECT *, n11 / x1 AS p, (y1 - n11) / (n - x1) AS q FROM ({counts}) WHERE n > x1)))
    ORDER BY rr_lower DESC LIMIT 100"""


def self_join(question: Question, *, tuned: bool, source: str | None = None) -> str:
    """The textbook join on text, or a tuned one on integer codes that counts half the pairs."""
    source, g = source or f"'{question.path}'", question.group or "0"
    ctes = []
    for side, column in (("xs", "event"), ("ys", question.y))[: 1 if question.is_symmetric else 2]:
        rows = f"SELECT DISTINCT {g} AS g, unit, {column} AS e FROM {source}"
        if tuned:
            codes = (
                "SELECT label, (row_number() OVER ())::INT AS e "
                f"FROM (SELECT DISTINCT {column} AS label FROM {source})"
            )
            rows = (
                f"SELECT DISTINCT {g} AS g, unit, e FROM {source} JOIN ({codes}) "
                f"ON label = {column}"
            )
        ctes += [
            f"{side} AS ({rows})",
            f"{side}_n AS (SELECT g, e, count(*) AS k FROM {side} GROUP BY g, e)",
        ]
    ys = "xs" if question.is_symmetric else "ys"
    other = (" AND a.e < b.e" if tuned else " AND a.e <> b.e") * question.is_symmetric
    ctes.append(
        f"seen AS (SELECT a.g, a.e AS x, b.e AS y, count(*) AS n11 FROM xs a JOIN {ys} b "
        f"ON a.unit = b.unit AND a.g = b.g{other} GROUP BY ALL "
        f"HAVING count(*) >= {question.min_count})"
    )
    pairs = "(FROM seen UNION ALL SELECT g, y, x, n11 FROM seen)" if tuned and other else "seen"
    return ranked_sql(
        f"WITH {', '.join(ctes)} SELECT n11, xm.k AS x1, ym.k AS y1, t.n FROM {pairs} p "
        f"JOIN xs_n xm ON xm.g = p.g AND xm.e = p.x JOIN {ys}_n ym ON ym.g = p.g AND ym.e = p.y "
        "JOIN (SELECT g, count(DISTINCT unit) AS n FROM xs GROUP BY g) t ON t.g = p.g"
    )


def polars_join(question: Question) -> Call:
    import polars as pl

    def run() -> list[float]:
        log = (
            pl.scan_parquet(question.path)
            .select(
                "unit",
                g=pl.col(question.group) if question.group else 0,
                x=pl.col("event").cast(pl.Categorical).to_physical(),
                y=pl.col(question.y).cast(pl.Categorical).to_physical(),
            )
            .collect()
            .lazy()
        )
        xs = log.select("g", "unit", "x").unique().collect().lazy()
        ys = (
            xs.rename({"x": "y"})
            if question.is_symmetric
            else log.select("g", "unit", "y").unique().collect().lazy()
        )
        pairs = xs.join(ys, on=["g", "unit"] if question.group else "unit")
        if question.is_symmetric:
            pairs = pairs.filter(pl.col("x") < pl.col("y"))
        pairs = pairs.group_by("g", "x", "y").len("n11").filter(pl.col("n11") >= question.min_count)
        pairs = pairs.collect(engine="streaming").lazy()
        if question.is_symmetric:
            pairs = pl.concat([pairs, pairs.select("g", x="y", y="x", n11="n11")])
        found = (
            pairs.join(xs.group_by("g", "x").len("x1"), on=["g", "x"])
            .join(ys.group_by("g", "y").len("y1"), on=["g", "y"])
            .join(xs.group_by("g").agg(n=pl.col("unit").n_unique()), on="g")
            .collect()
        )
        return top_lower_limits(*(found[name] for name in ("n11", "x1", "y1", "n")))

    return run


def pyfim(question: Question) -> Call:
    import fim
    import polars as pl

    def mine(log: Any) -> list[float]:
        baskets = log.group_by("unit").agg("item")["item"]
        lists = baskets.to_list()
        sets = fim.apriori(lists, target="s", supp=-question.min_count, zmin=2, zmax=2, report="a")
        x, y, n11 = np.array([(*pair, count) for pair, count in sets]).T
        x, y, n11 = np.concatenate([x, y]), np.concatenate([y, x]), np.tile(n11, 2)
        if not question.is_symmetric:
            x, y, n11 = (values[(x % 2 == 0) & (y % 2 == 1)] for values in (x, y, n11))
        margins = np.bincount(baskets.list.unique().explode().to_numpy())
        return top_lower_limits(n11, margins[x], margins[y], len(lists))

    def run() -> list[float]:
        log = pl.read_parquet(question.path, columns=question.columns)
        x, y = (
            2 * pl.col(name).cast(pl.Categorical).to_physical() for name in ("event", question.y)
        )
        sides = [x] if question.is_symmetric else [x, y + 1]
        log = pl.concat(log.select(pl.exclude("event", question.y), item=side) for side in sides)
        groups = log.partition_by(question.group) if question.group else [log]
        return top([limit for group in groups for limit in mine(group)])

    return run


def arules(question: Question) -> Call:
    """R reads the file and mines it. Its start-up and the loading of packages are not timed."""
    if not shutil.which("Rscript"):
        raise Unavailable("needs Rscript, with arules and nanoparquet")
    script = Path(__file__).with_name("arules.R")
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        [
            "Rscript",
            script,
            question.path,
            question.y,
            question.group or "",
            str(question.min_count),
        ],
        stderr=subprocess.DEVNULL,
        **pipes,
    )
    assert process.stdin and process.stdout
    requests, answers = process.stdin, process.stdout
    if not answers.readline():
        raise Unavailable("needs the R packages arules and nanoparquet")

    def run() -> list[float]:
        print(file=requests, flush=True)
        return list(map(float, answers.readline().split()))

    return run
