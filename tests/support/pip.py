"""Installs the package as a user would, with no network."""

import subprocess

# The dependencies and the build backend are already here, so nothing is downloaded.
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
