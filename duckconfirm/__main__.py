"""`python -m duckconfirm`."""

import sys

from duckconfirm.cli import main

if __name__ == "__main__":
    sys.exit(main())
