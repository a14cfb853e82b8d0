"""What a column is taken to be, however it is typed. The sample files hold the same 8 baskets."""

import csv
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy.stats import chi2, chi2_contingency, entropy

from tests.support.brute_force import cells
from tests.support.data import TEST_DATA, shared

TEA_AND_JAM = (4, 1, 0, 3)


def tables(rows, *names):
    return {tuple(row[name] for name in names or ("x", "y")): cells(row) for row in rows}


def customers(file="customers.csv"):
    with open(TEST_DATA / file) as lines:
        return list(csv.DictReader(lines))


@pytest.mark.parametrize(
    ("items", "file"),
    [("items", "basket_lists.jsonl"), ("string_split(items, ',')", "basket_text.csv")],
)
@pytest.mark.parametrize("per", ["", ", per := basket"])
def test_a_list_holds_an_event_for_each_element(run, items, file, per):
    found = tables(run(f"SELECT CONFIRM({items}, {items}{per}) FROM '{file}'"))
    assert (len(found), found["tea", "jam"]) == (18, TEA_AND_JAM)


def test_an_empty_list_is_a_unit_but_a_null_is_unknown(run):
    rows = "(['a', 'a', 'b'], true), (['a'], false), ([], false), (NULL, true), (['a'], NULL)"
    found = run(f"SELECT CONFIRM(tags, late) FROM (VALUES {rows}) t(tags, late)")
    assert tables(found, "x") == {("a",): (1, 1, 0, 1), ("b",): (1, 0, 0, 2)}


def test_two_lists_of_unequal_length(run):
    rows = "(['d', 'e'], [1]), (['d'], [1, 2, 3]), ([], [2])"
    found = tables(run(f"SELECT CONFIRM(drugs, signs) FROM (VALUES {rows}) t(drugs, signs)"))
    assert found == {
        ("d", 1): (2, 0, 0, 1),
        ("d", 2): (1, 1, 1, 0),
        ("d", 3): (1, 1, 0, 1),
        ("e", 1): (1, 0, 1, 1),
    }


def test_a_list_as_candidates_leaves_out_the_events_tested_for(run):
    x, y = (f"list_contains(items, '{item}')" for item in ("tea", "jam"))
    found = run(f"SELECT CONFOUNDERS({x}, {y}, [items]) FROM 'basket_lists.jsonl'")
    assert sorted(row["value"] for row in found) == ["oats", "rice", "salt"]


@pytest.mark.parametrize("file", ["onehot_01.csv", "onehot_y_n.csv", "onehot_yes_no.csv"])
def test_one_hot_columns_in_any_spelling(run, file):
    found = run(f"SELECT CONFIRM(COLUMNS(*), COLUMNS(*)) FROM '{file}'")
    assert (len(found), tables(found, "x_column", "y_column")["tea", "jam"]) == (18, TEA_AND_JAM)


def test_blanks_that_mean_no_are_flagged_and_the_remedy_works(run):
    (row,) = run("SELECT CONFIRM(tea, jam) FROM 'onehot_1_blank.csv'")
    assert "nulls_left_out" in row["flags"]
    for mended in ("coalesce({}, 0)", "{} IS NOT NULL"):
        x, y = mended.format("tea"), mended.format("jam")
        (row,) = run(f"SELECT CONFIRM({x}, {y}) FROM 'onehot_1_blank.csv'")
        assert cells(row) == TEA_AND_JAM


@pytest.mark.parametrize("read", [str, pd.read_csv, pl.read_csv])
def test_nan_is_unknown(here, run, read):
    flags = read("nan_flags.csv")
    if read is not str:
        here.register("flags", flags if read is pd.read_csv else flags.cast(pl.Float64))
    table = "'nan_flags.csv'" if read is str else "flags"
    assert list(map(cells, run(f"SELECT CONFIRM(x, y) FROM {table}"))) == [(2, 1, 1, 3)]


def test_a_nan_is_no_unit_and_no_stratum_of_its_own(run):
    rows = "(1, 'a'), (1, 'b'), ('nan'::DOUBLE, 'a'), (2, 'c')"
    found = run(f"SELECT CONFIRM(e, e, per := u) FROM (VALUES {rows}) t(u, e)")
    assert tables(found)["a", "b"] == (1, 0, 0, 1)


@pytest.mark.parametrize("spellings", [("1", "0", "NA"), ("Yes", "no", ""), (" t", "F", "n/a")])
def test_marks_among_yes_and_no_are_unknown(run, spellings):
    yes, no, mark = spellings
    rows = [(yes, True)] * 2 + [(yes, False), (no, True), (no, False), (mark, False), (mark, False)]
    table = f"(VALUES {', '.join(map(str, rows))}) t(x, y)"
    assert list(map(cells, run(f"SELECT CONFIRM(x, y) FROM {table}"))) == [(2, 1, 1, 1)]


@pytest.mark.parametrize("labels", [("0", "1"), ("1.10", "1.1"), ("NA", "EU"), ("007", "7")])
def test_other_text_stays_labels(run, labels):
    table = f"(SELECT unnest({list(labels)}) AS x, true AS y)"
    assert {row["x"] for row in run(f"SELECT CONFIRM(x, y) FROM {table}")} == set(labels)


def test_a_yes_no_column_with_a_reference_value_stays_labels(run):
    (row,) = run("SELECT CONFIRM(tea, jam, versus := 'N') FROM 'onehot_y_n.csv'")
    assert (row["x"], cells(row)) == ("Y", TEA_AND_JAM)


@pytest.mark.parametrize("file", ["customers_space.csv", "customers_na.csv"])
@pytest.mark.parametrize(
    "call", ["total, churn, bins := 5", "total, churn", "plan, churn, adjust := [total]"]
)
def test_numbers_with_blanks_give_what_the_clean_file_gives(run, file, call):
    blanks = [row["customer"] for row in customers(file) if row["total"].strip() in ("", "NA")]
    clean = (
        f"(SELECT * REPLACE (if(customer IN {blanks}, NULL, total) AS total) FROM 'customers.csv')"
    )
    found, expected = (
        run(f"SELECT CONFIRM({call}) FROM {table} ORDER BY x") for table in (f"'{file}'", clean)
    )
    assert len(blanks) == 3
    assert len(found) in (3, 5)
    assert found == [approx(row) for row in expected]


def test_dates_are_cut(run):
    days = sorted((row["signup"], row["churn"] == "Yes") for row in customers())
    found = run("SELECT CONFIRM(signup, churn, bins := 4) FROM 'customers.csv' ORDER BY x")
    assert len(found) == 4
    for row in found:
        low, high = row["x"].split(" to ")
        inside = [churned for day, churned in days if low <= day <= high]
        assert (row["n11"], row["n10"]) == (sum(inside), len(inside) - sum(inside))
        assert len(inside) == approx(75, abs=2)


@pytest.mark.parametrize("type_", ["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS"])
def test_timestamps_with_many_values_are_cut_unasked(here, run, type_):
    here.execute("SET TimeZone = 'UTC'")
    time = f"CAST(TIMESTAMP '2020-01-01' + to_hours(i) AS {type_})"
    found = run(f"SELECT CONFIRM({time}, i < 9) FROM range(100) t(i) ORDER BY x")
    assert [row["n11"] + row["n10"] for row in found] == [20] * 5
    assert found[0]["x"].replace("+00", "") == "2020-01-01 00:00:00 to 2020-01-01 19:00:00"


@pytest.mark.parametrize(
    ("x", "per", "events"),
    [
        ("i / 7", "", 5),
        ("i", "", 30),
        ("CAST(i AS DOUBLE)", "", 30),
        ("[i]", "", 5),
        ("[i]", ", per := i", 30),
        ("[i / 7]", ", per := i", 5),
        ("i", ", per := i, bins := 3", 3),
    ],
)
def test_which_numbers_are_cut(run, x, per, events):
    assert len(run(f"SELECT CONFIRM({x}, random_ish{per}) FROM {_NUMBERS}")) == events


_NUMBERS = "(SELECT i, i % 2 = 0 AS random_ish FROM range(30) t(i))"


def test_cut_points(run):
    found = run("SELECT CONFIRM(i, i < 3, bins := [0, 6, 12]) FROM range(-2, 20) t(i)")
    assert tables(found, "x") == {
        ("-2 to -1",): (2, 0, 3, 17),
        ("0 to 5",): (3, 3, 2, 14),
        ("6 to 11",): (0, 6, 5, 11),
        ("12 to 19",): (0, 8, 5, 9),
    }
    dated = run("SELECT CONFIRM(signup, churn, bins := [DATE '2023-06-01']) FROM 'customers.csv'")
    assert {row["x"] for row in dated} == {"2023-01-01 to 2023-05-31", "2023-06-01 to 2023-12-26"}


def test_a_bracketed_pair_is_a_combination(run):
    rows = customers()
    expected = Counter((r["plan"], float(r["total"]) > 300) for r in rows if r["churn"] == "Yes")
    query = "SELECT CAST(x AS TEXT) AS x, n11 FROM (SELECT CONFIRM({}, churn) FROM 'customers.csv')"
    for pair in ("(plan, total > 300)", "row(plan, total > 300)"):
        found = {row["x"]: row["n11"] for row in run(query.format(pair))}
        assert found == {f"({p}, {str(big).lower()})": k for (p, big), k in expected.items()}


@pytest.mark.parametrize("y", ["late", "[late]"])
def test_a_null_that_goes_with_the_outcome_comes_first(run, y):
    table = (
        "(SELECT if(i < 30, NULL, 'g' || i % 2) AS gate, 'c' || i % 3 AS carrier, "
        "i < 30 OR i % 10 = 0 AS late FROM range(200) t(i))"
    )
    first, *others = run(f"SELECT CONFIRM([carrier, gate], {y}) FROM {table} LIMIT 99")
    assert (first["x_column"], first["x"], cells(first)) == ("gate", "is NULL", (30, 0, 17, 153))
    assert "nulls_left_out" not in first["flags"]
    assert len(others) == 5
    for row in others:
        is_gate = row["x_column"] == "gate"
        assert ("nulls_left_out" in row["flags"], sum(cells(row))) == (is_gate, 200 - 30 * is_gate)


def test_null_events_on_both_sides(run):
    columns = {"a": [1, 1, 0, None, None], "b": [1, None, 0, None, 1], "c": [0, 1, 1, 1, 0]}
    listed = ", ".join(f"unnest({v}) AS {c}".replace("None", "NULL") for c, v in columns.items())
    events = {(c, "1"): [None if v is None else v == 1 for v in vs] for c, vs in columns.items()}
    events |= {(c, "is NULL"): [v is None for v in columns[c]] for c in "ab"}
    expected = {
        (*x, *y): tuple(
            list(zip(events[x], events[y], strict=True)).count(cell)
            for cell in ((True, True), (True, False), (False, True), (False, False))
        )
        for x in events
        for y in events
        if x[0] != y[0]
    }
    found = run(f"SELECT CONFIRM(COLUMNS(*), COLUMNS(*), min_count := 0) FROM (SELECT {listed})")
    assert tables(found, "x_column", "x", "y_column", "y") == expected


@pytest.mark.parametrize(
    ("y", "left"),
    [
        ("event IN ('buy', 'subscribe')", {"view", "search"}),
        ("event LIKE 's%'", {"view", "buy"}),
        ("event = 'buy' OR upper(event) = 'VIEW'", {"search", "subscribe"}),
        ("event = 'buy' OR user_id = 3", {"view", "search", "buy", "subscribe"}),
    ],
)
def test_the_values_that_a_condition_tests_for_are_left_out(run, y, left):
    found = run(f"SELECT CONFIRM(event, {y}, per := user_id) FROM 'funnel.csv'")
    assert {row["x"] for row in found} == left


def test_an_aggregate_is_computed_for_each_unit(run):
    rows = "(1, 'a', 60), (1, 'b', 50), (2, 'a', 10), (3, 'b', 200), (4, 'c', 5), (4, 'a', 5)"
    table = f"(VALUES {rows}) t(basket, item, amount)"
    found = run(f"SELECT CONFIRM(item, sum(amount) > 100, per := basket) FROM {table}")
    assert tables(found, "x") == {("a",): (1, 2, 1, 0), ("b",): (2, 0, 0, 2), ("c",): (0, 1, 2, 1)}
    (row,) = run(
        "SELECT CONFIRM(item = 'a', sum(amount) FILTER (item <> 'c') > 100, per := basket, "
        f"adjust := [count(*)]) FROM {table}"
    )
    assert (cells(row), row["rr_adj"]) == ((1, 2, 1, 0), 0)


def test_baskets_without_milk(run):
    (row,) = run(
        "SELECT CONFIRM(NOT bool_or(item = 'whole milk'), item = 'liquor', per := basket_id) "
        f"FROM '{shared('data/groceries.csv')}'"
    )
    assert (row["n11"] + row["n10"], row["rr"]) == (7322, approx(5.89, abs=0.005))


@pytest.mark.parametrize("limit", ["", "LIMIT 3"])
def test_min_support_is_a_share_of_each_groups_units(run, limit):
    table = "(SELECT i // 100 > 0 AS g, i AS u, unnest([0, 1 + (i % 100 < 7)::INT]) AS e "
    table += "FROM range(300) t(i) WHERE i < 207 OR i % 100 >= 7)"
    query = (
        "SELECT g, CONFIRM(e, e, per := u, min_support := {}) FROM {} GROUP BY g ORDER BY n11 ASC"
    )
    for share, least in ((0.07, 7), (0.071, 93)):
        assert min(row["n11"] for row in run(f"{query.format(share, table)} {limit}")) == least


def test_a_fraction_far_down_a_file_is_kept(run, tmp_path):
    path = tmp_path / "doses.csv"
    path.write_text("dose,ill\n" + "0,0\n1,1\n" * 15_000 + "0.4,1\n")
    for table in (f"'{path}' WHERE doses.ill >= 0", f"'{path}' d", f"(FROM '{path}')"):
        assert {row["x"] for row in run(f"SELECT CONFIRM(dose, ill) FROM {table}")} == {0, 0.4, 1}


def test_inner_spaces_and_full_width_letters_look_alike(run):
    found = run("SELECT CONFIRM(item, item, per := basket) FROM 'inner_spaces.csv'")
    assert all("lookalike_label" in row["flags"] for row in found)
    table = "(SELECT unnest(['Tea 1', '\uff34\uff45\uff41\u3000\uff11', 'Tea1']) AS x, true AS y)"
    found = run(f"SELECT CONFIRM(x, y) FROM {table}")
    assert {row["x"] for row in found if "lookalike_label" not in row["flags"]} == {"Tea1"}


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_a_window_is_elapsed_time(here, run, zone):
    here.execute(f"SET TimeZone = '{zone}'")
    call = "CONFIRM(event, event, per := user_id, time := ts, within := INTERVAL 1 DAY)"
    assert tables(run(f"SELECT {call} FROM 'dst.csv'")) == {("signup", "buy"): (1, 0, 0, 1)}


def test_a_bignum_of_zero_and_one_is_an_indicator(run):
    (row,) = run("SELECT CONFIRM(CAST(tea AS BIGNUM), jam) FROM 'onehot_01.csv'")
    assert cells(row) == TEA_AND_JAM


def test_strata_that_leave_no_comparison_are_flagged(run):
    for row in run("SELECT CONFIRM(plan, churn, adjust := [customer]) FROM 'customers.csv'"):
        assert (row["rr_adj"], row["flags"]) == (None, "sparse_strata")


def test_aliases(run):
    (row,) = run(
        "SELECT CONFIRM(jam, tea, measures := ['prr', 'ror', 'precision', 'recall']) "
        "FROM 'onehot_01.csv'"
    )
    assert [row[name] for name in ("prr", "ror", "precision", "recall")] == [4, np.inf, 1, 0.8]


def test_dependence_puts_the_real_column_before_an_id(here):
    query = "SELECT DEPENDENCE(COLUMNS(* EXCLUDE churn), churn) FROM 'customers.csv'"
    found = here.sql(query).to_arrow_table().to_pylist()
    assert found[0]["x_column"] == "total"
    assert {row["x_column"]: row["cramers_v"] for row in found}["customer"] == 0
    frame = pd.DataFrame(customers())
    table = pd.crosstab(frame["plan"], frame["churn"]).to_numpy()
    test, n = chi2_contingency(table, correction=False), table.sum()
    information = entropy(table.sum(0)) + entropy(table.sum(1)) - entropy(table.ravel())
    (row,) = (row for row in found if row["x_column"] == "plan")
    assert [row["p_value"], row["theils_u"], row["cramers_v"]] == approx(
        [
            test.pvalue,
            information / entropy(table.sum(0)),
            np.sqrt((test.statistic / n - 2 / (n - 1)) / (1 - 1 / (n - 1))),
        ]
    )


@pytest.mark.parametrize(("xs", "ys"), [(2, 2), (3, 2), (6, 5), (40, 30), (900, 50)])
def test_the_p_value_of_whole_columns_holds_far_into_the_tail(con, xs, ys):
    rng, groups, rows = np.random.default_rng(xs), 12, 4000
    x, noise = rng.integers(xs, size=(groups, rows)), rng.integers(ys, size=(groups, rows))
    follows = rng.random((groups, rows)) < np.linspace(0, 0.5, groups)[:, None] ** 2
    g = np.repeat(np.arange(groups), rows)
    con.register(
        "t", pd.DataFrame({"g": g, "x": x.ravel(), "y": np.where(follows, x % ys, noise).ravel()})
    )
    found = con.sql("SELECT g, DEPENDENCE(x, y) FROM t GROUP BY g ORDER BY g").df()
    freedom = [(len(set(own)) - 1) * (ys - 1) for own in x]
    assert found["p_value"].tolist() == approx(
        chi2.sf(found["chi2"], freedom), rel=1e-7, abs=1e-300
    )
