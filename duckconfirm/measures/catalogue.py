"""All measures and terms by name."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from duckconfirm.errors import Error, suggest
from duckconfirm.measures import clustered, table
from duckconfirm.measures.candidates import VERDICTS
from duckconfirm.measures.confirmation import CONFIRMATION
from duckconfirm.measures.confounding import CONFOUNDING
from duckconfirm.measures.dependence import DEPENDENCE
from duckconfirm.measures.descriptive import DESCRIPTIVE
from duckconfirm.measures.evidence import EVIDENCE
from duckconfirm.measures.flags import FLAGGING
from duckconfirm.measures.intervals import INTERVALS
from duckconfirm.measures.mining import MINING
from duckconfirm.measures.pooled import POOLED
from duckconfirm.measures.record import Measure, Scope, Term
from duckconfirm.measures.risk import RISK
from duckconfirm.measures.screening import SCREENING
from duckconfirm.measures.shrinkage import SHRINKAGE
from duckconfirm.measures.significance import SIGNIFICANCE
from duckconfirm.measures.variables import VARIABLES

FAMILIES = (
    RISK,
    INTERVALS,
    SCREENING,
    SHRINKAGE,
    SIGNIFICANCE,
    DEPENDENCE,
    CONFIRMATION,
    DESCRIPTIVE,
    MINING,
    FLAGGING,
    POOLED,
    VERDICTS,
    CONFOUNDING,
    VARIABLES,
    EVIDENCE,
)

# The columns after the four counts, in CONFIRM's rows and in its struct.
DEFAULT_COLUMNS = (
    "confidence",
    "baseline_risk",
    "rr",
    "rr_lower",
    "rr_upper",
    "lift",
    "conviction",
    "kemeny_f",
    "flags",
)

_P_VALUE = ("p", "pvalue", "p_value", "p-value")
_TERMS = (*table.TERMS, *clustered.TERMS, *(term for f in FAMILIES for term in f.terms))


class Catalogue:
    """Measures under their names and aliases, and the terms that their formulas use."""

    def __init__(self, measures: Iterable[Measure], terms: Sequence[Term] = _TERMS) -> None:
        self.measures, self.terms = tuple(measures), terms
        self._named = {name: m for m in self.measures for name in (m.name, *m.aliases)}
        self.definitions: dict[str, Measure | Term] = {t.name: t for t in terms} | self._named
        self.functions = {
            name: measure
            for name, measure in self._named.items()
            if measure.scope in (Scope.PAIR, Scope.TRIPLE, Scope.SCALAR)
        }

    def __iter__(self) -> Iterator[Measure]:
        return iter(self.measures)

    def __contains__(self, name: object) -> bool:
        return name in self._named

    def __getitem__(self, name: str) -> Measure:
        if (measure := self._named.get(name.lower())) is None:
            hint = " Did you mean fisher_p?" if name.lower() in _P_VALUE else ""
            raise Error(
                f"There is no measure named {name!r}.{hint or suggest(name, self._named)} "
                "`duckconfirm measures` lists them all."
            )
        return measure

    def plus(self, *measures: Measure) -> Catalogue:
        new = tuple(measure for measure in measures if measure.name not in self._named)
        return _extended(self, new) if new else self

    def redefining(self, terms: Sequence[Term]) -> Catalogue:
        return Catalogue(self.measures, (*self.terms, *terms))


@lru_cache(maxsize=64)
def _extended(catalogue: Catalogue, new: tuple[Measure, ...]) -> Catalogue:
    """The same object each time, so that what is written from it can be cached."""
    return Catalogue((*catalogue.measures, *new), catalogue.terms)


BUILT_IN = Catalogue(measure for family in FAMILIES for measure in family.measures)
