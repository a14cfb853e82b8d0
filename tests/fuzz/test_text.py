"""Any text gives an expansion or a duckdb.Error, and never another exception."""

import random
import re
from contextlib import suppress

import duckdb
import pytest

from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.calls import defined_function, find_calls
from duckconfirm.syntax.request import SPREADING_FUNCTIONS, Request
from duckconfirm.syntax.statement import Statement
from tests.fuzz.cases import seeds
from tests.trust.events import ALL, CREATE_EVENTS, counts

QUERIES = [
    "SELECT g % 2 AS k, CONFIRM(a, item = 'a') FROM ev GROUP BY 1 HAVING n11 > 0 ORDER BY g % 2",
    "WITH c AS (FROM ev) SELECT CONFIRM([item, g], b, per := basket, measures := ['phi']) FROM c",
    "SELECT DISTINCT ON (g) g, CONFIRM(COLUMNS('^a'), b) FROM ev GROUP BY ALL ORDER BY rr LIMIT 3",
    "SELECT a.rr(b) FILTER (g = 1), rr(x := a, y := b) OVER w FROM ev WINDOW w AS (ORDER BY id)",
    "FROM range(2) o(k), LATERAL (SELECT DEPENDENCE(item, g) FROM ev WHERE g > k)",
    "CREATE MACRO m(k) AS TABLE SELECT CONFOUNDERS(a, b, [g]) FROM ev WHERE id > k",
    "SELECT CONFIRM(a, b) FROM ev UNION SELECT CONFIRM(b, a, level := $1) FROM ev; SELECT 1",
    "PIVOT ev ON g IN (0, 1) USING rr(a, b) GROUP BY item",
]
TOKEN = re.compile(r"'[^']*'|:=|[\w$]+|\S")
PIECES = sorted({token for query in QUERIES for token in TOKEN.findall(query)})
PIECES += [*"'\"`\\{}?$#*.:-²", "--", "/*", "*/", "$$", "E'", "()", "[]", "NULL", "\0", "🦆", "\n"]
# Text that means nothing between two tokens, or as one more condition.
INERT = ["\f", "--'\r", '--"\n', "/*'*/", "/* /**/ (*/", "/*+ ( */", "/*--*/", "--/*\n"]
STRINGS = ["'''('", r"'\'", r"E'\'('", r"e'\\'", "$$'$$", "$a$ $$( $a$", "'--'", "'{#'", "'a'\n'('"]


def mutated(rng):
    tokens = TOKEN.findall(rng.choice(QUERIES))
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.choice([0, 1, 1, 2, 3])] = rng.choices(PIECES, k=rng.choice([0, 1]))
    return " ".join(tokens)


def parses(con, text):
    with suppress(duckdb.Error):
        return bool(con.extract_statements(text))
    return False


@pytest.mark.parametrize("seed", seeds(5))
def test_finding_calls_in_any_text(seed):
    rng = random.Random(seed)
    for _ in range(500):
        noise = rng.choice(["", " "]).join(rng.choices(PIECES, k=rng.randint(0, 12)))
        text = rng.choice([noise, mutated(rng)])
        with suppress(duckdb.Error):
            statements = Statement.all_in(text, DUCKDB)
            assert not statements or "".join(s.sql for s in statements) == text
            for statement in statements:
                defined_function(statement)
                for call in find_calls(statement, {"rr", *SPREADING_FUNCTIONS}):
                    assert call.name in statement.typed(call.nodes).lower()
                    Request.of(call, statement)


@pytest.mark.parametrize("seed", seeds(5))
def test_expanding_mutated_queries(con, seed):
    """What DuckDB can parse before the expansion, it can parse after it."""
    rng = random.Random(seed)
    con.execute(CREATE_EVENTS)
    texts = (mutated(rng) for _ in range(400))
    expanded = 0
    for text in [text for text in texts if parses(con, text)][:30]:
        try:
            expansion = con.expand(text, [0.9] if "$1" in text and ";" not in text else None)
        except duckdb.Error:
            continue
        assert parses(con, expansion), text
        expanded += expansion != text
    assert expanded >= 3  # refusing every text would prove nothing


@pytest.mark.parametrize("query", [query for query in QUERIES if not query.startswith("PIVOT")])
def test_the_queries_expand_before_they_are_mutated(con, query):
    """All but PIVOT, which has no plain form."""
    expansion = con.execute(CREATE_EVENTS).expand(query.replace("$1", "0.9"))
    assert parses(con, expansion)
    assert expansion != query


@pytest.mark.parametrize("seed", seeds(20))
def test_comments_and_strings_hide_nothing(con, seed):
    rng = random.Random(seed)
    before, after = (f"{rng.choice(STRINGS)} IS NOT NULL" for _ in range(2))
    tokens = ["FROM", "ev", "WHERE", before, "AND", after]
    tokens = [f"WITH c AS (SELECT {before})", *TOKEN.findall("SELECT CONFIRM(a, b)"), *tokens]
    query = "".join(token + rng.choice(INERT) for token in tokens)
    assert counts(con.execute(CREATE_EVENTS).sql(query)) == [ALL], query
