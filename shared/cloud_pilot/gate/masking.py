"""Replaces secret values with a mask: those that a shape declares, and those that a name or their form gives away."""

import base64
import codecs
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

from cloud_pilot.catalog.model import Shape, Shapes
from cloud_pilot.catalog.secret_names import is_paging_name, is_secret_name
from cloud_pilot.echoes import MASK, in_base64
from cloud_pilot.gate.secret_text import is_stand_in, knowledge, scrub
from cloud_pilot.jsontext import BASE64_KEY

__all__ = ["MASK", "contains_mask", "in_base64", "mask", "mask_text", "rewrite_base64"]

_UNTYPED = Shape("any")
_DEEPEST = 150
_SHORTEST_RECOGNISABLE = 6
_OPTION = re.compile(r"--?[\w.-]++")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def mask(value: Any, shape: str, shapes: Shapes) -> tuple[Any, list[str]]:
    """`value` with its secrets masked, and the secrets that were taken out. `value` itself is not changed.

    `shape` may be empty, or describe only part of the value. Whatever is nested too deep to inspect is masked.
    """
    walk = _Walk(shapes)
    return walk.visit(value, shape, 0), walk.removed


def mask_text(text: str) -> str:
    """Free text, with whatever is recognisably a secret masked."""
    return scrub(text, [])


def rewrite_base64(encoded: str, rewrite: Callable[[str], str]) -> str:
    """Applies `rewrite` to the text inside base64. A string that is not base64 is rewritten as it is."""
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        return rewrite(encoded)
    rewritten = _rewrite_bytes(data, rewrite)
    return encoded if rewritten == data else base64.b64encode(rewritten).decode()


def _rewrite_bytes(data: bytes, rewrite: Callable[[str], str]) -> bytes:
    """Latin-1 keeps every byte, and shows the ASCII in any encoding but UTF-16, which announces itself."""
    codec = "latin-1" if len(data) % 2 else _WIDE.get(data[:2], "latin-1")
    return rewrite(data.decode(codec, "surrogatepass")).encode(codec, "surrogatepass")


def contains_mask(value: Any) -> bool:
    """Whether the mask is in any key, string or bytes: as it is, URL-encoded, or in unwrapped base64."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += (*item, *item.values())
        elif isinstance(item, list | tuple):
            pending += item
        elif isinstance(item, str | bytes | bytearray) and len(item) >= len(MASK):
            text = item if isinstance(item, str) else item.decode("latin-1")
            if any(form in text for form in _forms_of_mask()):
                return True
    return False


@cache
def _forms_of_mask() -> set[str]:
    words = MASK.strip("[]")
    return {MASK, "\0".join(MASK), quote(words), quote_plus(words), *in_base64(MASK)}


@cache
def _pair_values() -> frozenset[str]:
    return frozenset(knowledge()["pairs"]["values"])


def _is_secret_pair(fields: dict[str, Any]) -> bool:
    pairs = knowledge()["pairs"]
    return any(
        (key in pairs["names"] and isinstance(text, str) and is_secret_name(text))
        or text in pairs["flags"].get(key, ())
        for key, text in fields.items()
    )


class _Walk:
    def __init__(self, shapes: Shapes) -> None:
        self.removed: list[str] = []
        self._shapes = shapes
        self._pair_values = _pair_values()
        # Most strings of a long listing occur many times.
        self._clean: set[str] = set()

    def visit(self, value: Any, shape: str, depth: int) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if depth > _DEEPEST:
            return self._hide(value, depth, certain=True)
        if isinstance(value, dict):
            if len(value) == 1 and isinstance(encoded := value.get(BASE64_KEY), str):
                return {BASE64_KEY: rewrite_base64(encoded, self._text)}
            return self._fields(value, self._shapes(shape) if shape else _UNTYPED, depth + 1)
        if isinstance(value, list | tuple):
            return self._items(value, self._shapes(shape).item if shape and value else "", depth + 1)
        if isinstance(value, bytes | bytearray):
            return _rewrite_bytes(bytes(value), self._text)
        return value

    def _text(self, text: str) -> str:
        if len(text) < _SHORTEST_RECOGNISABLE or text in self._clean:
            return text
        masked = scrub(text, self.removed)
        if masked is text:
            self._clean.add(text)
        return masked

    def _items(self, items: Sequence[Any], shape: str, depth: int) -> list[Any]:
        """In a list of arguments, `--db-password` gives the next one away."""
        result, named = [], False
        for item in items:
            option = isinstance(item, str) and item.startswith("-")
            if named and not (option and item.startswith("--")):
                result.append(self._hide(item, depth, certain=False))
            else:
                result.append(self.visit(item, shape, depth))
            named = option and _OPTION.fullmatch(item) is not None and is_secret_name(item)
        return result

    def _fields(self, fields: dict[str, Any], shape: Shape, depth: int) -> dict[str, Any]:
        paired = not self._pair_values.isdisjoint(fields) and _is_secret_pair(fields)
        members, result = shape.members, {}
        for key, value in fields.items():
            member = members.get(key)
            if member and member.secret:
                result[key] = self._hide(value, depth, certain=True)
            elif (paired and key in self._pair_values) or (not member and _names_secret(key, value)):
                result[key] = self._hide(value, depth, certain=False)
            elif isinstance(value, str):
                count = len(self.removed)
                result[key] = self._text(value)
                # A paging token can look like any other token, and a listing would stop without it.
                if len(self.removed) > count and is_paging_name(key):
                    result[key] = value
                    del self.removed[count:]
            else:
                result[key] = self.visit(value, member.shape if member else shape.item, depth)
        return result

    def _hide(self, value: Any, depth: int, *, certain: bool) -> Any:
        """Masks every leaf. Where only a name suggests a secret, what merely points to one is kept."""
        if value is None or isinstance(value, bool) or value in ("", b"", MASK):
            return value
        if depth > _DEEPEST:
            self.removed.append(MASK)
            return MASK
        if isinstance(value, list | tuple):
            return [self._hide(each, depth + 1, certain=certain) for each in value]
        if isinstance(value, dict):
            if value.keys() == {BASE64_KEY}:
                return self._hide(value[BASE64_KEY], depth + 1, certain=True)
            untyped = knowledge()["untyped"]
            if not certain and any(key in value for key in untyped["declarations"]):
                declared = {key: value[key] for key in untyped["declared_values"] if key in value}
                rest = self.visit({key: each for key, each in value.items() if key not in declared}, "", depth)
                return {**value, **rest, **self._hide(declared, depth, certain=False)}
            return {key: self._hide(each, depth + 1, certain=certain) for key, each in value.items()}
        text = value.decode(errors="replace") if isinstance(value, bytes | bytearray) else str(value)
        if not certain and is_stand_in(text):
            return value
        self.removed.append(text)
        return MASK


def _names_secret(key: str, value: Any) -> bool:
    return is_secret_name(key) or (isinstance(value, dict) and key in knowledge()["untyped"]["variables"])
