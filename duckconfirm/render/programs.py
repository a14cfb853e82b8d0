"""Formulas as programs for the kernel."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from math import inf, nan

from sqlglot import exp

from duckconfirm.measures.record import CELLS, Measure, Term
from duckconfirm.program import Instruction, Op, Program
from duckconfirm.render.formula import compile_definition, parse
from duckconfirm.render.formulas import Formulas

_OF_ONE = {exp.Abs: Op.ABS, exp.Sign: Op.SIGN, exp.Sqrt: Op.SQRT, exp.Exp: Op.EXP, exp.Ln: Op.LN}
_OF_SEVERAL = {
    exp.Add: Op.ADD,
    exp.Sub: Op.SUBTRACT,
    exp.Mul: Op.MULTIPLY,
    exp.Div: Op.DIVIDE,
    exp.Pow: Op.POWER,
    exp.Greatest: Op.GREATEST,
    exp.Least: Op.LEAST,
    exp.Coalesce: Op.COALESCE,
    exp.EQ: Op.EQUAL,
    exp.GT: Op.GREATER,
    exp.GTE: Op.AT_LEAST,
    exp.And: Op.LEAST,
    exp.Or: Op.GREATEST,
}
_MIRRORED = {exp.LT: Op.GREATER, exp.LTE: Op.AT_LEAST}


class _Unsupported(Exception):
    pass


def sums_program(formulas: Formulas, sums: Sequence[str]) -> Program:
    """From one stratum's cells at a time to the pair's cells and these sums."""
    writer = _Writer(formulas, CELLS)
    outputs = {cell: writer.total(writer.named(cell)) for cell in CELLS}
    passes: list[tuple[Instruction, ...]] = []
    pending = [name for name in formulas.depths(sums) if formulas.is_summed(name)]
    while pending or not passes:
        ready = [name for name in pending if len(set(formulas.depths([name])) & {*pending}) == 1]
        totals = {name: writer.total(writer.named(name)) for name in ready}
        passes.append(writer.end_pass(totals))
        outputs |= {name: totals[name] for name in ready if name in sums}
        pending = [name for name in pending if name not in ready]
    return Program(CELLS, tuple(writer.start), tuple(passes), outputs)


def score_program(formulas: Formulas, score: Term, given: Sequence[str]) -> Program | None:
    """What SQL would give, within rounding. NaN stands for NULL, and for too close to call.

    Its first pass prepares what depends only on `family_size`. None if the score needs more
    than arithmetic.
    """
    return _score_program(formulas, score, tuple(given))


@lru_cache(maxsize=64)
def _score_program(formulas: Formulas, score: Term, given: tuple[str, ...]) -> Program | None:
    names = compile_definition(score, formulas.dialect).names
    read = {*names, *(r for n in formulas.depths(names, given) for r in formulas.template(n).names)}
    inputs = ("family_size", *(column for column in given if column in read))
    writer = _Writer(formulas, inputs, is_exact=True)
    preparation = writer.end_pass({"safe_z": writer.named("safe_z")})
    try:
        result = writer.value_of(score)
    except _Unsupported:
        return None
    for is_sure in writer.must_hold:
        result = writer.emit(Op.IF, is_sure, result, writer.constant(nan))
    passes = (preparation, writer.end_pass({}))
    return Program(inputs, tuple(writer.start), passes, {"score": result})


class _Writer:
    """Its methods return the register that holds their result."""

    def __init__(
        self, formulas: Formulas, inputs: Sequence[str], *, is_exact: bool = False
    ) -> None:
        self._formulas, self._is_exact = formulas, is_exact
        self._is_in_term: list[bool] = []  # for each definition that is being written
        self.start = [0.0] * len(inputs)
        self.must_hold: dict[int, None] = {}  # where one is zero, SQL may give something else
        self._code: list[Instruction] = []
        self._lasting: dict[object, int] = {name: at for at, name in enumerate(inputs)}
        self._in_pass: dict[object, int] = {}

    def end_pass(self, totals: dict[str, int]) -> tuple[Instruction, ...]:
        code, self._code, self._in_pass = tuple(self._code), [], {}
        self._lasting.update(totals.items())
        return code

    def constant(self, value: float) -> int:
        if value not in self._lasting:
            self._lasting[value] = self._register(value)
        return self._lasting[value]

    def emit(self, op: Op, *operands: int) -> int:
        if (op, operands) not in self._in_pass:
            self._in_pass[op, operands] = target = self._register(0)
            self._code.append(Instruction(op, target, *operands))
        return self._in_pass[op, operands]

    def total(self, register: int) -> int:
        self._code.append(Instruction(Op.ACCUMULATE, self._register(0), register))
        return self._code[-1].target

    def named(self, name: str) -> int:
        if name in self._lasting:
            return self._lasting[name]
        if name not in self._in_pass:
            self._in_pass[name] = self._defined(name)
        return self._in_pass[name]

    def _register(self, value: float) -> int:
        self.start.append(float(value))
        return len(self.start) - 1

    def _defined(self, name: str) -> int:
        if name in self._formulas.constants:
            return self.constant(float(self._formulas.constants[name]))
        definition = self._formulas.catalogue.definitions.get(name)
        if definition is None:
            raise _Unsupported
        return self.value_of(definition)

    def value_of(self, definition: Measure | Term) -> int:
        if isinstance(definition, Measure) and (definition.function or definition.type != "DOUBLE"):
            raise _Unsupported
        self._is_in_term.append(isinstance(definition, Term))
        value = self._of(parse(definition.formula))
        self._is_in_term.pop()
        if isinstance(definition, Measure) and definition.neutral is not None:
            value = self.emit(Op.IF, self.named("det"), value, self.constant(definition.neutral))
        if isinstance(definition, Measure) and definition.undefined:
            is_undefined = self._of(parse(definition.undefined))
            value = self.emit(Op.IF, is_undefined, self.constant(nan), value)
        return value

    def _of(self, node: exp.Expr | None) -> int:
        match node:
            case None | exp.Null():
                return self.constant(nan)
            case exp.Column():
                return self.named(node.name.lower())
            case exp.Literal() if node.is_number:
                return self.constant(float(node.name))
            case exp.Boolean():
                return self.constant(float(node.this))
            case exp.Paren():
                return self._of(node.this)
            case exp.Neg():
                return self.emit(Op.SUBTRACT, self.constant(0), self._of(node.this))
            case exp.Case() if node.this is None:
                value = self._of(node.args.get("default"))
                for branch in reversed(node.args["ifs"]):
                    condition, result = self._of(branch.this), self._of(branch.args["true"])
                    value = self.emit(Op.IF, condition, result, value)
                return value
            case exp.Anonymous():
                return self._primitive(node.name.lower(), node.expressions)
        return self._operation(type(node), [self._of(child) for child in node.iter_expressions()])

    def _operation(self, kind: type[exp.Expr], operands: list[int]) -> int:
        # A term's x / 0 is NULL. In a sum over strata x is then 0 too, which gives NaN unaided.
        if kind is exp.Div and self._is_exact and self._is_in_term[-1]:
            return self.emit(
                Op.IF, operands[1], self.emit(Op.DIVIDE, *operands), self.constant(nan)
            )
        if kind in _OF_ONE:
            return self.emit(_OF_ONE[kind], *operands)
        if kind in _MIRRORED:
            return self.emit(_MIRRORED[kind], *reversed(operands))
        if kind not in _OF_SEVERAL:
            raise _Unsupported
        return reduce(lambda left, right: self.emit(_OF_SEVERAL[kind], left, right), operands)

    def _primitive(self, name: str, arguments: list[exp.Expr]) -> int:
        if name == "infinity":
            return self.constant(inf)
        if name == "accurate_ln":
            return self._operation(exp.Ln, [self._of(arguments[0])])
        if name != "exact_difference":
            raise _Unsupported
        # The kernel counts units, too few for the rounding of a product to show in a sum.
        left, right = map(self._of, arguments)
        difference = self.emit(Op.SUBTRACT, left, right)
        if self._is_exact:  # a product up to 2^53 is not rounded
            past_exact = self.emit(Op.SUBTRACT, left, self.constant(2**53))
            margin = self.emit(Op.MULTIPLY, self.emit(Op.ABS, difference), self.constant(1e6))
            self.must_hold[self.emit(Op.GREATER, margin, past_exact)] = None
        return difference
