"""Recognises the SQL and PartiQL statements that can only read or add rows.

Dialects disagree about comments, escapes and quoting, and a parser for one would misread another. So this accepts only
the small language that they all read alike, and calls everything else not plain.
"""

import re
from functools import cache

from cloud_pilot.data_files import toml_beside

_TOKEN = re.compile(
    r"""
      \s++
    | (?P<text>'[^'\\]*+')
    | (?P<name>"[^"\\]*+"|`(?:[\w.*]|-(?!-))++`)
    | (?P<word>[A-Za-z_]\w*+)
    | (?P<value>(?:[0-9]++(?:\.[0-9]++)?|\$[0-9]++)(?![\w$]))
    | (?!--|/\*|//)(?P<sign>[-+*/%<>=!|~,.:?()\[\]{}])
    """,
    re.VERBOSE | re.ASCII,
)


@cache
def _vocabulary() -> dict[str, frozenset[str]]:
    data = toml_beside(__file__)
    return {name: frozenset(text.split()) for name, text in data.items()}


def is_plain(statement: str) -> bool:
    """True of one query or INSERT that calls no function beyond the well-known harmless ones."""
    known = _vocabulary()
    tokens = _tokens(statement.strip().removesuffix(";"))
    if not tokens or tokens[0][1] not in known["openers"]:
        return False
    if [text for _, text in tokens[:2]] == ["insert", "into"]:
        tokens = _after_table(tokens[2:])
    before = kind = text = ""
    for next_kind, next_text in tokens:
        if next_kind == "word" and next_text in known["forbidden"]:
            return False
        # A function of the database's own can do anything, and a schema in front can make any name one.
        if next_text == "(" and kind in ("word", "name") and (text not in known["before_bracket"] or before == "."):
            return False
        # GoogleSQL also calls a function as `(argument).(schema.name)()`.
        if (text, next_text) == (".", "("):
            return False
        before, kind, text = text, next_kind, next_text
    return True


def _tokens(statement: str) -> list[tuple[str, str]]:
    """Each token's kind and text, or nothing if any part is outside the common language."""
    tokens, position = [], 0
    while position < len(statement):
        if not (found := _TOKEN.match(statement, position)):
            return []
        if found.lastgroup:
            tokens.append((found.lastgroup, found.group().lower()))
        position = found.end()
    return tokens


def _after_table(tokens: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Skips a table's dotted name, since the list of columns after it would look like a call."""
    end = 1
    while end < len(tokens) and tokens[end][1] == ".":
        end += 2
    return tokens[end:]
