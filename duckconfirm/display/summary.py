"""What a whole result found, in a few sentences."""

from duckconfirm.display.finding import Finding
from duckconfirm.display.findings import Findings
from duckconfirm.display.naming import Names
from duckconfirm.display.sentences import Sentences
from duckconfirm.display.twins import without_twins
from duckconfirm.display.wording import counted, estimate, listed, number, quoted

_STRONGEST_FIRST = "ORDER BY abs(ln(rr_safe)) DESC, place"
_EITHER_WAY = '"group", least(x, y), greatest(x, y)'
_CRUDE_IS_CLEAR = "(rr_lower > 1 OR rr_upper < 1)"
_ADJUSTED_IS_CLEAR = "(rr_adj_lower > 1 OR rr_adj_upper < 1)"
_BOTH_ARE_CLEAR = f"{_CRUDE_IS_CLEAR} AND {_ADJUSTED_IS_CLEAR}"
_CHANGES = {
    "stopped being clear": f"{_CRUDE_IS_CLEAR} AND NOT {_ADJUSTED_IS_CLEAR}",
    "changed direction": f"{_BOTH_ARE_CLEAR} AND (rr > 1) <> (rr_adj > 1)",
    "became clear": f"NOT {_CRUDE_IS_CLEAR} AND {_ADJUSTED_IS_CLEAR}",
    "could not be estimated": "rr_adj IS NULL",
}
_OF_CANDIDATES = {
    "masks": "An association shows only after allowing for {}.",
    "reverses": "It changes direction after allowing for {}.",
    "may_explain": "It may be explained by {}.",
    "inseparable": "It cannot be told apart from {}.",
    "remains": "It remains after allowing for {}, one at a time.",
    "no_association": "There is no clear association for {} to explain.",
    "not_estimable": "Nothing can be compared within {}.",
}
_OF_PAIRS = {
    "remains": "remaining after every candidate",
    "may_explain": "that a candidate may explain",
    "reverses": "that a candidate reverses",
    "inseparable": "that cannot be told apart from a candidate",
}


def summary(findings: Findings) -> list[str]:
    """Short paragraphs. They speak of the rows given, as a result does not say what it left out."""
    if findings.total == 1:
        parts = [Sentences(findings.first(1)[0], findings).whole()]
        if findings.is_adjusted and not findings.is_of_candidates:
            parts += [
                f"With adjustment, the link {c}." for c, t in _CHANGES.items() if findings.count(t)
            ]
    elif findings.is_of_columns:
        parts = _of_columns(findings)
    elif findings.is_of_one_pair:
        parts = _of_candidates(findings)
    elif findings.is_of_candidates:
        parts = _of_explained_pairs(findings)
    else:
        parts = [_screened(findings), _strongest(findings), _adjustment(findings), _order(findings)]
    return list(filter(None, parts))


def _screened(findings: Findings) -> str:
    noun = "rule" if findings.is_of_rules else "pair"
    ((xs, ys, groups),) = findings.ask(
        'SELECT count(DISTINCT x), count(DISTINCT y), count(DISTINCT "group") FROM result'
    )
    text = f"The result has {counted(findings.total, noun)}"
    if findings.screened:
        text = f"The query screened {counted(findings.screened, noun)}. {text}"
    if ys == 1:
        text += f" for the outcome {quoted(findings.first(1)[0].y, 'y')}"
    elif xs and ys and not findings.is_of_rules:
        names = Names.of(
            findings.rows("QUALIFY row_number() OVER (PARTITION BY x.column, y.column) = 1")
        )
        x = (
            f"{counted(xs, 'value')} of {names.x_column}"
            if names.x_column
            else counted(xs, "event")
        )
        y = f"{ys:,} of {names.y_column}" if names.y_column else counted(ys, "outcome")
        text += (
            f", among {x}"
            if (xs, names.x_column) == (ys, names.y_column or "")
            else f", between {x} and {y}"
        )
    text += f", in {groups:,} groups." if groups > 1 else "."
    if not findings.has_safe_ratio:
        return f"{text} Without the column {findings.ratio_column}_safe, none can be called real."
    more, less = findings.count("rr_safe > 1"), findings.count("rr_safe < 1")
    test = f"once every {noun} screened is allowed for, even any that the query leaves out"
    after = "After adjustment, " if findings.is_adjusted else "Of these, "
    if not more + less:
        return f"{text} {after}all could be chance, {test}."
    verb = "is" if more + less == 1 else "are"
    way = f"more common in {more:,} and less common in {less:,}"
    if not (more and less):
        way = f"{'more' if more else 'less'} common{' in each' * (more + less > 1)}"
    real = "all" if more + less == findings.total else f"{more + less:,}"
    return f"{text} {after}{real} {verb} beyond chance, {test}. The outcome is {way}."


def _strongest(findings: Findings) -> str:
    once = f"row_number() OVER (PARTITION BY {_EITHER_WAY} {_STRONGEST_FIRST}) = 1"
    distinct = without_twins(findings).findings
    rows = distinct.rows(f"WHERE rr_safe <> 1 QUALIFY {once} {_STRONGEST_FIRST} LIMIT 3")
    if not rows:
        return ""
    text = f"The strongest: {Sentences(rows[0], findings).main()}"
    bounds = [
        f"{_pair(row)} (at {'least' if row.rr_safe > 1 else 'most'} {number(row.rr_safe)})"
        for row in rows[1:]
        if row.rr_safe
    ]
    return f"{text} Next: {listed(bounds)}." if bounds else text


def _adjustment(findings: Findings) -> str:
    if not findings.is_adjusted:
        # An outer query may have dropped rr_adj, and rules are tested at equal activity.
        is_crude = findings.is_whole and not findings.is_of_rules
        return "Nothing was adjusted for, so a third event may lie behind any link." * is_crude
    clear = findings.count(_CRUDE_IS_CLEAR)
    text = ""
    if findings.count("rr_lower IS NOT NULL") and findings.count("rr_adj_lower IS NOT NULL"):
        changes = [f"{n:,} {c}" for c, test in _CHANGES.items() if (n := findings.count(test))]
        text = (
            f"Taking each row alone, {clear:,} had a clear ratio before adjustment: an interval "
            f"that excludes 1. After it, {listed(changes or ['that is still so'])}."
        )
    # By the gap between the intervals, as the ratios themselves change most in some tiny table.
    gap = "greatest(rr_lower / rr_adj_upper, rr_adj_lower / rr_upper)"
    moved = "rr_adj NOT BETWEEN rr_lower AND rr_upper AND least(rr_upper, rr_adj_upper) > 0"
    for row in findings.rows(f"WHERE {moved} ORDER BY {gap} DESC, place LIMIT 1"):
        text += f" The plainest change is in {_pair(row)}, {_change(row)}."
    return text


def _order(findings: Findings) -> str:
    if not findings.is_in_time:
        return ""
    real = findings.count("rr_safe > 1")
    ordered = findings.count("rr_safe > 1 AND order_ratio_lower > 1")
    unknown = findings.count("rr_safe > 1 AND order_ratio IS NULL")
    text = (
        f"In {ordered:,} of the {real:,} where it is more common, the outcome is also clearly "
        "likelier just after the event than just before it."
    )
    text += f" In {unknown:,}, the two orders cannot be compared." if unknown else ""
    return text if real else ""


def _of_candidates(findings: Findings) -> list[str]:
    rows, paragraphs = findings.first(None), []
    groups = list(dict.fromkeys(row.group for row in rows))
    for group in groups[:4]:
        own = [row for row in rows if row.group == group]
        parts = [f"The result has {counted(len(own), 'candidate')}."]
        parts.append(Sentences(own[0], findings).main())
        paragraphs.append(" ".join(parts))
        paragraphs.append(
            " ".join(
                wording.format(listed(names, 6))
                for verdict, wording in _OF_CANDIDATES.items()
                if (names := [f'"{row.candidate}"' for row in own if row.verdict == verdict])
            )
        )
    if len(groups) > 4:
        paragraphs.append(f"The table has {counted(len(groups) - 4, 'more group')}.")
    return paragraphs


def _of_explained_pairs(findings: Findings) -> list[str]:
    best = findings.narrowed(
        'FROM result QUALIFY row_number() OVER (PARTITION BY "group", x, y ORDER BY place) = 1'
    )
    kinds = [f"{n:,} {k}" for v, k in _OF_PAIRS.items() if (n := best.count(f"verdict = '{v}'"))]
    parts = [f"The result has {counted(best.total, 'pair')} beyond chance"]
    parts[0] += f": {listed(kinds)}." if kinds else "."
    explaining = "WHERE verdict IN ('may_explain', 'reverses')"
    commonest = best.ask(
        f"SELECT candidate, count(*) FROM result {explaining} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3"
    )
    if commonest:
        names = [f'"{name}" ({counted(count, "pair")})' for name, count in commonest]
        parts.append(f"What may explain the most: {listed(names)}.")
    for title, rows in (("may be explained", explaining), ("remains", "WHERE verdict = 'remains'")):
        for row in best.rows(f"{rows} ORDER BY place LIMIT 1"):
            parts.append(f"The first that {title}: {Sentences(row, findings).main()}")
    return parts


def _of_columns(findings: Findings) -> list[str]:
    once = f"row_number() OVER (PARTITION BY {_EITHER_WAY} ORDER BY theils_u DESC, place) = 1"
    pairs = findings.narrowed(f"FROM result QUALIFY {once}")
    rows = pairs.rows("WHERE cramers_v > 0 ORDER BY cramers_v DESC, place LIMIT 3")
    some, much = (pairs.count(f"cramers_v >= {least}") for least in (0.1, 0.5))
    parts = [
        f"The result has {counted(pairs.total, 'pair')} of columns. "
        f"Cramér's V is at least 0.1 for {some:,}, and at least 0.5 for {much:,}."
    ]
    if rows:
        rest = [f"{_pair(row)} ({row.cramers_v:.2f})" for row in rows[1:]]
        parts.append(f"The strongest: {Sentences(rows[0], findings).main()}")
        parts[-1] += f" Next: {listed(rest)}." if rest else ""
    return parts


def _pair(row: Finding) -> str:
    group = f" for {row.group}" if row.group else ""
    return f"{quoted(row.x, 'x')} → {quoted(row.y, 'y')}{group}"


def _change(row: Finding) -> str:
    return f"from {estimate(row.crude)} to {estimate(row.adjusted)}"
