"""Refusals name the user's own text and a remedy."""

import duckdb
import pytest

import duckconfirm


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("CONFIRM(a) FROM ev", "`CONFIRM(a)` needs 2 arguments"),
        ("CONFIRM(a, b), count(*) FROM ev", "`count(*)` cannot share a SELECT"),
        ("CONFIRM(a, b), CONFIRM(b, a) FROM ev", "`CONFIRM(b, a)` cannot share a SELECT"),
        ("CONFIRM(a, b) FROM ev HAVING rr(a, b) > 1", "`rr(a, b)` cannot share a SELECT"),
        ("CONFIRM(sum(id) > 1, max(b)) FROM ev", "`sum(id) > 1` holds an aggregate"),
        ("CONFIRM(a, b) FROM ev GROUP BY ROLLUP (g)", "cannot go with `ROLLUP (g)`"),
        ("CONFIRM(a, b) FROM ev GROUP BY GROUPING SETS ((g), ())", "UNION ALL BY NAME"),
        ("CONFIRM(a, b) FROM ev GROUP BY 1", "GROUP BY 1 names no key"),
        ("g AS rr, CONFIRM(a, b) FROM ev GROUP BY g", "`g AS my_rr`"),
        ("g, CONFIRM(a, b) FROM ev", "`g` is not a result column of CONFIRM"),
        ("CONFIRM(a, b) FROM ev HAVING id > 3", "use WHERE"),
        ("CONFIRM(a, b), phi + 1 FROM ev", "Add `measures := ['phi']`"),
        ("*, CONFIRM(a, b) FROM ev GROUP BY ALL", "`*` cannot stand beside"),
        ("CONFIRM(a, b) FROM ev GROUP BY COLUMNS('g|id')", "Name each GROUP BY key"),
        ("CONFIRM(*, b) FROM ev", "write COLUMNS(*)"),
        ("CONFIRM(ev.*, b) FROM ev", "write COLUMNS(*)"),
        ("CONFIRM(COLUMNS('^id') > COLUMNS('^g'), b) FROM ev", "two different COLUMNS"),
        ("CONFIRM([], b) FROM ev", "holds no columns"),
        ("CONFIRM(DISTINCT a, b) FROM ev", "takes no DISTINCT"),
        ("rr(random() < 0.5, a = b) FROM ev", "Compute it in a subquery"),
        ("confirm(true, a = b) FILTER (RANDOM() < 0.5).n11 FROM ev", "random() would differ"),
        ("CONFIRM(a, b ORDER BY id) FROM ev", "takes no DISTINCT or ORDER BY"),
        ("CONFIRM(a, b, per := g) AS c FROM ev", "must stand alone"),
        ("CONFIRM(a, b, per = g) FROM ev", "Write the option `per = g` as"),
        ("CONFIRM(a, b, pr := g) FROM ev", "Did you mean per?"),
        ("CONFIRM(a, b, per := g, per := id) FROM ev", "given twice"),
        ("CONFIRM(a, b, per := g, weight := id) FROM ev", "`weight` cannot go with `per`"),
        ("CONFIRM(a, b, level := 95) FROM ev", "`level := 95` will not do"),
        ("CONFIRM(a, b, min_count := id) FROM ev", "`min_count := id` will not do"),
        ("CONFIRM(a, b, measures := [phi]) FROM ev", "names in quotes"),
        ("rr(g, b) FROM ev", "2 is not a condition"),
    ],
)
def test_refusal(con, query, message):
    with pytest.raises(duckconfirm.Error) as refusal:
        con.execute(f"SELECT {query}").fetchall()
    assert message in str(refusal.value)


def test_an_option_cannot_wait_for_execute(con):
    with pytest.raises(duckconfirm.Error, match="must be given along with the query"):
        con.execute("PREPARE p AS SELECT CONFIRM(a, b, min_count := ?) FROM ev")


@pytest.mark.parametrize(
    ("query", "kind", "message"),
    [
        ("CONFIRM(nope, b) FROM ev", duckdb.BinderException, '"nope" not found'),
        ("CONFIRM(a, b) FROM nope", duckdb.CatalogException, "nope does not exist"),
        ("CONFIRM(a, b) FROM ev ORDER BY rr_lowr", duckdb.BinderException, '"rr_lower"'),
        ("CONFIRM(a, b) FROM ev ORDER BY ev.id", duckdb.BinderException, '"ev" not found'),
        ("CONFIRM(item::INT > 1, b) FROM ev", duckdb.ConversionException, "Could not convert"),
    ],
)
def test_duckdbs_errors_do_not_show_the_expansion(con, query, kind, message):
    with pytest.raises(kind, match=message) as error:
        con.execute(f"SELECT {query}").fetchall()
    assert "duckconfirm_" not in str(error.value)
    assert "LINE" not in str(error.value)


def test_a_syntax_error_quotes_the_users_text(con):
    with pytest.raises(duckdb.ParserException, match=r"LINE 1: SELECT CONFIRM\(a, b FROM ev"):
        con.sql("SELECT CONFIRM(a, b FROM ev")
