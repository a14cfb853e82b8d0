"""Input that cannot be used gets a message, and what the message says to write then works."""

import re

import pandas as pd
import pytest

import duckconfirm
from tests.inputs.test_column_kinds import TEA_AND_JAM


def refusal(con, query):
    with pytest.raises(duckconfirm.Error) as raised:
        con.execute(query).fetchall()
    return str(raised.value)


def quoted(message):
    return re.findall(r"`(.+?)`", message)


def counts(con, query):
    return {row[:2]: row[2:6] for row in con.sql(query).fetchall()}


def test_one_column_on_both_sides_needs_units(here):
    message = refusal(here, "SELECT CONFIRM(StockCode, StockCode) FROM 'retail.csv'")
    assert "per := basket" in quoted(message)
    query = "SELECT CONFIRM(StockCode, StockCode, per := InvoiceNo) FROM 'retail.csv'"
    assert counts(here, query)["20A", "31"][0] == 2
    split = quoted(refusal(here, "SELECT CONFIRM(items, items) FROM 'basket_text.csv'"))[-1]
    found = counts(here, f"SELECT CONFIRM({split}, {split}) FROM 'basket_text.csv'")
    assert found["tea", "jam"] == TEA_AND_JAM


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("items, items, per := basket) FROM 'basket_text.csv'", "no unit has two values of items"),
        ("items, items, per := basket) FROM 'basket_text.csv' WHERE false", "no row is left"),
        ("items, items, per := NULL::INT) FROM 'basket_text.csv'", "no row is left"),
        ("items, NULL::TEXT) FROM 'basket_text.csv'", "NULL::TEXT is NULL in every row"),
    ],
)
def test_an_empty_result_says_why(here, query, cause):
    with pytest.warns(duckconfirm.NoPairsWarning, match=cause):
        assert here.sql(f"SELECT CONFIRM({query}").fetchall() == []


@pytest.mark.parametrize(
    "negation", ["NOT item = 'tea'", "item <> 'tea'", "item NOT IN ('tea')", "item NOT LIKE 't%'"]
)
def test_a_negation_that_varies_shows_both_meanings(here, negation):
    query = (
        "SELECT CONFIRM({}, item = 'oats', per := basket) "
        "FROM (SELECT basket, unnest(items) AS item FROM 'basket_lists.jsonl')"
    )
    _, every, some = quoted(refusal(here, query.format(negation)))
    assert list(counts(here, query.format(every)).values()) == [(2, 1, 1, 4)]
    assert list(counts(here, query.format(some)).values()) == [(3, 4, 0, 1)]
    assert list(counts(here, query.format("basket <> 0")).values()) == [(3, 4, 0, 1)]


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ("format('{:,.2f}', 2 * total)", 0),
        ("translate(format('{:,.2f}', 2 * total), ',.', '.,')", 1),
        ("translate(format('{:,.2f}', 2 * total), ',.', chr(160) || ',')", 1),
        ("translate(format('{:.2f}', 2 * total), '.', ',')", 1),
    ],
)
def test_numbers_with_separators(here, written, remedy):
    here.execute(f"CREATE TABLE t AS SELECT {written} AS total, churn FROM 'customers.csv'")
    remedies = quoted(refusal(here, "SELECT CONFIRM(total, churn, bins := 5) FROM t"))
    expected = counts(here, "SELECT CONFIRM(2 * total, churn) FROM 'customers.csv'")
    assert counts(here, f"SELECT CONFIRM({remedies[remedy]}, churn) FROM t") == expected
    assert len(counts(here, f"SELECT CONFIRM({remedies[-1]}, churn) FROM t")) > 290


def test_thousands_in_a_stratum_are_refused_too(here):
    query = "SELECT CONFIRM(plan, churn, adjust := [total]) FROM 'customers_thousands.csv'"
    assert "'1,002.58'" in refusal(here, query)


def test_numbers_with_a_stray_word(here):
    stray = "SELECT if(customer = 'C0007', {}, {}) AS total, churn FROM 'customers.csv'"
    dirty, clean = stray.format("'<0.5'", "total::TEXT"), stray.format("NULL", "total")
    message = refusal(here, f"SELECT CONFIRM(total, churn) FROM ({dirty})")
    assert "'<0.5'" in message
    mended = counts(here, f"SELECT CONFIRM({quoted(message)[0]}, churn) FROM ({dirty})")
    assert mended == counts(here, f"SELECT CONFIRM(total, churn) FROM ({clean})")


def test_a_time_that_is_text(here):
    query = (
        "SELECT CONFIRM(StockCode, StockCode, per := 1, {}, within := INTERVAL 25 HOUR) "
        "FROM 'retail.csv'"
    )
    remedy = quoted(refusal(here, query.format("time := InvoiceDate")))[-1]
    assert counts(here, query.format(remedy))["20A", "31"][0] == 1


def test_a_reference_value_beside_ranges(con):
    query = "SELECT CONFIRM(i, i > 9, bins := 2, {}) FROM range(12) t(i)"
    remedy = quoted(refusal(con, query.format("versus := 0")))[2]
    assert counts(con, query.format(remedy)) == {("6 to 11", "i > 9"): (2, 4, 0, 6)}


def test_a_result_in_where(here):
    query = "SELECT CONFIRM(plan, churn) FROM 'customers.csv' {} lift > 1"
    assert "use HAVING" in refusal(here, query.format("WHERE"))
    assert list(counts(here, query.format("HAVING"))) == [("plus", "churn")]


def test_pandas_intervals(con):
    frame = pd.DataFrame({"band": pd.qcut(range(10), 2), "y": [True] * 3 + [False] * 7})
    with pytest.raises(duckconfirm.Error, match=r"astype\(str\)"):
        con.sql("SELECT CONFIRM(band, y) FROM frame")
    frame["band"] = frame["band"].astype(str)
    rows = con.sql("SELECT CONFIRM(band, y) FROM frame").fetchall()
    assert [row[2:6] for row in rows] == [(3, 2, 0, 5), (0, 5, 3, 2)]


def test_a_weighted_list(con):
    table = "(VALUES (['a', 'b'], 3), (['a'], 2), ([], 4)) t(items, n)"
    message = refusal(con, f"SELECT CONFIRM(items, items, weight := n) FROM {table}")
    remedy = quoted(message)[-1].replace("the weight", "n")
    assert counts(con, f"SELECT CONFIRM(items, items) FROM {table}{remedy}")["a", "b"] == (
        3,
        2,
        0,
        4,
    )


def test_a_list_as_a_whole_column(here):
    query = "SELECT n FROM (SELECT DEPENDENCE({}, basket > 3) FROM 'basket_lists.jsonl')"
    (remedy,) = quoted(refusal(here, query.format("items")))
    assert here.sql(query.format(remedy)).fetchall() == [(8,)]


def test_a_p_value_by_its_usual_name(here):
    query = "SELECT CONFIRM(tea, jam, measures := ['{}']) FROM 'onehot_01.csv'"
    assert "Did you mean fisher_p?" in refusal(here, query.format("p_value"))
    assert here.sql(query.format("fisher_p")).fetchall()[0][-2] == pytest.approx(1 / 7)


def test_another_delimiter(here):
    query = "SELECT CONFIRM(pt, pt, per := primaryid) FROM read_csv('faers_reac.txt'{})"
    message = refusal(here, query.format(""))
    assert message.endswith("read as 'primaryid$pt'. Use read_csv(..., delim = '$').")
    assert counts(here, query.format(", delim = '$'"))["Rash", "Nausea"] == (1, 2, 1, 2)


@pytest.mark.parametrize(
    ("call", "table", "header"),
    [
        ("item, item, per := basket", "'extra_field.csv'", "'column0', 'column1', 'column2'"),
        ("item1, item2", "'ragged_header.csv'", "'item1,item2,item3,item4'"),
        ("item, item, per := basket", "'ragged.csv'", "'tea,jam'"),
        ("item, item, per := basket", "read_csv('fimi.dat')", "'1 2'"),
        ("item, item, per := basket", "'padded.csv'", "'item1', 'item2', 'item3', 'item4'"),
    ],
)
def test_no_option_is_offered_that_would_drop_rows(here, call, table, header):
    message = refusal(here, f"SELECT CONFIRM({call}) FROM {table}")
    assert f"was read as {header}." in message
    assert message.endswith("docs/files.md has a query for each layout.")
    assert not re.search("ignore_errors|skip|title", message)


def test_an_empty_file(con, tmp_path):
    (tmp_path / "none.csv").touch()
    assert refusal(con, f"SELECT CONFIRM(a, b) FROM '{tmp_path}/none.csv'").endswith("is empty.")
