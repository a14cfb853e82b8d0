"""Seeded logs and tables, as rows and as the units of each group."""

from collections import defaultdict

import numpy as np


def random_log(seed, two_columns):
    """Rows, and the units of each group. Later events tend to follow from earlier ones."""
    rng, rows, groups = np.random.default_rng(seed), [], defaultdict(list)
    for key in ["north", None][: 1 + seed % 2]:
        for unit in range(300):
            has = rng.random(7) < 0.4
            has[4] |= has[0] & has[1] & (rng.random() < 0.9)
            has[5] |= has[2] & (rng.random() < 0.6)
            has[3] = has[2] if rng.random() < 0.9 else has[3]
            events, stratum = {f"e{at}" for at in np.flatnonzero(has)}, int(rng.integers(3))
            stratum *= seed % 3 == 0
            groups[key].append((frozenset(events), 1, stratum))
            for event in [*sorted(events), *sorted(events)[:1], None]:
                is_y = two_columns and event is not None and event >= "e4"
                row = {"unit": unit, "key": key, "x": None if is_y else event}
                row |= {"y": event if is_y else None} if two_columns else {}
                rows.append(row | ({"stratum": stratum} if seed % 3 == 0 else {}))
    return [rows[at] for at in rng.permutation(len(rows))], groups


def random_table(seed):
    rng, rows, groups = np.random.default_rng(seed), [], defaultdict(list)
    for _ in range(400):
        a, b, n = rng.choice(["p", "q", "r", None]), rng.choice(["up", "down"]), rng.integers(5)
        y = "bad" if rng.random() < (0.9 if a == "p" and n >= 2 else 0.2) else "good"
        row = {"key": ["north", None][rng.integers(1 + seed % 2)], "a": a, "b": str(b)}
        row |= {"n": int(n) if n < 4 else None, "y": y if rng.random() < 0.95 else None}
        events = {f"{name} = {row[name]}" for name in "ab" if row[name]} | {y}
        events |= {f"n {'>=' if n >= cut else '<'} {cut}" for cut in (1, 2, 3) if n < 4}
        weight, stratum = int(rng.integers(4)) if seed % 4 < 2 else 1, int(rng.integers(2))
        row |= {"weight": weight} if seed % 4 < 2 else {}
        rows.append(row | ({"stratum": stratum} if seed % 3 == 0 else {}))
        if row["y"]:
            groups[row["key"]].append((frozenset(events), weight, stratum * (seed % 3 == 0)))
    return rows, groups
