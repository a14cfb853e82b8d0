"""A BI tool in miniature. It runs in a process of its own, which cannot import duckconfirm.

Reads a job as JSON, and prints each statement's rows, or its error, as JSON.
"""

import json
import sys
from contextlib import contextmanager


@contextmanager
def through_duckdb(database, read_only):
    import duckdb

    def run(statement):
        names = [column[0] for column in con.execute(statement).description]
        return [dict(zip(names, row, strict=True)) for row in con.fetchall()]

    with duckdb.connect(database, read_only) as con:
        yield run


@contextmanager
def through_sqlalchemy(database, read_only):
    import sqlalchemy

    def run(statement):
        with engine.begin() as con:
            return [dict(row) for row in con.exec_driver_sql(statement).mappings()]

    url = f"duckdb:///{database}"
    engine = sqlalchemy.create_engine(url, connect_args={"read_only": read_only})
    yield run
    engine.dispose()


def outcome(run, statement):
    try:
        return run(statement)
    except Exception as error:
        return str(error)


def main():
    job = json.load(sys.stdin)
    sys.path.append(job["packages"])
    sys.modules["duckconfirm"] = None
    connect = {"duckdb": through_duckdb, "sqlalchemy": through_sqlalchemy}[job["library"]]
    with connect(job["database"], job["read_only"]) as run:
        json.dump([outcome(run, statement) for statement in job["statements"]], sys.stdout)


if __name__ == "__main__":
    main()
