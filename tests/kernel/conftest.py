import pytest


@pytest.fixture
def kernel_runs(monkeypatch):
    """The plans that the kernel counted to the end."""
    from duckconfirm.counting.kernel import bits, events, screening

    plans = []

    def record(module, name):
        real = getattr(module, name)

        def count(plan, *rest, **options):
            steps = real(plan, *rest, **options)
            plans.append(plan)
            return steps

        monkeypatch.setattr(module, name, count)

    record(events, "count_events")
    record(bits, "count_bits")
    record(screening, "count_screened")
    return plans


@pytest.fixture
def both_ways():
    def run(con, query):
        results = []
        for con.counting in ("kernel", "sql"):
            results.append(con.sql(f"FROM ({query}) ORDER BY ALL").fetchall())
        return results

    return run
