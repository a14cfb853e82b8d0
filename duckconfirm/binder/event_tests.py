"""Finds conditions that only test one column for some of its values, such as `event IN (...)`.

Such a condition and one of those values would go together by definition, so they make no pair.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlglot import exp

from duckconfirm.planner.columns import TESTED_VALUE
from duckconfirm.sqlgen.template import Verbatim, verbatim
from duckconfirm.syntax.expressions import Identity, parsed, sides_of_equality, unwrapped
from duckconfirm.syntax.mentions import Mentions
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span

_TESTS = (
    *(exp.EQ, exp.NullSafeEQ, exp.In),
    *(exp.Like, exp.ILike, exp.SimilarTo, exp.Glob, exp.RegexpLike, exp.RegexpFullMatch),
    *(exp.StartsWith, exp.EndsWith, exp.Contains, exp.ArrayContains, exp.ArrayOverlaps),
)


class Test(NamedTuple):
    subject: Identity  # the column or expression that is tested
    predicate: Verbatim  # the condition, with TESTED_VALUE in the subject's place


def tests_in(
    span: Span, tree: exp.Expr | None, statement: Statement, tables: Collection[str | None]
) -> list[Test]:
    if tree is None or not _is_test(tree):
        return []
    subjects = [Identity.of(side, tables) for side in sides_of_equality(unwrapped(span))]
    subjects += map(Identity.of_column, {column.name for column in tree.find_all(exp.Column)})
    found = []
    for subject in {subject.tokens: subject for subject in subjects}.values():
        mentions = [mention for mention, _ in Mentions(statement, tables, [subject]).within(span)]
        rest = parsed(statement.text(span, [(mention, "NULL") for mention in mentions]), statement)
        if mentions and rest is not None and not rest.find(exp.Column, exp.Query):
            text = statement.text(span, [(mention, TESTED_VALUE) for mention in mentions])
            found.append(Test(Identity.of(mentions[0], tables), verbatim(f"({text})")))
    return found


def _is_test(tree: exp.Expr) -> bool:
    tree = tree.unnest()
    if isinstance(tree, exp.Or):
        return _is_test(tree.left) and _is_test(tree.right)
    return isinstance(tree, _TESTS) and not tree.args.get("negate")


def is_negated(tree: exp.Expr | None) -> bool:
    """`IS NOT NULL` does not count: it asks for something that a row has, not that it lacks."""
    if tree is None:
        return False
    tree = tree.unnest()
    if isinstance(tree, exp.Not):
        inner = tree.this.unnest()
        return not (isinstance(inner, exp.Is) and isinstance(inner.expression, exp.Null))
    is_negative = bool(tree.args.get("negate")) and not isinstance(tree, exp.Is)
    return is_negative or isinstance(tree, exp.NEQ | exp.NullSafeNEQ)
