"""`python -m duckconfirm`."""

from duckconfirm.cli import run

if __name__ == "__main__":
    run()
