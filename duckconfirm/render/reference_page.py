"""The whole catalogue as one Markdown page."""

import re
from collections.abc import Iterable, Sequence

from duckconfirm import measures
from duckconfirm.measures import table
from duckconfirm.measures.catalogue import BUILT_IN, FAMILIES
from duckconfirm.measures.flags import FLAGGING, FLAGS
from duckconfirm.measures.record import Family
from duckconfirm.measures.variants import FOLLOW_THE_ADJUSTMENT
from duckconfirm.render.reference import entry, readable

_GUIDE = {
    "rr_safe": "To rank many pairs, and to tell the real ones. Exactly 1 could be chance.",
    "rr": "To say how strong one link is, with rr_lower to rr_upper. Alone, it ranks flukes first.",
    "risk_diff": "To decide whether to act: doubling a tiny risk changes little.",
    "lift": "For baskets, where neither event comes first.",
    "odds_ratio": "When cases were sampled by their outcome, which distorts rr.",
    "rr_adj": "When something else, such as age, may drive both events.",
    "q_value": "To find more of the real pairs than rr_safe does, if a small share may be chance.",
}

_RULES = """\
`z` is the normal quantile of the confidence level, 1.96 at 95%.

The first rule that applies settles a degenerate table:

1. If nothing was counted, the result is NULL.
2. If `det` is 0, a measure that has a neutral value returns it. That covers an x or y which always
   or never holds.
3. 0/0 is NULL, any other division by 0 is `inf` or `-inf`, and ln(0) is `-inf`.

No result is NaN, and nothing is added to an empty cell unless the formula shows it."""


def page() -> str:
    parts = [
        "# Measures",
        "[Functions](functions.md) shows how to call these, and "
        "[Departures](departures.md) where they differ from their printed sources. "
        "`duckconfirm measures NAME` prints one entry.",
        "## Which measure should I use?",
        _table(
            ("Measure", "Question", "When"),
            ((_link(name), BUILT_IN[name].question, when) for name, when in _GUIDE.items()),
        ),
        "Read [flags](#flags) beside any of them. None shows that x causes y.",
        f"Under adjustment, {', '.join(map(_link, sorted(FOLLOW_THE_ADJUSTMENT)))} follow the "
        "adjusted table, as do the measures of [strata](#adjusted-for-strata). The rest are crude.",
        f"The families: {' · '.join(_link(family.title) for family in FAMILIES)}.",
        "## Notation",
        "x is the exposure, evidence or premise, and y the outcome.",
        _table(("", "y", "not y"), [("x", "`n11`", "`n10`"), ("not x", "`n01`", "`n00`")]),
        "\n".join(f"- `{term.name} = {readable(term.formula)}`" for term in table.TERMS),
        _RULES,
        *map(_section, FAMILIES),
        "## Sources",
        _credits(),
    ]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _section(family: Family) -> str:
    parts = [f"## {family.title}", family.about]
    if family is FLAGGING:
        parts.append(_table(("Flag", "Meaning"), ((f"`{f.name}`", f.meaning) for f in FLAGS)))
    parts += [entry(measure, with_notation=False).strip() for measure in family.measures]
    return "\n\n".join(parts)


def _credits() -> str:
    """The list in the catalogue's docstring, so that the full references are written once."""
    docstring = measures.__doc__ or ""
    return docstring[docstring.index("The measures come from") :].replace("*", r"\*")


def _link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}](#{anchor})"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, "-" * len(header), *rows))
