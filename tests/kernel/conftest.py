import pytest


@pytest.fixture
def kernel_runs(monkeypatch):
    """The plan, or a scan's variables, of each count that the kernel took to the end."""
    from duckconfirm.counting.kernel import bit_matrix, column_scan, cooccurrence

    plans = []

    def record(module):
        real = module.count

        def count(plan, *rest, **options):
            counts = real(plan, *rest, **options)
            plans.append(plan)
            return counts

        monkeypatch.setattr(module, "count", count)

    record(cooccurrence)
    record(bit_matrix)
    record(column_scan)
    return plans


@pytest.fixture
def both_ways():
    def run(con, query):
        results = []
        for con.counting in ("kernel", "sql"):
            results.append(con.sql(f"FROM ({query}) ORDER BY ALL").fetchall())
        return results

    return run
