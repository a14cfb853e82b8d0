"""Against the output of arules, mlxtend, R, SciPy, statsmodels and EValue."""

from math import inf, isnan

import pytest

from duckconfirm.measures.record import CELLS
from tests.measures.running import agrees, columns, connection, disagreements, evaluate
from tests.support.data import read_records, shared


def same_names(names):
    return {name: name for name in names.split()}


ARULES = same_names(
    "support confidence lift certainty conviction cosine counterexample imbalance importance "
    "kappa kulczynski laplace lerman leverage phi ralambondrainy sebag"
) | {
    "added_value": "addedValue",
    "confirm_d": "centeredConfidence",
    "chi2": "chiSquared",
    "confirmed_confidence": "confirmedConfidence",
    "p_x": "coverage",
    "p_y": "rhsSupport",
    "risk_diff": "doc",
    "fisher_p_greater": "fishersExactTest",
    "gini_gain": "gini",
    "hyper_confidence": "hyperConfidence",
    "hyper_lift": "hyperLift",
    "implication_index": "implicationIndex",
    "jaccard_index": "jaccard",
    "j_measure": "jMeasure",
    "gk_lambda": "lambda",
    "max_confidence": "maxconfidence",
    "odds_ratio": "oddsRatio",
    "rr": "relativeRisk",
    "rld": "RLD",
    "rule_power_factor": "rulePowerFactor",
    "varying_liaison": "varyingLiaison",
    "yule_q": "yuleQ",
    "yule_y": "yuleY",
}
MLXTEND = same_names("support confidence lift leverage conviction certainty kulczynski") | {
    "zhang": "zhangs_metric",
    "jaccard_index": "jaccard",
}


def records_of(name):
    return read_records(shared(f"reference/{name}.csv"))


def table_of(record):
    return tuple(int(record[cell]) for cell in CELLS)


@pytest.mark.parametrize(("tool", "their_names"), [("arules", ARULES), ("mlxtend", MLXTEND)])
def test_the_groceries_rules(tool, their_names):
    records = records_of(f"{tool}_groceries_pairs")
    tables = list(map(table_of, records))
    assert len(tables) == 426
    for name, got in evaluate(their_names, tables).items():
        theirs = [float(record[their_names[name]]) for record in records]
        rounding = 0 if name == "fisher_p_greater" else 1e-14
        assert disagreements(tables, got, theirs, absolute=rounding) == [], name


RR = {"est": "rr", "lo": "rr_wald_lower", "hi": "rr_wald_upper"}
ODDS_RATIO = {"est": "odds_ratio", "lo": "odds_ratio_lower", "hi": "odds_ratio_upper"}
R_STATISTICS = {
    "RR.strata.wald": RR,
    "riskratio.wald": RR,
    "OR.strata.wald": ODDS_RATIO,
    "oddsratio.wald": ODDS_RATIO,
    "AFRisk.strata.wald": {"est": "attributable_fraction"},
    "PAFRisk.strata.wald": {"est": "population_af"},
    "chi2.strata.uncor": {"est": "chi2", "p": "chi2_p"},
    "chi2.strata.yates": {"est": "chi2_yates"},
    "chi2.strata.fisher": {"p": "fisher_p"},
    "fisher.test.two.sided": {"p": "fisher_p"},
    "fisher.test.greater": {"p": "fisher_p_greater"},
}


@pytest.mark.parametrize("statistic", R_STATISTICS)
def test_single_tables_in_r(statistic):
    records = [record for record in records_of("r_2x2") if record["stat"] == statistic]
    for field, name in R_STATISTICS[statistic].items():
        # R has NaN where we have a rule.
        theirs = {
            table_of(record): float(record[field])
            for record in records
            if record[field] and not isnan(float(record[field]))
        }
        assert len(theirs) >= 7
        assert disagreements(theirs, evaluate([name], theirs)[name], theirs.values()) == [], name


def test_scipys_relative_risks():
    records = records_of("suite_scipy_relative_risk")
    fields = {"rr": "rr", "rr_wald_lower": "lo95", "rr_wald_upper": "hi95"}
    our_rule = {"rr": 1, "rr_wald_lower": 0, "rr_wald_upper": inf}
    for name, values in evaluate(fields, map(table_of, records)).items():
        for got, record in zip(values, records, strict=True):
            if theirs := record[fields[name]]:
                assert agrees(got, our_rule[name] if theirs == "NaN" else float(theirs), 1e-6)


def test_e_values():
    records = records_of("suite_evalue")
    tables = []
    for record in records:
        exposed, unexposed = (round(100 * float(record[rr])) for rr in ("rr", "true_rr"))
        tables.append((exposed, 10_000 - exposed, unexposed, 10_000 - unexposed))
    theirs = [float(record["evalue_point"]) for record in records]
    assert evaluate(["e_value"], tables)["e_value"] == pytest.approx(theirs, rel=1e-6)


def pooled(inputs):
    """The adjusted measures of each case in a file of strata, by case."""
    names = ["odds_ratio_adj", "odds_ratio_adj_lower", "odds_ratio_adj_upper"]
    relation = connection().sql(f"""
        SELECT "case", CONFIRM(x, y, weight := w, adjust := [stratum::TEXT],
                               measures := {[*names, "cmh_p", "homogeneity_p"]})
        FROM '{shared(f"reference/{inputs}.csv")}',
             LATERAL (VALUES (true, true, n11), (true, false, n10),
                             (false, true, n01), (false, false, n00)) t(x, y, w)
        GROUP BY "case" """)
    got = columns(relation)
    return {case: {name: got[name][i] for name in got} for i, case in enumerate(got["case"])}


def test_strata_in_r():
    ours = pooled("stratified_inputs")
    fields = {
        "RR.mh.wald": {"est": "rr_adj", "lo": "rr_adj_lower", "hi": "rr_adj_upper"},
        "mantelhaen.OR": {
            "est": "odds_ratio_adj",
            "lo": "odds_ratio_adj_lower",
            "hi": "odds_ratio_adj_upper",
        },
        "mantelhaen.chi2_uncorrected": {"p": "cmh_p"},
    }
    compared = [
        (ours[record["case"]][name], float(record[field]))
        for record in records_of("r_stratified")
        for field, name in fields.get(record["stat"], {}).items()
    ]
    assert len(compared) == 4 * 3 + 5 * 4
    assert [pair for pair in compared if not agrees(*pair, relative=1e-8)] == []


def test_strata_in_statsmodels():
    ours = pooled("stratified_inputs")
    fields = {"rr_mh": "rr_adj", "or_mh": "odds_ratio_adj", "breslow_day_p": "homogeneity_p"}
    compared = [
        (ours[record["case"]][name], float(record[field]))
        for record in records_of("statsmodels_stratified")
        for field, name in fields.items()
        if record[field] != "NaN"
    ]
    assert len(compared) == 16
    # statsmodels takes a p-value as 1 less the other tail.
    assert [pair for pair in compared if not agrees(*pair, absolute=1e-15)] == []


def test_the_statsmodels_suite():
    ours = pooled("suite_statsmodels_inputs")
    # Its CMH figures have a continuity correction, which ours lack.
    names = {
        "oddsratio_pooled": "odds_ratio_adj",
        "or_lcb": "odds_ratio_adj_lower",
        "or_ucb": "odds_ratio_adj_upper",
        "or_homog_p": "homogeneity_p",
    }
    compared = [
        (ours[record["case"]][names[record["stat"]]], float(record["expected"]))
        for record in records_of("suite_statsmodels_expected")
        if record["stat"] in names
    ]
    assert len(compared) == 11
    assert [pair for pair in compared if not agrees(*pair, relative=1e-4)] == []
