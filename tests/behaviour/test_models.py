"""Adjustment by a model, and clusters, against published figures and statsmodels."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from pytest import approx

import duckconfirm
from tests.fitting import designs
from tests.fitting.running import Z
from tests.support.data import EXAMPLE_DATA
from tests.support.engines import DuckEngine, SparkEngine

NINE = "[age, smokeintensity, smokeyrs, wt71, sex, race, education, exercise, active]"
ADJUSTED = ("rr_adj", "rr_adj_lower", "rr_adj_upper")


@pytest.fixture(params=["duckdb", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request, tmp_path):
    return SparkEngine(tmp_path) if request.param == "spark" else DuckEngine("auto")


@pytest.fixture
def duck():
    engine = DuckEngine("auto")
    engine.load("people", pyarrow.csv.read_csv(EXAMPLE_DATA / "nhefs.csv"))
    return engine


@pytest.fixture
def peers():
    pytest.importorskip("statsmodels")
    from benchmarks import model_peers

    return model_peers


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def adjusted(row):
    return [row[name] for name in ADJUSTED]


def interval(ratio, error):
    return [ratio * np.exp(z * error) for z in (0, -Z, Z)]


def test_nhefs_gives_the_textbook_answer_from_everyone(engine):
    engine.load("people", pyarrow.csv.read_csv(EXAMPLE_DATA / "nhefs.csv"))
    (row,) = engine.rows(f"SELECT CONFIRM(qsmk, death, adjust := {NINE}) FROM people")
    assert adjusted(row) == approx([0.937, 0.786, 1.118], abs=0.003)
    assert (row["adjusted_by"], row["n_used"], row["rr_safe"]) == ("model", 1629, 1)


def test_forced_strata_say_that_they_lost_nearly_everyone(duck):
    query = f"SELECT CONFIRM(qsmk, death, adjust := {NINE}, method := 'strata') FROM people"
    (row,) = duck.rows(query)
    assert row["adjusted_by"] == "strata"
    assert row["n_used"] < 50
    assert "sparse_strata" in row["flags"]


def test_a_model_of_one_label_is_mantel_haenszel(duck):
    query = "SELECT CONFIRM(qsmk, death, adjust := [education::TEXT]{}) FROM people"
    (strata,), (model,) = (duck.rows(query.format(m)) for m in ("", ", method := 'model'"))
    assert (strata["adjusted_by"], model["adjusted_by"]) == ("strata", "model")
    assert model["rr_adj"] == approx(strata["rr_adj"], rel=1e-6)
    assert adjusted(model) == approx(adjusted(strata), rel=0.01)


def test_each_group_has_a_model_of_its_own(engine, rng, peers):
    tables = {"a": designs.curved(rng, 1500), "b": designs.logistic(rng, 1000)}
    engine.load(
        "t",
        pa.concat_tables(t.append_column("g", pa.array([g] * len(t))) for g, t in tables.items()),
    )
    rows = engine.rows("SELECT g, CONFIRM(x, y, adjust := [c0, c1, c2, c3, c4]) FROM t GROUP BY g")
    assert [row["g"] for row in rows] == ["a", "b"]
    for row in rows:
        expected = peers.one_exposure(tables[row["g"]], "x", "y", designs.CONFOUNDERS)
        assert adjusted(row) == approx(interval(*expected), rel=0.01)


def test_weights_and_units_stand_for_rows(duck):
    duck.con.execute(
        "CREATE TABLE copies AS SELECT * FROM people, range(1 + seqn % 2);"
        "CREATE TABLE log AS SELECT *, unnest(['seen', CASE WHEN qsmk = 1 THEN 'quit' END, "
        "CASE WHEN death = 1 THEN 'died' END]) AS event FROM people"
    )
    call = f"SELECT CONFIRM({{}}, adjust := {NINE}) FROM {{}}".format
    (weighted,) = duck.rows(call("qsmk, death, weight := 1 + seqn % 2", "people"))
    (copied,) = duck.rows(call("qsmk, death", "copies"))
    assert adjusted(weighted) == approx(adjusted(copied), rel=1e-6)
    (units,) = duck.rows(call("event = 'quit', event = 'died', per := seqn", "log"))
    assert adjusted(units) == approx([0.937, 0.786, 1.118], abs=0.003)


def test_each_value_of_a_column_is_fitted_as_its_condition_is(duck):
    call = "SELECT CONFIRM({}, death, adjust := [age, wt71, smokeyrs]) FROM people".format
    rows = duck.rows(call("exercise"))
    assert [row["x"] for row in rows] == [0, 1, 2]
    for row in rows:
        assert adjusted(row) == approx(adjusted(*duck.rows(call(f"exercise = {row['x']}"))))
    _, against_0 = duck.rows(call("exercise").replace("])", "], versus := 0)"))
    (expected,) = duck.rows(f"{call('exercise = 2')} WHERE exercise <> 1")
    assert against_0["n_used"] == expected["n_used"]
    assert adjusted(against_0) == approx(adjusted(expected), rel=0.02)


def test_each_column_is_adjusted_for_the_others(engine, peers):
    table, names = peers.cohort(3000, 0, 4), ["b0", "b1", "b2", "b3"]
    engine.load("t", table)
    listed = f"[{', '.join(names)}]"
    rows = engine.rows(f"SELECT CONFIRM({listed}, y, adjust := {listed}) FROM t ORDER BY x")
    expected = peers.each_for_the_others(table, names, "y")
    assert list(map(adjusted, rows)) == [approx(interval(*each), rel=0.005) for each in expected]


def test_a_column_that_the_others_restate_gets_no_estimate(duck):
    drivers = "[qsmk, sex, race, qsmk * 30 + sex * 7 + seqn / 1e5]"
    rows = duck.rows(f"SELECT CONFIRM({drivers}, death, adjust := {drivers}) FROM people")
    by_column = {row["x_column"]: row for row in rows}
    assert (by_column["qsmk"]["rr_adj"], by_column["qsmk"]["rr_safe"]) == (None, 1)
    assert "poor_overlap" in by_column["qsmk"]["flags"]
    assert "qsmk * 30" in by_column["qsmk"]["determined_by"]
    assert "poor_overlap" not in by_column["race"]["flags"]


def test_a_candidate_joins_the_model(duck):
    fixed = "wt71, smokeintensity, sex"
    rows = duck.rows(
        f"SELECT CONFOUNDERS(qsmk = 1, death = 1, [age, race], adjust := [{fixed}]) FROM people"
    )
    assert {row["candidate"] for row in rows} == {"age", "race"}
    for row in rows:
        options = f"adjust := [{fixed}, {row['candidate']}], method := 'model'"
        (expected,) = duck.rows(f"SELECT CONFIRM(qsmk, death, {options}) FROM people")
        assert adjusted(row) == approx(adjusted(expected), rel=1e-4)
    assert (rows[0]["candidate"], rows[0]["verdict"]) == ("age", "may_explain")


def test_an_id_is_a_label_however_it_is_numbered_or_typed(duck, rng):
    duck.load("t", designs.hospitals(rng))
    call = "SELECT CONFIRM(x, y, adjust := [c0, c1, c2, c3, c4, {}]) FROM t".format
    first, *others = (
        duck.rows(call(hospital))[0]
        for hospital in ("hospital", "hospital * 77 % 211", "CAST(hospital AS TEXT)")
    )
    error = np.log(first["rr_adj_upper"] / first["rr_adj"]) / Z
    assert first["rr_adj_lower"] < 1.5 < first["rr_adj_upper"]
    assert [abs(np.log(row["rr_adj"] / first["rr_adj"])) < error / 4 for row in others] == [1, 1]


def test_clustered_limits_match_statsmodels(engine, rng, peers):
    table = designs.repeated_visits(rng)
    engine.load("t", table)
    x, y, patient = (table[name].to_numpy().astype(int) for name in ("x", "y", "patient"))
    model = peers.sm.GLM(y, peers.sm.add_constant(x), peers.sm.families.Poisson())
    crude = np.exp(model.fit(cov_type="cluster", cov_kwds={"groups": patient}).conf_int()[1])
    (row,) = engine.rows("SELECT CONFIRM(x, y, cluster := patient, adjust := [c0, c1]) FROM t")
    assert [row["rr_lower"], row["rr_upper"]] == approx(crude, rel=0.01)
    expected = peers.one_exposure(table, "x", "y", ["c0", "c1"], cluster="patient")
    assert adjusted(row) == approx(interval(*expected), rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("qsmk, death, method := 'model'", "adjust"),
        ("qsmk, death, adjust := [age], method := 'best'", "'strata'.*'model'"),
        ("qsmk, death, adjust := [qsmk]", "only x or y itself"),
        (f"qsmk, death, adjust := {NINE}, measures := ['odds_ratio_adj']", "method := 'strata'"),
        ("seqn::TEXT, death, adjust := [age, wt71, smokeyrs]", "500 rows.*method := 'strata'"),
        ("qsmk, death, cluster := age, measures := ['fisher_p']", "independent"),
        ("qsmk, death, cluster := age, adjust := [sex], method := 'strata'", "needs a model"),
    ],
)
def test_refusals(duck, call, message):
    duck.refuses(f"SELECT CONFIRM({call}) FROM people", message)


def test_a_view_cannot_hold_a_model_but_both_remedies_work(duck):
    query = f"SELECT CONFIRM(qsmk, death, adjust := {NINE}{{}}) FROM people".format
    with pytest.raises(duckconfirm.Error, match=r"(?s)CREATE TABLE.*method := 'strata'"):
        duck.con.execute(f"CREATE VIEW v AS {query('')}")
    forced = query(", method := 'strata'")
    duck.con.execute(f"CREATE VIEW v AS {forced}; CREATE TABLE t AS {query('')}")
    assert [duck.rows(f"FROM {name}")[0]["adjusted_by"] for name in "vt"] == ["strata", "model"]
