"""The doubly robust risk ratio against Mantel-Haenszel, statsmodels and known truths."""

import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest
from pytest import approx

from duckconfirm import Error
from duckconfirm.fitting.request import Event, Fit, Reason, Request
from duckconfirm.fitting.risk_ratio import adjusted_risk_ratios
from duckconfirm.fitting.rows import LocalRows, total
from tests.fitting import designs
from tests.fitting.designs import CONFOUNDERS
from tests.fitting.running import X_AND_Y, covariates, estimate, limits
from tests.support.data import EXAMPLE_DATA

QUITTING = Fit(Event("qsmk", 1), Event("death", 1))
NHEFS_NUMBERS = ("age", "smokeintensity", "smokeyrs", "wt71")
NHEFS_LABELS = ("sex", "race", "education", "exercise", "active")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def nhefs():
    return pyarrow.csv.read_csv(EXAMPLE_DATA / "nhefs.csv")


@pytest.fixture
def peers():
    pytest.importorskip("statsmodels")
    from benchmarks import model_peers

    return model_peers


def with_columns(table, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def assert_same(found, expected, rel=1e-6):
    assert (found.n_used, found.reason) == (expected.n_used, expected.reason)
    assert found.rr_adj == approx(expected.rr_adj, rel=rel)
    assert found.log_variance == approx(expected.log_variance, rel=rel)


def test_nhefs_gives_the_textbook_answer_from_everyone(nhefs):
    found = estimate(nhefs, ["wt71"], [*NHEFS_NUMBERS[:3], *NHEFS_LABELS], fit=QUITTING)
    assert [found.rr_adj, *limits(found)] == approx([0.937, 0.786, 1.118], abs=0.003)
    assert (found.n_used, found.reason) == (1629, None)


def test_nhefs_matches_statsmodels(nhefs, peers):
    found = estimate(nhefs, NHEFS_NUMBERS, labels=NHEFS_LABELS, fit=QUITTING)
    ratio, error = peers.one_exposure(nhefs, "qsmk", "death", NHEFS_NUMBERS, NHEFS_LABELS)
    assert found.rr_adj == approx(ratio, rel=1e-6)
    assert found.log_variance**0.5 == approx(error, rel=0.015)


def test_clustered_limits_match_statsmodels(rng, peers):
    table = designs.repeated_visits(rng)
    found = estimate(table, ["c0", "c1"], cluster="patient")
    ratio, error = peers.one_exposure(table, "x", "y", ["c0", "c1"], cluster="patient")
    assert [found.rr_adj, found.log_variance**0.5] == approx([ratio, error], rel=0.003)
    assert found.log_variance > 1.5 * estimate(table, ["c0", "c1"]).log_variance


def test_clusters_alone_match_poisson_regression(rng, peers):
    table = designs.repeated_visits(rng)
    x, y, patient = (table[name].to_numpy().astype(int) for name in ("x", "y", "patient"))
    model = peers.sm.GLM(y, peers.sm.add_constant(x), peers.sm.families.Poisson())
    expected = np.exp(model.fit(cov_type="cluster", cov_kwds={"groups": patient}).conf_int()[1])
    assert limits(estimate(table, cluster="patient")) == approx(expected, rel=1e-3)


def test_a_start_from_a_sample_ends_at_the_same_answer(rng, peers):
    table = peers.cohort(100_000, 0, 4)
    names = table.column_names[:4]
    fits = tuple(Fit(Event(name), Event("y"), frozenset([name])) for name in names)
    rows = LocalRows(lambda: table.to_batches(9_001), threads=2)
    found = adjusted_risk_ratios(rows, Request(covariates(labels=names), fits))
    for ours, (ratio, error) in zip(
        found, peers.each_for_the_others(table, names, "y"), strict=True
    ):
        assert ours.rr_adj == approx(ratio, rel=error / 100)
        assert ours.log_variance**0.5 == approx(error, rel=1e-3)


@pytest.mark.parametrize(
    ("strata", "n", "close"), [(6, 400, 1e-7), (300, 1200, 1e-7), (20, 100_000, 1e-4)]
)
def test_one_parameter_for_each_stratum_is_mantel_haenszel(rng, strata, n, close):
    stratum = rng.integers(strata, size=n)
    to_x, to_y = rng.random((2, strata))
    to_x[:2], to_y[2:4] = (0, 1), (0, 1)
    x, y = rng.random(n) < to_x[stratum], rng.random(n) < to_y[stratum]
    n11, x1, y1, size = (np.bincount(stratum, c, strata) for c in (x & y, x, y, np.ones(n)))
    x0, share = size - x1, 1 / size.clip(1)
    table = pa.table({"x": x, "y": y, "s": pa.array(stratum, mask=stratum == 5)})
    found = estimate(table, labels=["s"])
    assert found.rr_adj == approx((n11 * x0) @ share / (((y1 - n11) * x1) @ share), rel=close)
    assert found.sums.pooled_expected == approx((x1 * y1) @ share, rel=close)
    assert found.sums.arm_weight == approx((x1 * x0) @ share, rel=close)
    assert found.n_used == size[x1 * x0 > 0].sum()
    variance = x1 * x0 * y1 * (size - y1) @ (share**2 / (size - 1).clip(1))
    assert found.sums.cmh_variance == approx(variance, rel=0.1)


def test_a_weight_stands_for_that_many_rows(rng):
    table = with_columns(designs.hospitals(rng, 1500, 40), w=rng.integers(4, size=1500))
    repeated = table.take(np.repeat(np.arange(1500), table["w"]))
    asked = {"numbers": CONFOUNDERS[:2], "wholes": ["hospital"]}
    for cluster in (None, "hospital"):
        weighted = estimate(table, **asked, weight="w", cluster=cluster)
        assert_same(weighted, estimate(repeated, **asked, cluster=cluster))


def test_an_unknown_x_or_y_or_another_value_leaves_the_row_out(rng):
    table = designs.logistic(rng, 3000)
    dose = np.where(rng.random(3000) < 0.2, "high", np.where(table["x"], "low", "none"))
    table = with_columns(
        table,
        dose=pa.array(dose, mask=rng.random(3000) < 0.1).dictionary_encode(),
        y=pa.array(table["y"].to_numpy(), mask=rng.random(3000) < 0.1),
        a=table["c0"].to_numpy() > 0,
        b=table["c1"].to_numpy().round().clip(-1, 1).astype(str),
    )
    known = table.drop_null()
    for reference, kept in ((None, known), ("none", known.filter(pc.field("dose") != "high"))):
        found = estimate(table, labels="ab", fit=Fit(Event("dose", "low", reference), Event("y")))
        plain = with_columns(kept, x=pc.equal(kept["dose"], "low"))
        assert_same(found, estimate(plain, labels="ab"))


def test_fits_that_share_a_query_get_what_they_would_alone(rng):
    table = designs.hospitals(rng, 3000, 40)
    table = with_columns(
        table,
        a=pa.array(table["c0"].to_numpy() > 0, mask=rng.random(3000) < 0.1),
        b=table["c1"].to_numpy().round().clip(-1, 1).astype(int),
    )
    labels = ["x", "a", "b", "hospital"]
    events = [Event("x"), Event("a"), Event("b", -1), Event("b", 1), Event("b", 1, 0)]
    fits = [Fit(x, Event("y"), frozenset([x.column])) for x in (*events, Event("hospital", 3))]
    request = Request(covariates(["c2"], labels=labels), tuple(fits))
    for fit, found in zip(
        fits, adjusted_risk_ratios(LocalRows(table.to_batches), request), strict=True
    ):
        others = [label for label in labels if label != fit.x.column]
        assert_same(found, estimate(table, ["c2"], labels=others, fit=Fit(fit.x, fit.y)), 1e-5)


def test_a_missing_number_is_a_level_of_its_own(rng):
    kind = rng.integers(4, size=4000)
    x, y = rng.random((2, 4000)) < np.array([0.2, 0.8, 0.4, 0.6])[kind]
    number = pa.array(np.array([5, 0, -np.inf, 7])[kind], mask=kind == 1)
    table = pa.table({"x": x, "y": y, "kind": kind, "number": number})
    assert_same(estimate(table, ["number"]), estimate(table, labels=["kind"]))


def test_copies_constants_and_units_change_nothing(rng):
    table = designs.curved(rng, 3000)
    c0 = table["c0"].to_numpy()
    more = {"copy": 1.7e9 + 1e4 * c0, "one": np.ones(3000), "none": pa.nulls(3000, pa.float64())}
    found = estimate(
        with_columns(table, **more, same=["a"] * 3000), [*CONFOUNDERS, *more], (), ["same"]
    )
    plain = estimate(table, CONFOUNDERS)
    assert found.rr_adj == approx(plain.rr_adj, rel=1e-6)
    assert found.log_variance == approx(plain.log_variance, rel=0.01)


@pytest.mark.parametrize("n", [3000, 100_000])
def test_wild_values_and_rare_levels_do_no_harm(rng, n):
    table = designs.logistic(rng, n)
    wild = table["c0"].to_numpy().copy()
    wild[:3] = 1e9, -1e7, 1e12
    odd = with_columns(
        table,
        c0=wild,
        mostly_zero=rng.lognormal(0, 3, n) * (rng.random(n) < 0.03),
        seldom=np.arange(n).clip(0, 5),
    )
    found = estimate(odd, [*CONFOUNDERS, "mostly_zero"], labels=["seldom"])
    plain = estimate(table, CONFOUNDERS)
    assert found.reason is None
    assert found.rr_adj == approx(plain.rr_adj, rel=plain.log_variance**0.5 / 2)


@pytest.mark.parametrize("code", [999_999, -1e12])
def test_a_common_code_for_unknown_leaves_the_other_values_their_curve(rng, code):
    table = designs.curved(rng, 20_000)
    c0, is_unknown = table["c0"].to_numpy(), rng.random(20_000) < 0.1
    coded, as_null = (
        estimate(with_columns(table, c0=column), CONFOUNDERS)
        for column in (np.where(is_unknown, code, c0), pa.array(c0, mask=is_unknown))
    )
    assert coded.rr_adj == approx(as_null.rr_adj, rel=as_null.log_variance**0.5 / 2)


@pytest.mark.parametrize(("noise", "reason"), [(0, Reason.NO_OVERLAP), (0.1, Reason.POOR_OVERLAP)])
def test_the_columns_that_determine_x_are_named(rng, noise, reason):
    table = designs.logistic(rng, 3000)
    total_of_two = 2 * table["c3"].to_numpy() + table["c1"].to_numpy()
    found = estimate(with_columns(table, x=total_of_two > rng.normal(0, noise, 3000)), CONFOUNDERS)
    assert (found.reason, list(map(str, found.determined_by))) == (reason, ["c3", "c1"])
    assert (found.rr_adj is None) == (noise == 0)


def test_a_label_for_each_row_is_named(rng):
    table = with_columns(designs.logistic(rng, 500), name=np.arange(500).astype(str))
    found = estimate(table, ["c0"], labels=["name"])
    assert (found.reason, list(map(str, found.determined_by))) == (Reason.NO_OVERLAP, ["name"])


def test_empty_cells(rng):
    table = designs.logistic(rng, 1000)
    x, y = table["x"].to_numpy(), table["y"].to_numpy()

    def outcome(**columns):
        found = estimate(with_columns(table, **columns), CONFOUNDERS)
        return found.rr_adj, found.log_variance, found.reason

    assert outcome(y=y & x) == (np.inf, None, None)
    assert outcome(y=y & ~x) == (0, None, None)
    assert outcome(y=y & False) == outcome(x=x | True) == (None, None, Reason.NO_COMPARISON)
    assert outcome(x=np.arange(1000) < 2) == (None, None, Reason.TOO_FEW_EXPOSED)
    assert outcome(y=np.arange(1000) < 20)[2] is Reason.FEW_PER_PARAMETER
    assert outcome(y=y | True)[0] == approx(1)
    assert estimate(table.slice(0, 0), CONFOUNDERS).reason is Reason.NO_COMPARISON
    assert estimate(table, CONFOUNDERS, cluster="x").reason is Reason.TOO_FEW_CLUSTERS


def test_an_id_acts_as_a_label_however_it_is_typed(rng):
    table = designs.hospitals(rng)
    as_text = with_columns(table, hospital=table["hospital"].cast(pa.string()))
    renumbered = with_columns(table, hospital=rng.permutation(10**6)[table["hospital"]])
    expected = estimate(as_text, CONFOUNDERS, labels=["hospital"])
    for numbered in (table, renumbered):
        assert_same(estimate(numbered, CONFOUNDERS, ["hospital"]), expected)
    assert limits(expected)[0] < 1.5 < limits(expected)[1] < limits(estimate(table, CONFOUNDERS))[0]


def test_two_huge_labels_are_refused(rng):
    table = with_columns(designs.matched_pairs(rng, 4000), ward=rng.integers(1500, size=4000))
    with pytest.raises(
        Error, match=r"too many parameters, most of them for pair \(2,000\) and ward"
    ):
        estimate(table, labels=["pair", "ward"])


@dataclass
class Elsewhere:
    """As on a cluster: the function, its state and its sums all travel."""

    table: pa.Table

    def summed(self, function, state):
        function, state = pickle.loads(pickle.dumps((function, state)))
        sums = (function(batch, state) for batch in self.table.to_batches(333))
        return total(pickle.loads(pickle.dumps(part)) for part in sums)


def test_batches_may_be_summed_elsewhere(rng):
    table = with_columns(designs.hospitals(rng, 2000, 50), ward=rng.integers(99, size=2000))
    request = Request(covariates(CONFOUNDERS, ["hospital"]), (X_AND_Y,), cluster="ward")
    (found,) = adjusted_risk_ratios(Elsewhere(table), request)
    assert_same(found, estimate(table, CONFOUNDERS, ["hospital"], cluster="ward"))


def test_planning_a_model_does_not_load_numpy():
    modules = "sys, duckconfirm.fitting.request"
    check = f"import {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
