"""Runs code in a process of its own, where nothing has been loaded or counted yet."""

import subprocess
import sys


def python(code, *arguments):
    """What the code prints."""
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
