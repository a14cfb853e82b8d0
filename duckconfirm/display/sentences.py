"""A result in plain words. They describe what was counted, and never claim a cause."""

import math
from typing import Any

from duckconfirm.display.findings import Finding, Findings, Ratio
from duckconfirm.display.wording import interval, number, percentage
from duckconfirm.errors import Error
from duckconfirm.measures.flags import DIRECTION_CHANGED, FLAGS

_MEANINGS = {flag.name: flag.meaning for flag in FLAGS}
_ALLOWING = "Allowing for the number of pairs tested"
_VERDICTS = {
    "masks": "The crude ratio hides an association, which shows within the values of {}.",
    "inseparable": "No clear association is left, but {} does not clearly predict the outcome. "
    "It goes with x too closely to tell them apart, and is not shown to be an explanation.",
    "no_association": "The crude interval includes 1, so there is no clear association to explain.",
    "not_estimable": "No value of {} has both groups in it, so nothing can be compared within one.",
    "may_explain": "No clear association is left, so {} may explain it, "
    "though adjusting can also just cost precision.",
    "reverses": "The association changes direction within the values of {}.",
    "remains": "The association remains, so {} cannot explain it alone.",
}


def explain(result: Any, *, level: float | None = None) -> list[str]:
    """Each row of a CONFIRM or CONFOUNDERS result in plain words.

    The result is a DuckDB relation, or a pandas, Polars or Arrow table. Its rows do not record
    the confidence level, so the sentences name one only if `level` is given.
    """
    if level is not None and not 0 < level < 1:
        raise Error(f"level lies between 0 and 1, such as 0.95, not {level!r}.")
    findings = Findings.of(result)
    return [sentence(row, findings.is_adjusted, level) for row in findings.first(None)]


def sentence(row: Finding, is_adjusted: bool, level: float | None = None) -> str:
    def stated(ratio: Ratio) -> str:
        if ratio.value is None:
            return "undefined"
        value = "infinite" if ratio.value == math.inf else number(ratio.value)
        name = f"{100 * level:g}% interval" if level else "interval"
        return f"{value} ({name} {limits})" if (limits := interval(ratio)) else value

    parts = [f"For {row.group_label}:"] if row.group_label else []
    if row.candidate is not None:
        candidate = f'"{row.candidate}"'
        parts.append(
            f"Adjusted for {candidate}, the risk ratio is {stated(row.adjusted)}, "
            f"against a crude {stated(row.crude)}."
        )
        verdict = _VERDICTS.get(row.verdict or "", "").format(candidate)
        if row.verdict in ("may_explain", "inseparable") and row.adjusted.excludes_one:
            verdict = verdict.replace(" is left", f" is left where {candidate} is known")
        parts.append(verdict)
    else:
        parts.append(_comparison(row, stated(row.crude)))
        if is_adjusted:
            parts.append(f"Adjusted, it is {stated(row.adjusted)}.")
        if row.rr_safe == 1:
            parts.append(f"{_ALLOWING}, this could be chance.")
        elif row.rr_safe is not None:
            bound = "at least" if row.rr_safe > 1 else "at most"
            parts.append(f"{_ALLOWING}, it is {bound} {number(row.rr_safe)}.")
    flags = (row.flags or "").split(",")
    parts += [f"Note ({flag}): {_MEANINGS[flag]}." for flag in flags if flag in _MEANINGS]
    if DIRECTION_CHANGED.name in flags and row.adjusted.excludes_one:
        parts.append("That is Simpson's paradox.")
    return " ".join(filter(None, parts))


def _comparison(row: Finding, ratio: str) -> str:
    x = "x" if row.x_label is None else f'"{row.x_label}"'
    y = "y" if row.y_label is None else f'"{row.y_label}"'
    if row.n11 is None or row.n10 is None or row.n01 is None or row.n00 is None:
        return f"The risk ratio of {y} with {x} is {ratio}."
    exposed, compared = row.n11 + row.n10, row.n01 + row.n00
    if not exposed:
        return f"No case has {x}, so there is no risk of {y} to compare."
    risk = f"With {x}, {y} occurs in {_share(row.n11, exposed, 'of cases')}"
    if not compared:
        return f"{risk}, and there is no other case to compare with."
    # Not "without x": with `versus` or `time`, the comparison group is narrower than that.
    return (
        f"{risk}, against {_share(row.n01, compared, 'of the comparison group')}: "
        f"the risk ratio is {ratio}."
    )


def _share(part: float, whole: float, of_what: str) -> str:
    return f"{percentage(part, whole)} {of_what} ({part:,.0f} of {whole:,.0f})"
