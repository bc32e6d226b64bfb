"""Tells the request in a query from what surrounds it: politeness, a command's arguments, the user's own names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cloud_pilot.catalog.search.words import tokens

_FLAG = re.compile(r"--?[A-Za-z]")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_STOPS = ",.;:!?"
_INTRODUCERS = ("named", "called")
_CONJUNCTIONS = ("and", "then", "plus", "but", "so", "&", "+", "-", "\u2013", "\u2014")


class Word(NamedTuple):
    text: str
    clause: int
    """Goes up at each comma, full stop or conjunction."""
    aside: bool = False
    """Part of a flag or of a name that the user chose. It is a hint at most, and never a verb or a typo."""


class Phrasing:
    def __init__(self, rewordings: Mapping[str, str], identifiers: Mapping[str, str], own_names: Sequence[str]) -> None:
        self._rewordings = [(re.compile(pattern, re.IGNORECASE), plain) for pattern, plain in rewordings.items()]
        self._identifier = re.compile("|".join(f"({pattern})" for pattern in identifiers.values()))
        self._kinds = ["", *identifiers]
        self._own_name = re.compile("|".join(own_names))

    def words(self, text: str) -> Iterator[Word]:
        """In their own case."""
        text = " ".join(text.replace(", ", ",").replace(",", ", ").split())
        for pattern, plain in self._rewordings:
            text = pattern.sub(plain, text)
        clause, before = 0, ""
        for chunk in text.split():
            bare = chunk.strip(_QUOTES + _STOPS + "()")
            clause += chunk.lower() in _CONJUNCTIONS
            if _FLAG.match(chunk):
                yield from (Word(token, clause, aside=True) for token in tokens(chunk.partition("=")[0]))
            elif not _FLAG.match(before) or "=" in before:
                said, aside = (bare, False) if bare.isalpha() else self._meant(bare)
                yield from (Word(token, clause, aside or before in _INTRODUCERS) for token in tokens(said))
            clause += chunk[-1] in _STOPS
            before = chunk

    def _meant(self, chunk: str) -> tuple[str, bool]:
        if found := self._identifier.fullmatch(chunk):
            return self._kinds[found.lastindex or 0], False
        return chunk, self._own_name.search(chunk) is not None
