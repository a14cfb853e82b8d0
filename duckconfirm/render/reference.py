"""One measure as Markdown, for the reference page and the command line."""

from sqlglot import exp

from duckconfirm.measures import table
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import CELLS, Measure, Scope, Term
from duckconfirm.measures.variants import FOLLOW_THE_ADJUSTMENT
from duckconfirm.render.edge_cases import fixed_values
from duckconfirm.render.formula import parse
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import Function
from duckconfirm.sqlgen.dialects import DUCKDB

_OF_CONFOUNDERS = ("explained", "verdict")
_AS_A_COLUMN = {
    Scope.FAMILY: "`CONFIRM(x, y, measures := ['{}'])`",
    Scope.STRATA: "`CONFIRM(x, y, adjust := [strata], measures := ['{}'])`",
    Scope.VARIABLES: "the column `{}` of `DEPENDENCE(x, y)`",
}


def entry(measure: Measure, *, with_notation: bool = True) -> str:
    """All that a reader needs of one measure. The page gives the common rules only once."""
    facts = {
        "Call": _calls(measure),
        "Also named": ", ".join(f"`{alias}`" for alias in measure.aliases),
        "Formula": _formula(measure, with_notation),
        "Range": measure.range if measure.type == "DOUBLE" else "",
        "Result": measure.range if measure.type != "DOUBLE" else "",
        "Neutral value": "" if measure.neutral is None else f"{measure.neutral:g}",
        "Edge cases": _edge_cases(measure, with_notation),
        "Under adjustment": "follows the adjusted table" * (measure.name in FOLLOW_THE_ADJUSTMENT),
        "Note": measure.note,
        "Source": measure.source,
    }
    lines = (f"- **{label}:** {fact}\n" for label, fact in facts.items() if fact)
    return f"### {measure.name}\n\n{measure.question}\n\n{''.join(lines)}"


def readable(formula: str) -> str:
    """The formula without the devices that keep its arithmetic accurate.

    >>> readable("accurate_ln(n / x1, x0) / exact_difference(n11 * n00, n10 * n01)")
    'ln(n / x1) / (n11 * n00 - n10 * n01)'
    """
    tree = parse(formula).transform(_plainly).unnest()
    return tree.sql(normalize_functions="lower").replace("infinity()", "inf")


def _plainly(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Anonymous) and node.name == "accurate_ln":
        return exp.Ln(this=node.expressions[0])
    if isinstance(node, exp.Anonymous) and node.name == "exact_difference":
        return exp.paren(exp.Sub(this=node.expressions[0], expression=node.expressions[1]))
    return node


def _calls(measure: Measure) -> str:
    if measure.name in _OF_CONFOUNDERS:
        return f"the column `{measure.name}` of `CONFOUNDERS(x, y, [candidates])`"
    if measure.name == "rr_safe":
        return "the column `rr_safe` of `CONFIRM(x, y)`"
    if measure.scope in _AS_A_COLUMN:
        return _AS_A_COLUMN[measure.scope].format(measure.column or measure.name)
    signatures = Function(measure.name, measure, Formulas(BUILT_IN, DUCKDB)).signatures
    return ", ".join(f"`{measure.name}({', '.join(names)})`" for names in signatures)


def _formula(measure: Measure, with_notation: bool) -> str:
    if measure.function is not None:
        return measure.formula
    if measure.type == "STRING":
        return ""  # the note says how to read the text
    terms: dict[str, Term] = {}
    _collect_terms(measure.formula, terms)
    explained = [
        f"\n  - {_explanation(term)}"
        for term in terms.values()
        if with_notation or term not in table.TERMS
    ]
    return f"`{readable(measure.formula)}`{', where' * bool(explained)}{''.join(explained)}"


def _collect_terms(formula: str, found: dict[str, Term]) -> None:
    for column in parse(readable(formula)).find_all(exp.Column, bfs=False):
        term = BUILT_IN.definitions.get(column.name)
        # A cell is a term only to the three-event measures, and needs no explaining.
        if isinstance(term, Term) and term.name not in (*found, *CELLS):
            found[term.name] = term
            if not term.meaning:
                _collect_terms(term.formula, found)


def _explanation(term: Term) -> str:
    if term.meaning:
        return f"`{term.name}` is {term.meaning}"
    formula = readable(term.formula)
    return f"`{term.name} = {f'sum({formula})' if term.summed else formula}`"


def _edge_cases(measure: Measure, with_notation: bool) -> str:
    causes: dict[str, list[str]] = {}
    for empty, value in fixed_values(measure).items():
        causes.setdefault(value, []).append(f"`{empty}`")
    cases = [f"{value} if {' or '.join(empty)} is 0" for value, empty in causes.items()]
    if measure.neutral is not None:
        otherwise = [f"otherwise {', '.join(cases)}"] if cases else []
        cases = [f"{measure.neutral:g} if x or y is constant", *otherwise]
    if measure.requires:
        cases.append(f"an error unless given {measure.requires[1]}")
    if measure.undefined == "n = 0" and with_notation:
        cases.append("NULL if nothing was counted")
    return "; ".join(cases)
