"""One formula as an engine's SQL, with every division and logarithm made safe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256

import sqlglot
from sqlglot import exp

from duckconfirm.measures.record import Measure, Term
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.symbols import double

INFINITY = "CAST('Infinity' AS DOUBLE)"
NAN = "CAST('NaN' AS DOUBLE)"
_HOLE = "\0"  # surrounds each name in generated SQL; no SQL text holds one
_MARGINS = frozenset({"x1", "x0", "y1", "y0", "n"})


def hole(name: str) -> str:
    """The place of a name in a template."""
    return f"{_HOLE}{name}{_HOLE}"


@dataclass(frozen=True)
class Template:
    """SQL with holes for the names that it reads."""

    text: str

    @cached_property
    def names(self) -> list[str]:
        return self.text.split(_HOLE)[1::2]

    def fill(self, values: Mapping[str, str]) -> str:
        """Write each name as its given SQL, or else as a column."""
        return "".join(
            values.get(piece, piece) if position % 2 else piece
            for position, piece in enumerate(self.text.split(_HOLE))
        )


@lru_cache(maxsize=4096)
def parse(formula: str) -> exp.Expr:
    """The formula's tree. It is shared, so callers must not change it."""
    return sqlglot.parse_one(formula, read="duckdb")


def python_name(measure: Measure) -> str:
    """The name under which an engine knows a measure's Python function."""
    identity = sha256(f"{measure.name} {measure.formula}".encode()).hexdigest()[:8]
    return f"duckconfirm_python_{measure.name}_{identity}"


@lru_cache(maxsize=4096)
def compile_definition(definition: Measure | Term, dialect: Dialect) -> Template:
    """A term's SQL, or a measure's with its rules for degenerate tables."""
    if isinstance(definition, Term):
        return Template(_Writer(dialect, infinite=False).write(definition.formula))
    return Template(_measure(definition, dialect))


def compile_condition(condition: str, dialect: Dialect) -> Template:
    return Template(_Writer(dialect).write(condition))


def _measure(measure: Measure, dialect: Dialect) -> str:
    # The cases before the formula settle which denominators cannot be zero.
    positive = _MARGINS if measure.neutral is not None else frozenset()
    if measure.undefined == "n = 0":
        positive |= {"n"}
    writer = _Writer(dialect, positive, is_dependent=measure.neutral is not None)
    if measure.function is not None:
        value = f"{python_name(measure)}({', '.join(map(writer.write, measure.inputs))})"
    else:
        value = writer.write(measure.formula)
    cases = []
    if measure.undefined:
        cases.append(f"WHEN {writer.write(measure.undefined)} THEN NULL")
    if measure.neutral is not None:
        neutral = INFINITY if measure.neutral == float("inf") else double(measure.neutral)
        cases.append(f"WHEN {writer.write('det = 0')} THEN {neutral}")
    return f"CASE {' '.join(cases)} ELSE {value} END" if cases else value


@dataclass(frozen=True)
class _Writer:
    dialect: Dialect
    positive: frozenset[str] = frozenset()
    is_dependent: bool = False  # det is not 0, and then no formula meets 0/0
    infinite: bool = True  # whether x / 0 is an infinity, or NULL

    def write(self, formula: str) -> str:
        return self.sql(parse(formula))

    def sql(self, tree: exp.Expr) -> str:
        rewritten = tree.transform(lambda node: _verbatim(self._special(node)) or node)
        return sqlglot.Dialect.get_or_raise(self.dialect.name).generate(rewritten, copy=False)

    def _special(self, node: exp.Expr) -> str | None:
        """Our own SQL for a node, or None to leave it to sqlglot."""
        match node:
            case exp.Column():
                return hole(node.name.lower())
            case exp.Literal() if node.is_number and not node.is_int:
                return double(float(node.name))
            case exp.Div():
                return self._divide(node.left, node.right)
            case exp.Ordered():  # sqlglot leaves out the defaults, which a connection can change
                direction = "DESC" if node.args.get("desc") else "ASC"
                return f"{self.sql(node.this)} {direction} NULLS LAST"
            case exp.Ln() if not self._is_positive(node.this):
                of = self.sql(node.this)
                return f"CASE WHEN {of} > 0 THEN ln({of}) WHEN {of} = 0 THEN -{INFINITY} END"
            case exp.Anonymous() if node.name.lower() in PRIMITIVES:
                return PRIMITIVES[node.name.lower()](self, *node.expressions)
        return None

    def _divide(self, numerator: exp.Expr, denominator: exp.Expr) -> str:
        top, bottom = self.sql(numerator), self.sql(denominator)
        if denominator.is_int:  # or `SET integer_division` would make 4 / 3 into 1
            bottom = double(float(denominator.to_py()))
        if self._is_positive(denominator):
            return f"{top} / {bottom}"
        if not self.infinite:
            return f"{top} / nullif({bottom}, 0)"
        sign = f"sign({top})" if self.is_dependent else f"nullif(sign({top}), 0)"
        infinity = INFINITY if self._is_positive(numerator) else f"{sign} * {INFINITY}"
        return f"CASE WHEN {bottom} = 0 THEN {infinity} ELSE {top} / {bottom} END"

    def _is_positive(self, node: exp.Expr) -> bool:
        match node:
            case exp.Column():
                return node.name in self.positive or node.name == "z"
            case exp.Literal():
                return node.is_number and float(node.name) > 0
            case exp.Paren() | exp.Sqrt():
                return self._is_positive(node.this)
            case exp.Mul() | exp.Add():
                return self._is_positive(node.left) and self._is_positive(node.right)
            case exp.Ln():
                return node.this.is_number and float(node.this.name) > 1
        return False

    def accurate_ln(self, ratio: exp.Expr, difference: exp.Expr) -> str:
        """ln(top / bottom), accurate near 1 given top - bottom. SQL has no log1p."""
        total = f"({ratio.this} + {ratio.expression})"
        return self.write(
            f"CASE WHEN 3 * abs({difference}) < {total} "
            f"THEN 2 * atanh(({difference}) / {total}) ELSE ln({ratio}) END"
        )

    def exact_difference(self, left: exp.Expr, right: exp.Expr) -> str:
        """The difference of two products of counts, rounded once.

        Past 38 digits, which takes four factors in the billions, a difference within
        rounding counts as a tie.
        """
        a, b = self.sql(left), self.sql(right)
        wide = f"CAST({self._wide(left)} - {self._wide(right)} AS DOUBLE)"
        if len(_factors(left)) == 2:
            return wide
        return (
            f"CASE WHEN {a} + {b} < 1e37 THEN {wide} "
            f"WHEN abs({a} - {b}) <= 1e-15 * {a} THEN 0 ELSE {a} - {b} END"
        )

    def _wide(self, product: exp.Expr) -> str:
        return " * ".join(
            f"CAST({self.sql(factor)} AS {self.dialect.wide_integer})"
            for factor in _factors(product)
        )

    def product_over(self, items: exp.Expr, body: exp.Expr) -> str:
        """NULL where one factor overflows and another underflows."""
        return f"nullif({self.fold(items, body, '{} * {}', '1e0')}, {NAN})"

    def fold(self, items: exp.Expr, body: exp.Expr, combine: str, start: str) -> str:
        """Combine the body's value for each `item` of a list."""
        each = self.sql(body).replace(hole("item"), "duckconfirm_item")
        values = self.dialect.transform.format(self.sql(items), "duckconfirm_item", each)
        so_far, value = "duckconfirm_so_far", "duckconfirm_value"
        return self.dialect.fold.format(values, so_far, value, combine.format(so_far, value), start)


def _verbatim(sql: str | None) -> exp.Expr | None:
    return None if sql is None else exp.Var(this=sql)


def _factors(product: exp.Expr) -> list[exp.Expr]:
    return list(product.flatten(unnest=False)) if isinstance(product, exp.Mul) else [product]


# What formulas may call beyond ordinary SQL.
PRIMITIVES: dict[str, Callable[..., str]] = {
    "infinity": lambda w: INFINITY,
    "accurate_ln": _Writer.accurate_ln,
    "exact_difference": _Writer.exact_difference,
    "sum_over": lambda w, items, body: w.fold(items, body, "{} + {}", "0e0"),
    "product_over": _Writer.product_over,
    "max_over": lambda w, items, body: w.fold(items, body, "greatest({}, {})", f"-{INFINITY}"),
    "one_to": lambda w, count: w.dialect.sequence.format(1, w.sql(count)),
    "size_of": lambda w, items: w.dialect.length.format(w.sql(items)),
    "positions": lambda w, items: w.dialect.sequence.format(
        1, w.dialect.length.format(w.sql(items))
    ),
    "item_at": lambda w, items, at: w.dialect.element.format(
        w.sql(items), f"CAST({w.sql(at)} AS INT)"
    ),
}
