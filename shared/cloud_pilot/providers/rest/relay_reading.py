"""Takes a raw request apart. What could be read in two ways is refused, so that the cloud reads what we checked."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from cloud_pilot.catalog.model import Operation, Shapes
from cloud_pilot.errors import RefusedError
from cloud_pilot.parsing import without_repeats
from cloud_pilot.providers.raw import RawRequest
from cloud_pilot.spelling import quoted

Pairs = list[tuple[str, str]]

_OVERRIDE = re.compile(r"[$_]?(x-)?(http-?)?method(-?override)?", re.IGNORECASE)
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\]")
# What templates hold as it is. An escaped one is matched as if it were not, since a cloud may decode it first.
_LITERAL = ":@$()'=,!*;"


class UnreadableError(ValueError):
    """Its text ends the sentence "The request is refused: ..."."""


@dataclass(frozen=True)
class Parts:
    method: str
    host: str
    path: str
    """Encoded in one way only, for `catalog.routes`."""
    query: Pairs
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)


def unrecognised(request: RawRequest | Parts, why: str) -> RefusedError:
    path = request.path if isinstance(request, Parts) else request.target.partition("?")[0]
    return RefusedError(
        f"{request.method[:20]} {request.host}{path[:300]} is refused: {why}", code="unrecognised_request"
    )


def parts_of(request: RawRequest) -> Parts:
    path, _, query = request.target.partition("?")
    try:
        segments = [unquote(each, errors="strict") for each in path.split("/")]
    except UnicodeDecodeError:
        raise UnreadableError("its path is not UTF-8.") from None
    if any(_UNSAFE.search(each) or {".", ".."} & set(each.split("/")) for each in segments):
        raise UnreadableError("its path holds . or .. segments, a backslash or a control character.")
    pairs = pairs_of(query)
    # A bare `method` is an ordinary parameter of some operations.
    if any(_OVERRIDE.fullmatch(name) and name.lower() != "method" for name in (*request.headers, *dict(pairs))):
        raise UnreadableError("it overrides its method.")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise UnreadableError("its body is compressed, and so cannot be checked.")
    path = "/".join(quote(each, safe=_LITERAL) for each in segments)
    return Parts(request.method, request.host, path, pairs, request.headers, request.body)


def pairs_of(encoded: str | bytes) -> Pairs:
    """Of a query or a form."""
    try:
        text = encoded if isinstance(encoded, str) else encoded.decode()
        return parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=10_000)
    except ValueError:
        raise UnreadableError("its query or form is not UTF-8, or has too many fields.") from None


def once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return without_repeats(pairs, lambda name: UnreadableError(f"it has {quoted(name)} twice."))


def json_of(body: bytes) -> Any:
    try:
        return json.loads(body.decode(), object_pairs_hook=once_each, parse_constant=int)
    except UnreadableError:
        raise
    except (ValueError, RecursionError):
        raise UnreadableError("its body is not JSON.") from None


def params_of(parts: Parts, operation: Operation, shapes: Shapes, values: Mapping[str, str]) -> dict[str, Any]:
    """The reverse of `request.laid_out`. `values` are those of the path. What the catalog lacks keeps its wire name."""
    members = shapes(operation.input).members if operation.input else {}
    wire, separators = operation.binding.get("names", {}), operation.binding.get("separators", {})
    names = {(each.location, wire.get(name, name).lower()): name for name, each in members.items()}
    body = next((name for name, each in members.items() if each.location == "body"), "")
    has_form = not body and "x-www-form-urlencoded" in parts.headers.get("content-type", "")
    given = [("query", *pair) for pair in parts.query]
    given += [("form", *pair) for pair in (pairs_of(parts.body) if has_form else ())]
    given += [("header", *pair) for pair in parts.headers.items() if ("header", pair[0]) in names]
    lists: dict[str, list[str]] = {}
    found: list[tuple[str, Any]] = [*values.items()]
    for location, key, text in given:
        name = names.get((location, key.lower()))
        if name and shapes(members[name].shape).kind == "list":
            separator = separators.get(name) or ("," if location == "header" else "")
            lists.setdefault(name, []).extend(text.split(separator) if separator else [text])
        else:
            found.append((name or key, text))
    if parts.body and not has_form:
        is_raw = body and shapes(members[body].shape).kind == "binary"
        found.append((body or "body", parts.body if is_raw else json_of(parts.body)))
    found += lists.items()
    # An unknown name must not pass for a parameter that travels elsewhere, or for one in other letters.
    if stray := next((key for place, key, _ in given if key in members and (place, key.lower()) not in names), None):
        raise UnreadableError(f"{quoted(stray)} is not where {operation.name} takes it.")
    once_each((key.lower(), None) for place, key, _ in given if names.get((place, key.lower())) not in lists)
    return once_each(found)
