import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from duckconfirm.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capfd):
    """Runs the command in this process."""
    return lambda *arguments: Outcome(main([*map(str, arguments)]), *capfd.readouterr())


@pytest.fixture
def start():
    """Starts the command as a process of its own."""
    processes = []

    def start(*arguments, env=None, python=(), **streams):
        command = [sys.executable, *python, "-m", "duckconfirm", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        processes.append(subprocess.Popen(command, env=os.environ | (env or {}), **streams))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
