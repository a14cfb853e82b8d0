"""`python -m duckconfirm`."""

import sys

from duckconfirm.cli import run

if __name__ == "__main__":
    sys.exit(run())
