"""Formulas as programs for the kernel."""

from collections.abc import Sequence
from functools import reduce
from math import inf, nan

from sqlglot import exp

from duckconfirm.measures.record import CELLS, Measure
from duckconfirm.program import Instruction, Op, Program
from duckconfirm.render.formula import parse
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


def score_program(
    formulas: Formulas, name: str, given: Sequence[str], *, negated: bool = False
) -> Program | None:
    """What SQL would give, within rounding, or NaN where a rule for degenerate tables may apply.

    None if the measure needs more than arithmetic.
    """
    read = {r for n in formulas.depths([name], given) for r in formulas.template(n).names}
    inputs = tuple(column for column in given if column in {name, *read})
    writer = _Writer(formulas, inputs, doubts=True)
    try:
        score = writer.emit(Op.MULTIPLY, writer.named(name), writer.constant(-1 if negated else 1))
    except _Unsupported:
        return None
    for must_hold in writer.must_hold:
        score = writer.emit(Op.IF, must_hold, score, writer.constant(nan))
    return Program(inputs, tuple(writer.start), (writer.end_pass({}),), {"score": score})


class _Writer:
    """Its methods return the register that holds their result."""

    def __init__(self, formulas: Formulas, inputs: Sequence[str], *, doubts: bool = False) -> None:
        self._formulas, self._doubts = formulas, doubts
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

    def _doubt_unless(self, register: int) -> None:
        self.must_hold[register] = None

    def _defined(self, name: str) -> int:
        if name in self._formulas.constants:
            return self.constant(float(self._formulas.constants[name]))
        definition = self._formulas.catalogue.definitions.get(name)
        if definition is None:
            raise _Unsupported
        if isinstance(definition, Measure):
            if definition.function or definition.type != "DOUBLE":
                raise _Unsupported
            if definition.undefined:
                is_undefined = self._of(parse(definition.undefined))
                self._doubt_unless(self.emit(Op.EQUAL, is_undefined, self.constant(0)))
            if definition.neutral is not None:
                self._doubt_unless(self.named("det"))
        return self._of(parse(definition.formula))

    def _of(self, node: exp.Expr | None) -> int:
        match node:
            case None | exp.Null():
                return self.constant(nan)
            case exp.Column():
                return self.named(node.name.lower())
            case exp.Literal() if node.is_number:
                return self.constant(float(node.name))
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
        if kind in (exp.Div, exp.Ln):
            self._doubt_unless(operands[-1])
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
        if self._doubts:
            rounding = self.emit(Op.MULTIPLY, left, self.constant(1e-6))
            self._doubt_unless(self.emit(Op.GREATER, self.emit(Op.ABS, difference), rounding))
        return difference
