"""Runs each contender in a process of its own, so that peak memory is its own too."""

import math
import os
import re
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

# Sets up, untimed, and returns the timed call. That returns an answer to compare.
Contender = Callable[[], Callable[[], Any]]

# A contender is repeated until it passes one of these, in runs and in seconds.
# A first run may spend 15 seconds compiling.
_ENOUGH = ((7, 0), (4, 3), (2, 12), (1, 30))
_ROOT = Path(__file__).parents[1]
_PEER_PYTHON = _ROOT / ".venv/peers/bin/python"


@dataclass(frozen=True)
class Job:
    """Every time is also given as a multiple of the first of `ours`."""

    title: str
    ours: dict[str, Contender]
    peers: dict[str, Contender] = field(default_factory=dict)
    others: dict[str, Contender] = field(default_factory=dict)  # timed, but asked something else
    timeout: float = 120
    tolerance: float = 1e-7  # relative, between the answers


@dataclass(frozen=True)
class Timing:
    seconds: float = math.inf
    megabytes: float = 0
    answer: Any = None
    failure: str = ""


class Unavailable(Exception):
    """A peer that is not installed, or cannot take this input."""


@dataclass(frozen=True)
class OnPeerPython:
    """A peer with no build for our Python, which `make bench` installs under an older one."""

    contender: Contender

    def __call__(self) -> Callable[[], Any]:
        return self.contender()


def measure(contender: Contender, timeout: float) -> Timing:
    """The best of several runs, after imports and set-up."""
    python = _PEER_PYTHON if isinstance(contender, OnPeerPython) else Path(sys.executable)
    if not python.exists():
        return Timing(failure="not installed")
    ours, theirs = Pipe()
    code = f"from benchmarks.harness import serve; serve({theirs.fileno()})"
    process = subprocess.Popen(
        [python, "-c", code], cwd=_ROOT, pass_fds=[theirs.fileno()], process_group=0
    )
    theirs.close()
    ours.send(contender)
    timing = Timing(failure=f"over {timeout:.0f} s")
    try:
        while ours.poll(timeout):
            timing = ours.recv()
    except EOFError:
        if process.wait():
            timing = Timing(failure=f"exit code {process.returncode}")
    finally:
        # A peer's R or Java must not run on, and slow the next contender.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return timing


def serve(descriptor: int) -> None:
    """In the contender's process: time it, and send the best time so far after each run."""
    parent = Connection(descriptor)
    try:
        call = parent.recv()()
        times: list[float] = []
        while not any(len(times) >= runs and sum(times) >= seconds for runs, seconds in _ENOUGH):
            start = time.perf_counter()
            answer = call()
            times.append(time.perf_counter() - start)
            parent.send(Timing(min(times), _peak_megabytes(), answer))
    except (Unavailable, ImportError, MemoryError) as error:
        parent.send(Timing(failure=str(error) or type(error).__name__))


def _peak_megabytes() -> float:
    # ru_maxrss survives exec, and so would show the parent's peak.
    lists = Path("/proc/self/task").glob("*/children")
    running = ["self", *(child for file in lists for child in file.read_text().split())]
    statuses = "".join(Path("/proc", process, "status").read_text() for process in running)
    peaks = map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))
    return max(*peaks, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024


def output_of(*command: str, folder: Path | None = None) -> str:
    # An install has its bytecode, so a checkout must be let to write it.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.check_output(command, cwd=folder, env=env, text=True, stderr=subprocess.PIPE)


def agree(ours: Any, theirs: Any, tolerance: float) -> bool:
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(
            map(partial(agree, tolerance=tolerance), ours, theirs)
        )
    return math.isclose(ours, theirs, rel_tol=tolerance)


def report(job: Job) -> bool:
    """Print a table for the job. Returns whether all the answers agree."""
    contenders = job.ours | job.peers | job.others
    timings = {name: measure(contender, job.timeout) for name, contender in contenders.items()}
    first = timings[next(iter(job.ours))]
    print(f"\n{job.title}")
    all_agree = not first.failure
    for name, timing in timings.items():
        if timing.failure:
            print(f"  {name:34} {timing.failure}", flush=True)
            continue
        differs = (
            name not in job.others
            and not first.failure
            and not agree(first.answer, timing.answer, job.tolerance)
        )
        all_agree &= not differs
        print(
            f"  {name:34} {timing.seconds:8.3f} s {timing.seconds / first.seconds:7.2f} x "
            f"{timing.megabytes:7.0f} MB{'  ANSWER DIFFERS' * differs}",
            flush=True,
        )
    return all_agree
