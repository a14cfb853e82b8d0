"""Writes the made-up baskets and log in examples/data."""

import csv
import random
from datetime import date, timedelta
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


if __name__ == "__main__":
    baskets(random.Random(1))
    log(random.Random(2))
