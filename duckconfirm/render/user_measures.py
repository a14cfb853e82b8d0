"""A user's formula or function as a record like any other."""

import inspect
import re
from collections.abc import Callable
from itertools import count
from typing import Any

import duckdb
from sqlglot import exp
from sqlglot.errors import SqlglotError

from duckconfirm.errors import Error, suggest
from duckconfirm.measures import table
from duckconfirm.measures.catalogue import Catalogue
from duckconfirm.measures.record import CELLS, Measure, Scope
from duckconfirm.render.formula import NAN, PRIMITIVES, parse

_TABLE_NAMES = (*CELLS, *(term.name for term in table.TERMS), "z", "alpha")
# A column of a result, or one that counting hands to the formulas.
_RESERVED = re.compile(
    r"confirm|confirm_pairs|confounders|dependence|candidate|value|item|units|lookalike|family_size"
    r"|y_is_indicator|is_known|candidate_count|level|score|context_flags"
    r"|(adjusted|activity|clustered)_(rr_.*|q_value|e_value|expected_count|ic|ic_lower)|[xy](_column|_id|_var)?|key\d+|duckconfirm_.*"
    r"|rules|(order|rate)_ratio.*|(n11|x1|n01|x0)_(n11|x1|n01|x0)|n[01]{3}"
)
_serial = count(1)


def user_measure(
    name: str, definition: str | Callable[..., Any], description: str, catalogue: Catalogue
) -> Measure:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise Error(f"{name!r} cannot name a measure. Use letters, digits and underscores.")
    name = name.lower()
    if name in catalogue.definitions or name in _TABLE_NAMES or _RESERVED.fullmatch(name):
        raise name_taken(name)
    if duckdb.tokenize(name)[0][1] == duckdb.token_type.keyword:
        raise Error(f"{name} is a SQL keyword, so it cannot name a measure. Try my_{name}.")
    facts: dict[str, Any] = {
        "question": description or "A measure added with add_measure.",
        "range": "[-inf, inf]",
        "source": "add_measure",
    }
    if isinstance(definition, str):
        formula = _checked_formula(name, definition, catalogue)
        # NaN would sort above every real value.
        safe = f"nullif(CAST(({formula}) AS DOUBLE), {NAN})"
        return Measure(name, formula=safe, **facts)
    _check_function(name, definition)
    # The serial number keeps two connections' functions of one name apart in a shared database.
    return Measure(name, formula=f"Python function {next(_serial)}", function=definition, **facts)


def name_taken(name: str) -> Error:
    return Error(f"The name {name} is already taken. Choose another, such as my_{name}.")


def _checked_formula(name: str, formula: str, catalogue: Catalogue) -> str:
    try:
        tree = parse(formula)
    except SqlglotError, RecursionError:
        tree = None
    forbidden = (exp.Query, exp.AggFunc, exp.Window, exp.Placeholder, exp.Star, exp.Alias)
    if not isinstance(tree, exp.Condition) or tree.find(*forbidden) or "\0" in formula:
        raise Error(
            f"The formula of {name}, {formula!r}, is not one SQL expression over the counts. "
            "Write it like 'n11 / (n11 + n10 + 1)'."
        )
    pair_measures = (key for key, m in catalogue.functions.items() if m.scope is Scope.PAIR)
    known = {*_TABLE_NAMES, *pair_measures}
    for column in tree.find_all(exp.Column):
        if column.table or column.name.lower() not in known:
            raise Error(
                f"The formula of {name} reads {column.sql()}, which is unknown."
                f"{suggest(column.name, known)} It may use {', '.join(_TABLE_NAMES)} "
                "and other measures by name."
            )
    for call in tree.find_all(exp.Anonymous):
        if (called := call.name.lower()) in known:
            raise Error(
                f"The formula of {name} calls {call.sql('duckdb')}. "
                f"Write {called} alone: it is computed from the same counts."
            )
        if called in PRIMITIVES:
            raise Error(f"DuckDB cannot compute the formula of {name}: it has no {called}().")
    return _guarded(tree).sql("duckdb", comments=False)


def _guarded(tree: exp.Expr) -> exp.Expr:
    """With roots and logarithms that DuckDB computes whatever ieee_floating_point_ops says."""
    root = exp.paren(tree)
    for node in reversed(list(root.find_all(exp.Sqrt, exp.Log))):  # the innermost first
        of = (node.expression or node.this).sql("duckdb")
        if isinstance(node, exp.Sqrt):
            guarded = f"sqrt(CASE WHEN ({of}) >= 0 THEN {of} END)"
        else:
            # The engine's own logarithm is exact at powers of its base, so it does the work.
            guarded = f"CASE WHEN ({of}) > 0 THEN {node.sql('duckdb')} ELSE ln({of}) END"
        node.replace(parse(guarded).copy())
    return root


def _check_function(name: str, function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function).bind(*CELLS)
    except TypeError:
        raise Error(
            f"The measure {name} must be a SQL formula, or a function of four arrays: "
            "n11, n10, n01 and n00."
        ) from None
    except ValueError:
        pass  # compiled functions need not have a signature
