"""Every engine reads a list, yes-or-no text, NaN and dates in the same way."""

from datetime import date, timedelta

from tests.support.brute_force import cells

GONE = [True, False, True, True, False, False]


def counts(engine, call, *names):
    rows = engine.rows(f"SELECT CONFIRM({call}) FROM t")
    return sorted((*(row[name] for name in names), cells(row)) for row in rows)


def test_a_list_is_a_basket_and_an_empty_one_counts(engine):
    engine.load("t", {"items": [["tea", "milk", "tea"], ["tea"], [], ["milk", "tea"], ["rice"]]})
    assert counts(engine, "items, items", "x", "y") == [
        ("milk", "tea", (2, 0, 1, 2)),
        ("tea", "milk", (2, 1, 0, 2)),
    ]


def test_yes_or_no_text_is_a_condition(engine):
    engine.load("t", {"paid": ["Yes", "Yes", "No", "Yes", "No", None], "gone": GONE})
    assert counts(engine, "paid, gone") == [((2, 1, 1, 1),)]


def test_nan_is_unknown(engine):
    engine.load("t", {"dose": [0.5, 0.5, 1.5, float("nan"), 1.5, 1.5], "gone": GONE})
    assert counts(engine, "dose, gone", "x") == [(0.5, (1, 1, 1, 2)), (1.5, (1, 2, 1, 1))]


def test_many_dates_are_cut_into_ranges(engine):
    days = [date(2025, 1, 1) + timedelta(day) for day in range(30)]
    engine.load("t", {"joined": days, "gone": [day < 6 for day in range(30)]})
    found = counts(engine, "joined, gone", "x")
    assert (len(found), found[0]) == (5, ("2025-01-01 to 2025-01-06", (6, 0, 0, 24)))
