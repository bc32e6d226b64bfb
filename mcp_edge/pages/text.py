"""The words of the pages, in the reader's language."""

import time
from collections.abc import Mapping
from pathlib import Path

from markupsafe import Markup, escape

from cloud_pilot.data_files import read_toml
from mcp_edge.pages.preferences import LANGUAGES

Phrases = Mapping[str, Mapping[str, str]]

_UNITS = (("days", 86_400, 2), ("hours", 3600, 2), ("minutes", 60, 1), ("seconds", 1, 0))


def load_phrases(path: Path) -> Phrases:
    """Each key has `en` and `zh`, and may have `one`, the English for when `n` is 1."""
    phrases: Phrases = read_toml(path)
    if lacking := [key for key, phrase in phrases.items() if not phrase.keys() >= LANGUAGES.keys()]:
        raise ValueError(f"{path} lacks a language for {', '.join(lacking)}.")
    return phrases


class Text:
    """`t` in a template."""

    def __init__(self, phrases: Phrases, language: str) -> None:
        self._phrases = phrases
        self.language = language

    def __call__(self, key: str, /, **values: object) -> Markup:
        """The phrase with its `{names}` filled in. Both it and the values are escaped."""
        phrase = self._phrases[key]
        is_one = self.language == "en" and values.get("n") == 1 and "one" in phrase
        return escape(phrase["one" if is_one else self.language]).format(**values)

    def __contains__(self, key: str) -> bool:
        return key in self._phrases

    def span(self, seconds: float) -> Markup:
        """A length of time, rounded down."""
        seconds = max(seconds, 0)
        unit, size = next((unit, size) for unit, size, least in _UNITS if seconds >= size * least)
        return self(unit, n=int(seconds // size))

    def ago(self, moment: float) -> Markup:
        return self("ago", span=self.span(time.time() - moment))
