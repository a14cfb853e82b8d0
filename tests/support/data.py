"""Where the tests' data lives."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE_DATA = ROOT / "examples" / "data"


def shared(relative):
    """A file of reference data that we may not redistribute. Skips the test if it is absent."""
    path = Path(os.environ.get("DUCKCONFIRM_SHARED", "unset"), relative).absolute()
    if not path.exists():
        pytest.skip("set DUCKCONFIRM_SHARED to the folder of reference data")
    return path


def read_records(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
