"""Joins the pages of a list, for any cloud, from the paging rule in the catalog."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jmespath

from cloud_pilot import jsontext
from cloud_pilot.catalog.model import Paging
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError

MAX_PAGES = 2_000
MAX_BYTES = 24 * 2**20
_SECONDS_TO_FINISH = 2.0


class Page(NamedTuple):
    data: dict[str, Any]
    """As the cloud sent it, so with true tokens."""
    kept: dict[str, Any]
    """What goes into the whole."""
    size: int


@dataclass(frozen=True)
class Joined:
    data: dict[str, Any]
    pages: int = 1
    rest: Mapping[str, Any] | None = None
    """The parameters that ask for what is left, if anything is."""
    why: str = ""


def join(
    paging: Paging,
    params: Mapping[str, Any],
    fetch: Callable[[Mapping[str, Any]], Page],
    deadline: Deadline,
    *,
    changes: bool,
) -> Joined:
    """Every page as one, unless the caller pages by itself. A failure after the first page keeps the pages before.

    `fetch` takes the tokens to add to `params`. A call that `changes` something is fetched once.
    """
    backwards = bool(paging.earlier) and not params.get(paging.from_start)
    if backwards:
        paging = paging._replace(outputs=[paging.earlier])
    first, data, size = fetch({})
    next_tokens = _Counter(paging, params).next if paging.counts else partial(_next_tokens, paging)
    tokens = next_tokens(first)
    if not tokens:
        return Joined(data)
    if changes or not paging.results or any(name in params for name in (*paging.inputs, paging.limit)):
        repeats = all(jsontext.dumps(params.get(name)) == jsontext.dumps(token) for name, token in tokens.items())
        why = "a write is sent only once" if changes else "only one page was asked for"
        why = why if changes or paging.results else "its pages cannot be joined"
        return Joined(data) if repeats else Joined(data, rest=tokens, why=why)
    pages, why, took, seen, last = 1, "", 0.0, set[str](), first
    # Some APIs mark their end by returning the same token again.
    while tokens and (mark := jsontext.dumps(tokens)) not in seen:
        seen.add(mark)
        if pages >= MAX_PAGES or size > MAX_BYTES:
            why = f"it passed the limit of {MAX_PAGES} pages or {MAX_BYTES >> 20} MB"
        elif deadline.remaining() < min(_SECONDS_TO_FINISH, deadline.seconds / 4) + took:
            why = "time ran out (the operator can raise sandbox.timeoutMs)"
        else:
            started = time.monotonic()
            try:
                page = fetch(tokens)
            except PilotError as error:
                why = f"page {pages + 1} failed with {error.code}: {error.message}"
            else:
                took, pages, size = time.monotonic() - started, pages + 1, size + page.size
                following = next_tokens(page.data)
                # A count moves on whatever the service does. Tokens that have moved show that it has too.
                if not ((paging.counts or following == tokens) and _has_same_items(paging, last, page.data)):
                    last, tokens = page.data, following
                    _merge(paging, data, page.kept, backwards)
                    continue
                why = f"page {pages} was the same as the one before"
        return Joined(data, pages, tokens, why)
    return Joined(data, pages)


def _has_same_items(paging: Paging, last: dict[str, Any], page: dict[str, Any]) -> bool:
    items, before = ([_find(path, each) for path in paging.results] for each in (page, last))
    return any(items) and items == before


class _Counter:
    """Follows a list that is asked for by page number or by offset."""

    def __init__(self, paging: Paging, params: Mapping[str, Any]) -> None:
        self._paging = paging
        self._at = _number(params.get(paging.inputs[0])) or paging.first
        self._size = _number(params.get(paging.limit))
        self._longest = 0

    def next(self, page: dict[str, Any]) -> dict[str, Any]:
        """A cloud may give fewer items than were asked for, so only the total or a shorter page marks the end."""
        paging, items = self._paging, self._items(page)
        self._longest = max(self._longest, len(items))
        total = _number(_find(paging.total, page)) if paging.total else 0
        if paging.counts == "pages":
            size = self._longest if self._at == paging.first or not self._size else self._size
            reached, self._at = (self._at - paging.first) * size + len(items), self._at + 1
        else:
            self._at += len(items)
            reached = self._at - paging.first
        is_last = reached >= total if total >= reached else len(items) < self._longest
        return {} if not items or is_last else {paging.inputs[0]: self._at}

    def _items(self, page: dict[str, Any]) -> list[Any]:
        found = _find(self._paging.results[0], page)
        return found if isinstance(found, list) else []


def _number(value: Any) -> int:
    return int(value) if str(value).isdecimal() else 0


@lru_cache(512)
def _compiled(expression: str) -> Any:
    return jmespath.compile(expression)


def _find(expression: str, page: dict[str, Any]) -> Any:
    return page.get(expression) if expression.isidentifier() else _compiled(expression).search(page)


def _next_tokens(paging: Paging, page: dict[str, Any]) -> dict[str, Any]:
    if paging.more and not _find(paging.more, page):
        return {}
    found = zip(paging.inputs, (_find(expression, page) for expression in paging.outputs), strict=True)
    return {name: token for name, token in found if token}


def _merge(paging: Paging, whole: dict[str, Any], page: dict[str, Any], backwards: bool) -> None:
    for path in paging.results:
        if (more := _find(path, page)) is None:
            continue
        holder, key = _holder(whole, path)
        have = holder.get(key)
        if isinstance(have, list):
            at = 0 if backwards else len(have)
            have[at:at] = more
        elif isinstance(have, dict):
            _merge_maps(have, more)
        else:
            holder[key] = more if have is None else have + more
    results = {path.partition(".")[0] for path in paging.results}
    _merge_rest(whole, {key: value for key, value in page.items() if key not in results})
    # The tokens of the latest page stand, so the whole says truly whether there is more.
    for expression in (*paging.outputs, paging.more):
        for path in filter(lambda each: each.replace(".", "").isidentifier(), map(str.strip, expression.split("||"))):
            holder, key = _holder(whole, path)
            holder.pop(key, None)
            if (value := _find(path, page)) is not None:
                holder[key] = value


def _merge_rest(have: dict[str, Any], more: dict[str, Any]) -> None:
    """Beside its results a page has fields that every page repeats, and some, such as errors, that are its own."""
    for key, value in more.items():
        if (held := have.setdefault(key, value)) == value:
            continue
        if isinstance(held, list) and isinstance(value, list):
            held.extend(value)
        elif isinstance(held, dict) and isinstance(value, dict):
            _merge_rest(held, value)


def _merge_maps(have: dict[str, Any], more: dict[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(have.get(key), list):
            have[key].extend(value)
        elif isinstance(have.get(key), dict) and isinstance(value, dict):
            _merge_maps(have[key], value)
        else:
            have[key] = value


def _holder(data: dict[str, Any], path: str) -> tuple[dict[str, Any], str]:
    *parents, key = path.split(".")
    for parent in parents:
        data = data.setdefault(parent, {})
    return data, key
