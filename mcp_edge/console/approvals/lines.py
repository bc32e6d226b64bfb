"""A step's parameters, or a resource's diff, as lines. Values are JSON, in which none can start a line of its own."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from cloud_pilot.changes.views import without_binary

_WIDTH = 90
_LEAST_SHARE = 40
_PLAIN_NAME = re.compile(r"[\w.$:/-]+", re.ASCII)
_SIDES = (("before", "-"), ("removed", "-"), ("after", "+"), ("added", "+"))
_SHOWN_APART = ("address", "action", "values", "attributes", "because", "destructiveBecause")


class Line(NamedTuple):
    text: str
    sign: str = ""
    """In a diff, - or +."""


def lines_of(view: Mapping[str, Any]) -> list[Line]:
    params = without_binary(view["params"])
    lines = list(_diff(params) if "address" in view else (_line(*entry) for entry in params.items()))
    for lookup in view.get("impact", {}).get("lookups", ()):
        name = f"pending:{lookup['step']}"
        lines.append(_line(name, {key: without_binary(value) for key, value in lookup.items() if key != "step"}))
    return [*lines, *_file_diff(view.get("diff", []))]


def between(lines: list[Line], start: int, end: int) -> list[Line]:
    """The characters from `start` up to `end`, counted through all the lines."""
    kept, at = [], 0
    for line in lines:
        if text := line.text[max(start - at, 0) : max(end - at, 0)]:
            kept.append(Line(text, line.sign))
        at += len(line.text)
    return kept


def shortened(lines: list[Line], most: int) -> list[Line]:
    """The longest lines are cut first, so that one long value cannot push the others out of sight."""
    if length(lines) <= most:
        return lines
    share = bisect_right(range(most), most, key=lambda size: sum(min(len(line.text), size) for line in lines)) - 1
    share = max(share, _LEAST_SHARE)
    cut = [line if len(line.text) <= share else Line(line.text[: share - 1] + "…", line.sign) for line in lines]
    return cut if length(cut) <= most else [*between(cut, 0, most - 1), Line("…")]


def length(lines: list[Line]) -> int:
    return sum(len(line.text) for line in lines)


def _diff(entry: Mapping[str, Any]) -> Iterator[Line]:
    yield from (_line(name, value) for name, value in entry.items() if name not in _SHOWN_APART)
    yield from (_line(name, value, "+") for name, value in entry.get("values", {}).items())
    for name, sides in entry.get("attributes", {}).items():
        changed = [_line(name, sides[side], sign) for side, sign in _SIDES if side in sides]
        # A list whose items only change places has neither side.
        yield from changed or [_line(name, sides, "~")]


def _file_diff(diff: list[str]) -> Iterator[Line]:
    """Each run of one sign is one `Line`, so that very many short lines cannot make a page too large to send."""
    yield from map(Line, diff[:2])
    for sign, run in groupby(diff[2:], key=lambda text: text[0]):
        if sign in "+- ":
            # An empty text would count for nothing, and be left out.
            yield Line(f"\n{sign} ".join(text[1:] for text in run) or " ", sign)
        else:
            yield from map(Line, run)


def _line(name: str, value: Any, sign: str = "") -> Line:
    text = json.dumps(value, ensure_ascii=False)
    text = text if len(text) <= _WIDTH else json.dumps(value, ensure_ascii=False, indent=2)
    return Line(f"{name if _PLAIN_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)}: {text}", sign)
