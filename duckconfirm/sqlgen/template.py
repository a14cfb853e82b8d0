"""SQL from indented templates. Each piece knows which steps it reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from textwrap import dedent
from typing import NewType, NoReturn

Verbatim = NewType("Verbatim", str)

# Lone surrogates, which no SQL text can hold, stand in for the characters that layout looks at.
_HIDDEN = {ord(character): 0xD800 + ord(character) for character in " \n,()[]'\"`"}
_SHOWN = {stand_in: character for character, stand_in in _HIDDEN.items()}
_PLACE = re.compile(r"\{(\w+)\}")
_EMPTY_CLAUSE = re.compile(r"^ *(?:WHERE|GROUP BY|HAVING|ORDER BY|AND)? *(?:\n|\Z)", re.MULTILINE)


def verbatim(text: str) -> Verbatim:
    """The user's own SQL, which may hold comments and strings: it is never indented or broken."""
    return Verbatim(text.translate(_HIDDEN))


def revealed(text: str) -> str:
    """With every verbatim part as it was typed."""
    return text if text.isascii() else text.translate(_SHOWN)


class _Declared:
    def __format__(self, _: str) -> NoReturn:
        raise TypeError("Pass it to a template, so that the steps that it reads are declared.")


@dataclass(frozen=True)
class Sql(_Declared):
    text: str
    reads: tuple[Step, ...] = ()  # once for each mention


@dataclass(frozen=True, eq=False)
class Step(_Declared):
    """A common table expression."""

    name: str
    body: Sql | None  # None if the statement around the steps defines it
    is_cheap: bool = False  # to compute again, so it is not held even if it is read twice


type Part = str | Sql | Step | Iterable[Part]


def sql(template: str, /, **parts: Part) -> Sql:
    """Fill in a template. A list is joined by commas. An empty part takes its comma, AND or clause.

    >>> print(sql('''
    ...     SELECT {keys}, {counts}
    ...     FROM sales
    ...     GROUP BY {keys}
    ... ''', keys=[], counts=["count(*)", "sum(n)"]).text)
    SELECT count(*), sum(n)
    FROM sales
    """
    filled = {name: joined(", ", [part]) for name, part in parts.items()}
    empty = frozenset(name for name, part in filled.items() if not part.text)
    texts, reads = [], list[Step]()
    for before, name, new_line in _pieces(template, empty):
        texts.append(before)
        if name:
            texts.append(filled[name].text.replace("\n", new_line))
            reads += filled[name].reads
    return Sql("".join(texts), tuple(reads))


def step(name: str, template: str, /, **parts: Part) -> Step:
    return Step(name, sql(template, **parts))


def joined(separator: str, parts: Iterable[Part]) -> Sql:
    """Nested lists are flattened, and empty parts left out."""
    texts, reads = [], list[Step]()
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, Step):
            texts.append(part.name)
            reads.append(part)
        else:
            piece = part if isinstance(part, Sql) else joined(separator, part)
            texts.append(piece.text)
            reads += piece.reads
    return Sql(separator.join(filter(None, texts)), tuple(reads))


@lru_cache(maxsize=1024)
def _pieces(template: str, empty: frozenset[str]) -> list[tuple[str, str, str]]:
    """The text before each place, its name, and a line break that keeps its line's indentation."""
    text = dedent(template).strip()
    for name in empty:
        place = rf"\{{{name}\}}"
        text = re.sub(rf"{place}(?:,\s+| AND )", "", text)
        text = re.sub(rf"(?:,\s+| AND |PARTITION BY ){place}", "", text)
        text = re.sub(place, "", re.sub(rf"ON {place}", "ON true", text))
    text = _EMPTY_CLAUSE.sub("", text).replace("( ORDER", "(ORDER").rstrip()
    pieces, start = [], 0
    for found in _PLACE.finditer(text):
        line = text[text.rfind("\n", 0, found.start()) + 1 :]
        indentation = line[: len(line) - len(line.lstrip(" "))]
        pieces.append((text[start : found.start()], found[1], f"\n{indentation}"))
        start = found.end()
    return [*pieces, (text[start:], "", "")]
