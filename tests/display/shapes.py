"""Small results with made-up numbers, in the columns of each kind of query."""

import pyarrow as pa

_TABLE = {"n11": [20, 30], "n10": [30, 270], "n01": [10, 20], "n00": [940, 680]}
_RATIO = {"rr": [38.0, 3.5], "rr_lower": [19.0, 2.0], "rr_upper": [76.0, 6.0]}

RULES = pa.table(
    {"x": ["beer AND wine", "beer"], "x_events": [["beer", "wine"], ["beer"]], "size": [2, 1]}
    | {"y": ["liquor", "liquor"], **_TABLE, **_RATIO, "flags": ["", ""], "rr_safe": [9.0, 1.4]}
    | {"gain": [7.5, 3.5], "gain_p": [1e-9, 1e-5]}
)
IN_ORDER = pa.table(
    {"x": ["ad", "visit"], "y": ["buy", "buy"], **_TABLE, **_RATIO}
    | {"flags": ["", "either_order"], "rr_safe": [9.0, 1.4], "order_ratio": [1.6, 1.0]}
    | {"order_ratio_lower": [1.2, 0.8], "order_ratio_upper": [2.1, 1.3]}
)
EXPLAINED = pa.table(
    {"x": ["a", "b", "c"], "y": ["rash", "rash", "cough"], "n11": [30, 60, 40]}
    | {"candidate": ["drug", None, None], "value": ["b", None, None], "rr": [3.0, 5.0, 4.0]}
    | {"rr_adj": [1.0, 4.9, 4.0], "rr_adj_lower": [0.7, 3.5, 3.0], "rr_adj_upper": [1.4, 7.0, 6.0]}
    | {"explained": [1.0, 0.01, 0.0], "verdict": ["may_explain", "remains", "remains"]}
)
