"""A result in plain words. They describe what was counted, and never claim a cause."""

import math
from dataclasses import dataclass
from typing import Any

from duckconfirm.display.finding import Arm, Finding, Ratio, time_unit
from duckconfirm.display.findings import Findings
from duckconfirm.display.wording import (
    amount,
    interval,
    number,
    per_time,
    percentage,
    quoted,
    share,
)
from duckconfirm.errors import Error
from duckconfirm.measures.flags import DIRECTION_CHANGED, FLAGS

_MEANINGS = {flag.name: flag.meaning for flag in FLAGS}
_VERDICTS = {
    "masks": "The crude ratio hides an association, which shows once {c} is allowed for.",
    "inseparable": "No clear association is left, but {c} does not clearly predict {y}. "
    "It goes with {x} too closely to tell them apart, and is not shown to be an explanation.",
    "no_association": "The crude interval includes 1, so there is no clear association to explain.",
    "not_estimable": "No value of {c} has both groups in it, so nothing can be compared.",
    "may_explain": "No clear association is left, so {c} may explain it, "
    "though adjusting can also just cost precision.",
    "reverses": "The association changes direction once {c} is allowed for.",
    "remains": "The association remains, so {c} cannot explain it alone.",
}


def explain(
    result: Any, *, x: str | None = None, y: str | None = None, level: float | None = None
) -> list[str]:
    """Each row of a CONFIRM, RULES, CONFOUNDERS or DEPENDENCE result in plain words.

    The result is a DuckDB relation, or a pandas, Polars or Arrow table. Only a relation straight
    from `sql` knows its query. For any other, `x` and `y` name the columns, and `level` the level.
    """
    if level is not None and not 0 < level < 1:
        raise Error(f"level lies between 0 and 1, such as 0.95, not {level!r}.")
    findings = Findings.of(result, x, y, level)
    return [Sentences(row, findings).whole() for row in findings.first(None)]


@dataclass(frozen=True)
class Sentences:
    """What can be said of one row."""

    row: Finding
    findings: Findings

    def whole(self) -> str:
        return " ".join(filter(None, (self.main(), *self._notes())))

    def main(self) -> str:
        """Without the notes on flags."""
        if self.findings.is_of_columns:
            parts = [self._dependence()]
        elif self.findings.is_of_candidates:
            parts = self._candidate()
        else:
            parts = [self._comparison(), self._adjustment(), self._safe_ratio()]
            parts += [self._gain(), self._order()]
        group = f"For {self.row.group}:" if self.row.group else ""
        return " ".join(filter(None, (group, *parts)))

    @property
    def _x(self) -> str:
        return quoted(self.row.x, "x")

    @property
    def _y(self) -> str:
        return quoted(self.row.y, "y")

    def _stated(self, ratio: Ratio) -> str:
        if ratio.value is None:
            return "undefined"
        value = "infinite" if ratio.value == math.inf else number(ratio.value)
        limits = interval(ratio)
        return f"{value} ({self.findings.interval_name} {limits})" if limits else value

    def _comparison(self) -> str:
        x, y, name = self._x, self._y, self.findings.ratio_name
        ratio = self._stated(self.row.crude)
        if self.row.arms is None:
            return f"The {name} of {y} with {x} is {ratio}."
        exposed, compared = self.row.arms
        if not exposed.size:
            return f"No case has {x}, so there is no risk of {y} to compare."
        if self.findings.is_of_rates:
            unit = time_unit([self.row])
            first = f"With {x}, the rate of {y} {per_time(unit)} is {share(exposed, unit)}"
            second = f"{share(compared, unit)} in the comparison group"
        elif self.findings.is_in_time:
            first = f"After {x}, {y} follows {_risk(exposed, 'the time')}"
            second = _risk(compared, "the time after other events")
        else:
            first = f"With {x}, {y} occurs in {_risk(exposed, 'cases')}"
            # Not "without x": with `versus`, the comparison group is narrower than that.
            second = _risk(compared, "the comparison group")
        if not compared.size:
            return f"{first}, and there is no other case to compare with."
        return f"{first}, against {second}: the {name} is {ratio}."

    def _adjustment(self) -> str:
        if not self.findings.is_adjusted:
            return ""
        how = " by a model" if self.row.adjusted_by == "model" else ""
        used, arms = self.row.n_used, self.row.arms
        is_partial = (
            arms and not self.findings.is_of_rates and (used or 0) < 0.9 * sum(a.size for a in arms)
        )
        basis = f", from {amount(used)} of the cases" if used and is_partial else ""
        return f"Adjusted{how}, it is {self._stated(self.row.adjusted)}{basis}."

    def _safe_ratio(self) -> str:
        safe = self.row.rr_safe
        if safe is None:
            return ""
        allowing = f"Allowing for the number of {'rules' if self.findings.is_of_rules else 'pairs'}"
        if safe == 1:
            return f"{allowing} tested, this could be chance."
        return f"{allowing} tested, it is at {'least' if safe > 1 else 'most'} {number(safe)}."

    def _gain(self) -> str:
        gain = self.row.gain
        if gain is None or self.row.size == 1:  # where it only repeats the risk ratio
            return ""
        if gain <= 1:
            return "It does no better than a simpler rule inside it."
        if gain == math.inf:
            return f"With only part of the rule, {self._y} never occurs."
        return (
            "Where any part of the rule holds, the rest of it makes "
            f"{self._y} at least {number(gain)} times as likely."
        )

    def _order(self) -> str:
        if self.row.order_ratio is None:
            return ""
        return (
            f"Allowing for the calendar, the ratio of {self._y} just after {self._x} "
            f"to just before it is {self._stated(self.row.order)}."
        )

    def _candidate(self) -> list[str]:
        row, candidate = self.row, f'"{self.row.candidate}"'
        together = f", seen together {amount(row.events_x)} times," if row.events_x else ""
        crude = (
            f"The risk ratio of {self._y} with {self._x}{together} is {self._stated(row.crude)}."
        )
        if row.candidate is None:
            return [crude, "It remains: no candidate explains as much as a tenth of it."]
        verdict = _VERDICTS.get(row.verdict or "", "")
        if row.verdict in ("may_explain", "inseparable") and row.adjusted.excludes_one:
            verdict = verdict.replace(" is left", " is left where {c} is known")
        elif row.verdict == "inseparable" and row.rr_adj is None:
            verdict = "It goes with {x} too closely to tell them apart."
        return [
            crude,
            f"Adjusted for {candidate}, it is {self._stated(row.adjusted)}.",
            verdict.format(c=candidate, x=self._x, y=self._y),
        ]

    def _dependence(self) -> str:
        row = self.row
        if row.cramers_v is None:
            return f"How far {self._y} depends on {self._x} cannot be measured: one hardly varies."
        among = "" if row.n is None else f" among {amount(row.n)} cases"
        text = f"Cramér's V of {self._x} and {self._y} is {row.cramers_v:.2f}{among}, "
        text += "where 0 is independence and 1 the most."
        if row.theils_u is not None and row.cramers_v > 0:  # an id has a U of 1, but a V of 0
            removed = percentage(abs(round(row.theils_u, 9)), 1)
            text += f" Knowing {self._x} removes {removed} of the uncertainty about {self._y}."
        return text

    def _notes(self) -> list[str]:
        flags = self.row.flag_names
        notes = [f"Note ({flag}): {_MEANINGS[flag]}." for flag in flags if flag in _MEANINGS]
        if self.row.determined_by:
            notes.append(f"{self._x} is nearly determined by {self.row.determined_by}.")
        if DIRECTION_CHANGED.name in flags and self.row.adjusted.excludes_one:
            notes.append("That is Simpson's paradox.")
        return notes


def _risk(arm: Arm, of_what: str) -> str:
    return share(arm).replace(" (", f" of {of_what} (")
