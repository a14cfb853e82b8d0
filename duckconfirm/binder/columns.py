"""The columns that a request reads, each with its type and its identity."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from duckconfirm.binder.arguments import Argument, Member
from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.planner.columns import TESTED_VALUE, Column, Kind, Variable
from duckconfirm.sqlgen.template import Step, Verbatim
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
        self.as_given: dict[str, Column] = {}  # in the user's own types
        self.columns: dict[str, Column] = {}  # as they are counted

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

    def describe(self, rows: Step | None = None) -> None:
        """Find every column's type, in the source or in a later step."""
        # A setting can turn our names into capitals.
        described = (c._replace(name=c.name.lower()) for c in self._source.describe(rows))
        self.columns = {
            name: Column(name, self._labels.get(name, name), type_, kind, is_canonical)
            for name, type_, kind, is_canonical in described
            if name in self._source.expressions or rows
        }
        self.as_given = self.as_given or self.columns

    def variables(self, slots: Sequence[Slot], beside: Sequence[Slot] = ()) -> list[Variable]:
        """Each knows which of the conditions beside it only test it for some values."""
        tests = defaultdict(set)
        for other in beside:
            for test in other.member.tests:
                tests[test.subject.tokens].add((other.var, test))

        def tested_by(slot: Slot) -> tuple[tuple[int, Verbatim], ...]:
            identity, given = slot.member.identity, self.as_given[slot.name]
            value = TESTED_VALUE
            if given.kind is Kind.LIST:
                value = self._source.engine.dialect.make_array([value])
            elif given.kind is not self.columns[slot.name].kind:  # the test is of the text
                return ()
            found = (
                (var, Verbatim(test.predicate.replace(TESTED_VALUE, value)))
                for var, test in tests[identity.tokens]
                if test.subject.matches(identity)
            )
            return tuple(sorted(found))

        return [Variable(self.columns[s.name], s.var, tested_by=tested_by(s)) for s in slots]

    def of_kind(self, slots: Collection[Slot], kind: Kind) -> list[str]:
        return list(dict.fromkeys(s.name for s in slots if self.columns[s.name].kind is kind))

    def _var(self, identity: Identity) -> int:
        alike = self._identities[identity.tokens]
        for other, var in alike:
            if identity.matches(other):
                return var
        alike.append((identity, self._var_count))
        self._var_count += 1
        return alike[-1][1]
