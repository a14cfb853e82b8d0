"""The columns that a request reads, each with its type and its identity."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from duckconfirm.binder.arguments import Argument, Member
from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Variable
from duckconfirm.sqlgen.template import Verbatim
from duckconfirm.syntax.expressions import Identity


@dataclass(frozen=True)
class Slot:
    """A member of an argument, as a column of the source."""

    member: Member
    name: str
    var: int


class Slots:
    def __init__(self, source: Source[Engine]) -> None:
        self._source = source
        self._identities: dict[tuple[str, ...], list[tuple[Identity, int]]] = defaultdict(list)
        self._var_count = 0
        self._labels: dict[str, str] = {}
        self.columns: dict[str, Column] = {}  # filled by `describe`

    def vars_of(self, argument: Argument) -> dict[int, Member]:
        """The argument's members without repeats, by a number that equal expressions share."""
        members: dict[int, Member] = {}
        for member in argument.members:
            members.setdefault(self._var(member.identity), member)
        return members

    def add(self, argument: Argument, prefix: str) -> list[Slot]:
        members = self.vars_of(argument).items()
        slots = [Slot(member, self._source.add(prefix, member.sql), var) for var, member in members]
        self._labels |= {slot.name: slot.member.label for slot in slots}
        return slots

    def describe(self) -> None:
        """Find every column's type."""
        source = self._source
        described = source.describe()
        if len(described) != len(source.expressions) + len(source.aliases):
            raise Error(
                "An argument or key spreads into several columns. "
                "Write one column, a list of columns, or COLUMNS(...)."
            )
        for name, type_, kind, is_canonical in described:
            label = self._labels.get(name, name)
            self.columns[name] = Column(name, label, type_, kind, is_canonical)

    def variables(self, slots: Sequence[Slot], beside: Sequence[Slot] = ()) -> list[Variable]:
        """Each knows which of the conditions beside it only test it for a value."""
        tests = defaultdict(list)
        for other in beside:
            if other.member.tests:
                tests[other.member.tests[0].tokens].append((other.var, *other.member.tests))

        def tested_by(identity: Identity) -> tuple[tuple[int, Verbatim], ...]:
            alike = tests[identity.tokens]
            return tuple(sorted({(var, value) for var, of, value in alike if of.matches(identity)}))

        return [
            Variable(self.columns[slot.name], slot.var, tested_by=tested_by(slot.member.identity))
            for slot in slots
        ]

    def _var(self, identity: Identity) -> int:
        alike = self._identities[identity.tokens]
        for other, var in alike:
            if identity.matches(other):
                return var
        alike.append((identity, self._var_count))
        self._var_count += 1
        return alike[-1][1]
