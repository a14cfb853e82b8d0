"""Breaks the long lines of our SQL, for a person to read."""

import re
from collections.abc import Iterator

WIDTH = 120
_INDENT = "  "
_SHORT = 40  # so much may stay before and after a bracket that opens
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*'+|"[^"]*"|`[^`]*`|/\*.*?\*/"""
    r"""|lambda [\w, ]+:|CASE \w+(?= WHEN )|[^()\[\], '"`]+|."""
)
_OPENERS, _CLOSERS = ("(", "[", "CASE"), (")", "]", "END")
# A line breaks before one of these words, the loosest first. It breaks after a comma.
_LISTS = ({"FROM", "WHERE", "GROUP"}, {","}, {"WHEN", "ELSE"})
_OPERATORS = (
    {"ON", "THEN"},
    {"OR"},
    {"AND"},
    {"OVER", "ORDER", "||"},
    {"=", "<", ">", "<=", ">=", "<>"},
    {"+", "-"},
    {"*", "/"},
)


def wrapped(text: str) -> str:
    """A line breaks at its loosest joints, and a bracket opens only if its inside is too long."""
    return "\n".join(map(_wrapped_line, text.split("\n")))


def _wrapped_line(line: str) -> str:
    if len(line) <= WIDTH:
        return line
    words = line.lstrip(" ")
    indent = line[: len(line) - len(words)]
    return "\n".join(_lines(_TOKEN.findall(words), indent, indent + _INDENT))


def _lines(tokens: list[str], first: str, rest: str) -> Iterator[str]:
    """`first` indents the first line, and `rest` those that continue it."""
    if len(first) + _length(tokens) <= WIDTH:
        yield first + "".join(tokens).strip(" ")
        return
    groups = _groups(tokens)
    at = max(range(len(groups)), key=lambda position: _length(groups[position]))
    longest = _length(groups[at])
    must_open = len(groups[at]) >= 3 and len(rest) + longest > WIDTH
    is_mostly_one_bracket = must_open and _length(tokens) - longest <= _SHORT
    for words in _LISTS if is_mostly_one_bracket else (*_LISTS, *_OPERATORS):
        pieces = _pieces(groups, words)
        head, *others = pieces if words & {"FROM", "WHEN"} else _packed(pieces, WIDTH - len(rest))
        if others:
            yield from _lines(head, first, rest + _INDENT)
            for piece in others:
                yield from _lines(piece, rest, rest + _INDENT)
            return
    if len(groups[at]) < 3:  # one long word or string
        yield first + "".join(tokens).strip(" ")
        return
    opener, *inside, closer = groups[at]
    before, after = (
        [t for group in part for t in group] for part in (groups[:at], groups[at + 1 :])
    )
    yield from _lines([*before, opener], first, rest)
    yield from _lines(inside, first + _INDENT, first + _INDENT)
    yield from _lines([closer, *after], first, rest)


def _length(tokens: list[str]) -> int:
    return sum(map(len, tokens))


def _groups(tokens: list[str]) -> list[list[str]]:
    """Each token alone, except that a bracket or CASE takes in all up to its end."""
    groups: list[list[str]] = []
    opened: list[int] = []
    for token in tokens:
        groups.append([token])
        if token.partition(" ")[0] in _OPENERS:
            opened.append(len(groups) - 1)
        elif token in _CLOSERS and opened:
            start = opened.pop()
            groups[start:] = [[inner for group in groups[start:] for inner in group]]
    return groups


def _pieces(groups: list[list[str]], words: set[str]) -> list[list[str]]:
    pieces: list[list[str]] = [[]]
    for group in groups:
        is_operator = pieces[-1][-2:] == ["DISTINCT", " "]  # as in IS DISTINCT FROM
        if group[0] in words - {","} and not is_operator and "".join(pieces[-1]).strip():
            pieces.append([])
        pieces[-1] += group
        if group[0] == "," and "," in words:
            pieces.append([])
    return [piece for piece in pieces if piece]


def _packed(pieces: list[list[str]], room: int) -> list[list[str]]:
    """Short neighbours share a line."""
    lines = pieces[:1]
    for piece in pieces[1:]:
        are_short = _length(piece) < room // 2 and _length(lines[-1]) + _length(piece) <= room
        if are_short:
            lines[-1] = lines[-1] + piece
        else:
            lines.append(piece)
    return lines
