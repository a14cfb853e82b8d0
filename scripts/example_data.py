"""Writes the made-up baskets, logs and reports in examples/data."""

import csv
import random
from datetime import date, timedelta
from itertools import zip_longest
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "examples" / "data"
ITEMS = ["bread", "milk", "eggs", "apples", "cheese", "rice", "tea", "soap", "beans", "oil", "jam"]
EVENTS = ["search", "import", "share"]
START, DAYS = date(2026, 1, 1), 90


def write(name: str, header: list[str], rows: list[tuple[object, ...]]) -> None:
    with open(FOLDER / name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def baskets(rng: random.Random) -> None:
    """Items are independent given the size of the trip, except that bread brings jam."""
    rows: list[tuple[object, ...]] = []
    for basket in range(1, 1501):
        chance = rng.choice([0.1, 0.1, 0.6])
        held = {item for item in ITEMS if rng.random() < chance}
        if "bread" in held and rng.random() < 0.5:
            held.add("jam")
        rows += [(basket, item) for item in sorted(held)]
    write("baskets.csv", ["basket", "item"], rows)


def log(rng: random.Random) -> None:
    """Users who import in their first week are twice as likely to come back."""
    users: list[tuple[object, ...]] = []
    rows: list[tuple[object, ...]] = []
    for user in range(1, 1001):
        joined = rng.randrange(DAYS)
        done = [(event, joined + rng.randrange(7)) for event in EVENTS if rng.random() < 0.4]
        if rng.random() < (0.6 if "import" in dict(done) else 0.3):
            done += [(rng.choice(EVENTS), joined + rng.randrange(7, 37)) for _ in range(2)]
        users.append((user, START + timedelta(joined)))
        rows += [(user, event, START + timedelta(day)) for event, day in done if day < DAYS]
    write("users.csv", ["user_id", "joined"], users)
    write("log.csv", ["user_id", "event", "day"], rows)


def requests(rng: random.Random) -> None:
    """Version 2.4 fails in the EU, and so do large uploads from Android."""
    rows: list[tuple[object, ...]] = []
    for request in range(1, 3001):
        region, version = rng.choice(["eu", "us", "asia"]), rng.choice(["v2.2", "v2.3", "v2.4"])
        client, megabytes = rng.choice(["android", "ios", "web"]), rng.randrange(1, 11)
        is_broken = (region, version) == ("eu", "v2.4") or (client == "android" and megabytes >= 9)
        failed = rng.random() < (0.5 if is_broken else 0.03)
        rows.append((request, region, version, client, megabytes, int(failed)))
    write("requests.csv", ["id", "region", "version", "client", "megabytes", "failed"], rows)


def reports(rng: random.Random) -> None:
    """Drug A causes bleeding and is given with B. C and D cause a rash only together."""
    rows: list[tuple[object, ...]] = []
    for report in range(1, 2001):
        drugs = {drug for drug in "ABCDEF" if rng.random() < 0.2}
        if "A" in drugs and rng.random() < 0.6:
            drugs.add("B")
        chances = dict.fromkeys(["nausea", "headache", "dizziness"], 0.3)
        chances["bleeding"] = 0.5 if "A" in drugs else 0.05
        chances["rash"] = 0.7 if {"C", "D"} <= drugs else 0.05
        reactions = [name for name, chance in chances.items() if rng.random() < chance]
        rows += [(report, *pair) for pair in zip_longest(sorted(drugs), reactions)]
    write("reports.csv", ["report", "drug", "reaction"], rows)


if __name__ == "__main__":
    baskets(random.Random(1))
    log(random.Random(2))
    requests(random.Random(3))
    reports(random.Random(4))
