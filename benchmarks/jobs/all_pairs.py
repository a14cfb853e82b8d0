"""All pairs in an event log: Parquet in, the top 100 by rr_lower out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks import interfaces, matrix_peers, pair_peers
from benchmarks.data import Log, parquet
from benchmarks.harness import Contender, Job, OnPeerPython
from benchmarks.pair_peers import Question, self_join

LONG = Log()
DENSE = Log(rows=12_000_000, units=200_000, events=300)
SPARSE = Log(events=100_000)
EXTRAS = Log(has_extras=True)


def ours(query: str, column: str = "rr_lower", **config: str) -> Contender:
    return partial(interfaces.python, query, column, **config)


def against_peers(title: str, log: Log, **facts: str) -> Job:
    question = Question(log.path, **facts)
    peers: dict[str, Contender] = {
        "SciPy sparse": partial(matrix_peers.scipy_sparse, question),
        "sparse_dot_topn": partial(matrix_peers.sparse_dot_topn, question),
        "GraphBLAS": OnPeerPython(partial(matrix_peers.graphblas, question)),
        "BLAS": partial(matrix_peers.blas, question),
        "rusket": partial(matrix_peers.rusket, question),
        "fastapriori": OnPeerPython(partial(matrix_peers.fastapriori, question)),
        "PyFIM": partial(pair_peers.pyfim, question),
        "arules": partial(pair_peers.arules, question),
        "Polars": partial(pair_peers.polars_join, question),
        "tuned self-join": partial(interfaces.native, self_join(question, tuned=True), "rr_lower"),
    }
    command = partial(interfaces.command_line, question.confirm(), "rr_lower")
    fetch = f"SELECT {', '.join(question.columns)} FROM '{log.path}'"
    return Job(
        title,
        {"Python": ours(question.confirm()), "command line": command},
        peers,
        others={"only fetching the columns as Arrow": partial(interfaces.as_arrow, fetch)},
        timeout=10,
    )


def plain_sql(title: str, log: Log) -> Job:
    question = Question(log.path)
    macro = (
        f"FROM confirm_pairs('{log.path}', unit, event) WHERE n11 >= 5 "
        "ORDER BY rr_lower DESC LIMIT 100"
    )
    return Job(
        title,
        {
            "view": partial(interfaces.stored, question.confirm(), "rr_lower", as_view=True),
            "stored macro": partial(interfaces.stored, macro, "rr_lower"),
        },
        {
            f"{kind} self-join": partial(
                interfaces.native, self_join(question, tuned=kind == "tuned"), "rr_lower"
            )
            for kind in ("textbook", "tuned")
        },
    )


def against_mlxtend() -> Job:
    question = Question(Log(rows=1_000_000, units=100_000).path)
    peers: dict[str, Contender] = {"mlxtend": partial(matrix_peers.mlxtend, question)}
    return Job("All pairs, 1M rows", {"Python": ours(question.confirm())}, peers)


def scaling() -> Job:
    sizes = {
        f"{n:,} rows": Question(Log(rows=n, units=n // 10).path).confirm()
        for n in (10**7, 10**4, 10**5, 10**6, 10**8)
    }
    first, *others = sizes
    limited = ours(sizes["100,000,000 rows"], memory_limit="2GB")
    return Job(
        "All pairs as the log grows",
        {first: ours(sizes[first])},
        others={name: ours(sizes[name]) for name in others}
        | {"the same under memory_limit 2GB": limited},
    )


def within_memory() -> Job:
    question = Question(Log(rows=10**8, units=10**7).path)
    return Job(
        "All pairs, 100M rows, 10M units",
        {"Python, memory_limit 2GB": ours(question.confirm(), memory_limit="2GB")},
        {"SciPy sparse": partial(matrix_peers.scipy_sparse, question)},
        timeout=300,
    )


def adjusted() -> Job:
    question = Question(EXTRAS.path)
    variants = {"10 strata": ", adjust := [band]", "adjust_activity": ", adjust_activity := true"}
    queries = {
        name: question.confirm(option).replace("BY rr_lower", "BY rr_adj_lower")
        for name, option in variants.items()
    }
    return Job(
        "All pairs adjusted, ranked by rr_adj_lower",
        {"unadjusted": ours(question.confirm())},
        others={name: ours(query) for name, query in queries.items()},
    )


def default_order() -> Job:
    ranked = Question(LONG.path).confirm()
    bare = f"SELECT CONFIRM(event, event, per := unit) FROM '{LONG.path}' LIMIT 100"
    return Job(
        "All pairs in the default order",
        {"by rr_lower, min_count 5": ours(ranked)},
        others={
            "a bare LIMIT, min_count 5": ours(ranked.replace("ORDER BY rr_lower DESC", "")),
            "a bare LIMIT, no min_count": ours(bare),
        },
    )


def discoveries() -> Job:
    question = Question(LONG.path)
    passing = question.confirm(", measures := ['q_value']").partition("ORDER BY")[0]
    return Job(
        "All pairs that pass a false discovery rate",
        {"the top 100": ours(question.confirm())},
        others={"HAVING q_value < .05": ours(f"{passing} HAVING q_value < .05")},
    )


def in_lists() -> Job:
    lists = parquet(
        "lists", lambda con: f"SELECT list(event) AS event FROM '{LONG.path}' GROUP BY unit"
    )
    long = Question(LONG.path).confirm()
    listed = long.replace(LONG.path, lists).replace(", per := unit", "")
    return Job("All pairs, 10M elements", {"a long table": ours(long), "in lists": ours(listed)})


def in_time_order(log: Log) -> Job:
    path = log.path
    confirm = f"""
    SELECT CONFIRM(event, event, per := unit, time := ts, within := INTERVAL 7 DAY, min_count := 5)
    FROM '{path}' ORDER BY n11 DESC LIMIT 100"""
    range_join = f"""
    WITH codes AS (SELECT event, (row_number() OVER ())::INT AS e
                   FROM (SELECT DISTINCT event FROM '{path}')),
    moments AS (SELECT DISTINCT unit, ts, e FROM '{path}' JOIN codes USING (event))
    SELECT x, y, count(*) AS n11 FROM (
      SELECT DISTINCT a.unit, a.ts, a.e AS x, b.e AS y FROM moments a JOIN moments b
      ON a.unit = b.unit AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL 7 DAY
      WHERE a.ts + INTERVAL 7 DAY <= (SELECT max(ts) FROM moments))
    GROUP BY x, y HAVING n11 >= 5 ORDER BY n11 DESC LIMIT 100"""
    view = partial(interfaces.stored, column="n11", as_view=True)
    return Job(
        f"All pairs in time order, {log.rows:,} rows",
        {"Python": ours(confirm, "n11"), "view": partial(view, confirm)},
        {"range self-join, n11 alone": partial(interfaces.native, range_join, "n11")},
        {"a view in the default order": partial(view, confirm.replace("ORDER BY n11 DESC", ""))},
    )


JOBS: dict[str, Callable[[], Job]] = {
    "long": partial(against_peers, "All pairs, 10M rows, 1M units, 2,000 events", LONG),
    "dense": partial(against_peers, "All pairs, 12M rows, 200k units, 300 events", DENSE),
    "sparse": partial(against_peers, "All pairs, 100,000 events", SPARSE),
    "text-units": partial(against_peers, "All pairs, text units", Log(unit_type="text")),
    "uuid-units": partial(against_peers, "All pairs, UUID units", Log(unit_type="uuid")),
    **{
        f"{name}-sorted": partial(
            against_peers, f"All pairs, {name}, sorted by unit", replace(log, is_sorted=True)
        )
        for name, log in (("long", LONG), ("dense", DENSE), ("sparse", SPARSE))
    },
    "two-columns": partial(against_peers, "All pairs, two event columns", EXTRAS, y="outcome"),
    "groups": partial(against_peers, "All pairs, 50 groups", EXTRAS, group="region"),
    "uneven": partial(
        against_peers,
        "All pairs, 4M rows, 700 events, very uneven units",
        Log(rows=4_000_000, units=600_000, events=700, zipf=0.4, unit_skew=3),
    ),
    "medium": partial(
        against_peers,
        "All pairs, 300k rows, 8,000 events",
        Log(rows=300_000, units=50_000, events=8_000, zipf=1.2),
    ),
    "mlxtend": against_mlxtend,
    "view-long": partial(plain_sql, "All pairs as plain SQL, 10M rows", LONG),
    "view-dense": partial(plain_sql, "All pairs as plain SQL, 12M rows", DENSE),
    "scaling": scaling,
    "memory": within_memory,
    "adjusted": adjusted,
    "default-order": default_order,
    "q-value": discoveries,
    "lists": in_lists,
    "time": partial(in_time_order, EXTRAS),
    "time-small": partial(in_time_order, Log(rows=1_000_000, units=100_000, has_extras=True)),
}
