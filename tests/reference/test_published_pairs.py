"""CONFIRM on real data, against the figures of arules, openEBGM, epiR and statsmodels."""

from datetime import date, timedelta

import pytest
from pytest import approx

from tests.support import brute_force as brute
from tests.support.data import EXAMPLE_DATA, read_records, shared


@pytest.fixture(params=["sql", "kernel"])
def rows(request, con):
    con.counting = request.param
    return lambda query, *params: con.sql(query, params=list(params)).to_arrow_table().to_pylist()


def by_pair(rows):
    return {(row["x"], row["y"]): row for row in rows}


def test_groceries_gives_the_rules_of_arules(rows):
    query = (
        f"SELECT CONFIRM(item, item, per := basket_id) FROM '{shared('data/groceries.csv')}' "
        "HAVING n11 >= 99"
    )
    ours, theirs = (
        rows(query),
        by_pair(read_records(shared("reference/arules_groceries_pairs.csv"))),
    )
    assert len(ours) == 426
    assert by_pair(ours).keys() == theirs.keys()
    names = {
        "rr": "relativeRisk",
        "lift": "lift",
        "conviction": "conviction",
        "confidence": "confidence",
    }
    for row in ours:
        rule = theirs[row["x"], row["y"]]
        assert brute.cells(row) == tuple(map(int, brute.cells(rule)))
        assert [row[name] for name in names] == approx(
            [float(rule[n]) for n in names.values()], rel=1e-9
        )


def test_caers_gives_the_counts_and_ratios_of_openebgm(rows):
    ours = rows(
        f"SELECT CONFIRM(product, event, per := report_id) FROM '{shared('data/caers.csv')}'"
    )
    assert len(ours) == 17_189
    pairs = by_pair(ours)
    for published in read_records(shared("reference/suite_openebgm_caers.csv")):
        row = pairs[published["product"], published["event"]]
        assert row["n11"] == int(published["N"])
        if published["PRR"]:
            assert row["rr"] == approx(float(published["PRR"]), abs=0.005)


def test_basket_size_explains_most_common_rules(rows):
    rules = rows(
        "SELECT CONFIRM(item, item, per := basket_id, min_count := 99, adjust_activity := true) "
        f"FROM '{shared('data/groceries.csv')}'"
    )
    above, below = (
        sum(r["rr_adj_lower"] > 1 for r in rules),
        sum(r["rr_adj_upper"] < 1 for r in rules),
    )
    assert (len(rules), above, below) == (426, 137, 52)
    row = by_pair(rules)["yogurt", "whole milk"]
    found = [row[name] for name in ("rr", "rr_adj", "rr_adj_lower", "rr_adj_upper")]
    # The reference limits take z as 1.96, which shows in their last digit.
    assert found == approx([1.732299, 1.146248, 1.066664, 1.231770], abs=3e-6)
    assert by_pair(rules)["canned beer", "soda"]["rr_adj"] == approx(1.550763, abs=5e-7)


@pytest.mark.parametrize(
    ("call", "file", "sides", "first"),
    [
        (
            "item, item, per := basket_id, min_count := 0",
            "groceries",
            (688, 18),
            ("hamburger meat", "Instant food products", 5.492),
        ),
        (
            "product, event, per := report_id",
            "caers",
            (28, 0),
            ("REUMOFAN PLUS", "WEIGHT INCREASED", 9.722),
        ),
    ],
)
def test_the_pairs_that_are_real(rows, call, file, sides, first):
    found = rows(f"SELECT CONFIRM({call}) FROM '{shared(f'data/{file}.csv')}' HAVING rr_safe <> 1")
    assert (sum(r["rr_safe"] > 1 for r in found), sum(r["rr_safe"] < 1 for r in found)) == sides
    best = max(found, key=lambda row: row["rr_safe"])
    assert (best["x"], best["y"], round(best["rr_safe"], 3)) == first


def test_the_first_rows_of_groceries_are_no_flukes(rows):
    found = rows(
        "SELECT CONFIRM(item, item, per := basket_id) "
        f"FROM '{shared('data/groceries.csv')}' LIMIT 20"
    )
    assert {frozenset((row["x"], row["y"])) for row in found[:4]} == {
        frozenset(("hamburger meat", "Instant food products")),
        frozenset(("sugar", "flour")),
    }
    assert min(row["n11"] for row in found) > 10


def test_adjusted_screening_passes_no_pair_of_caers_seen_once(rows):
    found = rows(
        "SELECT CONFIRM(product, event, per := report_id, adjust := [sex], "
        f"measures := ['cmh_p', 'stratified_p', 'q_value']) FROM '{shared('data/caers.csv')}'"
    )
    pairs = len({row["x"] for row in found}) * len({row["y"] for row in found})
    once = [row for row in found if row["n11"] == 1 and row["cmh_p"] is not None]
    assert sum(row["cmh_p"] < 0.05 / len(found) for row in once) == 10_840
    assert sum((row["stratified_p"] or 1) < 0.05 / pairs for row in found) == 17
    assert all(row["rr_safe"] == 1 and row["q_value"] > 0.05 for row in once)


def test_admissions_change_direction_by_department(rows):
    (row,) = rows(
        "SELECT CONFIRM(Gender = 'Male', Admit = 'Admitted', weight := Freq, adjust := [Dept]) "
        f"FROM '{EXAMPLE_DATA / 'ucb_admissions.csv'}'"
    )
    found = [row[name] for name in ("rr", "rr_adj", "rr_adj_lower", "rr_adj_upper")]
    assert found == approx([1.466642, 0.944905, 0.866452, 1.030461], abs=5e-7)
    assert row["flags"] == "direction_changed"


def pooled(rows, inputs):
    """By case, from a file with a 2x2 table for each stratum."""
    found = rows(
        "SELECT \"case\", CONFIRM(cell[2] = '1', cell[3] = '1', weight := k, adjust := [stratum], "
        "measures := ['odds_ratio_adj', 'odds_ratio_adj_lower', 'odds_ratio_adj_upper', 'cmh_p', "
        "'homogeneity_p', 'risk_diff_adj', 'risk_diff_adj_lower', 'risk_diff_adj_upper']) "
        f"FROM (UNPIVOT '{shared(inputs)}' ON n11, n10, n01, n00 INTO NAME cell VALUE k) "
        "GROUP BY ALL"
    )
    return {row["case"]: row for row in found}


def test_pooled_estimates_match_epir(rows):
    ours, compared = pooled(rows, "reference/stratified_inputs.csv"), 0
    names = {
        "RR.mh.wald": "rr_adj",
        "OR.mh.wald": "odds_ratio_adj",
        "ARisk.mh.sato": "risk_diff_adj",
    }
    for theirs in read_records(shared("reference/r_stratified.csv")):
        if name := names.get(theirs["stat"]):
            found = [ours[theirs["case"]][name + end] for end in ("", "_lower", "_upper")]
            scale = 100 if name == "risk_diff_adj" else 1  # epiR gives it per 100
            assert found == approx(
                [float(theirs[end]) / scale for end in ("est", "lo", "hi")], rel=1e-8
            )
            compared += 1
    assert compared == 12


def test_pooled_estimates_and_tests_match_statsmodels(rows):
    ours = pooled(rows, "reference/stratified_inputs.csv")
    names = {
        "rr_adj": "rr_mh",
        "odds_ratio_adj": "or_mh",
        "odds_ratio_adj_lower": "or_lo",
        "odds_ratio_adj_upper": "or_hi",
        "cmh_p": "cmh_p",
        "homogeneity_p": "breslow_day_p",
    }
    published = read_records(shared("reference/statsmodels_stratified.csv"))
    # statsmodels gives no figure where a stratum has an empty margin.
    figures = [
        (t, n, t[theirs])
        for t in published
        for n, theirs in names.items()
        if t[theirs] not in ("", "NaN")
    ]
    assert len(figures) >= 30
    for theirs, name, figure in figures:
        assert ours[theirs["case"]][name] == approx(float(figure), rel=1e-8, abs=1e-15), name


def test_order_in_time_on_a_real_log(rows):
    path = shared("data/journey_campaign_events.csv")
    log = [row | {"time": date.fromisoformat(row["event_date"])} for row in read_records(path)]
    events = brute.values_of(log, "event")
    for ties in (False, True):
        ours = rows(
            "SELECT CONFIRM(event, event, per := household_id, time := event_date, "
            f"within := INTERVAL 30 DAY, ties := ?) FROM '{path}'",
            ties,
        )
        tables = {
            (a, b): brute.total(
                brute.moment_tables(
                    log, "event", a, "event", b, ["household_id"], timedelta(30), ties=ties
                )
            )
            for a in events
            for b in events
        }
        assert {pair: brute.cells(row) for pair, row in by_pair(ours).items()} == {
            pair: table for pair, table in tables.items() if table[0]
        }
