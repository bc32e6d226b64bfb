"""Edits JSON with comments in place, so that every character outside the edited member stays.

Comments and trailing commas are blanked, which keeps offsets. The standard parser then gives values and positions.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cloud_pilot.parsing import without_repeats

# An unclosed string or comment matches to its end, so that no text is scanned twice.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)|/\*[\s\S]*")
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    start: int
    value: int
    end: int


def read(text: str) -> Any:
    """Raises ValueError, whose message quotes no value."""
    plain = _plain(text)
    try:
        return json.loads(plain, object_pairs_hook=_object) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from None


def render(name: str, value: Any) -> str:
    return f"{json.dumps(name, ensure_ascii=False)}: {json.dumps(value, indent=2, ensure_ascii=False)}"


def put(text: str, keys: Sequence[str], value: Any, newline: str) -> str:
    if not _plain(text).strip():
        text += f"{newline if text.strip() and not text.endswith(newline) else ''}{{}}{newline}"
    plain = _plain(text)
    opening = plain.index("{")
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', plain)) else "  "
    on_one_line = bool(_members(plain, opening)[0]) and "\n" not in plain.strip()

    def written(value: Any, indent: str) -> str:
        return json.dumps(value, indent=None if on_one_line else unit, ensure_ascii=False).replace(
            "\n", newline + indent
        )

    while True:
        members, closing = _members(plain, opening)
        key, *keys = keys
        member = members.get(key)
        if not (member and keys and plain[member.value] == "{"):
            break
        opening = member.value
    for inner in reversed(keys):
        value = {inner: value}
    if member:
        return text[: member.value] + written(value, _indent(text, member.start)) + text[member.end :]

    outer = _indent(text, opening)
    last = next(reversed(members.values()), None)
    indent = _indent(text, last.start) if last and "\n" in text[opening : last.start] else outer + unit
    added = f"{' ' if on_one_line else newline + indent}{json.dumps(key, ensure_ascii=False)}: {written(value, indent)}"
    # After any comment that follows the last member.
    at = len(text[:closing].rstrip())
    rest = text[at:] if on_one_line or "\n" in text[at:closing] else newline + outer + text[closing:]
    if last is None:
        return text[:at] + added + rest
    if _comma_after(text, last.end) is not None:
        return f"{text[:at]}{added},{rest}"
    return f"{text[: last.end]},{text[last.end : at]}{added}{rest}"


def remove(text: str, keys: Sequence[str]) -> str:
    plain = _plain(text)
    opening = plain.index("{")
    for key in keys[:-1]:
        opening = _members(plain, opening)[0][key].value
    members = _members(plain, opening)[0]
    gone = members[keys[-1]]
    start = len(text[: gone.start].rstrip(" \t"))
    comma = _comma_after(text, gone.end)
    rest = text[gone.end :] if comma is None else text[gone.end : comma] + text[comma + 1 :]
    if text[start - 1] == "\n" and (blank := re.match(r"[ \t]*\r?\n", rest)):
        rest = rest[blank.end() :]
    elif text[start - 1] == "\n":
        start = gone.start
    before = [member.end for member in members.values() if member.end <= gone.start]
    if comma is None and before and (comma := _comma_after(text, before[-1])) is not None:
        return text[:comma] + text[comma + 1 : start] + rest
    return text[:start] + rest


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)


def _plain(text: str) -> str:
    return _blanked(_TRAILING_COMMAS, _blanked(_COMMENTS, text))


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _comma_after(text: str, end: int) -> int | None:
    at = _past(_SPACE, _blanked(_COMMENTS, text), end)
    return at if text[at] == "," else None


def _members(plain: str, opening: int) -> tuple[dict[str, _Member], int]:
    """An object's members, and where it closes."""
    members, end = {}, opening + 1
    while plain[start := _past(_BETWEEN, plain, end)] != "}":
        key, end = _DECODER.raw_decode(plain, start)
        value = _past(_BETWEEN, plain, end)
        end = _DECODER.raw_decode(plain, value)[1]
        members[key] = _Member(start, value, end)
    return members, start


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return without_repeats(pairs, lambda key: ValueError(f"the key {json.dumps(key)} appears twice"))
