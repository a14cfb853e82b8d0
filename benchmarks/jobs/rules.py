"""Rules of three events and more: Parquet in, the top 100 by lift out."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import interfaces, rule_peers
from benchmarks.data import parquet
from benchmarks.harness import Contender, Job, Unavailable
from benchmarks.rule_data import DENSE, LARGE, SPARSE, WIDE, RuleLog

_LOG = "event, event, per := unit"
_TOP = "ORDER BY lift DESC LIMIT 100"


def ours(query: str, column: str = "lift", **config: str) -> Contender:
    return partial(interfaces.python, query, column, **config)


def _peer(find: Callable[..., list[float]], *arguments: Any) -> Callable[[], list[float]]:
    return partial(find, *arguments)


def _against(title: str, arguments: str, data: Any, max_size: int, peers: dict[str, Any]) -> Job:
    """The peers test no rule, so `keep := 'all'` asks what they answer."""
    call = f"SELECT RULES({arguments}, min_count := {data.min_count}, max_size := {max_size}"
    return Job(
        f"{title}, premises of up to {max_size}",
        {"Python": ours(f"{call}, keep := 'all') FROM '{data.path}' {_TOP}")},
        {name: partial(_peer, find, data, max_size) for name, find in peers.items()},
        others={"the best rules, tested": ours(f"{call}) FROM '{data.path}' LIMIT 100")},
        timeout=300,
    )


def in_log(log: RuleLog, max_size: int) -> Job:
    # On the sparse log, rusket does not finish in time.
    peers = {"PyFIM": rule_peers.pyfim} | ({"rusket": rule_peers.rusket} if log is DENSE else {})
    title = f"Rules, {log.rows:,} rows, {log.units:,} units, {log.events:,} events"
    return _against(title, _LOG, log, max_size, peers)


def in_table(max_size: int) -> Job:
    peers = {"NumPy bincount": rule_peers.numpy_bincount, "GROUP BY": rule_peers.group_by}
    title = f"Rules, {WIDE.rows:,} rows of {WIDE.width} columns"
    return _against(title, "COLUMNS(* EXCLUDE failed), failed", WIDE, max_size, peers)


def _on_shared(name: str, arguments: str) -> Callable[[], Any]:
    file = Path(os.environ.get("DUCKCONFIRM_SHARED", "unset"), "data", f"{name}.csv.gz")
    if not file.exists():
        raise Unavailable("set DUCKCONFIRM_SHARED to the folder of reference data")
    path = parquet(name, lambda con: f"FROM read_csv('{file}', sample_size = -1)")
    return interfaces.python(f"SELECT RULES({arguments}) FROM '{path}' LIMIT 100", "lift")


def real(title: str, name: str, arguments: str) -> Job:
    return Job(
        f"Rules with no options, {title}",
        {"Python": partial(_on_shared, name, arguments)},
        others={"premises of up to 3": partial(_on_shared, name, f"{arguments}, max_size := 3")},
    )


def every_pair() -> Job:
    tail = f"per := unit, min_count := {SPARSE.min_count}) FROM '{SPARSE.path}'"
    return Job(
        "The confounder of every pair, beside RULES",
        {"RULES": ours(f"SELECT RULES(event, event, {tail}")},
        others={"CONFOUNDERS": ours(f"SELECT CONFOUNDERS(event, event, [event], {tail}", "rr")},
    )


def within_memory() -> Job:
    tail = f"per := unit, min_count := {LARGE.min_count}) FROM '{LARGE.path}'"
    rules, confounders = (
        ours(f"SELECT {call}, {tail}", "rr", memory_limit="2GB")
        for call in ("RULES(event, event", "CONFOUNDERS(event, event, [event]")
    )
    title = "50M rows under memory_limit 2GB"
    return Job(title, {"RULES": rules}, others={"CONFOUNDERS": confounders}, timeout=300)


JOBS: dict[str, Callable[[], Job]] = {
    **{f"rules-sparse-{size}": partial(in_log, SPARSE, size) for size in (2, 3)},
    **{f"rules-dense-{size}": partial(in_log, DENSE, size) for size in (2, 3)},
    **{f"rules-wide-{size}": partial(in_table, size) for size in (2, 3)},
    "rules-retail": partial(real, "Online Retail", "online_retail", _LOG),
    "rules-mushroom": partial(
        real, "Mushroom", "mushroom", "COLUMNS(* EXCLUDE Class), Class = 'poisonous'"
    ),
    "every-pair": every_pair,
    "rules-memory": within_memory,
}
