"""One basket file, as people save it, gives the right result or the option that does."""

import pytest

import duckconfirm
from tests.support.data import shared

CLEAN = "basket,item\n1,thé\n1,milk\n2,thé\n2,milk\n3,thé\n4,rice\n"
EXPECTED = [("milk", "thé", 2, 0, 1, 1), ("thé", "milk", 2, 1, 0, 1)]


def pairs(con, table):
    query = f"SELECT CONFIRM(item, item, per := basket) FROM {table} ORDER BY x, y"
    return con.sql(query).fetchall()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sales.csv"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("3,", ",\n\n3,").encode(),
        CLEAN.replace("basket,item", "Basket,ITEM").encode(),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_read_as_it_is(counter, file, content):
    file.write_bytes(content)
    assert [row[:6] for row in pairs(counter, f"'{file}'")] == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause", "advice"),
    [
        (f"Sales,\n,\n{CLEAN}".encode(), "read as 'Sales', 'column1'", "skip = 2"),
        (f"sep=;\n{CLEAN.replace(',', ';')}".encode(), "read as 'sep='", "skip = 1"),
        (CLEAN.encode("utf-16"), "UTF-", "encoding = 'utf-16'"),
        (CLEAN.encode("cp1252"), "not UTF-8", "encoding = 'latin-1'"),
        (CLEAN.replace("\n", "\r\n", 3).encode(), "line ends", "strict_mode = false"),
    ],
    ids=["title", "sep line", "utf-16", "cp1252", "mixed line ends"],
)
@pytest.mark.parametrize("table", ["'{}'", "read_csv('{}')"])
def test_the_advice_mends_it(con, file, table, content, cause, advice):
    file.write_bytes(content)
    with pytest.raises(duckconfirm.Error) as refusal:
        pairs(con, table.format(file))
    assert cause in str(refusal.value)
    assert advice in str(refusal.value)
    mended = pairs(con, f"read_csv('{file}', {advice})")
    assert [row[:6] for row in mended] == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{CLEAN}6 rows\n", "lines do not all have the same number of fields"),
        (CLEAN.split("\n", 1)[1], "read as 'column0'"),
    ],
    ids=["footer", "no header"],
)
def test_no_option_is_advised_that_could_lose_rows(con, file, content, cause):
    file.write_bytes(content.encode())
    with pytest.raises(duckconfirm.Error, match=f"{cause}.*docs/files.md"):
        pairs(con, f"'{file}'")


def test_a_misspelt_column_is_not_blamed_on_the_file(con, file):
    file.write_bytes(CLEAN.encode())
    with pytest.raises(duckconfirm.Error, match=r"'basket', 'item'\. Did you mean item\?$"):
        con.sql("SELECT rr(itme = 'milk', basket > 1) FROM read_csv(?)", params=[str(file)])


@pytest.mark.parametrize("label", ["Thé", "thé ", "the\u0301", "thé\u00a0"])
def test_lookalike_labels_stay_apart_and_are_flagged(counter, file, label):
    file.write_bytes(f"{CLEAN}4,{label}\n4,milk\n".encode())
    flagged = {row[:2]: "lookalike_label" in row[-2] for row in pairs(counter, f"'{file}'")}
    assert flagged[label, "rice"]
    assert flagged["milk", "thé"]
    assert not flagged["milk", "rice"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("empty-rows", None),
        ("header-case", None),
        ("semicolon-bom-crlf", None),
        ("padded-title", "skip = 2"),
        ("sep-line", "skip = 1"),
        ("utf-16", "encoding = 'utf-16'"),
        ("windows-1252", "encoding = 'latin-1'"),
    ],
)
def test_reference_files(con, name, options):
    table = f"'{shared(f'files/{name}.csv')}'"
    if options:
        with pytest.raises(duckconfirm.Error, match=options):
            pairs(con, table)
        table = f"read_csv({table}, {options})"
    assert pairs(con, table) == pairs(con, f"'{shared('files/clean.csv')}'")


@pytest.mark.parametrize("name", ["label-case", "label-decomposed", "label-space"])
def test_reference_files_with_lookalikes(con, name):
    assert any(
        "lookalike_label" in row[-2] for row in pairs(con, f"'{shared(f'files/{name}.csv')}'")
    )
