"""Tells text that is labels from text that is really yes-or-no or numbers, as files often have."""

from collections.abc import Sequence
from enum import Enum

from duckconfirm.binder.survey import Survey
from duckconfirm.counting.quantiles import MOST_UNCUT_VALUES
from duckconfirm.planner.columns import Column
from duckconfirm.sqlgen.clauses import commas, subquery, union_all
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Sql, sql

_WORDS = {
    "mark": ("", "na", "n/a", "#n/a", "nan", "null", "?", "."),
    "true": ("true", "t", "yes", "y"),
    "false": ("false", "f", "no", "n"),
}
_PATTERNS = {
    "whole": "0|[-+]?[1-9][0-9]{0,17}",
    "code": "[0-9]+",
    "fraction": "[-+]?([0-9]+[.][0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?",
    "separated": "[-+]?[0-9]+([ ,.\u00a0\u202f][0-9]{3})*([,.][0-9]+)?",
}
_MOST_STRAY_WORDS = 5


class Text(Enum):
    """What a column of text holds. A mark is a blank, or a word such as NA."""

    LABELS = "labels"  # as are numbers with no mark or space among them: someone made them text
    CODES = "codes"  # digits such as 007, and marks
    CONDITION = "condition"  # a true and a false spelling, and perhaps marks
    WHOLE = "whole"  # numbers, with marks or spaces
    FRACTION = "fraction"
    UNCLEAR = "unclear"  # many numbers, with separators or a few stray words


def _only(*forms: str) -> str:
    return f"bool_and(form IN ({commas(map(repr, forms))}))"


_IS_UNTIDY = "bool_or(form = 'mark' OR is_padded)"
_WORD_COUNT = "count_if(form IN ('word', 'true', 'false'))"
_HAS_QUANTITIES = f"count_if(form IN ('fraction', 'separated')) > {MOST_UNCUT_VALUES}"
_HOLDS = f"""CASE
  WHEN {_only("mark", "true", "false")} AND bool_or(form = 'true') AND bool_or(form = 'false')
    THEN 'condition'
  WHEN {_only("mark")} THEN 'labels'
  WHEN {_only("mark", "whole")} AND {_IS_UNTIDY} THEN 'whole'
  WHEN {_only("mark", "whole", "fraction")} AND {_IS_UNTIDY} THEN 'fraction'
  WHEN {_only("mark", "whole", "fraction", "code")}
    THEN CASE WHEN bool_or(form = 'mark') THEN 'codes' ELSE 'labels' END
  WHEN {_WORD_COUNT} <= {_MOST_STRAY_WORDS} AND count(*) > {MOST_UNCUT_VALUES}
    AND ({_HAS_QUANTITIES} OR {_WORD_COUNT} = 0) THEN 'unclear'
  ELSE 'labels'
END AS holds"""
# One word among few numbers makes it labels, whatever the other rows hold.
_IS_SETTLED = f"bool_or(form = 'word') AND NOT ({_HAS_QUANTITIES}) AS is_settled"


def tidied(value: str) -> str:
    return f"lower(trim(CAST({value} AS STRING)))"


def is_one_of(text: str, form: str, dialect: Dialect) -> str:
    return f"{text} IN ({commas(map(dialect.text, _WORDS[form]))})"


def what_text_holds(columns: Sequence[Column], survey: Survey) -> dict[Column, Text]:
    """The first rows settle it for ordinary labels, so only other columns are read whole."""
    settled = _starting_with_letters(columns, survey)
    if unsure := [column for column in columns if column.name not in settled]:
        query = classified(unsure, survey, only_first=True)
        settled |= {name for name, _, is_so in survey.source.rows(query, only_first=True) if is_so}
    found = dict.fromkeys(columns, Text.LABELS)
    if rest := {column.name: column for column in columns if column.name not in settled}:
        answers = survey.source.rows(classified(list(rest.values()), survey, only_first=False))
        found |= {rest[name]: Text(holds) for name, holds, _ in answers}
    for only_first in (True, False):
        labels = [
            c for c in columns if found[c] is Text.LABELS and (c.name in settled) == only_first
        ]
        if labels:
            now = subquery(classified(labels, survey, only_first=only_first))
            survey.rely_on(sql("SELECT name FROM {now} WHERE holds <> 'labels'", now=now))
    return found


def _starting_with_letters(columns: Sequence[Column], survey: Survey) -> set[str]:
    """Those whose first rows have a word and no number. Far quicker than `classified`."""

    def extremes(column: Column) -> list[str]:
        text = survey.dialect.bytewise.format(f"CAST({column.name} AS STRING)")
        return [f"min({text})", f"max({text})"]

    special = {word for words in _WORDS.values() for word in words}
    return {
        column.name
        for column, ends in survey.ask(columns, extremes, only_first=True).items()
        if all(end and end[0].isalpha() for end in ends)
        and any(end.strip().lower() not in special for end in ends)
    }


def odd_values(column: Column, survey: Survey) -> list[tuple[str, str]]:
    """Some values that keep the column from being numbers, each with its form. Words come first."""
    query = sql(
        """
        SELECT original, form
        FROM {forms}
        WHERE form IN ('word', 'true', 'false', 'separated')
        ORDER BY form = 'separated' ASC, length(original) DESC, original ASC
        LIMIT {most}
        """,
        forms=subquery(_forms([column], survey, only_first=False)),
        most=str(_MOST_STRAY_WORDS + 3),
    )
    return survey.source.rows(query)


def classified(columns: Sequence[Column], survey: Survey, *, only_first: bool) -> Sql:
    return sql(
        """
        SELECT name,
          {holds},
          {is_settled}
        FROM {forms}
        GROUP BY name
        """,
        holds=_HOLDS,
        is_settled=_IS_SETTLED,
        forms=subquery(_forms(columns, survey, only_first=only_first)),
    )


def _forms(columns: Sequence[Column], survey: Survey, *, only_first: bool) -> Sql:
    """Each distinct value of each column, and its form."""
    dialect, rows = survey.dialect, survey.counted(only_first=only_first)
    tests = {form: is_one_of("text", form, dialect) for form in _WORDS}
    for form, pattern in _PATTERNS.items():
        tests[form] = dialect.matches.format("text", dialect.text(f"^(?:{pattern})$"))

    values = (
        sql(
            "SELECT DISTINCT '{name}' AS name, {text} AS original FROM {rows}",
            name=column.name,
            text=dialect.bytewise.format(f"CAST({column.name} AS STRING)"),
            rows=rows,
        )
        for column in columns
    )
    return sql(
        """
        SELECT name, original, original <> trim(original) AS is_padded,
          CASE {forms} ELSE 'word' END AS form
        FROM (
          SELECT *, {text} AS text
          FROM {values}
          WHERE original IS NOT NULL
        )
        """,
        forms=" ".join(f"WHEN {test} THEN '{form}'" for form, test in tests.items()),
        text=tidied("original"),
        values=subquery(union_all(values)),
    )
