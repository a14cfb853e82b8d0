"""The choice of a strategy follows from its arguments alone."""

from itertools import permutations

import pytest

from duckconfirm.planner.choose import choose, rows_that_matter
from duckconfirm.planner.strategy import Cost, Size, Strategy

PLAN = object()  # only the strategies look at it


def strategy(name, cost, *, supports=True, is_compiled=False):
    def count(plan, source):
        pytest.fail("choosing must not count")

    return Strategy(name, lambda plan: supports, lambda plan: cost, count, is_compiled)


JOIN = strategy("join", Cost(per_row=3, per_pair=1))
SCAN = strategy("scan", Cost(per_row=5))
COMPILED = strategy("compiled", Cost(per_row=1), is_compiled=True)
UNFIT = strategy("unfit", Cost(per_row=0), supports=False)


@pytest.mark.parametrize(
    ("size", "startup", "expected"),
    [
        (Size(100), 0, "compiled join scan"),
        (Size(100), 199, "compiled join scan"),
        (Size(100), 201, "join compiled scan"),
        (Size(100), 401, "join scan compiled"),
        (Size(1000), 401, "compiled join scan"),
        (Size(100, pairs=250), 401, "scan compiled join"),
    ],
)
def test_the_cheapest_comes_first_and_only_compiled_code_pays_to_start(size, startup, expected):
    for table in permutations([JOIN, SCAN, COMPILED, UNFIT]):
        assert [s.name for s in choose(table, PLAN, size, startup)] == expected.split()


def test_a_tie_goes_to_the_earlier_in_the_table():
    twin = strategy("twin", Cost(per_row=5))
    for table in ([SCAN, twin], [twin, SCAN]):
        assert choose(table, PLAN, Size(9), 0) == table


def test_a_strategy_that_does_not_support_the_plan_is_never_chosen():
    assert choose([UNFIT], PLAN, Size(9), 0) == []


def test_past_the_rows_that_matter_the_first_choice_stays():
    table = [JOIN, SCAN, COMPILED, UNFIT]
    assert rows_that_matter(table, PLAN, startup=1000) == 500
    firsts = [choose(table, PLAN, Size(rows), 1000)[0] for rows in (499, 501, 10**12)]
    assert firsts == [JOIN, COMPILED, COMPILED]


@pytest.mark.parametrize(
    "table",
    [
        [JOIN, SCAN],
        [COMPILED],
        [JOIN, strategy("slow", Cost(3), is_compiled=True)],
        [JOIN, strategy("about as quick", Cost(2.9), is_compiled=True)],
    ],
)
def test_no_rows_matter_when_starting_saves_little(table):
    assert rows_that_matter(table, PLAN, startup=1000) == 0
