"""The report as a browser shows it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from duckconfirm.cli import main
from tests.support.data import EXAMPLE_DATA, shared

pytestmark = pytest.mark.xdist_group("browser")

SCRIPT = "<script>alert(1)</script>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("put chromium on PATH to test the report in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def report(browser, tmp_path):
    """Opens the report of a query, which must load nothing and run nothing."""
    file, events, opened = tmp_path / "report.html", [], []

    def report(sql):
        assert main(["query", sql, "-o", str(file)]) == 0
        opened.append(file.as_uri())
        page.goto(file.as_uri())
        return page

    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        yield report
    assert events == opened


def test_it_has_the_query_a_chart_sentences_and_the_table(report):
    sql = f"SELECT CONFIRM(qsmk = 1, death = 1) FROM '{EXAMPLE_DATA / 'nhefs.csv'}'"
    page = report(sql)
    assert page.inner_text("pre") == sql
    assert page.locator("svg").get_by_text("1.33 (1.07 to 1.63)").is_visible()
    assert "23.8% of cases" in page.inner_text("#summary")
    assert page.locator("h2").all_inner_texts() == ["What was found", "Charts", "Query", "Table"]
    assert page.locator("td:visible").all_inner_texts()[1:5] == ["102", "23.8%", "18.0%", "1.33"]
    page.get_by_text("Every column").click()
    assert page.locator("details td").all_inner_texts()[2:6] == ["102", "326", "216", "985"]


def test_markup_in_labels_names_and_the_query_shows_as_text(report):
    page = report(
        f"""SELECT '"><img src=x>' AS "<i>$query</i>", CONFIRM(item, item, per := b, min_count := 0)
        FROM (SELECT b, if(i = 0, '{SCRIPT}', 'e' || i) AS item FROM range(50) s(b), range(7) t(i)
              WHERE (b >> if(i = 1, 0, i)) % 2 = 0)
        GROUP BY 1 ORDER BY x -- </pre>"""
    )
    assert page.locator("script, img, i").count() == 0
    for place in ("#summary", "pre", "figure >> nth=1", "ol", "table >> nth=0", "details"):
        assert SCRIPT in page.locator(place).text_content()
    assert page.text_content("details th") == "<i>$query</i>"


def test_a_large_result_says_what_each_part_leaves_out(report):
    groceries = shared("data/groceries.csv")
    page = report(f"SELECT CONFIRM(item, item, per := basket_id) FROM '{groceries}'")
    assert page.locator("svg").count() == 3
    assert "19,272 pairs, among 169 values of item" in page.inner_text("#summary")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for note in ("The first 30 of", "600 of", "The first 10 of", "The first 1,000 of"):
        assert note in page.text_content("body")


@pytest.mark.parametrize("sql", ["SELECT 'a' AS rr", "SELECT 1.0 AS rr WHERE false"])
def test_a_result_with_no_ratios_gets_just_its_table(report, sql):
    assert report(sql).locator("h2").all_inner_texts() == ["Query", "Table"]
