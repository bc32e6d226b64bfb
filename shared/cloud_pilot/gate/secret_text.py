"""Finds the secrets in free text: logs, files, templates, URLs and error messages.

Every search is linear. A pattern starts at a literal or at the start of a word, and never gives back what it has read.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cloud_pilot.catalog.secret_names import is_secret_name
from cloud_pilot.data_files import read_toml
from cloud_pilot.echoes import MASK
from cloud_pilot.gate.secret_defaults import secret_defaults

# `label = `, `"label": `, `\"label\":` inside a JSON string, `<label>`, or `--label` before the next argument.
_LABEL = r"""
      (?<![\w.-]) (?P<label>[\w.-]++)
      (?: (?P<closed>\\*+["'])[ \t]*+(?:=>|[=:]) | [ \t]*+(?::=|=>|=(?!=)) | :(?=[ \t"']) ) [ \t]*+
    | <(?P<element>[\w.:-]++)>
    | (?<![\w.-]) (?P<option>--[\w-]++)
      (?: [ \t]++ (?!-) | (?: \\*+["'],\s*+(?=\\*+["']) | ["']?\r?\n[ \t]*+-[ ] ) (?!\\*+["']?--) )
"""
_VALUE = r"""
      "(?P<double>(?:[^"\\\n]++|\\.)*+)
    | '(?P<single>[^'\n]*+)
    | (?P<escape>\\++)"(?P<escaped>(?:[^"\\\n]++|(?!(?P=escape)")\\++.?)*+)
    | (?:(?:Bearer|Basic|Token|token)[ ])?
      (?P<bare>(?:[^\s"'\\&;,<}]++ | [&;,](?![\w.-]{1,40}+[=:]|[\s"']|$) | \\(?![\\"nr]) | <(?!/) | \}(?=\w))++)
"""
_ELEMENT_TEXT = r"[^<>]++(?=</)"
# "token: connection refused": a plain word, then another that is not itself a label.
_PROSE = r"(?<=:[ ]) [a-z]{1,20}+ ,?[ ] [A-Za-z]++ (?![\w.-]*+=|:)"
_STRUCTURE = r"""[{\[](?:[\s"'{\[\]}\\]|$) | \{\w{1,40}+:[ ]"""


class Span(NamedTuple):
    start: int
    end: int
    replacement: str = MASK


@cache
def knowledge() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("masking.toml"))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most responses need none of the patterns."""
    return re.compile(pattern, re.VERBOSE)


@cache
def _any_hint() -> re.Pattern[str]:
    hints = {hint for each in (knowledge()["labelled"], *knowledge()["pattern"]) for hint in each["hints"]}
    return re.compile("|".join(map(re.escape, sorted(hints))))


def is_stand_in(value: str) -> bool:
    """Whether a value under a secret's name only points to the secret, or says something about it."""
    return not value or value == MASK or _compiled(knowledge()["labelled"]["stand_ins"]).fullmatch(value) is not None


def scrub(
    text: str, removed: list[str], mark: Callable[[str], str] | None = None, only: Callable[[str], bool] | None = None
) -> str:
    """`text` with its secrets masked, or the same object if it has none. Adds the secrets to `removed`.

    What `mark` makes of a secret is put after its mask. A secret that `only` is false for stays as it is.
    """
    lowered = text.lower()
    if not _any_hint().search(lowered):
        return text
    spans = [
        Span(*found.span("secret"))
        for pattern in knowledge()["pattern"]
        if any(hint in lowered for hint in pattern["hints"])
        for found in _compiled(pattern["regex"]).finditer(text)
        if not is_stand_in(found["secret"])
    ]
    if ("=" in text or ":" in text or ">" in text or "--" in text) and any(
        hint in lowered for hint in knowledge()["labelled"]["hints"]
    ):
        spans += _labelled(text)
        if "Default" in text:
            spans += _defaults(text)
    if only:
        spans = [span for span in spans if only(text[span.start : span.end])]
    parts: list[str] = []
    position = 0
    for start, end, replacement in sorted(spans, key=lambda span: (span.start, -span.end)):
        if start >= position:
            parts += (text[position:start], replacement)
        if end > position:
            removed.append(text[start:end])
            position = end
            if mark:
                parts.append(mark(removed[-1]))
    return "".join((*parts, text[position:])) if parts else text


def _defaults(text: str) -> Iterator[Span]:
    for start, end in secret_defaults(text):
        value = text[start:end].rstrip()
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        value = value[1:-1] if quoted else value
        if not is_stand_in(value):
            # Always in quotes, so that JSON and YAML still parse.
            yield Span(start + quoted, start + quoted + len(value), MASK if quoted else f'"{MASK}"')


def _labelled(text: str) -> Iterator[Span]:
    """The values after a secret's name, and the second halves of pairs such as `name: DB_PASSWORD, value: ...`."""
    labels, values, pairs = _compiled(_LABEL), _compiled(_VALUE), knowledge()["pairs"]
    position, named_secret = 0, False
    while found := labels.search(text, position):
        position = found.end()
        label = found["label"] or found["element"] or found["option"]
        secret = is_secret_name(label) or (named_secret and label in pairs["values"])
        # Only so much of a name is read, because the search goes on from its start.
        name = values.match(text, position, position + 200) if label in pairs["names"] else None
        named_secret = name is not None and is_secret_name(name[name.lastgroup or 0])
        if not secret or _compiled(_STRUCTURE).match(text, position):
            continue
        if not found["closed"] and is_secret_name(label) and _compiled(_PROSE).match(text, position):
            continue
        value = (_compiled(_ELEMENT_TEXT) if found["element"] else values).match(text, position)
        if not value:
            continue
        start, end = value.span(value.lastgroup or 0)
        if not (text.startswith(MASK, start) or is_stand_in(text[start:end])):
            # A number in JSON becomes a string, so that the text still parses.
            quote = found["closed"] if found["closed"] and start == position else ""
            yield Span(start, end, f"{quote}{MASK}{quote}")
        position = end
