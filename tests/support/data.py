"""Where the tests' data lives."""

import csv
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE_DATA = ROOT / "examples" / "data"
TEST_DATA = ROOT / "tests" / "data"


def shared(relative):
    """A file of reference data that we may not redistribute. Skips the test if it is absent."""
    path = Path(os.environ.get("DUCKCONFIRM_SHARED", "unset"), relative).absolute()
    if not path.exists():
        pytest.skip("set DUCKCONFIRM_SHARED to the folder of reference data")
    return path


def read_records(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def release(commit, folder):
    """The files of an earlier commit. Skips the test where the history is absent."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the git history does not hold {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
