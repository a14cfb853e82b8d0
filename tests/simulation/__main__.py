"""Prints every rate behind docs/error-rates.md, and fails if a rate is not as stated.

An argument keeps only the designs whose topic or name holds it.
"""

import sys

import pytest

from tests.simulation.design import Average, holds
from tests.simulation.suite import TOPICS


def stated(rate: Average) -> str:
    low, high = rate.show(rate.low), rate.show(rate.high)
    if rate.low == rate.high:
        return low
    if rate.low == 0:
        return f"≤ {high}"
    return f"≥ {low}" if rate.high == 1 else f"{low} to {high}"


def main(wanted: str = "") -> bool:
    failed = False
    for topic, designs in TOPICS.items():
        chosen = [design for design in designs if wanted in f"{topic} {design.name}"]
        if chosen:
            print(f"\n## {topic}\n\n| Design | Runs | Rate | Stated | Measured |\n|-|-|-|-|-|")
        for design in chosen:
            runs = design.runs.long
            try:
                rates = design.measure(runs)
            except pytest.skip.Exception as reason:
                print(f"| {design.name} | 0 | {reason} | | |")
                continue
            heading = f"{design.name} | {runs}"
            for rate, measured in rates.items():
                mark = "" if holds(rate, measured, runs) else " **fails**"
                failed |= bool(mark)
                cells = (heading, rate.name, stated(rate), rate.show(measured) + mark)
                print(f"| {' | '.join(cells)} |", flush=True)
                heading = "|"
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
