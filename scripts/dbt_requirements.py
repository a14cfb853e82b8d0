"""Prints what the installed dbt needs, for pip, less its experimental parser.

That package downloads a program from outside the index as it is built, and dbt runs without it.
"""

from importlib.metadata import requires

if __name__ == "__main__":
    for package in ("dbt-core", "dbt-duckdb"):
        print(*(r for r in requires(package) or () if not r.startswith("dbt-core")), sep="\n")
