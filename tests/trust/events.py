"""A small table, and its counts worked out in Python."""

CREATE_EVENTS = """
CREATE TABLE ev AS
SELECT i AS id, i % 3 AS g, i % 2 = 0 AS a, i % 4 = 0 OR i % 5 = 0 AS b,
       i // 4 AS basket, chr(97 + (i * i % 7)::INT) AS item
FROM range(40) AS t(i)
"""
COUNTS = "n11, n10, n01, n00"


def cells(keep=lambda i: True, x=lambda i: i % 2 == 0):
    """The table of x, by default `a`, against `b`, over the rows that are kept."""
    rows = [(x(i), i % 4 == 0 or i % 5 == 0) for i in range(40) if keep(i)]
    return tuple(rows.count((x, y)) for x in (True, False) for y in (True, False))


def risk_ratio(n11, n10, n01, n00):
    return (n11 / (n11 + n10)) / (n01 / (n01 + n00))


ALL = cells()
BY_G = [cells(lambda i, g=g: i % 3 == g) for g in range(3)]

_BASKETS = [{chr(97 + i * i % 7) for i in range(start, start + 4)} for start in range(0, 40, 4)]
PAIRS = sorted(
    (x, y, together)
    for x in "abce"
    for y in "abce"
    if x != y and (together := sum({x, y} <= basket for basket in _BASKETS))
)
PAIRS_QUERY = (
    "SELECT x, y, n11 FROM (SELECT CONFIRM(item, item, per := basket) FROM ev) ORDER BY x, y"
)


def counts(relation):
    return relation.select(*COUNTS.split(", ")).fetchall()
