"""Could a third event c account for the whole association of x and y?

Hajek's tests hold only when x and c both raise y, so x and c are first oriented to do so.
Terms that start with `o` describe the oriented events.
"""

from functools import partial

from duckconfirm.measures.record import CELLS, HAJEK, OURS, Family, Measure, Scope, Term


def _oriented(name: str, formula: str, events: str) -> Term:
    return Term(name, formula, meaning=f"the count with {events}, after orientation")


_TERMS = (
    *(Term(cell, f"{cell}1 + {cell}0") for cell in CELLS),
    Term("c1", "n111 + n101 + n011 + n001"),
    Term("c0", "n110 + n100 + n010 + n000"),
    Term("xc", "n111 + n101"),
    Term("yc", "n111 + n011"),
    Term("det_xc", "exact_difference(xc * c0, (x1 - xc) * c1)"),
    Term("det_cy", "exact_difference(yc * c0, (y1 - yc) * c1)"),
    Term("keeps_c", "det_cy > 0 OR (det_cy = 0 AND sign(det) * det_xc <= 0)"),
    Term("ox_in_c", "CASE WHEN det > 0 THEN xc ELSE c1 - xc END"),
    _oriented("ox1", "CASE WHEN det > 0 THEN x1 ELSE x0 END", "x"),
    _oriented("oxy", "CASE WHEN det > 0 THEN n11 ELSE n01 END", "x and y"),
    _oriented("oc1", "CASE WHEN keeps_c THEN c1 ELSE c0 END", "c"),
    _oriented("oxc", "CASE WHEN keeps_c THEN ox_in_c ELSE ox1 - ox_in_c END", "x and c"),
    _oriented("oyc", "CASE WHEN keeps_c THEN yc ELSE y1 - yc END", "y and c"),
    Term("boost_det", "exact_difference(oxc * y1, oxy * oc1)"),
    Term(
        "gastwirth_scale",
        "abs(det) * abs(det_cy) * (oc1 - oxc)",
        meaning="a common denominator of L and K",
    ),
    Term(
        "gastwirth_l",
        "CASE WHEN keeps_c THEN 1 ELSE -1 END * sign(det) * det_xc * (y1 - oxy) * abs(det_cy)",
        meaning="L = (U - 1) / (R - 1), times a common denominator",
    ),
    Term(
        "gastwirth_k",
        "gastwirth_scale + abs(det) * (y1 - oyc) * oc1 * (n - ox1)",
        meaning="K = 1 + 1 / ((V - 1) P(c|not x)), times the same",
    ),
)

_NOTHING_TO_TEST = "det = 0 OR c1 * c0 = 0"
_test = partial(Measure, scope=Scope.TRIPLE, undefined=_NOTHING_TO_TEST)
_condition = partial(_test, type="BOOLEAN")
_gastwirth = partial(
    _test, undefined=f"{_NOTHING_TO_TEST} OR gastwirth_scale * (y1 - oxy) * (y1 - oyc) = 0"
)

CONFOUNDING = Family(
    "Confounding by a third event",
    "Each takes (x, y, c) and tests the claim that c accounts for the whole association. "
    "Failing says that c cannot explain it alone. Passing proves nothing: a mediator passes too. "
    "These compare point estimates, so in a small sample trust the verdict of CONFOUNDERS instead. "
    "R is rr(x, y), U is rr(x, c) and V is rr(c, y), after x and c are oriented to raise y. "
    "A third digit in a count stands for c. All are NULL if `det` is 0 or c is constant.",
    (
        _test(
            "confounder_boost",
            "Does x go with c at least as closely as with y, as it must if c explains it all?",
            "boost_det / (oc1 * y1)",
            "[-1, 1]",
            HAJEK,
            note="P(x|c) - P(x|y). Full confounding needs 0 or more.",
        ),
        _test(
            "confounder_boost_rel",
            "How many times likelier is x given c than given y?",
            "oxc * y1 / (oxy * oc1)",
            "[0, inf)",
            HAJEK,
            note="Full confounding needs 1 or more.",
        ),
        _test(
            "confounder_boost_bayes",
            "By how much does lift(x, c) exceed lift(x, y)?",
            "confounder_boost * n / ox1",
            "(-inf, inf)",
            HAJEK,
            note="Full confounding needs 0 or more.",
        ),
        _test(
            "confounder_boost_kemeny",
            "What is confounder_boost_rel on a scale from -1 to 1?",
            "boost_det / (oxc * y1 + oxy * oc1)",
            "[-1, 1)",
            HAJEK,
        ),
        _condition(
            "cornfield_exposure_ok",
            "Does c go with x strongly enough to explain the association?",
            "boost_det >= 0",
            "true or false",
            HAJEK,
            note="U >= R.",
        ),
        _condition(
            "cornfield_outcome_ok",
            "Does c go with y strongly enough to explain the association?",
            "exact_difference(oyc * (n - oc1) * (y1 - oxy) * ox1, "
            "oxy * (n - ox1) * (y1 - oyc) * oc1) >= 0",
            "true or false",
            HAJEK,
            note="V >= R.",
        ),
        _condition(
            "fisher_ok",
            "Is x at least as good a sign of c as it is of y?",
            "exact_difference(oxc * (n - oc1) * (ox1 - oxy) * y1, "
            "oxy * y0 * (ox1 - oxc) * oc1) >= 0",
            "true or false",
            HAJEK,
            note="lr_pos(x, c) >= lr_pos(x, y).",
        ),
        _condition(
            "confounder_possible",
            "Could c account for the whole association?",
            "cornfield_exposure_ok AND cornfield_outcome_ok",
            "true or false",
            HAJEK,
            note="min(U, V) >= R.",
        ),
        _gastwirth(
            "gastwirth_gap",
            "How far is c from Gastwirth's equation for full confounding?",
            "(gastwirth_l - gastwirth_k) / gastwirth_scale",
            "(-inf, inf)",
            HAJEK,
            note="L - K. Full confounding gives 0. NULL if V is 1, or R, U or V is infinite.",
        ),
        _gastwirth(
            "gastwirth_kemeny",
            "What is gastwirth_gap on a scale from -1 to 1?",
            "(greatest(gastwirth_l, 0) - gastwirth_k) / (greatest(gastwirth_l, 0) + gastwirth_k)",
            "[-1, 1)",
            HAJEK,
        ),
        _test(
            "confounder_implied_rr",
            "What would rr be if c were the only link between x and y?",
            "x0 * (xc * yc * c0 + (x1 - xc) * (y1 - yc) * c1) "
            "/ (x1 * ((c1 - xc) * yc * c0 + (x0 - c1 + xc) * (y1 - yc) * c1))",
            "[0, inf]",
            OURS,
            note="Not oriented. It equals rr under full confounding.",
        ),
        _test(
            "confounder_boost_raw",
            "What is the boost as Hajek prints it, without orientation?",
            "exact_difference(xc * y1, n11 * c1) / (c1 * y1)",
            "[-1, 1]",
            HAJEK,
            note="Unsafe as a test: it can be negative for a real confounder. "
            "Use confounder_boost.",
        ),
    ),
    _TERMS,
)
